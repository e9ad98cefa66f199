// Tests that the files and plugins of format 1 still work. format_1/README.md describes the data.
#include <gmock/gmock.h>

#include <sstream>

#include "harness/integration_tests/cli_fixture.h"
#include "ops/base/file.h"

namespace autoscan {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

constexpr const char* kCBackend = " --backends ./libc_plugin.so";

// Returns the JSON pointers of the values in the report `expected` that `actual` lacks or changes.
// It allows new keys in `actual`, and skips the values that are derived when a report is written.
std::vector<std::string> ListChangedValues(const Json& expected, const Json& actual) {
  std::vector<std::string> paths;
  for (const Json& operation : Json::diff(expected, actual)) {
    const std::string path = operation["path"];
    const bool is_new_key = operation["op"] == "add" &&
                            actual.at(Json::json_pointer(path).parent_pointer()).is_object();
    const bool is_derived =
        path == "/verdict" || path.starts_with("/notes") || path.ends_with("/replay");
    if (!is_new_key && !is_derived) paths.push_back(path);
  }
  return paths;
}

std::vector<Json> ParseJsonLines(const std::string& text) {
  std::vector<Json> values;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) values.push_back(Json::parse(line));
  return values;
}

// Each test runs in a copy of format_1/, in which the *.frozen files have their original names.
class Format1 : public testing::Test {
 protected:
  void SetUp() override {
    std::filesystem::copy(GetSourcePath("harness/integration_tests/format_1"), fixture_.path(),
                          std::filesystem::copy_options::recursive);
    const CommandResult renaming =
        fixture_.RunShell(R"(for file in *.frozen; do mv "$file" "${file%.frozen}" || exit; done)");
    ASSERT_EQ(renaming.status, 0) << renaming.err;
  }

  // `flags` can define the macros that the plugin's source lists, or add an include directory that
  // takes precedence over the frozen headers.
  void BuildCPlugin(const std::string& flags) const {
    const CommandResult build = fixture_.RunShell(
        fmt::format("cc -Wall -Werror -shared -fPIC {} -I. c_plugin.c -o libc_plugin.so", flags));
    EXPECT_EQ(build.status, 0) << build.err;
  }

  void BuildCppPlugin(const std::string& flags) const {
    const CommandResult build =
        fixture_.RunShell(fmt::format("c++ -std=c++17 -Wall -Wextra -Werror -shared -fPIC {} -I. "
                                      "cpp_plugin.cc -o libcpp_plugin.so",
                                      flags));
    EXPECT_EQ(build.status, 0) << build.err;
  }

  CommandResult RunCPluginScan(const std::string& arguments = "") const {
    return fixture_.RunAutoscan("run --ops Abs,Neg --seed 1 --cases 256 " + arguments + kCBackend);
  }

  CommandResult RunCppPluginScan() const {
    return fixture_.RunAutoscan(
        "run --ops LeakyRelu --seed 1 --cases 256 --backends ./libcpp_plugin.so");
  }

  Json ReadJson(const std::string& name) const {
    return Json::parse(ReadFile(fixture_.path() / name));
  }

  CliFixture fixture_;
};

TEST_F(Format1, ReportPreservesEveryValue) {
  const CommandResult result = fixture_.RunAutoscan("report report --out autoscan-out");
  ASSERT_FALSE(result.report.is_null()) << result.err;
  const Json expected = ReadJson("report/report.json");
  EXPECT_THAT(ListChangedValues(expected, result.report), IsEmpty());
  ASSERT_EQ(expected["findings"].size(), 2);
  for (const Json& finding : expected["findings"]) {
    const std::string id = finding["id"];
    Json expected_case = ReadJson("report/cases/" + id + ".json");
    expected_case["finding"] = id;
    EXPECT_EQ(ReadJson("autoscan-out/cases/" + id + ".json"), expected_case);
    EXPECT_THAT(ReadFile(fixture_.path() / "autoscan-out/report.html"), HasSubstr(id));
  }
}

TEST_F(Format1, MergedShardsEqualUnshardedReport) {
  const CommandResult merged = fixture_.RunAutoscan("merge shard_1 shard_0");
  ASSERT_EQ(merged.status, 1) << merged.out << merged.err;
  EXPECT_THAT(ListChangedValues(ReadJson("report/report.json"), merged.report),
              testing::ElementsAre("/seconds"));
}

TEST_F(Format1, DiffMatchesFindingsWithThoseOfNewScan) {
  BuildCPlugin("-DPLANT_FAULTS");
  ASSERT_EQ(RunCPluginScan("--known known.json").status, 1);
  const CommandResult diff = fixture_.RunAutoscan("diff report autoscan-out");
  EXPECT_EQ(diff.status, 0) << diff.out << diff.err;
  EXPECT_EQ(diff.out, "No change.\n");
}

TEST_F(Format1, DiffListsFixedAndNewFindings) {
  BuildCPlugin("");
  ASSERT_EQ(RunCPluginScan().status, 0);
  for (const auto& [reports, status, heading] :
       {std::tuple{"report autoscan-out", 0, "Fixed\n"}, {"autoscan-out report", 1, "New\n"}}) {
    const CommandResult diff = fixture_.RunAutoscan(std::string("diff ") + reports);
    EXPECT_EQ(diff.status, status) << diff.out << diff.err;
    for (const char* text : {heading, "Neg-unwritten-bd94cb59", "Abs-wrong-value-b33e0d99"})
      EXPECT_THAT(diff.out, HasSubstr(text));
  }
}

