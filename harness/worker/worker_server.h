// The worker's side: a loaded backend, and the requests that run cases on it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/compare/result_checker.h"
#include "harness/execute/executor.h"
#include "harness/worker/protocol.h"

namespace autoscan {

// The functions throw InputError and ScanError.
class WorkerServer {
 public:
  WorkerServer(ScanConfig config, const std::string& backend_label,
               SharedWorkerState& shared_state);

  const BackendCapabilities& capabilities() const { return capabilities_; }
  Json HandleRequest(const WorkerRequest& request);
  // A case outside the backend's constraints is unsupported, and does not reach the backend.
  // `is_accepted` skips that test for a case that was generated under those constraints.
  Verdict CheckCase(const Case& test_case, bool is_accepted = false);

 private:
  struct OperatorState {
    OperatorConstraints constraints;
    std::optional<Condition> accepts;
    std::vector<const KnownRule*> rules;
    std::optional<Generator> generator;
  };

  OperatorState& GetOperatorState(const std::string& op);
  std::vector<ExecutionResult> ExecuteCase(const Case& test_case);
  bool ExpectsHang(const Case& test_case) const;
  bool IsPastDeadline() const;
  // These return false if a case may have corrupted this process, which must then be replaced.
  bool CheckAndRecord(const Case& test_case, const OperatorState& state, bool is_accepted);
  bool CheckGeneratedCases(const WorkerRequest& request);
  bool CheckListedCases(const WorkerRequest& request);

  SharedWorkerState& shared_state_;
  ScanContext context_;
  BackendConfig backend_config_;
  Plugin plugin_;
  BackendCapabilities capabilities_;
  KnownRules known_rules_;
  KnownRules hang_and_corruption_rules_;
  BlockTiming timing_;                       // Of the current request.
  std::optional<Condition> hang_condition_;  // Parsed from `timing_`.
  Executor executor_;
  ResultChecker checker_;
  std::map<std::string, OperatorState> operator_states_;
  Case timed_case_;
};

}  // namespace autoscan
