#include "harness/triage/generalization.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "harness/generate/choice_mutations.h"
#include "harness/triage/value_range.h"
#include "ops/base/error.h"

namespace autoscan {
namespace {

constexpr int kMaxRounds = 4;
constexpr int kMaxDoublings = 3;
// Sampling inside a condition stops at the lower count if every case failed.
constexpr int64_t kMinInsideCount = 60;
constexpr int64_t kMaxInsideCount = 150;
constexpr int64_t kOutsideCount = 450;
constexpr int64_t kMaxDrawsPerSample = 20;
constexpr int64_t kErrorSurveyCount = 100;
constexpr int64_t kMaxInsideDraws = 4000;
// The last case of each period is large. The first index is a multiple of the period.
constexpr int64_t kLargeCasePeriod = 64;
constexpr int64_t kFirstSampleIndex = 1 << 20;

bool IsEmpty(const Case& test_case) { return CountElements(test_case.outputs[0].shape) == 0; }

// A shrunk data-sensitive case fails on few inputs, so most mutations pass by chance. Doubles each
// dimension above 1 until the case fails on most baseline data.
GeneratedCase AddMargin(GeneratedCase generated, InterestingnessTest& interestingness) {
  for (int doubling = 0;
       doubling < kMaxDoublings && interestingness.IsDataSensitive(generated.test_case);
       ++doubling) {
    ChoiceSequence choices = generated.choices;
    for (Choice& choice : choices) {
      if (choice.kind == ChoiceKind::kSize && choice.value > 1) choice.value *= 2;
    }
    std::optional<GeneratedCase> larger = interestingness.RebuildCase(choices);
    if (!larger) break;
    InterestingnessTest::Trial trial =
        interestingness.TestMutation(*std::move(larger), generated.test_case);
    if (trial.outcome != TestOutcome::kFails) break;
    generated = std::move(trial.candidate);
  }
  return generated;
}

// Counterexample-guided refinement: infer a condition, test it on new cases, and infer again from
// all samples, until the condition no longer changes.
class Generalizer {
 public:
  Generalizer(const GeneratedCase& shrunk, const Case& reproducer,
              InterestingnessTest& interestingness)
      : interestingness_(interestingness),
        depends_on_data_(!interestingness.fails_on_baseline_data()),
        is_data_sensitive_(depends_on_data_ || interestingness.IsDataSensitive(reproducer)),
        center_(AddMargin({reproducer, shrunk.choices}, interestingness)),
        learner_(reproducer, ListFeatures(reproducer)) {}

  Generalization Run() && {
    result_.depends_on_data = depends_on_data_;
    result_.is_data_sensitive = is_data_sensitive_;
    interestingness_.AcceptSmallErrors(AreSmallErrorsRare());
    SampleNeighbors();
    for (const Case& test_case :
         depends_on_data_ ? MakeBaselineDataCases(center_.test_case, interestingness_.kind())
                          : std::vector<Case>())
      AddSample(test_case, interestingness_.TestCandidate(test_case));
    FailureCondition condition = InferCondition();
    for (int round = 0; round < kMaxRounds && !interestingness_.IsBudgetExhausted(); ++round) {
      result_.condition = condition;
      result_.validation = {};
      result_.outside_failures.clear();
      SampleInside(round);
      condition = InferCondition();
      // The first round always looks outside, since a condition from neighbors alone is too narrow.
      if (condition.terms != result_.condition.terms && round > 0 && round + 1 < kMaxRounds)
        continue;
      SampleOutside(round);
      condition = InferCondition();
      if (condition.terms == result_.condition.terms) break;
    }
    if (result_.validation.inside_count == 0) result_.condition = std::move(condition);
    interestingness_.AcceptSmallErrors(false);
    return std::move(result_);
  }

 private:
  // A wrong value shows as a small error on some cases. If small errors are the commoner, they are
  // another fault.
  bool AreSmallErrorsRare() {
    if (interestingness_.kind() != FailureKind::kWrongValue) return false;
    Generator generator =
        interestingness_.generator().MakeRestricted(std::nullopt, /*seed=*/2 * kMaxRounds);
    int large_error_surplus = 0;
    for (int64_t i = 0;
         i < kErrorSurveyCount && !interestingness_.IsBudgetExhausted() && generator.CanGenerate();
         ++i) {
      const TestOutcome outcome =
          interestingness_.TestCandidate(generator.Generate(GetSampleIndex(i)).test_case);
      if (outcome == TestOutcome::kFails) ++large_error_surplus;
      if (outcome == TestOutcome::kPasses && interestingness_.last_verdict().failed())
        --large_error_surplus;
    }
    return large_error_surplus >= 0;
  }

