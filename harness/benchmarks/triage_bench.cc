// Measures triage against ground truth: whether each planted fault gets a finding of its own, and
// whether the conditions of findings hold on new cases. The argument is the number of seeds.
#include <benchmark/benchmark.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <random>
#include <set>

#include "harness/benchmarks/planted_backend.h"
#include "harness/reduce/interestingness.h"
#include "ops/json/testing.h"

namespace autoscan {
namespace {

struct FaultSet {
  std::string op;
  std::vector<std::string> faults;
};

// Every pair of faults in one operator, and 50 random sets of 3 to 6.
std::vector<FaultSet> ListFaultSets() {
  constexpr size_t kLargerSetCount = 50;
  std::map<std::string, std::vector<std::string>> by_operator;
  for (const PlantedFault& fault : ListPlantedFaults()) by_operator[fault.op].push_back(fault.name);
  std::vector<FaultSet> pairs;
  std::vector<FaultSet> larger_sets;
  for (const auto& [op, faults] : by_operator) {
    for (unsigned mask = 1; mask < 1U << faults.size(); ++mask) {
      FaultSet set{op};
      for (size_t i = 0; i < faults.size(); ++i) {
        if ((mask >> i & 1) != 0) set.faults.push_back(faults[i]);
      }
      if (set.faults.size() > 1 && set.faults.size() <= 6)
        (set.faults.size() == 2 ? pairs : larger_sets).push_back(std::move(set));
    }
  }
  std::ranges::sample(larger_sets, std::back_inserter(pairs), kLargerSetCount,
                      std::minstd_rand(1));  // NOLINT(bugprone-random-generator-seed)
  return pairs;
}

Json ScanFaults(const std::string& op, const std::string& faults, uint64_t seed) {
  return CliFixture()
      .RunAutoscan(fmt::format("run --ops {} --backends {} --seed {} --jobs 1 --timeout 0.5", op,
                               FormatForkingBackend(faults), seed))
      .findings();
}

// The indices of the cases of a default scan that fail with `fault` alone.
std::set<int64_t> ListFailingIndices(const std::string& op, const std::string& fault,
                                     uint64_t seed) {
  static std::mutex mutex;
  static std::map<std::pair<std::string, uint64_t>, std::set<int64_t>> cache;
  if (const std::scoped_lock lock(mutex); cache.contains({fault, seed}))
    return cache[{fault, seed}];
  std::set<int64_t> indices;
  PlantedBackend(fault, seed).VisitDefaultScan(op, [&](int64_t index, const Verdict& verdict) {
    if (verdict.failed()) indices.insert(index);
    return true;
  });
  const std::scoped_lock lock(mutex);
  return cache[{fault, seed}] = indices;
}

// A fault can be separated if some case of the scan fails with it alone, and with no other fault of
// the set alone.
bool IsSeparable(const FaultSet& set, const std::string& fault, uint64_t seed) {
  std::set<int64_t> indices = ListFailingIndices(set.op, fault, seed);
  for (const std::string& other : set.faults) {
    for (const int64_t index :
         other == fault ? std::set<int64_t>() : ListFailingIndices(set.op, other, seed))
      indices.erase(index);
  }
  return !indices.empty();
}

// The faults that have a finding of their own: its reproducer fails in the finding's way with that
// fault alone, and with no other.
std::set<std::string> ListFaultsWithOwnFinding(const FaultSet& set, const Json& findings) {
  std::vector<std::vector<std::string>> causes(findings.size());
  for (const std::string& fault : set.faults) {
    PlantedBackend planted(fault, 0);
    for (size_t i = 0; i < findings.size(); ++i) {
      planted.backend().worker().Restart();
      const Verdict verdict =
          planted.backend().worker().CheckCase(ParseCase(SerializeJson(findings[i]["case"])));
      if (verdict.GetOutcomeName() == findings[i]["kind"].get<std::string>() &&
          !findings[i].value("untriaged", false))
        causes[i].push_back(fault);
    }
  }
  std::set<std::string> faults;
  for (const std::vector<std::string>& finding_causes : causes) {
    if (finding_causes.size() == 1) faults.insert(finding_causes[0]);
  }
  return faults;
}

void MeasureFaultSets(benchmark::State& state) {
  const std::vector<FaultSet> sets = ListFaultSets();
  std::mutex mutex;
  for ([[maybe_unused]] const auto iteration : state) {
    RunInParallel(sets.size() * state.range(0), [&](size_t index) {
      const FaultSet& set = sets[index % sets.size()];
      const uint64_t seed = 1 + index / sets.size();
      const std::string faults = fmt::format("{}", fmt::join(set.faults, "+"));
      const Json findings = ScanFaults(set.op, faults, seed);
      const std::set<std::string> found = ListFaultsWithOwnFinding(set, findings);
      std::vector<std::string> separable;
      std::ranges::copy_if(set.faults, std::back_inserter(separable),
                           [&](const std::string& fault) { return IsSeparable(set, fault, seed); });
      const std::scoped_lock lock(mutex);
      state.counters["faults"] += static_cast<double>(set.faults.size());
      state.counters["findings"] += static_cast<double>(findings.size());
      state.counters["separable"] += static_cast<double>(separable.size());
      for (const std::string& fault : separable) {
        state.counters["with own finding"] += found.contains(fault) ? 1 : 0;
        if (!found.contains(fault))
          fmt::print("{} with seed {}: {} has no finding\n", faults, seed, fault);
      }
      if (findings.size() > set.faults.size() + 1)
        fmt::print("{} with seed {}: {} findings\n", faults, seed, findings.size());
    });
  }
}
BENCHMARK(MeasureFaultSets)->Arg(1)->Arg(10)->Iterations(1)->Unit(benchmark::kSecond);

struct FailureRate {
  int failure_count = 0;
  int case_count = 0;

