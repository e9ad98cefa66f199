#include "harness/execute/fork_guard.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "harness/core/clock.h"

namespace autoscan {
namespace {

// A child that returns does so soon after its parent. One that returns later exits unreported.
constexpr std::chrono::milliseconds kChildReturnTimeout{200};

// Global, because the handlers of pthread_atfork take no context argument.
std::atomic<int64_t> fork_count = 0;
std::atomic<int64_t> fork_depth = 0;

bool HasChildProcess() {
  siginfo_t info{};
  return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

}  // namespace

ForkGuard::ForkGuard(std::atomic<bool>& has_child_returned)
    : has_child_returned_(has_child_returned),
      initial_fork_count_(fork_count),
      initial_fork_depth_(fork_depth) {
  [[maybe_unused]] static const int kRegistrationStatus =
      pthread_atfork([] { ++fork_count; }, nullptr, [] { ++fork_depth; });
}

void ForkGuard::ExitIfChild() const {
  if (fork_depth == initial_fork_depth_) return;
  has_child_returned_ = true;
  _exit(0);
}

bool ForkGuard::WaitForReturnedChild() const {
  if (fork_count == initial_fork_count_) return false;
  const Clock::time_point deadline = Clock::now() + kChildReturnTimeout;
  while (!has_child_returned_ && HasChildProcess() && Clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  return has_child_returned_.exchange(false);
}

}  // namespace autoscan
