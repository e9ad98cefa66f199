// Tests how a scan handles hangs, crashes, signals, deadlines and several failures in one case.
#include <gmock/gmock.h>

#include <set>

#include "harness/execute/shared_worker_state.h"
#include "harness/integration_tests/cli_fixture.h"
#include "ops/base/error.h"

namespace autoscan {
namespace {

using testing::HasSubstr;

std::string FormatNegCase(const std::string& shape) {
  return fmt::format(R"({{"op": "Neg", "inputs": [{{"dtype": "f32", "shape": {}}}]}})", shape);
}

class Execution : public testing::Test {
 protected:
  void SetUp() override {
    const CommandResult build = fixture_.RunShell(fmt::format(
        "cc -shared -fPIC -I'{}' '{}' -o plugin.so", GetSourcePath("backends").string(),
        GetSourcePath("harness/integration_tests/plugins/process_fault_plugin.c").string()));
    ASSERT_EQ(build.status, 0) << build.err;
  }

  CommandResult RunWithFaults(const std::string& faults, const std::string& arguments) const {
    return fixture_.RunShell(
        fmt::format("FAULTS={} autoscan {} --backends ./plugin.so", faults, arguments));
  }

  CommandResult RunScan(const std::string& faults, const std::string& arguments) const {
    return RunWithFaults(faults, "run --ops Neg --seed 1 --jobs 1 " + arguments);
  }

  // Replays one case of Neg for each of `shapes`.
  CommandResult ReplayShapes(const std::string& faults, const std::vector<std::string>& shapes,
                             const std::string& arguments = "") const {
    std::string lines;
    for (const std::string& shape : shapes) lines += FormatNegCase(shape) + '\n';
    fixture_.WriteFile("cases.jsonl", lines);
    return RunWithFaults(faults, "replay cases.jsonl " + arguments);
  }

  // Writes a rules file with one rule that has the JSON `members`, and returns its option.
  std::string WriteRule(const std::string& members, const std::string& op = "Neg",
                        const std::string& backend = "./plugin.so") const {
    fixture_.WriteFile(
        "known.json",
        fmt::format(R"({{"rules": [{{"backend": "{}", "op": "{}", "reason": "test", {}}}]}})",
                    backend, op, members));
    return " --known known.json";
  }

