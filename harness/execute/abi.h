// Reads the structs of a backend that was built for any supported version of the C interface.
#pragma once

#include <cstdint>
#include <string>

#include "backends/autoscan_backend.h"
#include "ops/tensor/dtype.h"

namespace autoscan {

// Returns a copy of `*backend` in which the members that its version lacks are zero. Throws
// ScanError if the version is not supported.
autoscan_backend ReadBackendStruct(const autoscan_backend* backend);

// Returns a copy of `session` in which the members that `version` lacks are zero.
autoscan_session ReadSessionStruct(const autoscan_session& session, uint32_t version);

// Returns the dtypes that `backend` declares for `op`, or those of interface version 1 if it
// declares none. Throws ScanError for a value that is not an autoscan_dtype.
DtypeSet QueryDtypes(const autoscan_backend& backend, void* state, const std::string& op);

}  // namespace autoscan
