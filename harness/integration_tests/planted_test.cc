#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "harness/integration_tests/cli_fixture.h"
#include "ops/json/testing.h"
#include "reports/model/failure_kind.h"

namespace autoscan {
namespace {

std::string MakeTestName(std::string name) {
  std::ranges::replace_if(name, [](char c) { return c == '-' || c == '+'; }, '_');
  return name;
}

class OneFault : public testing::TestWithParam<PlantedFault> {};

TEST_P(OneFault, IsDetectedShrunkAndReplayable) {
  const PlantedFault& fault = GetParam();
  const CommandResult scan = ScanPlanted(fault.name, 1);
  ASSERT_EQ(scan.status, 1) << scan.out << scan.err;
  EXPECT_LE(scan.findings().size(), 2) << scan.out;
  const std::map<std::string, int64_t> max_element_counts = {{"16-bit-index", 65537},
                                                             {"drops-term-1000", 1000},
                                                             {"rounds-down", 64},
                                                             {"tail-forgets-addend", 17}};
  // A second finding is shrunk outside the first one's condition, or has errors of the other size.
  const auto is_expected_finding = [&](const Json& finding) {
    return finding["kind"] == fault.kind &&
           GetMaxElementCount(ParseCase(SerializeJson(finding["case"]))) <=
               (max_element_counts.contains(fault.name) ? max_element_counts.at(fault.name) : 16);
  };
  EXPECT_TRUE(std::ranges::any_of(scan.findings(), is_expected_finding)) << scan.out;
  for (const Json& finding : scan.findings()) {
    const CliFixture fixture;
    fixture.WriteFile("case.json", SerializeJson(finding["case"]));
    const CommandResult replay = fixture.RunAutoscan("replay case.json --timeout 2 --backends " +
                                                     FormatPlantedBackend("fault=" + fault.name));
    ASSERT_EQ(replay.status, 1) << replay.out << replay.err;
    EXPECT_EQ(replay.findings()[0]["kind"], finding["kind"]);
    EXPECT_EQ(fixture.RunAutoscan("replay case.json --backends x86").status, 0);
  }
}

INSTANTIATE_TEST_SUITE_P(Planted, OneFault, testing::ValuesIn(ListPlantedFaults()),
                         [](const auto& test_info) { return MakeTestName(test_info.param.name); });

class TwoFaults : public testing::TestWithParam<std::string> {};

TEST_P(TwoFaults, EachHasItsOwnFinding) {
  const std::string& pair = GetParam();
  const CommandResult scan = ScanPlanted(pair, 1);
  // One fault can be two findings, such as small errors and an overflow.
  EXPECT_LE(scan.findings().size(), 3) << scan.out;
  const std::array faults = {pair.substr(0, pair.find('+')), pair.substr(pair.find('+') + 1)};
  std::set<std::string> faults_with_own_finding;
  for (const Json& finding : scan.findings()) {
    const CliFixture fixture;
    fixture.WriteFile("case.json", SerializeJson(finding["case"]));
    std::vector<std::string> causes;
    std::ranges::copy_if(faults, std::back_inserter(causes), [&](const std::string& fault) {
      return fixture
                 .RunAutoscan("replay case.json --backends " +
                              FormatPlantedBackend("fault=" + fault))
                 .status == 1;
    });
    if (causes.size() == 1) faults_with_own_finding.insert(causes[0]);
  }
  EXPECT_THAT(faults_with_own_finding, testing::UnorderedElementsAreArray(faults)) << scan.out;
}

INSTANTIATE_TEST_SUITE_P(Planted, TwoFaults, testing::ValuesIn(ListPlantedPairs()),
                         [](const auto& test_info) { return MakeTestName(test_info.param); });

TEST(Planted, CoversEveryFailureKind) {
  const std::vector<PlantedFault> faults = ListPlantedFaults();
  EXPECT_GE(faults.size(), 40);
  for (const std::string_view kind : kFailureKindNames)
    EXPECT_TRUE(std::ranges::contains(faults, kind, &PlantedFault::kind)) << kind;
}

TEST(Planted, InfersFailureConditionAndNearestPassingCase) {
  const Json finding = ScanPlanted("sum-without-tail", 1).findings()[0];
  EXPECT_EQ(finding["needs"],
            "dim(input, axis) > 8 and dim(input, axis) % 8 != 0 and "
            "product(shape(input)[axis:]) == dim(input, axis)");
  const CliFixture fixture;
  fixture.WriteFile("case.json", SerializeJson(finding["nearest_pass"]));
  EXPECT_EQ(fixture
                .RunAutoscan("replay case.json --backends " +
                             FormatPlantedBackend("fault=sum-without-tail"))
                .status,
            0);
  EXPECT_EQ(ScanPlanted("sum-without-tail", 2).findings()[0]["id"], finding["id"]);
}

TEST(Planted, ReplayedFindingKeepsItsId) {
  const CliFixture fixture;
  const std::string backend = " --backends " + FormatPlantedBackend("fault=skips-tail");
  const std::string id =
      fixture.RunAutoscan("run --ops Relu --seed 1 --cases 200" + backend).findings()[0]["id"];
  const CommandResult replay = fixture.RunShell(
      "cp autoscan-out/cases/" + id + ".json case.json && autoscan replay case.json" + backend);
  EXPECT_EQ(replay.findings()[0]["id"], id);
}

TEST(Planted, RecordsPrecedingCaseOfStatefulFault) {
  EXPECT_EQ(ScanPlanted("stale-plan", 2).findings()[0]["case"]["earlier"].size(), 1);
}

TEST(Planted, AbortsTargetThatAlwaysCrashesOrHangs) {
  for (const auto& [fault, kind] : {std::pair{"always-crashes", "crash"},
                                    {"always-exits", "crash"},
                                    {"always-hangs", "hang"}}) {
    const CommandResult scan = CliFixture().RunAutoscan(
        "run --ops Relu,Add,Conv --seed 1 --cases 100000 --timeout 0.3 --backends " +
        FormatPlantedBackend(std::string("fault=") + fault));
    ASSERT_EQ(scan.status, 1) << scan.err;
    EXPECT_EQ(scan.findings()[0]["kind"], kind);
    EXPECT_GT(scan.SumCount("skipped"), 299000);
    EXPECT_THAT(scan.out, testing::Not(testing::HasSubstr("\x1b")));
  }
}

TEST(Planted, CompletesScanAfterHangConditionIsInferred) {
  // A second job would use the full timeout until the first has inferred the condition.
  const CommandResult scan = CliFixture().RunAutoscan(
      "run --ops Relu --seed 1 --cases 4000 --timeout 1 --jobs 1 --backends " +
      FormatPlantedBackend("fault=spins-on-empty-vector:forks=1"));
  ASSERT_EQ(scan.findings().size(), 1) << scan.out << scan.err;
  EXPECT_EQ(scan.findings()[0]["kind"], "hang");
  // Only the cases that were given the full timeout count as hangs.
  EXPECT_GT(scan.SumCount("undecided"), 10);
  EXPECT_EQ(scan.SumCount("skipped"), 0);
}

TEST(Planted, GivesSameFindingsWithAndWithoutForkServer) {
  const auto summarize_scan = [](const std::string& forks) {
    const CommandResult result = CliFixture().RunAutoscan(
        "run --ops Sigmoid,Relu --seed 1 --cases 600 --backends " +
        FormatPlantedBackend("fault=reads-four-dimensions+reads-one-past-end:forks=" + forks));
    Json summary = {result.SumCount("passed"), result.SumCount("failed")};
    for (const Json& finding : result.findings())
      summary.push_back({finding["kind"], finding["message"], finding["case"]});
    return summary;
  };
  const Json forked = summarize_scan("1");
  EXPECT_EQ(forked.size(), 4);
  EXPECT_EQ(forked, summarize_scan("0"));
}

TEST(Planted, CrashInRowMajorRerunIsFinding) {
  const CliFixture fixture;
  fixture.WriteFile("case.json", R"({"op": "Resize", "attributes": {"mode": "linear"}, "inputs": [
      {"dtype": "u8", "shape": [1, 2, 3], "layout": "acb"}, null, {"dtype": "f32", "shape": [3], "data": [1, 1, 2]}]})");
  const CommandResult result = fixture.RunAutoscan(
      "replay case.json --backends " + FormatPlantedBackend("fault=crashes-on-row-major"));
  ASSERT_EQ(result.findings().size(), 1);
  EXPECT_EQ(result.findings()[0]["kind"], "crash");
}

