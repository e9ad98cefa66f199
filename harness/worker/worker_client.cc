#include "harness/worker/worker_client.h"

#include <algorithm>
#include <utility>

#include "harness/config/preload.h"
#include "harness/core/interrupt.h"
#include "harness/worker/exit_diagnosis.h"
#include "harness/worker/watchdog.h"
#include "reports/model/text.h"

namespace autoscan {
namespace {

constexpr int kPollMilliseconds = 10;
// The timeout grows in proportion for a case with more operations than this. No generated case has.
constexpr double kOperationsPerTimeout = 5e7;
// Loading a framework or compiling its kernels can take longer than any case.
constexpr Seconds kMinOpenTimeout{60};

}  // namespace

// A fork starts with its backend initialized. A spawned worker may pay for lazy initialization in
// a call for any operator, so all of its operators share one entry.
Seconds& WorkerClient::GetSlowestCall(const std::string& op) {
  return slowest_calls_[GetCapabilities().is_fork_server ? op : ""];
}

const BackendCapabilities& WorkerClient::EnsureStarted() {
  ThrowIfInterrupted();
  if (process_ && capabilities_) return *capabilities_;
  std::unique_lock lock(fork_server_.mutex);
  if (!fork_server_.process) {
    lock.unlock();
    SpawnProcess();
    if (!capabilities_->is_fork_server) return *capabilities_;
    lock.lock();
    if (!fork_server_.process) {
      fork_server_.process = std::move(process_);
      fork_server_.capabilities = *capabilities_;
    }
  }
  lock.unlock();
  process_ = std::make_unique<WorkerProcess>(fork_server_.process.get());
  if (!capabilities_) capabilities_ = fork_server_.capabilities;
  return *capabilities_;
}

void WorkerClient::SpawnProcess() {
  process_ =
      std::make_unique<WorkerProcess>(config_.program, MakeWorkerEnvironment(backend_config_));
  try {
    const Response response =
        ExchangeMessages(OpenRequest{config_, backend_config_.label},
                         std::max(Seconds(config_.timeout), kMinOpenTimeout),
                         /*short_timeout_basis=*/std::nullopt, slowest_calls_[""]);
    if (!response) {
      const Verdict& failure = response.error();
      throw ScanError("its worker terminated during initialization: {}{}{}", failure.message,
                      failure.log.empty() ? "" : "\n", failure.log);
    }
    if (!capabilities_) capabilities_ = response->get<BackendCapabilities>();
  } catch (const InputError& error) {
    Restart();
    throw InputError("--backends {}: {}", backend_config_.label, error.what());
  } catch (const ScanError& error) {
    Restart();
    throw ScanError("the backend {} is not available: {}", backend_config_.label, error.what());
  }
}

Verdict WorkerClient::DiagnoseWorkerExit(std::optional<Seconds> exceeded_timeout) {
  exited_process_ = std::move(process_);
  Verdict verdict = DiagnoseExit(*exited_process_, exceeded_timeout);
  if (!capabilities_) return verdict;
  const SharedWorkerState& shared_state = exited_process_->shared_state();
  if (exceeded_timeout && !capabilities_->is_slow) verdict.call_duration = *exceeded_timeout;
  if (verdict.died_outside_backend) {
    if (shared_state.call_count == 0)
      throw ScanError("autoscan itself failed in a worker: {}\n{}", verdict.message, verdict.log);
    verdict.message += ", after the backend had returned";
  }
  if (shared_state.is_row_major_rerun) MarkRowMajorRerun(verdict);
  return verdict;
}

std::optional<Verdict> WorkerClient::Close() {
  const std::unique_ptr<WorkerProcess> process = std::move(process_);
  return process && !capabilities_->is_fork_server ? CloseAndDiagnose(*process) : std::nullopt;
}

WorkerClient::Response WorkerClient::ExchangeMessages(const Json& request, Seconds timeout,
                                                      std::optional<Seconds> short_timeout_basis,
                                                      Seconds& slowest_call) {
  Watchdog watchdog(*process_, timeout, short_timeout_basis.has_value(),
                    std::max(slowest_call, short_timeout_basis.value_or(Seconds())));
  std::optional<Seconds> exceeded_timeout;
  bool is_alive = SendMessage(process_->socket(), request);
  while (is_alive && !process_->PollSocket(kPollMilliseconds)) {
    if (IsInterrupted()) {
      exited_process_ = std::move(process_);
      exited_process_->Kill();
      ThrowIfInterrupted();
    }
    exceeded_timeout = watchdog.GetExceededTimeout();
    is_alive = !exceeded_timeout && !process_->HasExited();
  }
  std::optional<Json> reply = is_alive ? ReceiveMessage(process_->socket()) : std::nullopt;
  slowest_call = watchdog.GetSlowestCall();
  if (config_.verbose) fmt::print(stderr, "{}", SanitizeText(process_->log().ReadTail(SIZE_MAX)));
  if (!reply) {
    Verdict failure = DiagnoseWorkerExit(exceeded_timeout);
    failure.is_short_timeout = exceeded_timeout && *exceeded_timeout < timeout;
    return std::unexpected(std::move(failure));
  }
  if (reply->contains(kInputErrorKey))
    throw InputError("{}", (*reply)[kInputErrorKey].get<std::string>());
  if (reply->contains(kScanErrorKey))
    throw ScanError("{}", (*reply)[kScanErrorKey].get<std::string>());
  return Response(std::in_place, std::move((*reply)[kResultKey]));
}

WorkerClient::Response WorkerClient::SendRequest(const WorkerRequest& request,
                                                 double operation_count) {
  EnsureStarted();
  process_->log().Clear();
  process_->shared_state().slowest_call = 0;
  const double timeout_scale = std::max(1.0, operation_count / kOperationsPerTimeout);
  return ExchangeMessages(request, Seconds(config_.timeout) * timeout_scale, short_timeout_basis_,
                          GetSlowestCall(request.op));
}

Seconds WorkerClient::GetCallDuration(const SharedWorkerState& shared_state) const {
  return Seconds(capabilities_->is_slow ? 0 : shared_state.slowest_call * shared_state.case_weight);
}

Verdict WorkerClient::CheckCase(const Case& test_case) {
  Response response = SendRequest({RequestType::kCheckOne, test_case.name(), {test_case}},
                                  test_case.operation_count);
  if (!response) return std::move(response).error();
  Verdict verdict = process_->shared_state().records[0].verdict.Unpack();
  verdict.call_duration = GetCallDuration(process_->shared_state());
  return verdict;
}

std::vector<ExecutionResult> WorkerClient::ExecuteCase(const Case& test_case) {
  Response response = SendRequest({RequestType::kExecute, test_case.name(), {test_case}},
                                  test_case.operation_count);
  if (response) return response->get<std::vector<ExecutionResult>>();
  return {ExecutionResult{std::move(response).error()}};
}

double WorkerClient::TimeCase(const Case& test_case, bool is_same_case) {
  WorkerRequest request{RequestType::kTime, test_case.name()};
  if (!is_same_case) request.cases = {test_case};
  const Response response = SendRequest(request, test_case.operation_count);
  if (response) return response->get<double>();
  throw ScanError("{} failed while it was timed on {}: {}", backend_config_.label,
                  FormatCaseSummary(test_case), response.error().message);
}

WorkerClient::CheckedBlock WorkerClient::CheckBlock(const WorkerRequest& request,
                                                    double operation_count) {
  CheckedBlock block;
  exited_process_.reset();
  Response response(std::in_place, true);
  try {
    response = SendRequest(request, operation_count);
  } catch (const std::exception&) {
    block.error = std::current_exception();
  }
  if (response && !response->get<bool>()) {
    exited_process_ = std::move(process_);
    exited_process_->Kill();
  }
  if (!process_ && !exited_process_) return block;
  SharedWorkerState& shared_state = (process_ ? process_ : exited_process_)->shared_state();
  // The count is reset, so that a request that fails before it is sent finds no records.
  const int64_t finished_count =
      std::clamp<int64_t>(shared_state.finished_count.exchange(0), 0, kBlockSize);
  block.cases.reserve(finished_count + 1);
  for (const auto& record : std::span(shared_state.records).first(finished_count)) {
    block.cases.push_back({record.verdict.Unpack(), record.is_nonempty,
                           record.coverage_features.view(), record.rule_mask});
  }
  if (!response) {
    // The worker writes a case's coverage features before it calls the backend.
    const bool has_features = finished_count < kBlockSize && !response.error().died_outside_backend;
    block.cases.push_back(
        {response.error(), false,
         has_features ? shared_state.records[finished_count].coverage_features.view() : ""});
  } else if (finished_count == 1) {
    block.cases[0].verdict.call_duration = GetCallDuration(shared_state);
  }
  return block;
}

WorkerClient::CheckedBlock WorkerClient::CheckGeneratedCases(const std::string& op,
                                                             int64_t first_index, int64_t end_index,
                                                             const BlockTiming& timing) {
  return CheckBlock({RequestType::kCheckGenerated, op, {}, first_index, end_index, timing}, 0);
}

WorkerClient::CheckedBlock WorkerClient::CheckCases(std::span<const Case> cases,
                                                    const BlockTiming& timing) {
  return CheckBlock({.type = RequestType::kCheckListed,
                     .op = cases[0].name(),
                     .cases = {cases.begin(), cases.end()},
                     .timing = timing},
                    std::ranges::max_element(cases, {}, &Case::operation_count)->operation_count);
}

}  // namespace autoscan
