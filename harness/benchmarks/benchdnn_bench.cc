// Compares the checked cases per CPU-second of autoscan and benchdnn on the same cases. The
// environment variable BENCHDNN is the path of a benchdnn that is built against the same oneDNN.
#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <cmath>

#include "harness/benchmarks/benchmark_cases.h"
#include "harness/integration_tests/cli_fixture.h"

namespace autoscan {
namespace {

// Returns benchdnn's CPU time divided by autoscan's, or NaN if a case did not pass in both.
double MeasureSpeedup(const std::string& op, size_t case_count, double min_element_count,
                      double max_element_count) {
  const std::set<std::string> cases =
      GenerateBenchmarkCases(op, case_count, min_element_count, max_element_count);
  const CliFixture fixture;
  fixture.WriteFile("cases.jsonl", fmt::format("{}\n", fmt::join(cases, "\n")));
  fixture.RunShell(
      "autoscan export cases.jsonl --format benchdnn | sed 's/^benchdnn //' >lines; cut -d' ' -f2- "
      "lines >batch");
  const CommandResult benchdnn_result = fixture.RunShell(
      R"(OMP_NUM_THREADS=1 "$BENCHDNN" $(head -1 lines | cut -d' ' -f1) --mode=C --batch=batch | grep ^tests:)");
  const CommandResult autoscan_result =
      fixture.RunAutoscan("replay cases.jsonl --backends onednn --jobs 1");
  const bool has_passed_all = benchdnn_result.out.contains(fmt::format("passed:{} ", case_count)) &&
                              autoscan_result.SumCount("passed") == std::ssize(cases);
  fmt::print(
      "{:<8} benchdnn {:8.1f}, autoscan {:8.1f} cases/CPU-s{}\n", op,
      static_cast<double>(case_count) / benchdnn_result.cpu_seconds,
      static_cast<double>(case_count) / autoscan_result.cpu_seconds,
      has_passed_all ? "" : ", but not all passed: " + benchdnn_result.out + benchdnn_result.err);
  return has_passed_all ? benchdnn_result.cpu_seconds / autoscan_result.cpu_seconds : NAN;
}

void CompareWithBenchdnn(benchmark::State& state, size_t case_count, double min_element_count,
                         double max_element_count) {
  if (std::getenv("BENCHDNN") == nullptr)
    return state.SkipWithError(
        "the environment variable BENCHDNN is not set; set it to the path of benchdnn");
  for ([[maybe_unused]] const auto iteration : state) {
    double product = 1;
    for (const char* op : kComparedOperators)
      product *= state.counters[op] =
          MeasureSpeedup(op, case_count, min_element_count, max_element_count);
    state.counters["geometric mean"] = std::pow(product, 1.0 / kComparedOperators.size());
  }
}

BENCHMARK_CAPTURE(CompareWithBenchdnn, small, 10000, 64, 4096)
    ->Iterations(1)
    ->Unit(benchmark::kSecond);
BENCHMARK_CAPTURE(CompareWithBenchdnn, large, 60, 1e5, 1e6)
    ->Iterations(1)
    ->Unit(benchmark::kSecond);

}  // namespace
}  // namespace autoscan
