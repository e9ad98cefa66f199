// Compares the opencl kernels with a buffer copy and with CLBlast, on the first device of the first
// platform.
#include <benchmark/benchmark.h>
#include <clblast.h>

#include <CL/opencl.hpp>
#include <cmath>

#include "harness/execute/shared_worker_state.h"
#include "harness/integration_tests/cli_fixture.h"

namespace autoscan {
namespace {

constexpr size_t kMatrixSize = 2048;
constexpr size_t kElementCount = size_t{1} << 24;

double MeasureAutoscanSeconds(const std::string& op, size_t input_count, const Shape& shape) {
  const CliFixture fixture;
  const Json input = {{"dtype", "f32"}, {"shape", shape}};
  fixture.WriteFile("case.json",
                    SerializeJson({{"op", op}, {"inputs", std::vector(input_count, input)}}));
  const CommandResult result =
      fixture.RunAutoscan("bench case.json --backends opencl,opencl --timeout 200");
  return result.report.at("speed").at("timings").at(0).at("seconds").at(0);
}

// Returns the minimum time per call of `enqueue` over several bursts. A burst amortizes the cost of
// queue.finish().
template <typename Enqueue>
double MeasureEnqueueSeconds(const cl::CommandQueue& queue, const Enqueue& enqueue) {
  constexpr int kCallsPerBurst = 20;
  double min_seconds = HUGE_VAL;
  for (int burst = 0; burst < 5; ++burst) {
    const int64_t start = GetMonotonicNanoseconds();
    for (int i = 0; i < kCallsPerBurst; ++i) enqueue();
    queue.finish();
    min_seconds = std::min(
        min_seconds, static_cast<double>(GetMonotonicNanoseconds() - start) / 1e9 / kCallsPerBurst);
  }
  return min_seconds;
}

void CompareWithCopyAndClblast(benchmark::State& state) {
  const cl::Context context(CL_DEVICE_TYPE_ALL);
  cl::CommandQueue queue(context);
  std::vector<float> ones(kElementCount, 1);
  const cl::Buffer x(queue, ones.begin(), ones.end(), /*readOnly=*/true);
  const cl::Buffer y(queue, ones.begin(), ones.end(), /*readOnly=*/false);
  for ([[maybe_unused]] const auto iteration : state) {
    const double copy_seconds = MeasureEnqueueSeconds(
        queue, [&] { queue.enqueueCopyBuffer(x, y, 0, 0, kElementCount * sizeof(float)); });
    state.counters["copy GB/s"] = 2.0 * kElementCount * sizeof(float) / copy_seconds / 1e9;
    for (const auto& [op, input_count] : {std::pair{"Relu", 1}, {"Exp", 1}, {"Add", 2}}) {
      state.counters[fmt::format("{} over copy", op)] =
          (input_count + 1) / 2.0 * copy_seconds /
          MeasureAutoscanSeconds(op, input_count, {kElementCount});
    }
    const double gemm_seconds = MeasureEnqueueSeconds(queue, [&] {
      const auto status = clblast::Gemm<float>(
          clblast::Layout::kRowMajor, clblast::Transpose::kNo, clblast::Transpose::kNo, kMatrixSize,
          kMatrixSize, kMatrixSize, 1, x(), 0, kMatrixSize, x(), kMatrixSize * kMatrixSize,
          kMatrixSize, 0, y(), 0, kMatrixSize, &queue());
      if (status != clblast::StatusCode::kSuccess) state.SkipWithError("CLBlast failed");
    });
    state.counters["CLBlast TFLOP/s"] =
        2.0 * kMatrixSize * kMatrixSize * kMatrixSize / gemm_seconds / 1e12;
    state.counters["MatMul over CLBlast"] =
        gemm_seconds / MeasureAutoscanSeconds("MatMul", 2, {kMatrixSize, kMatrixSize});
  }
}

BENCHMARK(CompareWithCopyAndClblast)->Iterations(1)->Unit(benchmark::kSecond);

}  // namespace
}  // namespace autoscan
