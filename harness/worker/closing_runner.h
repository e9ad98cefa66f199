// Runs each case in a newly opened backend and then closes it, to reproduce a crash in close().
#pragma once

#include "harness/worker/worker_client.h"

namespace autoscan {

// A crash in close() replaces the result of the case.
class ClosingRunner final : public CaseRunner {
 public:
  // The arguments must outlive the runner.
  ClosingRunner(const ScanConfig& config, const BackendConfig& backend_config)
      : worker_(config, backend_config, fork_server_) {}

  Verdict CheckCase(const Case& test_case) override;
  std::vector<ExecutionResult> ExecuteCase(const Case& test_case) override;
  void Restart() override {}
  void SetShortTimeout(std::optional<Seconds> slowest_call) override {
    worker_.SetShortTimeout(slowest_call);
  }
  bool IsSlow() override { return true; }

  // Opens the backend unless it is open, and closes it.
  std::optional<Verdict> CheckClose();

 private:
  SharedForkServer fork_server_;  // Not the backend's own, since only a fork server calls close().
  WorkerClient worker_;
};

}  // namespace autoscan
