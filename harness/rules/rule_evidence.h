// What a sample of cases says about one rule: its precision, its errors, and cases to store as
// passing.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "harness/rules/case_pool.h"
#include "ops/json/json_cursor.h"

namespace autoscan {

struct RuleEvidence {
  std::vector<const SampledCase*> failures;  // Inside the region, with the rule's symptom.
  std::vector<const SampledCase*> passes;    // Inside the region.

  // A limit for the rule's "max_error" with a margin for unseen cases, or nothing if the errors are
  // too large or too few for one.
  std::optional<double> ChooseErrorLimit() const;
  // At most `max_count` items for the rule's "passes", spread over `passes`.
  Json SelectPassingCases(size_t max_count) const;
};

// Evaluates `when` on a copy, so that the pool does not keep the data that it generates.
bool IsInRegion(const std::optional<Condition>& when, const SampledCase& sample);

RuleEvidence CollectRuleEvidence(std::span<const SampledCase> pool, const KnownRule& rule);

}  // namespace autoscan
