// Runs cases on a loaded backend, in guarded memory.
#pragma once

#include <deque>
#include <vector>

#include "harness/execute/backend_call.h"
#include "harness/execute/plugin.h"

namespace autoscan {

class Executor {
 public:
  Executor(Plugin& plugin, SharedWorkerState& shared_state, std::vector<Waiver> waivers);

  // Runs the preceding cases of `test_case`, and then `test_case` up to `repeat_count` times.
  // Returns the distinct results.
  std::vector<ExecutionResult> Execute(const Case& test_case);

  // Returns the minimum kernel time, in seconds, over a short burst of runs after one warm-up run.
  double TimeCase(const Case& test_case);

 private:
  struct OverReadAllowance {
    size_t byte_count = 0;     // The backend may read this many bytes past the end of an input.
    uint32_t waiver_mask = 0;  // The waivers that allow it.
  };

  OverReadAllowance GetOverReadAllowance(const Case& test_case) const;
  ExecutionResult RunOnce(const Case& test_case, Prefill prefill);
  ExecutionResult RunAndFindUnwritten(const Case& test_case);

  Plugin& plugin_;
  SharedWorkerState& shared_state_;
  std::vector<Waiver> waivers_;
  std::deque<GuardedMemory> memories_;
};

}  // namespace autoscan