  // Features describe data only roughly. The most precise condition would fit a corner of a
  // data-dependent fault, and leave the rest to further findings.
  FailureCondition InferCondition() const {
    return depends_on_data_ ? learner_.InferCoveringCondition() : learner_.InferCondition();
  }

  std::vector<Feature> ListFeatures(const Case& reproducer) {
    std::vector<Feature> features = ListStructureFeatures(reproducer);
    if (!depends_on_data_) return features;
    std::vector<Feature> data_features = ListDataFeatures(reproducer);
    if (const auto range = FindFailingValueRange(reproducer, interestingness_))
      data_features.insert(
          data_features.begin(),
          MakeValueRangeFeature(reproducer, range->input_index, range->low, range->high));
    features.insert(features.end(), data_features.begin(), data_features.end());
    return features;
  }

  // False if the sample says nothing. Nearly every fault needs an element to show, so a passing
  // empty case says nothing.
  bool AddSample(const Case& test_case, TestOutcome outcome,
                 Provenance provenance = Provenance::kConnected) {
    if (!IsInformative(test_case, outcome)) return false;
    learner_.AddSample(test_case, outcome == TestOutcome::kFails, provenance);
    return true;
  }

  bool IsInformative(const Case& test_case, TestOutcome outcome) const {
    return outcome == TestOutcome::kFails ||
           (outcome == TestOutcome::kPasses && (!IsEmpty(test_case) || IsEmpty(center_.test_case)));
  }

  // The guard's position decides whether an out-of-bounds access is detected, not whether it
  // occurs.
  bool IsPlacement(const Choice& choice) const {
    return interestingness_.kind() == FailureKind::kOutOfBounds &&
           (choice.name == "side" || choice.name == "offset");
  }

  // Takes the choices in turn, so that a small budget still reaches each of them.
  void SampleNeighbors() {
    std::vector<std::vector<ChoiceSequence>> lists;
    size_t max_length = 0;
    for (const Choice& choice : center_.choices) {
      if (choice.name != "repeats" && !IsPlacement(choice))
        max_length =
            std::max(max_length, lists.emplace_back(ListNeighbors(center_.choices, choice)).size());
    }
    std::set<std::string> fingerprints = {ComputeFingerprint(center_.test_case)};
    double nearest_distance = HUGE_VAL;
    for (size_t i = 0; i < max_length; ++i) {
      for (const std::vector<ChoiceSequence>& list : lists) {
        std::optional<GeneratedCase> neighbor =
            i < list.size() && !interestingness_.IsBudgetExhausted()
                ? interestingness_.RebuildCase(list[i])
                : std::nullopt;
        if (!neighbor || !fingerprints.insert(ComputeFingerprint(neighbor->test_case)).second)
          continue;
        const auto [outcome, candidate] =
            interestingness_.TestMutation(*std::move(neighbor), center_.test_case);
        const double distance =
            std::abs(ComputeComplexity(candidate.choices) - ComputeComplexity(center_.choices));
        if (AddSample(candidate.test_case, outcome) && outcome == TestOutcome::kPasses &&
            distance < nearest_distance) {
          nearest_distance = distance;
          result_.nearest_pass = candidate.test_case;
        }
      }
    }
  }

  // Gives a new case the conditions under which the failure can show: the reproducer's guard
  // position and, unless the failure depends on the data, baseline data if its own data passes.
  TestOutcome TestInsideCase(GeneratedCase& generated) {
    if (interestingness_.kind() == FailureKind::kOutOfBounds)
      generated.test_case.placement = center_.test_case.placement;
    const TestOutcome outcome = interestingness_.TestCandidate(generated.test_case);
    if (outcome != TestOutcome::kPasses) return outcome;
    if (depends_on_data_) return outcome;
    const TestOutcome baseline_outcome =
        interestingness_.TestMutation(generated, center_.test_case).outcome;
    return baseline_outcome == TestOutcome::kFails ? baseline_outcome : outcome;
  }

