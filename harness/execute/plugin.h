// Loads and opens a backend's shared library in a worker process.
#pragma once

#include <cfenv>
#include <filesystem>
#include <string>

#include "backends/autoscan_backend.h"
#include "harness/config/scan_context.h"
#include "harness/execute/shared_worker_state.h"

namespace autoscan {

class Plugin {
 public:
  // Throws InputError for an invalid option, and ScanError if the backend is unavailable.
  Plugin(const BackendConfig& backend_config, const std::filesystem::path& program,
         SharedWorkerState& shared_state);
  Plugin(const Plugin&) = delete;
  Plugin& operator=(const Plugin&) = delete;
  ~Plugin();

  const autoscan_session& session() const { return session_; }
  // Returns the cases of `op` that the backend supports. `accepts` includes its declared dtypes.
  OperatorConstraints GetOperatorConstraints(const std::string& op) const;

  // Runs `call` in the floating-point environment that the backend's open() left, and then restores
  // the host's environment.
  autoscan_status Run(autoscan_call& call);
  double last_run_seconds() const { return static_cast<double>(last_run_nanoseconds_) / 1e9; }

 private:
  SharedWorkerState& shared_state_;
  autoscan_backend backend_{};
  autoscan_session session_{};
  int64_t last_run_nanoseconds_ = 0;
  std::fenv_t host_float_environment_{};
  std::fenv_t backend_float_environment_{};
};

}  // namespace autoscan
