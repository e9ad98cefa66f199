// Runs scan targets on several jobs, block by block, until their cases or the time run out.
#pragma once

#include <deque>
#include <exception>
#include <functional>
#include <optional>

#include "harness/scan/scan_target.h"

namespace autoscan {

struct ScanLimits {
  std::optional<int64_t> cases;  // Per target.
  std::optional<double> seconds;
  int jobs = 1;
  int shard = 0;
  int shard_count = 1;
  bool triage_failures = true;
};

// Adds the backends, results and findings to `report`, and shows progress. `save` receives a
// partial report soon after each new finding. An exception that ends the scan early makes the
// report partial, and is returned, not thrown, so that the findings so far are kept.
std::exception_ptr RunScan(std::deque<Backend>& backends, std::deque<ScanTarget>& targets,
                           const ScanLimits& limits, Report& report,
                           const std::function<void(const Report&)>& save = {});

BackendInfo MakeBackendInfo(const Backend& backend);

}  // namespace autoscan