  CliFixture fixture_;
};

// Returns the kinds of the new findings.
std::multiset<std::string> ListNewKinds(const CommandResult& scan) {
  std::multiset<std::string> kinds;
  for (const Json& finding : scan.findings()) {
    if (finding.at("known") != true) kinds.insert(finding.at("kind").get<std::string>());
  }
  return kinds;
}

TEST_F(Execution, CrashSiteIdentifiesFunctionInEveryProcess) {
  const auto get_signature = [&](const std::string& fault, const std::string& shape) {
    return ReplayShapes(fault, {shape}).findings().at(0).at("signature").get<std::string>();
  };
  const std::string signature = get_signature("crash-first", "[3]");
  EXPECT_THAT(signature, HasSubstr("plugin.so+0x"));
  EXPECT_EQ(get_signature("crash-first", "[3, 2]"), signature);
  EXPECT_NE(get_signature("crash-second", "[3]"), signature);
}

TEST_F(Execution, OutOfBoundsMessageNamesReadOrWrite) {
  EXPECT_THAT(ReplayShapes("over-read", {"[4]"}).findings().at(0)["message"],
              HasSubstr("a read at byte 16 of X"));
  EXPECT_THAT(ReplayShapes("over-write", {"[4]"}).findings().at(0)["message"],
              HasSubstr("a write at byte 16 of Y"));
}

TEST_F(Execution, SlowCaseIsNotKnownHang) {
  const std::string known = WriteRule(R"("kind": "hang", "when": "rank(X) == 2")");
  const CommandResult scan = ReplayShapes("slow2+wrong2", {"[3]", "[2, 2]"}, known);
  EXPECT_EQ(scan.status, 1) << scan.out << scan.err;
  EXPECT_EQ(scan.SumCount("known"), 0);
  EXPECT_THAT(ListNewKinds(scan), testing::ElementsAre("wrong-value"));
}

TEST_F(Execution, CaseStoppedByShortTimeoutIsUndecided) {
  const std::string known = WriteRule(R"("kind": "hang", "when": "rank(X) == 2")");
  const CommandResult scan = ReplayShapes("hang2", {"[3]", "[2, 1]", "[2, 2]", "[2, 3]", "[2, 4]"},
                                          known + " --timeout 0.6");
  EXPECT_EQ(scan.status, 0) << scan.out << scan.err;
  EXPECT_EQ(scan.SumCount("known"), 2);
  EXPECT_EQ(scan.SumCount("undecided"), 2);
}

TEST_F(Execution, SlowCaseDisablesShortTimeoutOfItsRule) {
  const std::string known = WriteRule(R"("kind": "hang", "when": "rank(X) == 2")");
  const CommandResult scan =
      ReplayShapes("hang-on-size-1+slow-unless-size-1", {"[1, 1]", "[2, 2]", "[1, 1]", "[1, 1]"},
                   known + " --timeout 0.5");
  EXPECT_EQ(scan.SumCount("passed"), 1) << scan.out << scan.err;
  EXPECT_EQ(scan.SumCount("known"), 3);
}

TEST_F(Execution, SlowStartDoesNotHideCrash) {
  const CommandResult scan =
      RunScan("slow-open+exit2", "--cases 1 --where 'rank(X) == 2' --seconds 2");
  EXPECT_EQ(scan.status, 1) << scan.out << scan.err;
  EXPECT_EQ(scan.report["partial"], false);
  EXPECT_THAT(ListNewKinds(scan), testing::Contains("crash"));
}

TEST_F(Execution, RuleMatchesRowMajorVariantAfterCrashInRerun) {
  fixture_.WriteFile("case.json", R"({"op": "Resize", "attributes": {"mode": "linear"}, "inputs": [
      {"dtype": "u8", "shape": [1, 2, 3], "layout": "acb"}, null, {"dtype": "f32", "shape": [3], "data": [1, 1, 2]}]})");
  const auto replay_with_rule = [&](const std::string& when) {
    return fixture_.RunAutoscan(
        "replay case.json --backends " + FormatPlantedBackend("fault=crashes-on-row-major") +
        WriteRule(fmt::format(R"("kind": "crash", "when": "{}")", when), "Resize",
                  FormatPlantedBackend("fault=crashes-on-row-major")));
  };
  EXPECT_EQ(replay_with_rule("row_major(X)").SumCount("known"), 1);
  const CommandResult unmatched = replay_with_rule("not row_major(X)");
  EXPECT_EQ(unmatched.status, 1);
  EXPECT_THAT(unmatched.findings().at(0)["message"], HasSubstr("in the row-major rerun"));
}

TEST_F(Execution, KnownFailureDoesNotHideWrongValuesInSameCase) {
  for (const auto& [fault, kind] :
       {std::pair{"modify", "input-modified"}, {"skip-first", "unwritten"}}) {
    const std::string known = WriteRule(fmt::format(R"("kind": "{}")", kind));
    const CommandResult only_known = ReplayShapes(fault, {"[5]"}, known);
    EXPECT_EQ(only_known.SumCount("known"), 1) << fault;
    const std::string both_faults = std::string(fault) + "+wrong";
    EXPECT_THAT(ListNewKinds(ReplayShapes(both_faults, {"[5]"}, known)),
                testing::ElementsAre("wrong-value"))
        << fault;
    EXPECT_THAT(ListNewKinds(ReplayShapes(both_faults, {"[5]"})), testing::ElementsAre(kind));
  }
}

TEST_F(Execution, UnsupportedCallMustNotModifyInput) {
  EXPECT_THAT(ListNewKinds(ReplayShapes("modify-and-refuse", {"[5]"})),
              testing::ElementsAre("input-modified"));
}

TEST_F(Execution, CrashInCloseIsFindingThatReplays) {
  for (const char* faults :
       {"crash-in-close", "crash-in-close+fork-server", "crash-in-close-after-run"}) {
    const CommandResult scan = RunScan(faults, "--cases 8");
    ASSERT_EQ(scan.status, 1) << faults << scan.out << scan.err;
    EXPECT_THAT(ListNewKinds(scan), testing::ElementsAre("crash")) << faults;
    EXPECT_THAT(scan.findings()[0]["message"], HasSubstr("in close()")) << faults;
    EXPECT_EQ(scan.SumCount("skipped"), 0) << faults;
    EXPECT_EQ(RunWithFaults(faults, "replay autoscan-out/cases --out replayed").status, 1)
        << faults;
  }
}