  // Rejection sampling is cheap and unbiased. Only a rare condition needs the constraint solver.
  void SampleInside(int round) {
    const Condition condition = result_.condition.Parse();
    ConditionValidation& counts = result_.validation;
    int64_t tested_count = 0;
    const auto needs_more = [&] {
      return counts.inside_count < (counts.inside_failure_count == counts.inside_count
                                        ? kMinInsideCount
                                        : kMaxInsideCount) &&
             tested_count < 2 * kMaxInsideCount && !interestingness_.IsBudgetExhausted();
    };
    const auto test = [&](GeneratedCase generated) {
      ++tested_count;
      const TestOutcome outcome = TestInsideCase(generated);
      if (!AddSample(generated.test_case, outcome)) return;
      ++counts.inside_count;
      counts.inside_failure_count += outcome == TestOutcome::kFails ? 1 : 0;
    };
    Generator generator =
        interestingness_.generator().MakeRestricted(std::nullopt, /*seed=*/2 * round);
    for (int64_t i = 0; i < kMaxInsideDraws && needs_more() && generator.CanGenerate(); ++i) {
      GeneratedCase generated = generator.Generate(GetSampleIndex(i));
      if (condition.Matches(generated.test_case)) test(std::move(generated));
    }
    if (tested_count >= kMinInsideCount) return;
    try {
      Generator solver = interestingness_.generator().MakeRestricted(condition, /*seed=*/2 * round);
      for (int64_t i = 0; i < kMinInsideCount && needs_more() && solver.CanGenerate(); ++i)
        test(solver.Generate(GetSampleIndex(kMaxInsideDraws + i)));
    } catch (const InputError&) {
      return;  // The solver gave up, so the condition stays unvalidated.
    }
  }

  // A threshold on the data is rarely the whole cause of a data-dependent fault. Another failure
  // that baseline data cures is therefore likely this fault, and the condition should include it.
  Provenance GetProvenance(const Case& failing_case) {
    const bool is_cured =
        depends_on_data_ && interestingness_.TestCandidate(MakeBaselineDataCases(
                                failing_case, interestingness_.kind())[0]) == TestOutcome::kPasses;
    return is_cured ? Provenance::kConnected : Provenance::kUnrelated;
  }

  // Skips the indices of the large cases, which would take most of the time.
  static int64_t GetSampleIndex(int64_t sample_number) {
    return kFirstSampleIndex + sample_number + sample_number / (kLargeCasePeriod - 1);
  }

  void SampleOutside(int round) {
    Generator generator =
        interestingness_.generator().MakeRestricted(std::nullopt, /*seed=*/2 * round + 1);
    if (result_.condition.terms.empty() || !generator.CanGenerate()) return;
    const Condition condition = result_.condition.Parse();
    ConditionValidation& counts = result_.validation;
    for (int64_t i = 0;
         i < kMaxDrawsPerSample * kOutsideCount && counts.outside_count < kOutsideCount &&
         !interestingness_.IsBudgetExhausted();
         ++i) {
      Case test_case = generator.Generate(GetSampleIndex(i)).test_case;
      if (condition.Matches(test_case)) continue;
      const TestOutcome outcome = interestingness_.TestCandidate(test_case);
      const Verdict verdict = interestingness_.last_verdict();
      if (outcome == TestOutcome::kUnresolved && verdict.failed()) ++counts.other_finding_count;
      if (!IsInformative(test_case, outcome)) continue;
      ++counts.outside_count;
      AddSample(test_case, outcome,
                outcome == TestOutcome::kFails ? GetProvenance(test_case) : Provenance::kUnrelated);
      if (outcome != TestOutcome::kFails) continue;
      ++counts.outside_failure_count;
      for (Operand& input : test_case.inputs) {
        if (input.has_generated_data) input.cached_data.reset();
      }
      result_.outside_failures.emplace_back(std::move(test_case), verdict);
    }
  }

  InterestingnessTest& interestingness_;
  bool depends_on_data_;
  bool is_data_sensitive_;
  GeneratedCase center_;
  ConditionLearner learner_;
  Generalization result_;
};

}  // namespace

std::vector<ChoiceSequence> ListNeighbors(const ChoiceSequence& choices, const Choice& choice) {
  std::vector<ChoiceSequence> neighbors;
  if (choice.kind == ChoiceKind::kRank) {
    for (uint32_t axis = 0; axis <= choice.value; ++axis) {
      if (axis < choice.value && choice.value > choice.low)
        neighbors.push_back(RemoveAxis(choices, choice, axis));
      if (choice.value == choice.high) continue;
      for (const int64_t size : {1, 2, 3, 8})
        neighbors.push_back(InsertAxis(choices, choice, axis, size));
    }
  } else if (choice.kind == ChoiceKind::kOption || choice.kind == ChoiceKind::kSize) {
    for (const int64_t value : ListAlternativeValues(choice)) {
      neighbors.push_back(ReplaceChoice(choices, choice.key, value));
      if (choice.key.operand == 1)
        neighbors.push_back(ReplaceChoiceForAllOperands(choices, choice.key, value));
    }
  }
  return neighbors;
}

Generalization GeneralizeFailure(const GeneratedCase& shrunk, const Case& reproducer,
                                 InterestingnessTest& interestingness) {
  Generalization generalization = Generalizer(shrunk, reproducer, interestingness).Run();
  generalization.shrunk = {reproducer, shrunk.choices};
  return generalization;
}

}  // namespace autoscan
