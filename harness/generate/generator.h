// Generates the cases of one spec as a pure function of the seed, the spec, the constraints and the
// case index.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "harness/generate/draw_case.h"
#include "ops/condition/condition.h"

namespace autoscan {

// Not thread-safe: it caches the solutions that it finds for the constraints.
class Generator {
 public:
  Generator(const Spec& spec, uint64_t seed, std::vector<Condition> constraints,
            LayoutKinds layouts);

  // Returns a generator with the same spec, layouts and constraints, plus `extra_constraint`.
  Generator MakeRestricted(std::optional<Condition> extra_constraint, uint64_t seed) const;

  // Returns false if no case that satisfies the constraints was found. Generate must not be called
  // in that state. Throws InputError if the search exceeds its budget of evaluation steps.
  bool CanGenerate();

  // Throws InputError for an error in the spec.
  GeneratedCase Generate(int64_t index);

  // Like the free function RebuildCase, but also returns nullopt if the case violates a constraint.
  std::optional<GeneratedCase> RebuildCase(const ChoiceSequence& choices) const;
  std::optional<GeneratedCase> RebuildWithoutConstraints(const ChoiceSequence& choices) const;

  // Adds the number of evaluation steps to `*step_count`, unless that is null.
  bool SatisfiesConstraints(const Case& test_case, size_t* step_count = nullptr) const;

  // Returns the mean number of choices per case that have more than one value, excluding layout
  // details.
  double EstimateChoiceCount();

  const Spec& spec() const { return spec_; }
  // The number of draws rejected so far, by the spec's requirements or for their size.
  int64_t rejection_count() const { return rejection_count_; }

 private:
  // A choice sequence that satisfies the constraints. `constrained_choices` has each choice that
  // the constraints depend on, with the values for which the sequence still satisfies them.
  struct FeasibleSolution {
    ChoiceSequence choices;
    std::vector<std::pair<ChoiceKey, std::vector<int64_t>>> constrained_choices;
  };

  RandomSource MakeRandomSource(uint64_t seed, int64_t index, uint64_t attempt) const;
  GeneratedCase GenerateUnconstrained(uint64_t seed, int64_t index);
  GeneratedCase GenerateFromSolution(int64_t index, const FeasibleSolution& solution);
  double ComputeDistance(const Case& test_case);
  void CheckSearchBudget();
  std::vector<int64_t> ListCandidateValues(const Choice& choice) const;
  std::optional<ChoiceSequence> RunCoordinateDescent(GeneratedCase generated, RandomSource& random);
  std::optional<ChoiceSequence> SolveConstraints(int64_t solution_index);
  std::optional<ChoiceSequence> FindByRejectionSampling(int64_t solution_index);
  const FeasibleSolution* GetSolution(int64_t solution_index);

  const Spec& spec_;
  uint64_t seed_;
  std::vector<Condition> constraints_;
  LayoutKinds layouts_;  // The layouts that the backend supports.
  std::map<int64_t, std::optional<FeasibleSolution>> solutions_;
  std::optional<std::vector<ChoiceSequence>> sampled_solutions_;
  int64_t rejection_count_ = 0;
  size_t search_step_count_ = 0;
  bool has_search_budget_ = false;  // True while CanGenerate searches.
};

}  // namespace autoscan
