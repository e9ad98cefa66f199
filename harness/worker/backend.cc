#include "harness/worker/backend.h"

#include <utility>

#include "harness/config/preload.h"
#include "harness/worker/reference_backend.h"

namespace autoscan {

Backend::Backend(const ScanContext& context, BackendConfig backend_config)
    : context_(context),
      config_(ResolvePreloads(std::move(backend_config), context.config().program)),
      worker_(MakeWorker()),
      capabilities_(worker_.EnsureStarted()),
      known_rules_(context.known_rules().SelectForBackend(
          config_, {capabilities_.version, capabilities_.description})),
      checker_(context, config_, capabilities_.waivers,
               MakeReferenceProvider(context, /*reuses_worker=*/false), &known_rules_) {}

HangRegion& Backend::GetHangRegion(const KnownRule& rule) const {
  const std::scoped_lock lock(hang_regions_mutex_);
  return hang_regions_[rule.info.index];
}

std::vector<int64_t> Backend::ListShortTimeoutRules() const {
  const std::scoped_lock lock(hang_regions_mutex_);
  std::vector<int64_t> indices;
  for (const auto& [index, region] : hang_regions_) {
    if (region.AllowsShortTimeout()) indices.push_back(index);
  }
  return indices;
}

std::deque<Backend> OpenBackends(const ScanContext& context, const std::string& list,
                                 std::vector<SkippedItem>& skipped_items, bool allows_reference) {
  CheckReferenceBackend(context);
  std::deque<Backend> backends;
  if (list.empty()) {
    for (const BuiltInBackend& built_in : GetBuiltInBackends()) {
      if (!built_in.is_default) continue;
      try {
        backends.emplace_back(context, ParseBackendConfigs(built_in.name)[0]);
      } catch (const ScanError& error) {
        skipped_items.push_back({std::string(built_in.name), error.what()});
      }
    }
    return backends;
  }
  std::vector<BackendConfig> configs = WithErrorContext("--backends", [&] {
    return ParseBackendConfigs(list, context.rule_names().backend_aliases);
  });
  const auto is_reference = [](const BackendConfig& config) {
    return config.name == kReferenceName;
  };
  if (std::erase_if(configs, is_reference) != 0 && !allows_reference) {
    throw InputError(
        "--backends: every backend is checked against the reference, which only eval and "
        "onnx-suite run by itself");
  }
  for (BackendConfig& config : configs)
    backends.emplace_back(context, std::move(config)).is_requested = true;
  return backends;
}

}  // namespace autoscan
