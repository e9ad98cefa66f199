// Measures how reliably the planted faults are detected over ten seeds, and how many of them an
// allclose comparison detects.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "harness/integration_tests/cli_fixture.h"
#include "harness/worker/backend.h"
#include "ops/json/testing.h"

namespace autoscan {
namespace {

constexpr int kSeedCount = 10;
constexpr int64_t kCaseCount = 2000;

// The results of scanning one fault with every seed.
struct DetectionResult {
  int correct_seed_count = 0;
  // The number of seeds that gave a fault its most frequent finding id.
  int stable_id_seed_count = kSeedCount;
  int64_t median_element_count = 0;
};

DetectionResult MeasureDetection(const std::string& faults,
                                 const std::function<bool(const Json& findings)>& is_correct) {
  DetectionResult result;
  std::map<std::string, int> id_counts;
  std::vector<int64_t> element_counts;
  for (int seed = 1; seed <= kSeedCount; ++seed) {
    const Json findings = ScanPlanted(faults, seed).findings();
    result.correct_seed_count += is_correct(findings) ? 1 : 0;
    for (const Json& finding : findings) {
      ++id_counts[finding["id"]];
      element_counts.push_back(GetMaxElementCount(ParseCase(SerializeJson(finding["case"]))));
    }
  }
  std::vector<int> counts(1);
  for (const auto& id : id_counts) counts.push_back(id.second);
  std::ranges::sort(counts, std::greater());
  std::ranges::sort(element_counts);
  result.stable_id_seed_count = counts[0];
  result.median_element_count =
      element_counts.empty() ? 0 : element_counts[element_counts.size() / 2];
  if (result.correct_seed_count < kSeedCount || result.stable_id_seed_count < kSeedCount - 1) {
    fmt::print("{}: correct on {} seeds, one id on {}\n", faults, result.correct_seed_count,
               result.stable_id_seed_count);
  }
  return result;
}

void SetCounters(const std::vector<DetectionResult>& results, benchmark::State& state) {
  std::vector<int64_t> element_counts;
  for (const DetectionResult& result : results) {
    state.counters["total"] += 1;
    state.counters["correct on every seed"] += result.correct_seed_count == kSeedCount ? 1 : 0;
    state.counters["one id on 9 seeds"] += result.stable_id_seed_count >= kSeedCount - 1 ? 1 : 0;
    element_counts.push_back(result.median_element_count);
  }
  std::ranges::sort(element_counts);
  state.counters["median elements"] =
      static_cast<double>(element_counts[element_counts.size() / 2]);
}

void MeasureSingleFaults(benchmark::State& state) {
  std::vector<DetectionResult> results;
  for ([[maybe_unused]] const auto iteration : state) {
    for (const PlantedFault& fault : ListPlantedFaults()) {
      results.push_back(MeasureDetection(fault.name, [&](const Json& findings) {
        return !findings.empty() && findings.size() <= 2 &&
               findings.front()["kind"] == fault.kind && findings.back()["kind"] == fault.kind;
      }));
    }
  }
  SetCounters(results, state);
}

// Returns true if `test_case` passes a conventional test, which runs it once and applies
// allclose(atol=tolerance, rtol=tolerance, equal_nan=true).
bool PassesAllclose(const Case& test_case, WorkerClient& worker, long double tolerance) {
  const ExecutionResult result = worker.ExecuteCase(test_case)[0];
  // A conventional test has no guard pages, canaries or copy of the inputs to detect these.
  const FailureKind kind = result.verdict.kind;
  if (result.verdict.failed() &&
      (kind == FailureKind::kOutOfBounds || kind == FailureKind::kInputModified))
    return true;
  const std::vector<Tensor> expected_outputs = ComputeReferenceOutputs(test_case);
  const auto is_close = [&](long double actual, long double expected) {
    return actual == expected || (std::isnan(actual) && std::isnan(expected)) ||
           (std::isfinite(expected) &&
            std::abs(actual - expected) <= tolerance * (1 + std::abs(expected)));
  };
  return std::ranges::equal(
      result.outputs, expected_outputs, [&](const Tensor& actual, const Tensor& expected) {
        return actual.shape == expected.shape &&
               std::ranges::equal(WidenElements<long double>(actual),
                                  WidenElements<long double>(expected), is_close);
      });
}

void CompareWithAllclose(benchmark::State& state, long double tolerance) {
  const ScanContext context({.program = GetProgramPath(), .seed = 1, .timeout = 2});
  Backend correct(context, ParseBackendConfigs("x86")[0]);
  for ([[maybe_unused]] const auto iteration : state) {
    std::map<std::string, std::vector<Case>> passing_cases;
    for (const PlantedFault& fault : ListPlantedFaults()) {
      const auto [cases, is_new_operator] = passing_cases.try_emplace(fault.op);
      Generator generator = context.MakeGenerator(fault.op);
      for (int64_t index = 0; is_new_operator && index < kCaseCount; ++index) {
        const Case test_case = generator.Generate(index).test_case;
        state.counters["cases"] += 1;
        if (PassesAllclose(test_case, correct.worker(), tolerance)) {
          cases->second.push_back(generator.Generate(index).test_case);
        } else {
          state.counters["false positives"] += 1;
        }
      }
      Backend faulty(context, ParseBackendConfigs(FormatPlantedBackend("fault=" + fault.name))[0]);
      const bool is_missed = std::ranges::all_of(cases->second, [&](const Case& test_case) {
        return PassesAllclose(Case(test_case), faulty.worker(), tolerance);
      });
      if (is_missed) fmt::print("allclose at {} misses {}\n", tolerance, fault.name);
      state.counters["detected"] += is_missed ? 0 : 1;
    }
  }
}

BENCHMARK(MeasureSingleFaults)->Iterations(1)->Unit(benchmark::kSecond);
BENCHMARK_CAPTURE(CompareWithAllclose, 1e-5, 1e-5L)->Iterations(1)->Unit(benchmark::kSecond);
BENCHMARK_CAPTURE(CompareWithAllclose, 1e-3, 1e-3L)->Iterations(1)->Unit(benchmark::kSecond);

}  // namespace
}  // namespace autoscan