TEST(Planted, FloatingPointModeDoesNotAffectReference) {
  EXPECT_EQ(CliFixture()
                .RunAutoscan("run --ops Mul,Exp,MatMul --seed 1 --backends " +
                             FormatPlantedBackend("fault=leaves-floating-point-mode"))
                .status,
            0);
}

TEST(Planted, WaiverAppliesUnlessStrict) {
  for (const auto& [op, options] : {std::pair{"Mul", "fault=flushes-subnormals:waive=subnormals"},
                                    {"Sigmoid", "fault=clamps-away-nan:waive=nan"},
                                    {"Relu", "fault=reads-one-past-end:waive=over-read"}}) {
    const std::string command =
        fmt::format("run --seed 1 --ops {} --backends {}", op, FormatPlantedBackend(options));
    const CommandResult waived = CliFixture().RunAutoscan(command);
    ASSERT_EQ(waived.status, 0) << waived.out;
    EXPECT_GT(waived.report["backends"][0]["waivers"][0]["cases"][op], 0);
    EXPECT_EQ(CliFixture().RunAutoscan(command + " --strict").status, 1);
  }
}

TEST(Planted, FullyWaivedCasesAreUndecided) {
  const CommandResult scan = CliFixture().RunAutoscan(
      "run --seed 1 --ops Exp --where 'dtype(X) == \"f32\" and size(X) > 500' --backends " +
      FormatPlantedBackend("fault=16-ulp-on-one-lane:waive=values"));
  EXPECT_GT(scan.SumCount("undecided"), 1500);
  EXPECT_LT(scan.SumCount("passed"), 500);
}

TEST(Planted, GeneratesCasesThatSatisfyAccepts) {
  const CommandResult scan = CliFixture().RunAutoscan(
      "run --seed 1 --ops Conv --backends " +
      FormatPlantedBackend(
          R"(accepts="'dtype(X) == \"f32\" and kernel_shape == [3, 3] and channels_last(X) and channels_last(Y)'")"));
  ASSERT_EQ(scan.status, 0) << scan.err;
  EXPECT_GE(scan.SumCount("passed"), 1800);
  EXPECT_GE(scan.SumCount("nonempty"), 1500);
}

}  // namespace
}  // namespace autoscan
