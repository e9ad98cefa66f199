// Infers the condition under which a failure occurs, from cases that fail and cases that pass.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "harness/triage/predicates.h"

namespace autoscan {

// How sure it is that a failing sample shows the same fault as the reproducer.
enum class Provenance : uint8_t {
  kConnected,  // Reached from the reproducer by mutations, or drawn inside its condition.
  kUnrelated,  // Drawn outside the condition, so it may show another fault.
};

struct FailureCondition {
  std::vector<std::string> terms;  // The formatted predicates of the conjunction.
  // The terms without their thresholds, which depend on where shrinking ended. Ids hash this.
  std::string signature;

  // "true" if there are no terms.
  std::string Format() const;
  Condition Parse() const { return {Format(), "failure condition"}; }
};

class ConditionLearner {
 public:
  ConditionLearner(const Case& reproducer, std::vector<Feature> features);

  // Keeps only the values of the features, not the case.
  void AddSample(const Case& test_case, bool fails, Provenance provenance = Provenance::kConnected);

  // The conjunction that holds for the reproducer and best separates the failing samples from
  // the passing ones.
  FailureCondition InferCondition() const;
  // The same, but it holds for every connected failing sample, with a margin on thresholds of the
  // data.
  FailureCondition InferCoveringCondition() const;

 private:
  struct Sample {
    bool fails;
    Provenance provenance;
  };

  FailureCondition SearchConditions(bool covers_all_failures) const;

  std::vector<Feature> features_;
  std::deque<Sample> samples_;              // The first is the reproducer.
  std::vector<std::vector<Value>> values_;  // By feature, then by sample.
};

}  // namespace autoscan
