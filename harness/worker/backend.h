// A backend that has been opened successfully, and what the parent process keeps for it.
#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "harness/compare/result_checker.h"
#include "harness/core/hang_region.h"
#include "harness/worker/closing_runner.h"
#include "harness/worker/worker_client.h"

namespace autoscan {

class Backend {
 public:
  // Throws InputError for a bad option, and ScanError if the backend is not available.
  Backend(const ScanContext& context, BackendConfig backend_config);
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;

  const BackendConfig& config() const { return config_; }
  const BackendCapabilities& capabilities() const { return capabilities_; }
  const ResultChecker& checker() const { return checker_; }
  const KnownRules& known_rules() const { return known_rules_; }
  // Only for the thread that opened the backend. Other threads call MakeWorker.
  WorkerClient& worker() { return worker_; }
  // Thread-safe. The client starts no process until its first request.
  WorkerClient MakeWorker() const { return {context_.config(), config_, *fork_server_}; }
  std::unique_ptr<ClosingRunner> MakeClosingRunner() const {
    return std::make_unique<ClosingRunner>(context_.config(), config_);
  }

  // These are thread-safe. All operators and patterns share the region of a rule.
  HangRegion& GetHangRegion(const KnownRule& rule) const;
  // The indices of the rules whose regions allow the short timeout.
  std::vector<int64_t> ListShortTimeoutRules() const;

  bool is_requested = false;  // True if --backends named this backend explicitly.

 private:
  const ScanContext& context_;
  BackendConfig config_;
  std::unique_ptr<SharedForkServer> fork_server_ = std::make_unique<SharedForkServer>();
  WorkerClient worker_;
  BackendCapabilities capabilities_;
  KnownRules known_rules_;
  ResultChecker checker_;
  mutable std::mutex hang_regions_mutex_;
  mutable std::map<int64_t, HangRegion> hang_regions_;  // By the rule's index.
};

// Opens the backends of a --backends list. An empty list opens the default built-in backends, and
// adds the unavailable ones to `skipped_items`. The list may name the built-in reference only if
// `allows_reference` is true.
std::deque<Backend> OpenBackends(const ScanContext& context, const std::string& list,
                                 std::vector<SkippedItem>& skipped_items,
                                 bool allows_reference = false);

}  // namespace autoscan
