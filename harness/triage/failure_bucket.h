// A finding while the scan runs, and the failures that are attributed to it.
#pragma once

#include <optional>
#include <string>

#include "harness/config/known_rules.h"
#include "harness/triage/failure_analysis.h"

namespace autoscan {

class FailureBucket {
 public:
  // `rule` is null for a new finding.
  FailureBucket(FailureAnalysis analysis, const FailingCase& first_failure, const KnownRule* rule);

  // Whether `failure` has this bucket's signature, or is a smaller error than its wrong value.
  bool MatchesSymptom(const Verdict& failure) const;
  // The symptom and the inferred condition. The condition never changes after the analysis.
  bool Matches(const Case& test_case, const Verdict& failure) const;
  // Whether a match is evidence by itself, since nearly every new case inside the condition failed.
  bool is_precise() const { return condition_ && IsPrecise(analysis_.generalization->validation); }

  // Whether this reproducer sets every option that the reproducer of `other` sets.
  bool HasOptionsOf(const FailureBucket& other) const;
  // Reports this bucket's reproducer as a variant of `owner`, and counts its failures there.
  // Neither condition changes.
  void BecomeVariantOf(FailureBucket& owner);
  bool is_variant() const { return owner_ != nullptr; }

  void AddFailure(const FailingCase& failing_case);
  // True for the first few failures, and then at powers of two, which keeps the cost of
  // experiments logarithmic and their choice deterministic.
  bool IsNextFailureSampled() const;

  // `is_explained_elsewhere` identifies the failures outside the condition that belong to other
  // findings.
  Finding MakeFinding(
      const std::function<bool(const Case&, const Verdict&)>& is_explained_elsewhere) const;
  // What identifies the fault across seeds, as far as it is known.
  std::string GetIdentity() const;

  const FailureAnalysis& analysis() const { return analysis_; }
  const KnownRule* rule() const { return rule_; }
  // The signature of the first failure as the scan observed it. Reruns may show another kind.
  const std::string& observed_signature() const { return observed_signature_; }

 private:
  FailureAnalysis analysis_;
  const KnownRule* rule_;
  std::string observed_signature_;
  std::optional<Condition> condition_;
  FailureBucket* owner_ = nullptr;
};

}  // namespace autoscan
