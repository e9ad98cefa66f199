// Measures the rules that `accept` drafts for each planted fault: whether fresh seeds pass the
// gate, and whether a second fault fails it. The argument is the number of fresh seeds.
#include <benchmark/benchmark.h>

#include <mutex>

#include "harness/benchmarks/planted_backend.h"
#include "ops/base/file.h"

namespace autoscan {
namespace {

constexpr uint64_t kFirstFreshSeed = 101;

class AcceptedFault {
 public:
  explicit AcceptedFault(const PlantedFault& fault) : fault_(fault) {
    Scan(fault.name, 1, "");
    const CommandResult accept =
        fixture_.RunAutoscan("accept --reason planted --known drafted.json");
    if (accept.status != 0)
      fmt::print("{}: accept exited with {}: {}", fault.name, accept.status, accept.err);
    // The rules must apply whichever faults are enabled.
    const std::filesystem::path drafted = fixture_.path() / "drafted.json";
    Json rules = exists(drafted) ? Json::parse(ReadFile(drafted)) : Json{{"rules", Json::array()}};
    for (Json& rule : rules["rules"]) rule["backend"] = FormatPlantedBackend("forks=1");
    rules_ = SerializeJson(rules);
    fixture_.WriteFile("known.json", rules_);
  }

  bool IsGreen(uint64_t seed) const { return Scan(fault_.name, seed, "--known known.json") == 0; }

  // One failure that no rule matches decides the gate, which saves the time of its triage.
  bool IsRedWith(const std::string& other_fault, uint64_t seed) const {
    const std::string faults = fault_.name + "+" + other_fault;
    PlantedBackend planted(faults, seed, rules_);
    const KnownRules& rules = planted.backend().known_rules();
    Generator generator = planted.MakeGenerator(fault_.op);
    bool has_new_failure = false;
    planted.VisitDefaultScan(fault_.op, [&](int64_t index, const Verdict& verdict) {
      if (!verdict.failed()) return true;
      const Case test_case = generator.Generate(index).test_case;
      has_new_failure = rules.FindActiveRule(test_case, verdict) == nullptr &&
                        rules.FindIntermittentRule(test_case, verdict) == nullptr;
      return !has_new_failure;
    });
    return has_new_failure || Scan(faults, seed, "--known known.json") == 1;
  }

 private:
  int Scan(const std::string& faults, uint64_t seed, std::string_view options) const {
    return fixture_
        .RunAutoscan(fmt::format("run --ops {} --backends {} --seed {} --jobs 1 --timeout 0.5 {}",
                                 fault_.op, FormatForkingBackend(faults), seed, options))
        .status;
  }

  const PlantedFault& fault_;
  CliFixture fixture_;
  std::string rules_;
};

void MeasureAcceptance(benchmark::State& state) {
  const std::vector<PlantedFault> faults = ListPlantedFaults();
  const int64_t seed_count = state.range(0);
  std::mutex mutex;
  // At least 19 seeds in 20 must have the expected result.
  const auto record = [&](const std::string& counter, const std::string& name,
                          const std::function<bool(uint64_t)>& is_expected) {
    int64_t miss_count = 0;
    for (int64_t i = 0; i < seed_count; ++i) miss_count += is_expected(kFirstFreshSeed + i) ? 0 : 1;
    const std::scoped_lock lock(mutex);
    state.counters[counter + " total"] += 1;
    state.counters[counter] += 20 * miss_count <= seed_count ? 1 : 0;
    if (miss_count != 0) fmt::print("{}: not {} on {} seeds\n", name, counter, miss_count);
  };
  for ([[maybe_unused]] const auto iteration : state) {
    RunInParallel(faults.size(), [&](size_t index) {
      const PlantedFault& fault = faults[index];
      const AcceptedFault accepted(fault);
      record("green", fault.name, [&](uint64_t seed) { return accepted.IsGreen(seed); });
      for (const PlantedFault& other : faults) {
        if (other.op == fault.op && &other != &fault)
          record("red", fault.name + " then " + other.name,
                 [&](uint64_t seed) { return accepted.IsRedWith(other.name, seed); });
      }
    });
  }
}
BENCHMARK(MeasureAcceptance)->Arg(4)->Arg(20)->Iterations(1)->Unit(benchmark::kSecond);

}  // namespace
}  // namespace autoscan
