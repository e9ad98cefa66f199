// From one failing case to a finding: reproduced, shrunk, confirmed and generalized.
#pragma once

#include <functional>
#include <optional>

#include "harness/reduce/reproduce.h"
#include "harness/triage/generalization.h"
#include "reports/model/finding.h"

namespace autoscan {

struct FailingCase {
  int64_t index = 0;
  GeneratedCase generated;
  const Generator* generator = nullptr;  // Null for a case from a file, which is not shrunk.
  Verdict verdict;                       // As the scan observed it.
  History history;
  Seconds slowest_call{};  // See WorkerClient::GetSlowestCall.
};

struct AnalysisOptions {
  // Whether a failure belongs to another finding or rule, so that shrinking must avoid it.
  std::function<bool(const Case&, const Verdict&)> is_excluded;
  // Receives every verdict of a rerun.
  std::function<void(const Case&, const Verdict&)> observe;
  bool is_known = false;  // A known failure is shrunk briefly, and not generalized.
  Clock::time_point deadline = Clock::time_point::max();
};

struct FailureAnalysis {
  Finding finding;  // Without its id, operator, backend, condition and counts.
  Verdict verdict;  // Of the reproducer.
  std::optional<Generalization> generalization;
  bool is_deterministic = true;  // The reproducer fails on every run, in isolation.
};

FailureAnalysis AnalyzeFailure(const FailingCase& failing_case, const AnalysisOptions& options,
                               CaseRunner& runner, const ResultChecker& checker);

// An analysis that runs nothing: the reproducer is the case as it was observed.
FailureAnalysis DescribeWithoutAnalysis(const Case& test_case, const Verdict& verdict);

// The interestingness test for failures with the signature of `failure`. Reruns get the short
// timeout.
InterestingnessTest MakeInterestingnessTest(const FailingCase& failing_case, const Verdict& failure,
                                            const AnalysisOptions& options, CaseRunner& runner,
                                            bool restarts_worker = false);

}  // namespace autoscan