TEST_F(Format1, ReproducersFailOnlyOnFaultyPlugin) {
  const std::string command = std::string("replay report/cases") + kCBackend;
  BuildCPlugin("-DPLANT_FAULTS");
  const CommandResult faulty = fixture_.RunAutoscan(command);
  ASSERT_EQ(faulty.status, 1) << faulty.out << faulty.err;
  EXPECT_EQ(faulty.SumCount("failed"), 2);
  EXPECT_THAT(faulty.out, HasSubstr("Y[8] was not written"));
  EXPECT_THAT(faulty.out, HasSubstr("Y[4] is -1"));
  BuildCPlugin("");
  const CommandResult correct = fixture_.RunAutoscan(command);
  ASSERT_EQ(correct.status, 0) << correct.out << correct.err;
  EXPECT_EQ(correct.SumCount("passed"), 2);
}

// Most of these cases store a fill mode and a seed instead of data, so equal outputs also show that
// the same input data is generated.
TEST_F(Format1, GeneratedCasesReplayAndGiveRecordedOutputs) {
  const std::vector<Json> expected =
      ParseJsonLines(ReadFile(fixture_.path() / "generated_outputs.jsonl"));
  ASSERT_EQ(expected.size(), 21);
  EXPECT_EQ(
      ParseJsonLines(fixture_.RunAutoscan("eval generated_cases.jsonl --backends reference").out),
      expected);
  const CommandResult replay = fixture_.RunAutoscan("replay generated_cases.jsonl --backends x86");
  ASSERT_EQ(replay.status, 0) << replay.out << replay.err;
  EXPECT_EQ(replay.SumCount("passed"), 21);
}

TEST_F(Format1, AcceptedRuleMatchesOnlyItsFault) {
  BuildCPlugin("-DPLANT_FAULTS");
  const CommandResult scan = RunCPluginScan("--known known.json");
  ASSERT_EQ(scan.status, 1) << scan.out << scan.err;
  ASSERT_EQ(scan.report["results"].size(), 2);
  for (const Json& result : scan.report["results"]) {
    const bool has_rule = result["op"] == "Abs";
    EXPECT_GT(result[has_rule ? "known" : "failed"], 0) << result["op"];
    EXPECT_EQ(result[has_rule ? "failed" : "known"], 0) << result["op"];
  }
  EXPECT_EQ(scan.report["rules"][0]["reason"], "A planted fault.");
}

TEST_F(Format1, SupportMatrixDetectsRemovedDtype) {
  BuildCPlugin("");
  const CommandResult unchanged = RunCPluginScan("--support support.json");
  ASSERT_EQ(unchanged.status, 0) << unchanged.out << unchanged.err;
  EXPECT_EQ(unchanged.report["probes"], ReadJson("support.json")["probes"].size());
  BuildCPlugin("-DDROP_F64");
  const CommandResult regressed = RunCPluginScan("--support support.json");
  ASSERT_EQ(regressed.status, 1) << regressed.out << regressed.err;
  // Two operators, in two layouts each.
  EXPECT_EQ(regressed.report["losses"].size(), 4);
  for (const Json& loss : regressed.report["losses"]) EXPECT_EQ(loss["dtype"], "f64");
}

TEST_F(Format1, CPluginScansAndReportsItsSession) {
  BuildCPlugin("");
  const CommandResult scan = RunCPluginScan();
  ASSERT_EQ(scan.status, 0) << scan.out << scan.err;
  EXPECT_EQ(scan.SumCount("passed"), 512);
  const Json& backend = scan.report["backends"][0];
  EXPECT_EQ(backend["description"], "a version 1 plugin");
  EXPECT_EQ(backend["version"], "1.0");
  EXPECT_EQ(backend["waivers"][0]["name"], "over-read");
  // `layouts` is the last member of the version 1 struct.
  const Json& f32_layouts = scan.report["results"][0]["cells"]["f32"];
  EXPECT_EQ(f32_layouts.size(), 2);
  EXPECT_TRUE(f32_layouts.contains("gapped"));
}

TEST_F(Format1, FindsPlantedFaultsInCPlugin) {
  BuildCPlugin("-DPLANT_FAULTS");
  const CommandResult scan = RunCPluginScan();
  ASSERT_EQ(scan.status, 1) << scan.out << scan.err;
  std::vector<Json> summaries;
  for (const Json& finding : scan.findings())
    summaries.push_back({finding["op"], finding["kind"], finding["case"]["inputs"][0]["shape"]});
  EXPECT_THAT(summaries,
              testing::UnorderedElementsAre(Json::parse(R"(["Abs", "wrong-value", [5]])"),
                                            Json::parse(R"(["Neg", "unwritten", [9]])")));
}

TEST_F(Format1, CppPluginPassesUnlessFaultIsPlanted) {
  BuildCppPlugin("");
  const CommandResult correct = RunCppPluginScan();
  ASSERT_EQ(correct.status, 0) << correct.out << correct.err;
  EXPECT_EQ(correct.SumCount("passed"), 256);
  BuildCppPlugin("-DPLANT_FAULTS");
  const CommandResult faulty = RunCppPluginScan();
  ASSERT_EQ(faulty.status, 1) << faulty.out << faulty.err;
  EXPECT_EQ(faulty.findings()[0]["kind"], "wrong-value");
  EXPECT_TRUE(faulty.findings()[0]["case"]["attributes"].contains("alpha"));
}

// Both sources use positional initializers.
TEST_F(Format1, PluginSourcesBuildWithCurrentHeaders) {
  const std::string include_flag = fmt::format("-I'{}'", GetSourcePath("backends").string());
  BuildCPlugin(include_flag);
  EXPECT_EQ(RunCPluginScan().SumCount("passed"), 512);
  BuildCppPlugin(include_flag);
  EXPECT_EQ(RunCppPluginScan().SumCount("passed"), 256);
}

}  // namespace
}  // namespace autoscan
