#include "harness/worker/closing_runner.h"

#include "harness/worker/exit_diagnosis.h"

namespace autoscan {

std::optional<Verdict> ClosingRunner::CheckClose() {
  if (!worker_.EnsureStarted().is_fork_server) return worker_.Close();
  worker_.Restart();
  const std::unique_ptr<WorkerProcess> fork_server = std::move(fork_server_.process);
  return CloseAndDiagnose(*fork_server);
}

Verdict ClosingRunner::CheckCase(const Case& test_case) {
  const Verdict verdict = worker_.CheckCase(test_case);
  return CheckClose().value_or(verdict);
}

std::vector<ExecutionResult> ClosingRunner::ExecuteCase(const Case& test_case) {
  std::vector<ExecutionResult> runs = worker_.ExecuteCase(test_case);
  if (std::optional<Verdict> failure = CheckClose()) return {ExecutionResult{*std::move(failure)}};
  return runs;
}

}  // namespace autoscan
