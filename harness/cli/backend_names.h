// Checks the operator names that backends declare. A backend cannot do so itself, because the
// user's specs define further names.
#pragma once

#include <deque>

#include "harness/cli/arguments.h"
#include "harness/worker/backend.h"

namespace autoscan {

// Throws InputError for an unknown operator in a backend's offers, `accepts` conditions or waivers.
void CheckBackendNames(const std::deque<Backend>& backends, const Arguments& arguments,
                       const ScanContext& context);

}  // namespace autoscan
