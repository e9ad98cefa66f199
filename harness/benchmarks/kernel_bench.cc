// Measures the ratio of the x86 kernels' time to oneDNN's on large cases, with each backend in its
// fastest layout.
#include <benchmark/benchmark.h>

#include <cmath>

#include "harness/benchmarks/benchmark_cases.h"
#include "harness/integration_tests/cli_fixture.h"

namespace autoscan {
namespace {

constexpr int kCasesPerOperator = 8;

Json MakeLayoutVariants(const Json& test_case) {
  Json cases = Json::array({test_case});
  if (test_case["op"] != "Conv" && test_case["op"] != "MaxPool") return cases;
  for (const auto& [layout, weight_layout] :
       {std::pair{"acdb", "cdba"}, {"acdb", "any"}, {"aBcd8b", "any"}, {"aBcd16b", "any"}}) {
    Json& variant = cases.emplace_back(test_case);
    variant["inputs"][0]["layout"] = layout;
    variant["outputs"] = {{{"layout", layout}}};
    if (test_case["op"] == "Conv") variant["inputs"][1]["layout"] = weight_layout;
  }
  return cases;
}

double MeasureTimeRatio(const std::string& test_case) {
  const CliFixture fixture;
  std::array<double, 2> min_seconds = {HUGE_VAL, HUGE_VAL};
  fixture.WriteFile("cases.json", SerializeJson(MakeLayoutVariants(Json::parse(test_case))));
  // The backends are timed separately, since one may not support the other's fastest layout.
  for (const size_t backend_index : {0, 1}) {
    const CommandResult result = fixture.RunAutoscan(
        fmt::format("bench cases.json --backends {0},{0}", backend_index == 0 ? "onednn" : "x86"));
    for (const Json& timing : result.report.at("speed").at("timings"))
      min_seconds[backend_index] =
          std::min(min_seconds[backend_index], timing["seconds"][0].get<double>());
  }
  return min_seconds[1] / min_seconds[0];
}

void CompareWithOneDnn(benchmark::State& state) {
  for ([[maybe_unused]] const auto iteration : state) {
    double overall_product = 1;
    for (const char* op : kComparedOperators) {
      double ratio_product = 1;
      for (const std::string& test_case : GenerateBenchmarkCases(op, kCasesPerOperator, 1e5, 1e6))
        ratio_product *= MeasureTimeRatio(test_case);
      overall_product *= state.counters[op] = std::pow(ratio_product, 1.0 / kCasesPerOperator);
    }
    state.counters["geometric mean"] = std::pow(overall_product, 1.0 / kComparedOperators.size());
  }
}

BENCHMARK(CompareWithOneDnn)->Iterations(1)->Unit(benchmark::kSecond);

}  // namespace
}  // namespace autoscan
