#include <gmock/gmock.h>

#include <cmath>

#include "harness/integration_tests/cli_fixture.h"
#include "reports/model/speed.h"

namespace autoscan {
namespace {

using testing::HasSubstr;

class UserOpenClKernel : public testing::Test {
 protected:
  void WriteKernel(const std::string& directory, const std::string& body,
                   const Json& binding_overrides = Json::object()) {
    Json binding = Json::parse(
        R"x({"op": "Relu", "accepts": "dtype(X) == 'f32'", "global": ["size(X)"], "local": [16],
        "arguments": [{"buffer": "X"}, {"buffer": "Y"}, {"i32": "size(X)"}]})x");
    binding.update(binding_overrides);
    fixture_.WriteFile(directory + "/k.json", SerializeJson(binding));
    fixture_.WriteFile(directory + "/k.cl",
                       fmt::format("kernel void k(global float* x, global float* y, int "
                                   "n) {{ int i = get_global_id(0); {} }}",
                                   body));
  }

  CommandResult RunScan(const std::string& arguments = "--ops Relu") {
    return fixture_.RunAutoscan("run --seed 1 --cases 200 --backends opencl:kernels=k " +
                                arguments);
  }

  CliFixture fixture_;
};

TEST_F(UserOpenClKernel, ReportsEachFailureKind) {
  for (const auto& [body, kind] : {std::pair{"y[i] = fmax(x[i], 0);", "out-of-bounds"},
                                   {"if (i < n - 1) y[i] = fmax(x[i], 0);", "unwritten"},
                                   {"if (i < n) y[i] = x[i] = fmax(x[i], 0);", "input-modified"},
                                   {"y[i] = z;", "build-error"}}) {
    WriteKernel("k", body);
    const CommandResult scan = RunScan();
    ASSERT_EQ(scan.status, 1) << scan.err;
    EXPECT_THAT(scan.out, HasSubstr(kind));
  }
}

TEST_F(UserOpenClKernel, InvalidBindingExitsWithStatus2) {
  for (const auto& [binding_overrides, message] :
       {std::pair{R"({"kernel": "other"})",
                  R"(k/k.json: the source has no kernel "other"; its kernels are: k)"},
        {R"({"arguments": [{"buffer": "X"}]})",
         "k/k.json: arguments: kernel k has 3 parameters, but the binding lists 1"},
        {R"({"arguments": [{"buffer": "X"}, {"buffer": "Y"}, {"i64": 1}]})",
         "k/k.json: arguments[2]: the type does not match"},
        {R"({"global": "sise(X) "})", R"(k/k.json: global: column 1: unknown function "sise")"}}) {
    WriteKernel("k", "if (i < n) y[i] = fmax(x[i], 0);", Json::parse(binding_overrides));
    const CommandResult scan = RunScan();
    EXPECT_EQ(scan.status, 2) << binding_overrides;
    EXPECT_THAT(scan.err, HasSubstr(message));
  }
}

TEST_F(UserOpenClKernel, SupportsImageArguments) {
  fixture_.WriteFile("k/relu.cl",
                     R"(kernel void relu(read_only image2d_t x, write_only image2d_t y) {
      const int2 at = (int2)(get_global_id(0), get_global_id(1));
      write_imagef(y, at, fmax(read_imagef(x, at), 0)); })");
  fixture_.WriteFile(
      "k/relu.json",
      R"x({"op": "Relu", "accepts": "dtype(X) == 'f32' and rank(X) == 4 and size(X) > 0", "layouts": ["image2d"],
      "arguments": [{"image": "X"}, {"image": "Y"}], "global": ["(dim(X, 1) + 3) // 4 * dim(X, 3)", "dim(X, 0) * dim(X, 2)"]})x");
  const CommandResult scan = RunScan();
  EXPECT_EQ(scan.status, 0) << scan.out << scan.err;
  EXPECT_GT(scan.SumCount("passed"), 180);
}