TEST_F(Execution, InProcessReplayFailsIfBackendExitsWithStatus0) {
  const CommandResult replay = ReplayShapes("exit2", {"[2, 2]"}, "--in-process");
  EXPECT_EQ(replay.status, 1);
  EXPECT_THAT(replay.out, HasSubstr("crash"));
}

TEST_F(Execution, ChildThatReturnsFromRunIsError) {
  const CommandResult replay = ReplayShapes("fork2", {"[2, 2]", "[3]"});
  EXPECT_THAT(ListNewKinds(replay), testing::ElementsAre("error"));
  EXPECT_EQ(replay.SumCount("passed"), 1);
}

TEST_F(Execution, SigkillOfScanKillsChildOfBackend) {
  EXPECT_EQ(RunScan("child-then-sigkill", "--cases 1").status, 137);
  const CommandResult poll = fixture_.RunShell(R"(test -s child || exit 2
      for attempt in $(seq 100); do grep -qs '^State:.[^Z]' /proc/$(cat child)/status || exit 0; sleep 0.02; done; exit 1)");
  EXPECT_EQ(poll.status, 0);
}

TEST_F(Execution, LogKeepsOnlyItsTail) {
  // Under this limit, a log in a file would end the worker with SIGXFSZ after a few megabytes.
  fixture_.WriteFile("case.json", FormatNegCase("[2, 2]"));
  const CommandResult replay = fixture_.RunShell(
      "ulimit -f 8192; FAULTS=print2 autoscan replay case.json --backends ./plugin.so");
  EXPECT_THAT(replay.findings().at(0)["log"], HasSubstr("last line"));
  EXPECT_LT(replay.peak_megabytes, 100);
}

TEST_F(Execution, FailuresOfUnfinishedBlockSurviveSigterm) {
  const CommandResult scan = RunScan("wrong+sigterm-on-call-10", "--where 'size(X) > 0'");
  EXPECT_EQ(scan.status, 1) << scan.out << scan.err;
  EXPECT_EQ(scan.report["partial"], true);
  // Nine calls return, and some cases make several.
  EXPECT_GE(scan.SumCount("failed"), 5);
  EXPECT_THAT(ListNewKinds(scan), testing::Contains("wrong-value"));
}

TEST_F(Execution, SlowBackendStopsAtDeadline) {
  for (const auto& [faults, status] : {std::pair{"slow", 0}, {"slow+wrong", 1}}) {
    const CommandResult scan = RunScan(faults, "--seconds 0.5");
    EXPECT_EQ(scan.status, status) << scan.out << scan.err;
    EXPECT_GE(scan.SumCount("passed") + scan.SumCount("failed"), 3);
    EXPECT_LT(scan.SumCount("passed") + scan.SumCount("failed"), kBlockSize / 4);
    // A whole block would take 3.2 seconds.
    EXPECT_LT(scan.report["seconds"], 2);
  }
}

TEST_F(Execution, StoredPassingCaseRunsInFirstShardAndFailsGate) {
  const std::string known = WriteRule(
      fmt::format(R"("kind": "wrong-value", "when": "rank(X) == 2", "passes": [{{"case": {}}}])",
                  FormatNegCase("[7, 3]")));
  const std::string arguments = "--cases 4 --where 'rank(X) == 2 and size(X) > 0'" + known;
  const CommandResult correct = RunScan("", arguments);
  EXPECT_EQ(correct.SumCount("passed"), 5) << correct.out << correct.err;
  EXPECT_EQ(correct.report["rules"][0]["passing"], 4);
  const CommandResult regressed = RunScan("wrong2", arguments);
  EXPECT_EQ(regressed.status, 1);
  EXPECT_EQ(regressed.SumCount("failed"), 1);
  EXPECT_EQ(RunScan("wrong2", arguments + " --shard 1/2").SumCount("failed"), 0);
}

}  // namespace
}  // namespace autoscan
