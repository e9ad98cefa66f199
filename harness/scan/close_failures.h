// Collects crashes in a backend's close(), and gives each a case that reproduces it.
#pragma once

#include <deque>
#include <map>
#include <mutex>

#include "harness/scan/scan_target.h"

namespace autoscan {

// Keeps one failure for each backend.
class CloseFailures {
 public:
  // Thread-safe. Ends the session's worker.
  void CloseSession(const Backend& backend, WorkerSession& session);
  // Thread-safe. The workers of a fork server never call close(), so this opens and closes the
  // backend in a separate process. It does nothing for another backend.
  void CheckForkServer(const Backend& backend);
  // Records each failure in one of `targets`, after their blocks.
  void RecordInTargets(std::deque<ScanTarget>& targets);

 private:
  std::mutex mutex_;
  std::map<const Backend*, CloseFailure> failures_;
};

}  // namespace autoscan
