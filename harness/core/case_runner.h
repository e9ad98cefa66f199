// The interface through which reduction and triage run cases. Tests implement it in memory.
#pragma once

#include <optional>
#include <vector>

#include "harness/core/verdict.h"

namespace autoscan {

// A crash or a hang is a verdict, not an exception. The functions throw InputError and ScanError
// for faults of the input or of autoscan, and Interruption.
class CaseRunner {
 public:
  virtual ~CaseRunner() = default;

  // Runs the case and checks it in the backend's process.
  virtual Verdict CheckCase(const Case& test_case) = 0;
  // Runs the case without checking its values. Returns the distinct results of its repeats.
  virtual std::vector<ExecutionResult> ExecuteCase(const Case& test_case) = 0;
  // Discards the backend's state: the next case runs in a new process.
  virtual void Restart() = 0;
  // With a value, calls time out after a small multiple of `slowest_call`, the duration of the
  // slowest comparable call that completed. Without one, calls get the full timeout.
  virtual void SetShortTimeout(std::optional<Seconds> slowest_call) = 0;
  // Whether a case takes a tenth of a second or more, so that budgets must be smaller.
  virtual bool IsSlow() = 0;
};

}  // namespace autoscan
