// Infers the condition of a shrunk failure, and validates it on new cases.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "harness/reduce/interestingness.h"
#include "harness/triage/condition_inference.h"
#include "reports/model/finding.h"

namespace autoscan {

struct Generalization {
  GeneratedCase shrunk;  // The reproducer, with its choice sequence.
  FailureCondition condition;
  bool depends_on_data = false;    // The reproducer passes on baseline data.
  bool is_data_sensitive = false;  // The reproducer passes on most baseline data.
  ConditionValidation validation;
  // The failures that `validation` counts outside the condition. A later finding may explain them.
  std::vector<std::pair<Case, Verdict>> outside_failures;
  std::optional<Case> nearest_pass;
};

// `reproducer` is `shrunk` with its values shrunk too. The condition refers to the data unless
// `interestingness` fails on baseline data. The result does not depend on the scan's seed.
Generalization GeneralizeFailure(const GeneratedCase& shrunk, const Case& reproducer,
                                 InterestingnessTest& interestingness);

// The sequences that differ from `choices` in `choice` alone.
std::vector<ChoiceSequence> ListNeighbors(const ChoiceSequence& choices, const Choice& choice);

}  // namespace autoscan
