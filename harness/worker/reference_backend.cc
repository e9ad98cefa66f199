#include "harness/worker/reference_backend.h"

#include <memory>

#include "harness/config/preload.h"
#include "harness/core/row_major_case.h"
#include "harness/worker/worker_client.h"

namespace autoscan {
namespace {

BackendConfig ParseReferenceConfig(const ScanContext& context) {
  const std::vector<BackendConfig> configs =
      ParseBackendConfigs(context.config().reference, context.rule_names().backend_aliases);
  if (configs.size() != 1 || configs[0].name == kReferenceName)
    throw InputError(
        "--reference takes exactly one backend; omit it to use the built-in reference");
  return ResolvePreloads(configs[0], context.config().program);
}

struct ReferenceBackend {
  explicit ReferenceBackend(const ScanContext& context)
      : config(ParseReferenceConfig(context)), worker(context.config(), config, fork_server) {}

  BackendConfig config;
  SharedForkServer fork_server;
  WorkerClient worker;
};

std::optional<std::vector<Tensor>> ComputeOutputs(const Case& test_case, WorkerClient& worker) {
  Case row_major_case = MakeRowMajorCase(test_case);
  row_major_case.outputs[0].is_in_place = false;
  ExecutionResult run = std::move(worker.ExecuteCase(row_major_case)[0]);
  if (run.verdict.outcome == Outcome::kUnsupported) return std::nullopt;
  if (!run.verdict.failed()) return std::move(run.outputs);
  throw ScanError("the backend that --reference names failed on {}: {}: {}\n{}",
                  FormatCaseSummary(row_major_case), GetName(run.verdict.kind), run.verdict.message,
                  run.verdict.log);
}

}  // namespace

ReferenceProvider MakeReferenceProvider(const ScanContext& context, bool reuses_worker) {
  if (context.config().reference.empty()) return {};
  return [&context, reuses_worker,
          backend = std::make_shared<ReferenceBackend>(context)](const Case& test_case) {
    if (reuses_worker) return ComputeOutputs(test_case, backend->worker);
    WorkerClient worker(context.config(), backend->config, backend->fork_server);
    return ComputeOutputs(test_case, worker);
  };
}

void CheckReferenceBackend(const ScanContext& context) {
  if (!context.config().reference.empty()) ReferenceBackend(context).worker.EnsureStarted();
}

}  // namespace autoscan