TEST_F(UserOpenClKernel, CustomOperatorIsComparedWithReferenceBackend) {
  fixture_.WriteFile(
      "specs/Cube.json",
      R"x({"op": "Cube", "types": {"T": ["f32"]}, "draw": {"s": "shape(0, 3)"}, "attributes": {"gain": "choice(1, 0.5)"},
      "inputs": [{"dtype": "T", "shape": "s", "domain": "[-9, 9]"}], "outputs": [{"dtype": "T", "shape": "s"}], "tolerance": {"ulps": 2, "flush": true}})x");
  const Json cube = Json::parse(
      R"x({"op": "Cube", "defines": {"GAIN": "attribute('gain')"}, "outputs": [{"dtype": "dtype(X)", "shape": "shape(X)"}]})x");
  WriteKernel("slow", "if (i < n) y[i] = x[i] * x[i] * x[i] * (float)GAIN;", cube);
  WriteKernel("k", "if (i < n) y[i] = (float)GAIN * x[i] * (x[i] * x[i]);", cube);
  const std::string reference_arguments =
      "--specs specs --ops Cube --reference opencl:kernels=slow";
  EXPECT_EQ(RunScan(reference_arguments).SumCount("passed"), 200);
  EXPECT_THAT(RunScan("--specs specs --ops Cube").err, HasSubstr("it requires --reference"));
  WriteKernel("k", "if (i < n) y[i] = x[i] * x[i] * x[i];", cube);
  const CommandResult faulty = RunScan(reference_arguments);
  ASSERT_EQ(faulty.status, 1) << faulty.err;
  EXPECT_THAT(faulty.findings()[0]["needs"], HasSubstr(R"(attribute("gain"))"));
  EXPECT_EQ(fixture_.RunShell(faulty.findings()[0]["replay"]).status, 1);
}

TEST(ReferenceBackend, HasNoFalsePositivesAndReportsItsFaultsAndCrashes) {
  const std::string scan =
      "run --ops Exp,MatMul,Resize,Add --cases 500 --seed 1 --backends x86 --reference ";
  const CommandResult correct = CliFixture().RunAutoscan(scan + "opencl");
  EXPECT_EQ(correct.status, 0) << correct.out << correct.err;
  EXPECT_EQ(
      CliFixture().RunAutoscan(scan + FormatPlantedBackend("fault=tail-forgets-addend")).status, 1);
  EXPECT_EQ(CliFixture().RunAutoscan(scan + FormatPlantedBackend("fault=always-crashes")).status,
            3);
}

TEST(InProcess, ChecksResultsAndPropagatesCrashes) {
  const CliFixture fixture;
  fixture.WriteFile("case.json", R"({"op": "Relu", "inputs": [{"dtype": "f32", "shape": [9]}]})");
  const std::string replay = "replay case.json --in-process --backends ";
  EXPECT_EQ(fixture.RunAutoscan(replay + "x86").status, 0);
  EXPECT_THAT(fixture.RunAutoscan(replay + FormatPlantedBackend("fault=skips-tail")).out,
              HasSubstr("Y[8] was not written"));
  EXPECT_THAT(fixture
                  .RunShell(fmt::format("autoscan {}{}; echo $?", replay,
                                        FormatPlantedBackend("fault=always-crashes")))
                  .out,
              testing::EndsWith("134\n"));
}

// Measured times vary, so the test asserts only which cases are timed and that the interval is
// valid.
TEST(Bench, TimesOnlyPassingCasesAndReportsRatio) {
  const CliFixture fixture;
  fixture.WriteFile("cases.jsonl", R"({"op": "Relu", "inputs": [{"dtype": "f32", "shape": [9]}]}
      {"op": "Relu", "inputs": [{"dtype": "f32", "shape": [64]}]})");
  const CommandResult result =
      fixture.RunAutoscan("bench cases.jsonl --threshold 1000000 --backends x86," +
                          FormatPlantedBackend("fault=skips-tail"));
  EXPECT_EQ(result.status, 1) << result.err;
  const Json& timings = result.report["speed"]["timings"];
  ASSERT_EQ(timings.size(), 1);
  EXPECT_THAT(timings[0]["case"], HasSubstr("[64]"));
  EXPECT_LE(timings[0]["ratio"]["low"], timings[0]["ratio"]["high"]);
  EXPECT_EQ(fixture.RunAutoscan("bench --ops LSTM --backends x86,x86").status, 3);
}

TEST(Bench, ComputesStudentTIntervalAndMarksCliffs) {
  const Ratio ratio = EstimateRatio({0.1, 0.2, 0.1, 0.2, 0.1, 0.2, 0.1, 0.2});
  EXPECT_NEAR(ratio.value, std::exp(0.15), 1e-9);
  EXPECT_NEAR(ratio.low, std::exp(0.15 - 3.499 * 0.05 / std::sqrt(7)), 1e-9);
  std::vector<Timing> timings = {{.operation_count = 100, .seconds = {1, 1}},
                                 {.operation_count = 900, .seconds = {9, 9}},
                                 {.operation_count = 100, .seconds = {1.5, 7}}};
  MarkCliffs(timings);
  EXPECT_THAT(timings[1].cliffs, testing::ElementsAre(0, 0));
  EXPECT_THAT(timings[2].cliffs, testing::ElementsAre(0, testing::DoubleEq(7)));
}

}  // namespace
}  // namespace autoscan
