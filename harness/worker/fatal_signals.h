// Records a worker's fatal signal in its shared state, where the parent diagnoses it.
#pragma once

#include "harness/execute/shared_worker_state.h"

namespace autoscan {

// Call this after the backend has opened, since some libraries install their own handlers.
void InstallFatalSignalHandlers(SharedWorkerState& shared_state);

}  // namespace autoscan
