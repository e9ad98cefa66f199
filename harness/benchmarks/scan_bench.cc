// Measures checked cases per CPU-second through the command line, summed over all processes.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <cmath>

#include "harness/integration_tests/cli_fixture.h"
#include "ops/definitions/registry.h"
#include "ops/graph/operator.h"

namespace autoscan {
namespace {

void MeasureThroughput(benchmark::State& state, const std::string& arguments) {
  for ([[maybe_unused]] const auto iteration : state) {
    const CommandResult scan = CliFixture().RunAutoscan(
        fmt::format("run --known '{}' {}", GetSourcePath("ci/known.json").string(), arguments));
    if (scan.status > 1) return state.SkipWithError(scan.err.c_str());
    state.counters["cases/CPU-s"] =
        static_cast<double>(scan.SumCount("passed") + scan.SumCount("known")) / scan.cpu_seconds;
    state.counters["peak MB"] = scan.peak_megabytes;
  }
}

constexpr const char* kCoreOperators =
    "Relu,Exp,Sigmoid,Cast,Add,Mul,Where,Softmax,ReduceSum,MatMul,Conv,MaxPool,AveragePool,Resize,"
    "Transpose,Shape";

// Selects cases whose largest tensor has 64 to 4,096 elements. The sizes are roughly log-uniform.
constexpr std::string_view kSmallCaseFilter =
    "--where '[n >= 64 and n <= 4096 for n in [max([size(t) for t in inputs + outputs if t != "
    "null])]][0]'";

void MeasureSmallCases(benchmark::State& state, const std::string& backend, const char* ops) {
  MeasureThroughput(
      state, fmt::format("--backends {} --ops {} --cases 5000 {}", backend, ops, kSmallCaseFilter));
}

// Scans each operator separately. The time includes startup.
void MeasureEachOperator(benchmark::State& state, const char* backend, int case_count) {
  std::vector<std::pair<double, std::string>> rates;
  for ([[maybe_unused]] const auto iteration : state) {
    for (const Operator& op : GetOperators()) {
      const CommandResult scan =
          CliFixture().RunAutoscan(fmt::format("run --backends {} --ops {} --cases {} --jobs 1 {}",
                                               backend, op.name, case_count, kSmallCaseFilter));
      if (scan.status == 0)
        rates.emplace_back(static_cast<double>(scan.SumCount("passed")) / scan.cpu_seconds,
                           op.name);
    }
  }
  std::ranges::sort(rates);
  for (const auto& [rate, op] : std::span(rates).first(6))
    fmt::print("{} on {}: {:.0f} cases/CPU-s\n", op, backend, rate);
  state.counters["operators"] = static_cast<double>(rates.size());
  state.counters["median cases/CPU-s"] = rates[rates.size() / 2].first;
}

double MeasureWallSeconds(const std::string& arguments, CommandResult* result = nullptr) {
  const CliFixture fixture;
  const auto start = std::chrono::steady_clock::now();
  const CommandResult scan = fixture.RunAutoscan(arguments);
  if (result != nullptr) *result = scan;
  return scan.report.at("results").empty()
             ? NAN
             : std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void MeasureScaling(benchmark::State& state) {
  const std::string scan = fmt::format("run --backends x86 --seed 1 --ops {}", kCoreOperators);
  for ([[maybe_unused]] const auto iteration : state) {
    CommandResult short_scan;
    CommandResult long_scan;
    const double short_scan_seconds =
        MeasureWallSeconds(scan + " --jobs 1 --cases 4000", &short_scan);
    const double long_scan_seconds =
        MeasureWallSeconds(scan + " --jobs 1 --cases 40000", &long_scan);
    state.counters["ten times the cases"] = long_scan_seconds / short_scan_seconds;
    state.counters["MB"] = short_scan.peak_megabytes;
    state.counters["MB at ten times"] = long_scan.peak_megabytes;
    state.counters["all cores over one"] =
        long_scan_seconds / MeasureWallSeconds(scan + " --cases 40000");
    state.counters["one operator, s"] = MeasureWallSeconds("run --backends x86 --ops Relu");
  }
}

// Counts how often `autoscan bench` flags a backend that is `percent` percent slower.
void MeasureSlowdownDetection(benchmark::State& state, int percent) {
  for ([[maybe_unused]] const auto iteration : state) {
    const CommandResult result = CliFixture().RunAutoscan(fmt::format(
        "bench --ops Conv,Add,Softmax --backends {},{}", FormatPlantedBackend("threads=1"),
        FormatPlantedBackend(fmt::format("slow={}", percent))));
    state.counters["flagged"] += result.status == 1 ? 1 : 0;
  }
}

std::string FormatNumpyBackend() {
  return fmt::format(
      "\"pipe:command='PYTHONPATH={0}/python /usr/bin/python3 -B {0}/examples/python/mean_pool.py "
      "--mended'\"",
      GetSourcePath("").string());
}

BENCHMARK_CAPTURE(MeasureSmallCases, x86, "x86", kCoreOperators)
    ->Iterations(1)
    ->Unit(benchmark::kSecond);
BENCHMARK_CAPTURE(MeasureSmallCases, opencl, "opencl", kCoreOperators)
    ->Iterations(1)
    ->Unit(benchmark::kSecond);
BENCHMARK_CAPTURE(MeasureSmallCases, onnxruntime, "onnxruntime", kCoreOperators)
    ->Iterations(1)
    ->Unit(benchmark::kSecond);
BENCHMARK_CAPTURE(MeasureSmallCases, numpy, FormatNumpyBackend(), "AveragePool")
    ->Iterations(1)
    ->Unit(benchmark::kSecond);
BENCHMARK_CAPTURE(MeasureEachOperator, x86, "x86", 5000)->Iterations(1)->Unit(benchmark::kSecond);
BENCHMARK_CAPTURE(MeasureEachOperator, opencl, "opencl", 10000)
    ->Iterations(1)
    ->Unit(benchmark::kSecond);
BENCHMARK(MeasureScaling)->Iterations(1)->Unit(benchmark::kSecond);
BENCHMARK_CAPTURE(MeasureSlowdownDetection, 15, 15)->Iterations(20)->Unit(benchmark::kSecond);
BENCHMARK_CAPTURE(MeasureSlowdownDetection, 0, 0)->Iterations(20)->Unit(benchmark::kSecond);

}  // namespace
}  // namespace autoscan
