#include <gmock/gmock.h>

#include "harness/integration_tests/cli_fixture.h"
#include "ops/base/file.h"

namespace autoscan {
namespace {

using testing::HasSubstr;

class Gate : public testing::Test {
 protected:
  CommandResult RunScanWithRule(const std::string& faults, const std::string& when,
                                const Json& rule_overrides = Json::object()) {
    Json rule = {{"backend", "libplanted.so"},
                 {"op", "Add"},
                 {"kind", "wrong-value"},
                 {"when", when},
                 {"reason", "planted"}};
    rule.update(rule_overrides);
    fixture_.WriteFile("known.json", SerializeJson({{"rules", {rule}}}));
    return fixture_.RunAutoscan("run --ops Add --seed 1 --known known.json --backends " +
                                (faults.empty() ? FormatPlantedBackend("threads=1")
                                                : FormatPlantedBackend("fault=" + faults)));
  }

  CliFixture fixture_;
};

TEST_F(Gate, CountsKnownCasesSeparately) {
  const CommandResult scan = RunScanWithRule("tail-forgets-addend", "dim(Y, -1) > 16");
  ASSERT_EQ(scan.status, 0) << scan.out << scan.err;
  EXPECT_GT(scan.SumCount("known"), 0);
  EXPECT_EQ(scan.SumCount("failed"), 0);
  EXPECT_EQ(scan.findings()[0]["known"], true);
}

TEST_F(Gate, RestartsWorkerAfterCaseMatchingTaintsRule) {
  const auto count_failures = [&](bool taints) {
    fixture_.WriteFile("known.json", SerializeJson({{"rules",
                                                     {{{"backend", "libplanted.so"},
                                                       {"op", "Transpose"},
                                                       {"kind", "crash"},
                                                       {"taints", taints},
                                                       {"reason", "planted"}}}}}));
    const CommandResult scan = fixture_.RunAutoscan(
        "run --ops Transpose --cases 100 --seed 1 --known known.json "
        "--backends " +
        FormatPlantedBackend("fault=stale-plan"));
    EXPECT_EQ(scan.SumCount("passed") + scan.SumCount("failed"), 100);
    return scan.SumCount("failed");
  };
  EXPECT_GT(count_failures(false), 0);
  EXPECT_EQ(count_failures(true), 0);
}

TEST_F(Gate, ReportsUnknownOperatorInRule) {
  const CommandResult scan = RunScanWithRule(
      "", "true", {{"op", "Addd"}, {"reason", "a reason too long for a small string"}});
  EXPECT_EQ(scan.status, 2);
  EXPECT_THAT(scan.err, HasSubstr(R"(rules[0].op: unknown operator "Addd")"));
}

TEST_F(Gate, FailsForNewFaultInOperatorWithKnownFault) {
  const CommandResult scan =
      RunScanWithRule("tail-forgets-addend+tiles-if-both-broadcast", "dim(Y, -1) > 16");
  EXPECT_EQ(scan.status, 1);
  EXPECT_THAT(scan.out, HasSubstr("1 new finding, 1 known"));
}

TEST_F(Gate, DoesNotShrinkNewFailureIntoKnownRule) {
  const CommandResult scan = RunScanWithRule("tail-forgets-addend", "rank(Y) < 2");
  ASSERT_EQ(scan.status, 1);
  fixture_.WriteFile("cases.json", SerializeJson(Json::array({scan.findings().front()["case"],
                                                              scan.findings().back()["case"]})));
  const CommandResult replay =
      fixture_.RunAutoscan("replay cases.json --known known.json --backends " +
                           FormatPlantedBackend("fault=tail-forgets-addend"));
  EXPECT_EQ(replay.SumCount("failed"), 1);
  EXPECT_EQ(replay.SumCount("known"), 1);
}

TEST_F(Gate, AppliesRuleOnlyToMatchingVersionBeforeExpiry) {
  const auto run_scan = [&](const Json& rule_overrides) {
    return RunScanWithRule("tail-forgets-addend", "dim(Y, -1) > 16", rule_overrides);
  };
  EXPECT_EQ(run_scan({{"version", AUTOSCAN_VERSION}, {"expires", "2999-01-01"}}).status, 0);
  EXPECT_EQ(run_scan({{"version", {"98.*", "99"}}}).status, 1);
  const CommandResult expired = run_scan({{"expires", "2001-02-03"}});
  EXPECT_EQ(expired.status, 1);
  EXPECT_THAT(expired.out, HasSubstr("rules[0] expired on 2001-02-03"));
  EXPECT_THAT(run_scan({{"expires", "2999-02-30"}}).err,
              HasSubstr("rules[0].expires: expected a date"));
}

TEST_F(Gate, ReportsStaleAndBroadRules) {
  EXPECT_THAT(RunScanWithRule("", "rank(Y) > 1").out, HasSubstr("rules[0] is stale"));
  EXPECT_THAT(RunScanWithRule("", "rank(Y) > 7").out, HasSubstr("rules[0] matched no case"));
  EXPECT_THAT(RunScanWithRule("tail-forgets-addend", "true").out, HasSubstr("rules[0] is broad"));
}

TEST_F(Gate, AcceptRequiresReasonAndCoversOnlySelectedFindings) {
  const std::string original = "{\"rules\": [ // mine\n], \"comment\": \"[]\"}";
  fixture_.WriteFile("known.json", original);
  fixture_.WriteFile(
      "autoscan.json",
      SerializeJson({{"known", "known.json"},
                     {"ops", {"Add"}},
                     {"seed", 1},
                     {"backends", "mine"},
                     {"variants",
                      {{"mine", FormatPlantedBackend(
                                    "fault=tail-forgets-addend+tiles-if-both-broadcast")}}}}));
  const CommandResult first_scan = fixture_.RunAutoscan("run");
  ASSERT_EQ(first_scan.status, 1) << first_scan.err;
  EXPECT_EQ(first_scan.findings()[0]["backend"], "mine");
  EXPECT_EQ(fixture_.RunAutoscan("accept").status, 2);
  EXPECT_EQ(ReadFile(fixture_.path() / "known.json"), original);
  ASSERT_EQ(fixture_
                .RunAutoscan("accept --reason tracked --ids " +
                             first_scan.findings()[0]["id"].get<std::string>())
                .status,
            0);
  EXPECT_THAT(fixture_.RunAutoscan("run").out, HasSubstr("1 new finding, 1 known"));
  ASSERT_EQ(fixture_.RunAutoscan("accept --reason 'this too'").status, 0);
  EXPECT_EQ(fixture_.RunAutoscan("run").status, 0);
  EXPECT_THAT(ReadFile(fixture_.path() / "known.json"), HasSubstr("// mine"));
}

TEST_F(Gate, FailsWhenI8SupportIsRemoved) {
  const std::string arguments = " --ops Relu,Add --backends ";
  ASSERT_EQ(fixture_
                .RunAutoscan("support" + arguments + FormatPlantedBackend("threads=1") +
                             " > support.json")
                .status,
            0);
  const std::string command = "run --cases 10 --support support.json" + arguments;
  EXPECT_EQ(fixture_.RunAutoscan(command + FormatPlantedBackend("threads=1")).status, 0);
  const CommandResult regressed = fixture_.RunAutoscan(
      command +
      FormatPlantedBackend(R"(threads=1:accepts="'op != \"Add\" or dtype(X) != \"i8\"'")"));
  EXPECT_EQ(regressed.status, 1);
  EXPECT_THAT(regressed.out, testing::ContainsRegex("LOST Add on .*\\(i8; "));
  EXPECT_EQ(fixture_.RunAutoscan(command + "x86").status, 2);
}

TEST_F(Gate, FailsOnFallbackToReferenceKernel) {
  ASSERT_EQ(fixture_
                .RunShell("autoscan support --ops ReduceSum --backends onednn | sed "
                          "'s/\"ref:any\"/\"jit:uni\"/' > support.json")
                .status,
            0);
  const CommandResult scan = fixture_.RunAutoscan(
      "run --ops ReduceSum --backends onednn --cases 50 --seed 1 --support support.json");
  EXPECT_EQ(scan.status, 1);
  EXPECT_THAT(scan.out, HasSubstr("it fell from jit:uni to ref:any"));
}

TEST_F(Gate, ReplaysCorpusAndAttributesItToSameFinding) {
  const std::string backend =
      " --ops Relu --seed 1 --backends " + FormatPlantedBackend("fault=skips-tail");
  ASSERT_EQ(fixture_.RunAutoscan("run --out first" + backend).status, 1);
  const CommandResult with_corpus = fixture_.RunAutoscan(
      "run --corpus first/cases --where 'size(X) == 9 and rank(X) == 1' --cases 100" + backend);
  EXPECT_EQ(with_corpus.SumCount("passed") + with_corpus.SumCount("failed"), 101);
  EXPECT_EQ(with_corpus.findings().size(), 1);
  EXPECT_EQ(fixture_.RunAutoscan("run --cases 1" + backend).status, 0);
  EXPECT_EQ(fixture_.RunAutoscan("run --cases 1 --corpus first/cases" + backend).status, 1);
}

TEST_F(Gate, ReportsInvalidRuleCondition) {
  const CommandResult scan = RunScanWithRule("skips-tail", "axis == 1");
  EXPECT_EQ(scan.status, 2);
  EXPECT_EQ(scan.err, "autoscan: known.json: rules[0].when: Add has no axis\n");
}

TEST_F(Gate, FailsIfRequestedBackendComparedNoCases) {
  const CommandResult scan = fixture_.RunAutoscan("run --ops Relu --backends x86," +
                                                  FormatPlantedBackend("accepts=false"));
  EXPECT_EQ(scan.status, 3);
  EXPECT_THAT(scan.err, HasSubstr("compared nothing"));
}

TEST_F(Gate, AppliesAndPrintsToleranceOverride) {
  const std::string command =
      "run --ops Exp --seed 1 --backends " + FormatPlantedBackend("fault=16-ulp-on-one-lane");
  fixture_.WriteFile(
      "autoscan.json",
      R"({"tolerances": [{"op": "Exp", "dtype": "f32", "tolerance": {"ulps": 40}}]})");
  const CommandResult loose = fixture_.RunAutoscan(command);
  EXPECT_EQ(loose.status, 0) << loose.out;
  EXPECT_THAT(loose.out, HasSubstr(R"(tolerance for Exp f32: {"ulps":40})"));
  fixture_.WriteFile(
      "autoscan.json",
      R"({"tolerances": [{"op": "Exp", "backend": "onednn", "tolerance": {"ulps": 40}}]})");
  EXPECT_EQ(fixture_.RunAutoscan(command).status, 1);
}

}  // namespace
}  // namespace autoscan
