#include <gmock/gmock.h>

#include <algorithm>

#include "harness/execute/shared_worker_state.h"
#include "harness/integration_tests/cli_fixture.h"
#include "ops/graph/operator.h"
#include "ops/json/testing.h"
#include "ops/onnx/onnx_writer.h"

namespace autoscan {
namespace {

using testing::HasSubstr;

class BuiltInKernels : public testing::TestWithParam<const char*> {};

TEST_P(BuiltInKernels, Pass100OperatorsWithoutFindings) {
  const CommandResult scan =
      CliFixture().RunAutoscan(fmt::format("run --seed 3 --backends {}", GetParam()));
  if (scan.err.contains("this CPU lacks")) GTEST_SKIP() << scan.err;
  ASSERT_EQ(scan.status, 0) << scan.out << scan.err;
  int compared_operator_count = 0;
  for (const Json& result : scan.report["results"]) {
    if (result["passed"] == 0) continue;
    ++compared_operator_count;
    EXPECT_GE(result["nonempty"], 1000) << result["op"];
  }
  EXPECT_GE(compared_operator_count, 100);
}

INSTANTIATE_TEST_SUITE_P(Scan, BuiltInKernels,
                         testing::Values("x86:isa=scalar", "x86:isa=sse4", "x86:isa=avx2",
                                         "x86:isa=avx512", "x86:threads=2", "opencl"));

TEST(Scan, ReportIsIndependentOfJobCount) {
  std::vector<Json> reports;
  for (const int job_count : {1, 2, 5}) {
    Json& report = reports.emplace_back(
        CliFixture()
            .RunAutoscan(fmt::format(
                "run --ops Add,Conv,Relu --seed 5 --jobs {} --backends x86,{}", job_count,
                FormatPlantedBackend("fault=tail-forgets-addend+same-lower-as-upper+skips-tail")))
            .report);
    report.erase("seconds");
  }
  EXPECT_EQ(reports[0]["findings"].size(), 3);
  EXPECT_EQ(reports[0], reports[1]);
  EXPECT_EQ(reports[0], reports[2]);
}

TEST(Scan, RunsOneBlockPerOperatorIfTimeLimitHasExpired) {
  const CommandResult scan = CliFixture().RunAutoscan(
      "run --backends x86 --ops 'Reduce*,Conv,Add' --seed 1 --seconds 0.001");
  ASSERT_EQ(scan.status, 0) << scan.out << scan.err;
  EXPECT_GE(scan.report["results"].size(), 10);
  for (const Json& result : scan.report["results"]) {
    EXPECT_GT(result["passed"], 0) << result["op"];
    EXPECT_LE(result["passed"], kBlockSize) << result["op"];
  }
}

TEST(Scan, RunsUntilTimeLimit) {
  const CommandResult scan =
      CliFixture().RunAutoscan("run --backends x86 --ops Relu --seed 1 --seconds 3");
  ASSERT_EQ(scan.status, 0) << scan.out << scan.err;
  EXPECT_GE(scan.report["seconds"], 3);
  // Blocks that are running at the deadline still finish, which is slow on a loaded machine.
  EXPECT_LT(scan.report["seconds"], 15);
  EXPECT_GT(scan.SumCount("passed"), kBlockSize);
  EXPECT_EQ(scan.report["partial"], false);
}

TEST(Scan, ReportsCoverageGaps) {
  const Json result =
      CliFixture()
          .RunAutoscan("run --ops Relu --seed 1 --backends onednn --where 'dense(X)'")
          .report["results"][0];
  EXPECT_THAT(result["coverage"]["holes"].get<std::vector<std::string>>(),
              testing::Contains("dtype=f64"));
  EXPECT_FALSE(result["kernels"].empty());
}

TEST(Scan, FindsOneDnnStrideFaultAndMatchesKnownRule) {
  if (!HasBackendVersion("onednn", "2.6.3")) GTEST_SKIP() << "the fault is in oneDNN 2.6.3";
  const std::string command = "run --ops Add,Mul --backends onednn --seed 1";
  const CommandResult scan = CliFixture().RunAutoscan(command);
  const auto is_stride_fault = [](const Json& finding) {
    const Case test_case = ParseCase(SerializeJson(finding["case"]));
    return finding["kind"] == "wrong-value" && GetMaxElementCount(test_case) <= 16 &&
           FormatCaseSummary(test_case).contains("strides");
  };
  EXPECT_TRUE(std::ranges::any_of(scan.findings(), is_stride_fault)) << scan.out;
  const CommandResult gated = CliFixture().RunAutoscan(
      fmt::format("{} --known '{}'", command, GetSourcePath("ci/known.json").string()));
  EXPECT_EQ(gated.status, 0) << gated.out;
  EXPECT_EQ(gated.SumCount("known"), scan.SumCount("failed"));
}

TEST(Scan, Compares60OperatorsOnOneDnnWithOnlyKnownFindings) {
  const CommandResult scan =
      CliFixture().RunAutoscan("run --backends onednn --cases 500 --seed 1 --known " +
                               GetSourcePath("ci/known.json").string());
  ASSERT_EQ(scan.status, 0) << scan.out << scan.err;
  EXPECT_GE(std::ranges::count_if(scan.report["results"],
                                  [](const Json& result) { return result["nonempty"] > 0; }),
            60);
}

TEST(Scan, RunsImage2dLayoutInEachMobileOperatorFamily) {
  const CommandResult scan = CliFixture().RunAutoscan(
      "run --backends opencl --seed 1 --cases 100 --ops "
      "Relu,Add,MaxPool,Conv,Resize,Softmax,Concat "
      "--where 'layout(X) == \"image2d\" and layout(Y) == \"image2d\"'");
  ASSERT_EQ(scan.status, 0) << scan.out << scan.err;
  for (const Json& result : scan.report["results"]) {
    EXPECT_GE(result["nonempty"], 30) << result["op"];
    EXPECT_THAT(SerializeJson(result["kernels"]), testing::ContainsRegex("image|texel"))
        << result["op"];
  }
}

TEST(Scan, FindsFaultThatRequiresModelShape) {
  const CliFixture fixture;
  fixture.WriteFile(
      "m.onnx",
      SerializeOnnxModel(ParseCase(
          R"({"op": "MatMul", "inputs": [{"dtype": "f32", "shape": [2, 1024]}, {"dtype": "f32", "shape": [1024, 3]}]})")));
  const std::string command = "run --model m.onnx --cases 1 --seed 1 --backends ";
  const CommandResult correct = fixture.RunAutoscan(command + "x86");
  EXPECT_EQ(correct.status, 0) << correct.err;
  EXPECT_EQ(correct.report["results"].size(), 1);
  EXPECT_EQ(fixture.RunAutoscan(command + FormatPlantedBackend("fault=drops-term-1000")).status, 1);
}

TEST(Scan, ReportsCompilerLogForBuildError) {
  const CommandResult scan = CliFixture().RunAutoscan(
      "run --ops Relu --cases 20 --seed 1 --backends opencl:build=-Dcompute_offsets=+");
  ASSERT_EQ(scan.status, 1) << scan.err;
  EXPECT_EQ(scan.findings()[0]["kind"], "build-error");
  EXPECT_THAT(scan.findings()[0]["message"], HasSubstr("memory.cl"));
}

TEST(Scan, ChecksFusedCaseOnX86AndOpenCl) {
  const CliFixture fixture;
  fixture.WriteFile("fused.json",
                    R"({"nodes": [{"op": "MatMul", "inputs": ["a", "b"], "outputs": ["p"]},
    {"op": "Add", "inputs": ["p", "c"], "outputs": ["s"]}, {"op": "Cast", "inputs": ["s"], "outputs": ["y"], "attributes": {"to": 11}}],
    "inputs": [{"name": "a", "dtype": "f32", "shape": [5, 70]}, {"name": "b", "dtype": "f32", "shape": [70, 9]}, {"name": "c", "dtype": "f32", "shape": [9], "constant": true}]})");
  const CommandResult replay = fixture.RunAutoscan("replay fused.json --backends x86,opencl");
  EXPECT_EQ(replay.SumCount("passed"), 2) << replay.out;
  EXPECT_EQ(replay.report["results"][0]["op"], "MatMul+Add+Cast");
}

}  // namespace
}  // namespace autoscan