  double value() const {
    return case_count == 0 ? 0 : static_cast<double>(failure_count) / case_count;
  }
};

// With `varies_data`, a case also counts as failing if it fails on baseline data or with the guard
// page at either end.
FailureRate MeasureFailureRate(PlantedBackend& planted, const std::string& op,
                               const std::string& condition, int case_count, bool varies_data) {
  constexpr uint64_t kUnusedSeed = 987654321;
  Generator generator =
      planted.MakeGenerator(op).MakeRestricted(Condition(condition, "the benchmark"), kUnusedSeed);
  FailureRate rate;
  for (int index = 0; index < case_count && generator.CanGenerate(); ++index) {
    const Case test_case = generator.Generate(index).test_case;
    const auto fails = [&](const Case& variation) {
      return planted.backend().worker().CheckCase(variation).failed();
    };
    const Verdict verdict = planted.backend().worker().CheckCase(test_case);
    if (!verdict.failed() &&
        (verdict.outcome != Outcome::kPassed || CountElements(test_case.outputs[0].shape) == 0))
      continue;
    std::vector<Case> variations = varies_data
                                       ? MakeBaselineDataCases(test_case, FailureKind::kWrongValue)
                                       : std::vector<Case>();
    for (size_t i = 0; i < std::min<size_t>(variations.size(), 2); ++i)
      variations.emplace_back(test_case).placement = {i == 0, 0};
    ++rate.case_count;
    rate.failure_count += verdict.failed() || std::ranges::any_of(variations, fails) ? 1 : 0;
  }
  return rate;
}

void MeasureConditions(benchmark::State& state) {
  const std::vector<PlantedFault> faults = ListPlantedFaults();
  std::mutex mutex;
  for ([[maybe_unused]] const auto iteration : state) {
    RunInParallel(faults.size() * state.range(0), [&](size_t index) {
      const PlantedFault& fault = faults[index % faults.size()];
      const Json findings = ScanFaults(fault.op, fault.name, 1 + index / faults.size());
      // A fault with several findings is described by the disjunction of their conditions.
      std::vector<std::string> conditions;
      for (const Json& finding : findings) conditions.push_back(finding.value("covers", "true"));
      const std::string outside = fmt::format("not ({})", fmt::join(conditions, " or "));
      PlantedBackend planted(fault.name, 0);
      const FailureRate outside_rate =
          MeasureFailureRate(planted, fault.op, outside, 2000, /*varies_data=*/false);
      int validated_count = 0;
      int wrongly_validated_count = 0;
      bool holds = !findings.empty() && outside_rate.value() < 0.01;
      std::string details;
      for (size_t i = 0; i < findings.size(); ++i) {
        const FailureRate inside_rate =
            MeasureFailureRate(planted, fault.op, conditions[i], fault.kind == "hang" ? 30 : 400,
                               /*varies_data=*/true);
        const bool is_validated = findings[i].contains("needs");
        holds &= inside_rate.value() >= 0.9;
        validated_count += is_validated ? 1 : 0;
        wrongly_validated_count +=
            is_validated && (inside_rate.value() < 0.9 || outside_rate.value() >= 0.01) ? 1 : 0;
        details += fmt::format("  {} {}: {:.0f}% of {} inside, {}\n",
                               findings[i]["kind"].get<std::string>(),
                               is_validated ? "validated" : "not determined",
                               100 * inside_rate.value(), inside_rate.case_count, conditions[i]);
      }
      const std::scoped_lock lock(mutex);
      state.counters["faults"] += 1;
      state.counters["findings"] += static_cast<double>(findings.size());
      state.counters["conditions hold"] += holds ? 1 : 0;
      state.counters["hold and are printed"] +=
          holds && validated_count == std::ssize(findings) ? 1 : 0;
      state.counters["wrongly validated"] += wrongly_validated_count;
      if (!holds || validated_count != 1 || findings.size() != 1)
        fmt::print("{}: {:.1f}% outside\n{}", fault.name, 100 * outside_rate.value(), details);
    });
  }
}
BENCHMARK(MeasureConditions)->Arg(1)->Arg(3)->Iterations(1)->Unit(benchmark::kSecond);

}  // namespace
}  // namespace autoscan
