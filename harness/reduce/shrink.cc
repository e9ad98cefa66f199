#include "harness/reduce/shrink.h"

#include "harness/generate/choice_mutations.h"

namespace autoscan {
namespace {

class Shrinker {
 public:
  Shrinker(GeneratedCase failing, InterestingnessTest& interestingness)
      : best_(std::move(failing)), interestingness_(interestingness) {}

  // Cheap passes run first. Each later pass runs only when the earlier ones make no progress.
  GeneratedCase Run(bool uses_baseline_data) && {
    interestingness_.set_fails_on_baseline_data(false);
    if (uses_baseline_data) interestingness_.TryBaselineData(best_.test_case);
    ResetOptions();
    while (!interestingness_.IsBudgetExhausted()) {
      const bool has_removed_axis = RemoveAxes();
      if (MinimizeEachChoice() || has_removed_axis || MergeSizes()) continue;
      if (uses_baseline_data && !interestingness_.fails_on_baseline_data() &&
          interestingness_.TryBaselineData(best_.test_case))
        continue;
      if (!SwapAxes() && !MutateChoicePairs()) break;
    }
    return std::move(best_);
  }

 private:
  bool TryCandidate(const ChoiceSequence& sequence) {
    if (interestingness_.IsBudgetExhausted()) return false;
    std::optional<GeneratedCase> mutated = interestingness_.RebuildCase(sequence);
    if (!mutated || ComputeComplexity(mutated->choices) >= ComputeComplexity(best_.choices) - 1e-9)
      return false;
    if (ComputeFingerprint(mutated->test_case) == ComputeFingerprint(best_.test_case)) {
      best_.choices = std::move(mutated->choices);
      return true;
    }
    InterestingnessTest::Trial trial =
        interestingness_.TestMutation(*std::move(mutated), best_.test_case);
    if (trial.outcome == TestOutcome::kFails) best_ = std::move(trial.candidate);
    return trial.outcome == TestOutcome::kFails;
  }

  template <typename Filter>
  ChoiceSequence SelectChoices(const Filter& filter) const {
    ChoiceSequence choices;
    std::ranges::copy_if(best_.choices, std::back_inserter(choices), filter);
    return choices;
  }

  ChoiceSequence SelectChoicesOfKind(ChoiceKind kind) const {
    return SelectChoices([&](const Choice& candidate) { return candidate.kind == kind; });
  }

  ChoiceSequence SelectNonDefaultChoices() const {
    return SelectChoices([](const Choice& candidate) {
      return candidate.kind <= ChoiceKind::kRank && candidate.value != candidate.simplest;
    });
  }

  const Choice* FindChoice(ChoiceKey key) const {
    const auto found = std::ranges::find(best_.choices, key, &Choice::key);
    return found == best_.choices.end() ? nullptr : &*found;
  }

  void ResetOptions() {
    ChoiceSequence sequence = best_.choices;
    for (Choice& choice : sequence) {
      if (choice.kind == ChoiceKind::kOption) choice.value = choice.simplest;
    }
    TryCandidate(sequence);
  }

  bool RemoveAxes() {
    bool has_shrunk = false;
    for (const Choice& first : SelectChoicesOfKind(ChoiceKind::kRank)) {
      for (auto axis = static_cast<uint32_t>(first.value); axis-- > 0;) {
        const Choice* rank = FindChoice(first.key);
        if (rank == nullptr || rank->value == rank->low) break;
        has_shrunk |= TryCandidate(RemoveAxis(best_.choices, *rank, axis));
      }
    }
    return has_shrunk;
  }

  bool MinimizeChoice(const Choice choice) {
    for (const int64_t value : ListSimplerValues(choice)) {
      if (choice.key.operand != 0 &&
          TryCandidate(ReplaceChoiceForAllOperands(best_.choices, choice.key, value)))
        return true;
      if (TryCandidate(ReplaceChoice(best_.choices, choice.key, value))) return true;
    }
    return false;
  }

