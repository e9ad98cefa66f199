#include "harness/scan/close_failures.h"

#include <algorithm>

namespace autoscan {

void CloseFailures::CloseSession(const Backend& backend, WorkerSession& session) {
  session.CloseWorker();
  const std::scoped_lock lock(mutex_);
  if (session.close_failure) failures_.try_emplace(&backend, *session.close_failure);
}

void CloseFailures::CheckForkServer(const Backend& backend) {
  if (!backend.capabilities().is_fork_server) return;
  const std::optional<Verdict> failure = backend.MakeClosingRunner()->CheckClose();
  const std::scoped_lock lock(mutex_);
  if (failure) failures_.try_emplace(&backend, CloseFailure{*failure});
}

void CloseFailures::RecordInTargets(std::deque<ScanTarget>& targets) {
  for (auto& [backend, failure] : failures_) {
    // A crash that needs no case gets the scan's first case, which does not depend on --jobs.
    if (failure.history.empty() || backend->MakeClosingRunner()->CheckClose()) {
      const auto first_target = std::ranges::find_if(targets, [&](const ScanTarget& target) {
        return &target.backend() == backend && target.first_completed_index();
      });
      if (first_target != targets.end())
        failure.history = {
            {&first_target->source(), first_target->first_completed_index().value_or(0)}};
    }
    for (ScanTarget& target : targets) {
      if (!failure.history.empty() && &target.source() == failure.history.back().source)
        target.RecordCloseFailure(failure);
    }
  }
}

}  // namespace autoscan
