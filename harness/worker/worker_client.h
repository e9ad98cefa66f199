// The parent's side of a worker. A crash or a hang is returned as a verdict, and the next request
// starts a new process.
#pragma once

#include <exception>
#include <expected>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "harness/core/case_runner.h"
#include "harness/worker/process.h"
#include "harness/worker/protocol.h"

namespace autoscan {

// The fork server of one backend, which all of its clients share. The first client to open a
// backend that allows forks sets it; it does not change afterwards.
struct SharedForkServer {
  std::mutex mutex;
  std::unique_ptr<WorkerProcess> process;
  BackendCapabilities capabilities;
};

// Not thread-safe. A spawned worker dies with the thread that started it.
class WorkerClient final : public CaseRunner {
 public:
  struct CheckedCase {
    Verdict verdict;
    bool is_nonempty = false;
    std::string_view coverage_features;  // Valid until the next request.
    uint64_t rule_mask = 0;              // See SharedWorkerState::CaseRecord.
  };

  struct CheckedBlock {
    std::vector<CheckedCase> cases;
    std::exception_ptr error;  // What ended the block after `cases`, if anything did.
  };

  // The arguments must outlive the client.
  WorkerClient(const ScanConfig& config, const BackendConfig& backend_config,
               SharedForkServer& fork_server)
      : config_(config), backend_config_(backend_config), fork_server_(fork_server) {}

  // Starts a process if none is running.
  const BackendCapabilities& EnsureStarted();
  bool is_running() const { return process_ != nullptr; }

  Verdict CheckCase(const Case& test_case) override;
  std::vector<ExecutionResult> ExecuteCase(const Case& test_case) override;
  void Restart() override { process_.reset(); }
  void SetShortTimeout(std::optional<Seconds> slowest_call) override {
    short_timeout_basis_ = slowest_call;
  }
  bool IsSlow() override { return GetCapabilities().is_slow; }

  // The slowest completed call, per unit of case weight, among those that predict a call for `op`.
  Seconds& GetSlowestCall(const std::string& op);
  // The kernel's minimum time in seconds over a short burst of runs. `is_same_case` says that
  // `test_case` is the case that was timed last, so it need not be sent again.
  double TimeCase(const Case& test_case, bool is_same_case);

  // These check at most kBlockSize cases in order, and stop after a case that ends the process.
  CheckedBlock CheckGeneratedCases(const std::string& op, int64_t first_index, int64_t end_index,
                                   const BlockTiming& timing = {});
  CheckedBlock CheckCases(std::span<const Case> cases, const BlockTiming& timing);

  // Like Restart, but returns the failure if the worker dies in its backend's close().
  std::optional<Verdict> Close();

 private:
  // The result in the reply, or the verdict on a worker that died or hung before it replied.
  using Response = std::expected<Json, Verdict>;

  const BackendCapabilities& GetCapabilities() {
    return capabilities_ ? *capabilities_ : EnsureStarted();
  }
  void SpawnProcess();
  Response ExchangeMessages(const Json& request, Seconds timeout,
                            std::optional<Seconds> short_timeout_basis, Seconds& slowest_call);
  Response SendRequest(const WorkerRequest& request, double operation_count);
  Verdict DiagnoseWorkerExit(std::optional<Seconds> exceeded_timeout);
  // Verdict::call_duration, after a request that checked one case.
  Seconds GetCallDuration(const SharedWorkerState& shared_state) const;
  CheckedBlock CheckBlock(const WorkerRequest& request, double operation_count);

  const ScanConfig& config_;
  const BackendConfig& backend_config_;
  SharedForkServer& fork_server_;
  std::optional<Seconds> short_timeout_basis_;
  std::map<std::string, Seconds> slowest_calls_;
  std::unique_ptr<WorkerProcess> process_;
  std::unique_ptr<WorkerProcess> exited_process_;  // Kept so that its shared state stays mapped.
  std::optional<BackendCapabilities> capabilities_;
};

}  // namespace autoscan
