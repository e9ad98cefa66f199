// The backend that --reference names. It runs in a different process from the backend under test.
#pragma once

#include "harness/compare/result_checker.h"

namespace autoscan {

// Returns an empty provider without --reference. The provider throws ScanError if the backend
// fails. With `reuses_worker` it keeps one worker, and only one thread may call it.
ReferenceProvider MakeReferenceProvider(const ScanContext& context, bool reuses_worker);

// Opens the backend once. Throws InputError for a bad option, and ScanError if it is not available.
void CheckReferenceBackend(const ScanContext& context);

}  // namespace autoscan
