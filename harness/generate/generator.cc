#include "harness/generate/generator.h"

#include <cmath>

#include "harness/generate/choice_mutations.h"
#include "ops/base/error.h"

namespace autoscan {
namespace {

constexpr int kMaxAttempts = 1000;
constexpr int64_t kSolutionCount = 24;
constexpr int64_t kCasesPerSolution = 16;
constexpr int kStartsPerSolution = 4;
// Each step of a coordinate descent materializes the index tensors of a case. The descent stops
// after this many elements in total.
constexpr int64_t kMaxMaterializedElements = 1 << 25;
constexpr int64_t kMaxRejectionSamples = 2000;
// The expression evaluation steps that CanGenerate may spend over all attempts, beyond an allowance
// for each attempt that covers the longest condition without a loop. Generate has no such budget,
// because its result must not depend on the cases that came before.
constexpr size_t kMaxSearchSteps = 1 << 24;
constexpr size_t kFreeStepsPerAttempt = 10000;
// A case whose index is a multiple of this value is not large and has no long axis.
constexpr int64_t kOrdinaryIndexStride = 192;
// The solutions do not depend on the scan's seed, so neither does whether a constraint is found
// satisfiable.
constexpr uint64_t kSearchSeed = 0;

}  // namespace

Generator::Generator(const Spec& spec, uint64_t seed, std::vector<Condition> constraints,
                     LayoutKinds layouts)
    : spec_(spec), seed_(seed), constraints_(std::move(constraints)), layouts_(layouts) {}

Generator Generator::MakeRestricted(std::optional<Condition> extra_constraint,
                                    uint64_t seed) const {
  std::vector<Condition> constraints = constraints_;
  if (extra_constraint) constraints.push_back(*std::move(extra_constraint));
  return {spec_, seed, std::move(constraints), layouts_};
}

RandomSource Generator::MakeRandomSource(uint64_t seed, int64_t index, uint64_t attempt) const {
  const rc::Random::Key key = {seed, HashName(spec_.name), static_cast<uint64_t>(index), attempt};
  return {rc::Random(key), index, spec_.reuse};
}

GeneratedCase Generator::GenerateUnconstrained(uint64_t seed, int64_t index) {
  for (int attempt = 0; attempt < kMaxAttempts; ++attempt, ++rejection_count_) {
    RandomSource random = MakeRandomSource(seed, index, attempt);
    if (std::optional<GeneratedCase> generated = DrawCase(spec_, layouts_, random))
      return *std::move(generated);
  }
  throw InputError("{}: {} draws in a row failed \"require\" or exceeded the size limits",
                   spec_.file, kMaxAttempts);
}

double Generator::EstimateChoiceCount() {
  constexpr int kSampleCount = 8;
  double total = 0;
  for (int64_t i = 0; i < kSampleCount; ++i) {
    total += static_cast<double>(std::ranges::count_if(
        GenerateUnconstrained(kSearchSeed, i * kOrdinaryIndexStride).choices,
        [](const Choice& choice) {
          return choice.low != choice.high && !choice.name.starts_with("layout.");
        }));
  }
  return total / kSampleCount;
}

bool Generator::SatisfiesConstraints(const Case& test_case, size_t* step_count) const {
  return std::ranges::all_of(constraints_, [&](const Condition& constraint) {
    return constraint.Matches(test_case, {}, step_count);
  });
}

// Called before each attempt.
void Generator::CheckSearchBudget() {
  search_step_count_ -= std::min(search_step_count_, kFreeStepsPerAttempt);
  if (!has_search_budget_ || search_step_count_ <= kMaxSearchSteps) return;
  throw InputError(
      "{}: the search for a case that satisfies --where and `accepts` exceeds the limit of {} "
      "evaluation steps; simplify the condition",
      spec_.name, kMaxSearchSteps);
}

double Generator::ComputeDistance(const Case& test_case) {
  CheckSearchBudget();
  double total = 0;
  for (const Condition& constraint : constraints_)
    total += constraint.ComputeDistance(test_case, &search_step_count_);
  return total;
}

std::optional<GeneratedCase> Generator::RebuildWithoutConstraints(
    const ChoiceSequence& choices) const {
  return autoscan::RebuildCase(spec_, layouts_, choices);
}

std::optional<GeneratedCase> Generator::RebuildCase(const ChoiceSequence& choices) const {
  std::optional<GeneratedCase> generated = RebuildWithoutConstraints(choices);
  return generated && SatisfiesConstraints(generated->test_case) ? generated : std::nullopt;
}

std::vector<int64_t> Generator::ListCandidateValues(const Choice& choice) const {
  std::vector<int64_t> values = ListAlternativeValues(choice);
  if (choice.kind != ChoiceKind::kSize) return values;
  for (const Condition& constraint : constraints_) {
    for (const int64_t literal : constraint.expression().GetIntegerLiterals()) {
      if (literal > choice.high) continue;
      values.insert(values.end(),
                    {literal, literal + 1, literal * std::max<int64_t>(choice.value, 2)});
    }
  }
  std::erase_if(values, [&](int64_t value) { return value < choice.low || value > choice.high; });
  return values;
}

// Sets each choice in turn to the candidate value with the smallest constraint distance, until the
// distance is 0 or a full pass does not reduce it.
std::optional<ChoiceSequence> Generator::RunCoordinateDescent(GeneratedCase generated,
                                                              RandomSource& random) {
  double distance = ComputeDistance(generated.test_case);
  int64_t materialized_count = 0;
  for (double previous_distance = HUGE_VAL; distance > 0 && distance < previous_distance;) {
    previous_distance = distance;
    ChoiceSequence choices = generated.choices;
    random.Shuffle(choices);
    for (const Choice& choice : choices) {
      for (const int64_t value :
           choice.kind == ChoiceKind::kSeed ? Shape() : ListCandidateValues(choice)) {
        std::optional<GeneratedCase> candidate = autoscan::RebuildCase(
            spec_, layouts_, ReplaceChoice(generated.choices, choice.key, value));
        for (const Operand& input :
             candidate ? candidate->test_case.inputs : generated.test_case.inputs)
          materialized_count += input.has_generated_data ? 0 : CountElements(input.shape);
        if (materialized_count > kMaxMaterializedElements) return std::nullopt;
        const double candidate_distance =
            candidate ? ComputeDistance(candidate->test_case) : HUGE_VAL;
        if (candidate_distance >= distance) continue;
        distance = candidate_distance;
        generated = *std::move(candidate);
        if (distance == 0) return std::move(generated.choices);
      }
    }
  }
  if (distance > 0) return std::nullopt;
  return std::move(generated.choices);
}

std::optional<ChoiceSequence> Generator::SolveConstraints(int64_t solution_index) {
  RandomSource random = MakeRandomSource(kSearchSeed, solution_index, kMaxAttempts);
  for (int start = 0; start < kStartsPerSolution; ++start) {
    GeneratedCase generated = GenerateUnconstrained(
        kSearchSeed, (solution_index * kStartsPerSolution + start) * kOrdinaryIndexStride);
    // Each restart resets more choices to their simplest values, so fewer choices conflict.
    ChoiceSequence simplified_choices = generated.choices;
    std::erase_if(simplified_choices, [&](const Choice& choice) {
      return choice.kind != ChoiceKind::kRank &&
             random.SampleUniform(1, kStartsPerSolution) <= start;
    });
    if (std::optional<ChoiceSequence> solved_choices = RunCoordinateDescent(
            autoscan::RebuildCase(spec_, layouts_, simplified_choices).value_or(generated), random))
      return solved_choices;
  }
  return FindByRejectionSampling(solution_index);
}

// Coordinate descent misses solutions that need several choices to change at once, such as a layout
// that requires both a rank and a dtype.
std::optional<ChoiceSequence> Generator::FindByRejectionSampling(int64_t solution_index) {
  if (!sampled_solutions_) {
    sampled_solutions_.emplace();
    const bool is_unsatisfiable =
        std::ranges::any_of(constraints_, [&](const Condition& constraint) {
          return spec_.op != nullptr && spec_.name == spec_.op->name &&
                 !constraint.FindMissingName(*spec_.op).empty();
        });
    for (int64_t i = 0; i < kMaxRejectionSamples && !is_unsatisfiable &&
                        std::ssize(*sampled_solutions_) < kSolutionCount;
         ++i) {
      GeneratedCase generated = GenerateUnconstrained(kSearchSeed, i * kOrdinaryIndexStride);
      CheckSearchBudget();
      if (SatisfiesConstraints(generated.test_case, &search_step_count_))
        sampled_solutions_->push_back(std::move(generated.choices));
    }
  }
  if (sampled_solutions_->empty()) return std::nullopt;
  return (*sampled_solutions_)[solution_index % sampled_solutions_->size()];
}

const Generator::FeasibleSolution* Generator::GetSolution(int64_t solution_index) {
  const auto [entry, is_new] = solutions_.try_emplace(solution_index);
  std::optional<FeasibleSolution>& solution = entry->second;
  std::optional<ChoiceSequence> solved_choices =
      is_new ? SolveConstraints(solution_index) : std::nullopt;
  if (solved_choices) {
    solution = FeasibleSolution{*std::move(solved_choices)};
    for (const Choice& choice : solution->choices) {
      std::vector<int64_t> allowed_values = {choice.value};
      bool is_constrained = false;
      for (const int64_t value : ListCandidateValues(choice)) {
        const auto generated = autoscan::RebuildCase(
            spec_, layouts_, ReplaceChoice(solution->choices, choice.key, value));
        if (!generated) continue;
        const bool is_satisfied = SatisfiesConstraints(generated->test_case);
        if (is_satisfied) allowed_values.push_back(value);
        is_constrained |= !is_satisfied;
      }
      if (is_constrained)
        solution->constrained_choices.emplace_back(choice.key, std::move(allowed_values));
    }
  }
  return solution ? &*solution : nullptr;
}

bool Generator::CanGenerate() {
  if (constraints_.empty()) return true;
  if (std::ranges::contains(constraints_, "false", &Condition::text)) return false;
  search_step_count_ = 0;
  has_search_budget_ = true;
  bool has_solution = false;
  for (int64_t solution_index = 0; solution_index < 4 && !has_solution; ++solution_index)
    has_solution = GetSolution(solution_index) != nullptr;
  has_search_budget_ = false;
  return has_solution;
}

// The constrained choices take values that `solution` allows, and the other choices are random.
// While the result violates a constraint, each retry copies more choices from `solution`. The last
// resort is `solution` itself, which always satisfies the constraints.
GeneratedCase Generator::GenerateFromSolution(int64_t index, const FeasibleSolution& solution) {
  uint64_t attempt = kMaxAttempts;
  for (const double copy_probability : {0.0, 0.0, 0.0, 0.3, 0.5, 0.7, 0.9}) {
    RandomSource random = MakeRandomSource(seed_, index, ++attempt);
    ChoiceSequence preset_choices;
    for (const auto& [key, allowed_values] : solution.constrained_choices) {
      const int64_t last_index =
          random.SampleBernoulli(copy_probability) ? 0 : std::ssize(allowed_values) - 1;
      preset_choices.push_back(
          {.key = key,
           .value =
               allowed_values[random.SampleBernoulli(0.5) ? random.SampleGeometric(0, last_index)
                                                          : random.SampleUniform(0, last_index)]});
    }
    for (const Choice& choice : solution.choices) {
      if (choice.kind != ChoiceKind::kSeed && random.SampleBernoulli(copy_probability))
        preset_choices.push_back(choice);
    }
    std::optional<GeneratedCase> generated = DrawCase(spec_, layouts_, random, preset_choices);
    if (generated && SatisfiesConstraints(generated->test_case)) return *std::move(generated);
  }
  const Choice& seed_choice =
      *std::ranges::find(solution.choices, ChoiceKind::kSeed, &Choice::kind);
  std::optional<GeneratedCase> generated = RebuildCase(
      ReplaceChoice(solution.choices, seed_choice.key,
                    MakeRandomSource(seed_, index, 0).SampleUniform(0, seed_choice.high)));
  if (!generated) generated = RebuildCase(solution.choices);
  if (!generated)
    throw InputError("{}: the cases that satisfy the constraints exceed the size limits",
                     spec_.file);
  return *std::move(generated);
}

GeneratedCase Generator::Generate(int64_t index) {
  GeneratedCase generated = GenerateUnconstrained(seed_, index);
  if (SatisfiesConstraints(generated.test_case)) return generated;
  for (int64_t solution_index = index / kCasesPerSolution;; ++solution_index) {
    if (const FeasibleSolution* solution = GetSolution(solution_index % kSolutionCount))
      return GenerateFromSolution(index, *solution);
  }
}

}  // namespace autoscan
