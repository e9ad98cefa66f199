// Reproducing a failure in a new worker, with repeats or preceding cases if it needs them.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "harness/compare/result_checker.h"
#include "harness/core/case_runner.h"
#include "harness/generate/draw_case.h"

namespace autoscan {

// A case that ran before the failing one. `generator` is null for a case from a file.
struct PrecedingCase {
  GeneratedCase generated;
  const Generator* generator = nullptr;
};

// Returns up to `count` of the cases that the worker ran before the failing one, oldest first.
using History = std::function<std::vector<PrecedingCase>(size_t count)>;

struct Confirmation {
  Verdict verdict;
  std::vector<ExecutionResult> runs;
};

// Runs the case in the worker and checks it in this process, so that a backend that corrupts memory
// cannot affect the reference.
Confirmation ConfirmFailure(const Case& test_case, CaseRunner& runner,
                            const ResultChecker& checker);

// ConfirmFailure in a new process, for a failure that was observed as `observed`.
Confirmation RunInNewWorker(const Case& test_case, const Verdict& observed, CaseRunner& runner,
                            const ResultChecker& checker);

struct Reproduction {
  Case test_case;  // Includes the repeats or preceding cases that the failure needs.
  std::vector<PrecedingCase> preceding_cases;  // With their choice sequences.
  Verdict verdict;
  std::vector<ExecutionResult> runs;  // Only for a case that fails by itself.
};

// Returns nothing if the failure does not recur.
std::optional<Reproduction> ReproduceFailure(const Case& test_case, const Verdict& observed,
                                             const History& history, CaseRunner& runner,
                                             const ResultChecker& checker);

// Enough repeats to expose a failure rate of 1 in 50, limited by the cost of the case.
int ChooseRepeatCount(const Case& test_case);

}  // namespace autoscan
