// Stops a process that a backend forks from returning into the worker, where it would answer the
// parent's requests a second time.
#pragma once

#include <atomic>
#include <cstdint>

namespace autoscan {

// Construct one before each call into a backend. It makes no system call unless the backend forks.
class ForkGuard {
 public:
  // `has_child_returned` must be in memory that a child shares.
  explicit ForkGuard(std::atomic<bool>& has_child_returned);

  // Call this as soon as the backend returns.
  void ExitIfChild() const;
  // Whether a child that was forked during the call has exited in ExitIfChild.
  bool WaitForReturnedChild() const;

 private:
  std::atomic<bool>& has_child_returned_;
  int64_t initial_fork_count_;
  int64_t initial_fork_depth_;
};

}  // namespace autoscan