  bool MinimizeEachChoice() {
    ChoiceSequence choices = SelectNonDefaultChoices();
    // The largest sizes come first, which makes every later test cheaper.
    std::ranges::stable_sort(choices, std::greater(), [](const Choice& candidate) {
      return candidate.kind == ChoiceKind::kSize ? candidate.value : 0;
    });
    bool has_shrunk = false;
    for (const Choice& first : choices) {
      if (first.kind == ChoiceKind::kRank) continue;
      const Choice* choice = FindChoice(first.key);
      if (choice != nullptr) has_shrunk |= MinimizeChoice(*choice);
    }
    return has_shrunk;
  }

  // Multiplies one size into another. This preserves the element count, on which a failure may
  // depend.
  bool MergeSizes() {
    const ChoiceSequence sizes = SelectChoicesOfKind(ChoiceKind::kSize);
    for (const Choice& from : sizes) {
      for (const Choice& to : sizes) {
        if (from.value <= 1 || from.key == to.key || from.value * to.value > to.high) continue;
        if (TryCandidate(ReplaceChoice(ReplaceChoice(best_.choices, from.key, 1), to.key,
                                       from.value * to.value)))
          return true;
      }
    }
    return false;
  }

  bool SwapAxes() {
    for (const Choice& rank : SelectChoicesOfKind(ChoiceKind::kRank)) {
      for (uint32_t first = 0; first < rank.value; ++first) {
        for (uint32_t second = first + 1; second < rank.value; ++second) {
          if (TryCandidate(ExchangeAxes(best_.choices, rank, first, second))) return true;
        }
      }
    }
    return false;
  }

  // Simplifies one choice while changing another. This escapes local minima, so that different
  // seeds tend to shrink to the same case.
  bool MutateChoicePairs() {
    for (const Choice& simplified : SelectNonDefaultChoices()) {
      std::vector<ChoiceSequence> first_mutations;
      if (simplified.kind == ChoiceKind::kRank) {
        for (uint32_t axis = 0; axis < simplified.value; ++axis) {
          first_mutations.push_back(RemoveAxis(best_.choices, simplified, axis));
        }
      } else {
        first_mutations.push_back(
            ReplaceChoice(best_.choices, simplified.key, simplified.simplest));
        const int64_t step = simplified.value + (simplified.value > simplified.simplest ? -1 : 1);
        if (step != simplified.simplest)
          first_mutations.push_back(ReplaceChoice(best_.choices, simplified.key, step));
      }
      if (std::ranges::any_of(first_mutations, [&](const ChoiceSequence& first_mutation) {
            return MutateSecondChoice(first_mutation, simplified);
          }))
        return true;
    }
    return false;
  }

  bool MutateSecondChoice(const ChoiceSequence& first_mutation, const Choice& simplified) {
    // Rebuilt, so that the sequence includes the choices that the first mutation enables.
    const std::optional<GeneratedCase> rebuilt = interestingness_.RebuildCase(first_mutation);
    for (const Choice& other : rebuilt ? rebuilt->choices : first_mutation) {
      if (other.kind > ChoiceKind::kSize || other.key == simplified.key) continue;
      std::vector<int64_t> values = {other.simplest, other.value - 1, other.value + 1,
                                     other.value + 2};
      if (other.kind == simplified.kind) values.push_back(simplified.value);
      for (const int64_t value : values) {
        if (value == other.value || value < other.low || value > other.high) continue;
        if (other.kind == ChoiceKind::kSize && value == 0 && simplified.value != 0) continue;
        if (TryCandidate(
                ReplaceChoice(rebuilt ? rebuilt->choices : first_mutation, other.key, value)))
          return true;
      }
    }
    return false;
  }

  GeneratedCase best_;
  InterestingnessTest& interestingness_;
};

}  // namespace

GeneratedCase ShrinkStructure(GeneratedCase failing, InterestingnessTest& interestingness) {
  return Shrinker(std::move(failing), interestingness).Run(/*uses_baseline_data=*/true);
}

GeneratedCase ShrinkStructureKeepingData(GeneratedCase failing,
                                         InterestingnessTest& interestingness) {
  return Shrinker(std::move(failing), interestingness).Run(/*uses_baseline_data=*/false);
}

}  // namespace autoscan
