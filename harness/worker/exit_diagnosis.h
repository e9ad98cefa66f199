// Turns the remains of a dead worker into a verdict.
#pragma once

#include <optional>

#include "harness/worker/process.h"

namespace autoscan {

// Kills `process` if it is still running. `exceeded_timeout` is set if the worker hung.
Verdict DiagnoseExit(WorkerProcess& process, std::optional<Seconds> exceeded_timeout);

// Ends `process`, a spawned worker. Returns a failure if it dies in its backend's close().
std::optional<Verdict> CloseAndDiagnose(WorkerProcess& process);

}  // namespace autoscan
