// Converts cases to the input formats of other tools.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "harness/config/scan_context.h"

namespace autoscan {

// The properties of a case that a format cannot express, one sentence each.
using Omissions = std::set<std::string>;

// Returns a command in the syntax of oneDNN 2.6. Throws InputError if benchdnn cannot express
// `test_case`.
std::string FormatBenchdnnLine(const Case& test_case, Omissions& omissions);

// Returns a self-contained source file that loads the library of `backend` and runs `cases` on it.
std::string GenerateGoogleTestSource(const std::vector<Case>& cases, const ScanContext& context,
                                     const BackendConfig& backend, Omissions& omissions);

}  // namespace autoscan
