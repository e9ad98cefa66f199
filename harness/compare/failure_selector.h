// Chooses which of a case's failures to report, so that a known failure cannot hide a new one.
#pragma once

#include <optional>
#include <utility>

#include "harness/config/known_rules.h"

namespace autoscan {

// Selects the first failure that no active rule matches, or else the first failure.
class FailureSelector {
 public:
  // `known_rules` may be null. The arguments must outlive the selector.
  FailureSelector(const KnownRules* known_rules, const Case& test_case)
      : known_rules_(known_rules), test_case_(test_case) {}

  void Add(Verdict failure) {
    if (has_new_failure_) return;
    has_new_failure_ =
        known_rules_ == nullptr || known_rules_->FindActiveRule(test_case_, failure) == nullptr;
    if (has_new_failure_ || !selected_) selected_ = std::move(failure);
  }

  // If true, no further check can change the selection.
  bool has_new_failure() const { return has_new_failure_; }
  const std::optional<Verdict>& selected() const { return selected_; }

 private:
  const KnownRules* known_rules_;
  const Case& test_case_;
  std::optional<Verdict> selected_;
  bool has_new_failure_ = false;
};

}  // namespace autoscan
