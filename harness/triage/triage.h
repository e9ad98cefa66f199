// Turns the failures of one operator on one backend into findings.
//
// A duplicate costs a reader a minute, and a false merge hides a fault. So failures are partitioned
// by their exact signature, a failure joins a finding only if it matches the finding's condition,
// and no condition is ever widened to cover another failure.
#pragma once

#include <exception>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "harness/triage/failure_bucket.h"

namespace autoscan {

using RunnerFactory = std::function<std::unique_ptr<CaseRunner>()>;

// Failures must be added in the order of their indices, so that the findings do not depend on
// --jobs.
class Triage {
 public:
  // `known_rules` and `checker` must outlive this object.
  Triage(const KnownRules& known_rules, const ResultChecker& checker, std::string backend_label,
         RunnerFactory make_runner)
      : known_rules_(known_rules),
        checker_(checker),
        backend_label_(std::move(backend_label)),
        make_runner_(std::move(make_runner)) {}

  // Returns the rule that the failure is known by, or null. If a rerun is interrupted or cannot
  // start, the failure is kept as untriaged, and error() is set.
  const KnownRule* AddFailure(const FailingCase& failing_case);
  std::exception_ptr error() const { return error_; }
  // After `deadline`, analyses are cut short, and new failures are kept as untriaged.
  void SetDeadline(Clock::time_point deadline) { deadline_ = deadline; }

  bool MatchesExistingBucket(const FailingCase& failing_case) {
    return FindMatchingBucket(failing_case.generated.test_case, failing_case.verdict) != nullptr;
  }
  // A condition for the cases that a new finding predicts to hang, or "".
  std::string GetHangCondition() const;

  int64_t CountNewFindings() const;
  // Grows whenever a new finding is added.
  int revision() const { return static_cast<int>(CountNewFindings()); }
  std::vector<Finding> MakeFindings(const std::string& op) const;

 private:
  FailureBucket& FindOrCreateBucket(const FailingCase& failing_case, CaseRunner& runner);
  FailureBucket* FindMatchingBucket(const Case& test_case, const Verdict& failure);
  FailureBucket* FindIntermittentBucket(const FailingCase& failing_case, CaseRunner& runner);
  FailureBucket& GetKnownBucket(const FailingCase& failing_case, const KnownRule& rule,
                                CaseRunner& runner);
  FailureBucket& GetRegressionBucket(const FailingCase& failing_case, const KnownRule& rule,
                                     CaseRunner& runner);
  FailureBucket& GetUntriagedBucket(const FailingCase& failing_case, const KnownRule* rule);
  FailureBucket& AnalyzeNewFailure(const FailingCase& failing_case, CaseRunner& runner);
  FailureBucket* FindOwner(const FailureBucket& bucket, const FailingCase& failing_case,
                           CaseRunner& runner);
  std::optional<FailingCase> FindFailureWithoutCondition(const FailingCase& failing_case,
                                                         CaseRunner& runner);
  bool PassesInIsolation(const FailingCase& failing_case, CaseRunner& runner);
  bool HasBudget(const FailingCase& failing_case);
  AnalysisOptions MakeOptions(const KnownRule* rule);

  const KnownRules& known_rules_;
  const ResultChecker& checker_;
  std::string backend_label_;
  RunnerFactory make_runner_;
  Clock::time_point deadline_ = Clock::time_point::max();
  std::exception_ptr error_;

  std::list<FailureBucket> buckets_;
  std::map<std::string, int> analysis_counts_;  // By signature.
  int isolation_test_count_ = 0;
  std::map<const KnownRule*, FailureBucket*> regression_buckets_;
  // By signature: the first crash that only a rerun caused. It is reported unless the scan finds it
  // too.
  std::map<std::string, FailureBucket> rerun_crashes_;
};

}  // namespace autoscan
