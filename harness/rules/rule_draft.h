// The rule for one finding, while it is being fitted to a pool of cases.
#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "harness/rules/rule_drafter.h"
#include "harness/rules/rule_evidence.h"

namespace autoscan {

// The pool that the functions take must outlive the draft, and must not change.
class RuleDraft {
 public:
  // `verdict` is that of the finding's reproducer.
  RuleDraft(const Finding& finding, const Verdict& verdict);

  const Finding& finding() const { return *finding_; }
  const std::string& region() const { return rule_.when->text(); }
  const std::vector<const SampledCase*>& failures() const { return evidence_.failures; }

  void CollectFailures(std::span<const SampledCase> pool);
  bool Covers(const SampledCase& sample) const;
  // Whether a failure that shrank to `shrunk` is this finding's.
  bool IsReachedBy(const Case& shrunk, const Verdict& failure) const;
  // Infers the narrowest conjunction that covers the draft's failures and `sample`.
  void ExtendToCover(const SampledCase& sample, std::span<const SampledCase> pool);
  // Accepts failures of `kind` in the region too. Returns false if they are accepted already.
  bool AddMaskedKind(FailureKind kind) { return masked_kinds_.insert(kind).second; }

  // Why the rule would hide too much, or "" if it is precise enough.
  std::string FindImprecision(std::span<const SampledCase> pool) const;
  std::string DescribePrecision(std::span<const SampledCase> pool) const;
  // The rule, and one more if the fault masks other kinds of failure.
  std::vector<OrderedJson> FormatRules(const Backend& backend,
                                       std::span<const SampledCase> pool) const;

 private:
  std::set<std::string> ListRequiredKernels(std::span<const SampledCase> pool) const;

  const Finding* finding_;
  Condition finding_region_;
  KnownRule rule_;  // Only its region and its symptom.
  RuleEvidence evidence_;
  std::set<FailureKind> masked_kinds_;
};

}  // namespace autoscan
