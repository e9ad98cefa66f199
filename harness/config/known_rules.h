// Known divergences: failures that are counted apart and do not fail the gate.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "harness/config/rule_scope.h"
#include "harness/core/verdict.h"
#include "harness/spec/spec_registry.h"
#include "reports/model/report.h"

namespace autoscan {

// A case inside a rule's region that passed when the rule was written.
struct PassingCase {
  Case test_case;
  std::string kernel;  // Another kernel may have the known fault on this case.
};

// The machine and library that a backend runs on.
struct BackendEnvironment {
  std::string version;
  std::string description;  // Names the device, if there is one.
};

struct KnownRule {
  RuleUsage info;  // As the report shows it, with counts of 0.
  RuleScope scope;
  // An empty list sets no restriction.
  std::vector<std::string> versions;      // Globs, of which one must match.
  std::vector<std::string> devices;       // Substrings of the description, of which one must match.
  std::vector<std::string> cpu_features;  // All must be present.
  std::optional<Condition> when;

  // The symptom.
  std::vector<FailureKind> kinds;
  std::string message;          // A substring of the failure's message.
  double max_error = HUGE_VAL;  // The limit for Verdict::relative_error.
  // The rule applies only if the case passes when it runs alone in a new worker.
  bool is_intermittent = false;

  bool taints_process = false;  // The fault may corrupt the worker, and so make a later case fail.
  std::shared_ptr<const std::vector<PassingCase>> passing_cases;  // Never null.

  bool MatchesSymptom(const Verdict& failure) const;
  bool MatchesCondition(const Case& test_case, std::string_view kernel) const {
    return !when || when->Matches(test_case, kernel);
  }
};

class KnownRules {
 public:
  KnownRules() = default;
  // Throws InputError.
  KnownRules(const SourceFile& file, const RuleNames& names);

  // The rules that apply to `backend` in `environment`, on this CPU.
  KnownRules SelectForBackend(const BackendConfig& backend,
                              const BackendEnvironment& environment) const;
  // The subset that FindHangRule and TaintsProcess need, since they are called for every case.
  KnownRules SelectHangAndCorruptionRules() const;
  std::vector<const KnownRule*> SelectForOperator(std::string_view op) const;

  // The rules that match `failure`, including expired ones. A rule for an operator also matches a
  // multi-node case if that operator's node matches it. No rule matches a stored passing case.
  std::vector<const KnownRule*> FindMatchingRules(const Case& test_case,
                                                  const Verdict& failure) const;
  // The first matching rule that has not expired, or null.
  const KnownRule* FindActiveRule(const Case& test_case, const Verdict& failure) const;
  // The rule that applies to `failure` if the case passes in isolation, or null.
  const KnownRule* FindIntermittentRule(const Case& test_case, const Verdict& failure) const;
  // The rule that stores `test_case` as passing in `kernel`, or null.
  const KnownRule* FindRuleThatExpectsPass(const Case& test_case, std::string_view kernel) const;
  // The stored passing cases of the active rules that are cases of `op`.
  std::vector<Case> ListPassingCases(std::string_view op) const;
  // The rule under which a hang of `test_case` would be known, whichever kernel runs it, or null.
  const KnownRule* FindHangRule(const Case& test_case) const;
  // Whether a worker that has run `test_case` must be replaced, even if the case passed.
  bool TaintsProcess(const Case& test_case, const std::string& kernel) const;

 private:
  std::vector<KnownRule> rules_;
};

// The text of a rules file without its stored passing cases, which workers do not need.
std::string RemovePassingCases(const SourceFile& file);

}  // namespace autoscan
