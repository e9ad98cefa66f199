// The environment of a worker. A sanitizer runtime, or a libstdc++ other than autoscan's, works
// only if it is preloaded when the process starts.
#pragma once

#include "harness/config/backend_config.h"

namespace autoscan {

// Sets `preload` from the dependencies of the backend's library and of its option `library`.
BackendConfig ResolvePreloads(BackendConfig backend_config, const std::filesystem::path& program);

// The variables to add to the environment of the backend's workers.
std::map<std::string, std::string> MakeWorkerEnvironment(const BackendConfig& backend_config);

}  // namespace autoscan
