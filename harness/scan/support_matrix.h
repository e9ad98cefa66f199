// The support matrix: one probe case for each dtype and layout that a backend supports. The cases
// are stored, so that the probes do not change with the generator.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "harness/worker/backend.h"

namespace autoscan {

std::string MakeSupportMatrix(const ScanContext& context, std::deque<Backend>& backends,
                              const std::vector<std::string>& ops);

// Runs the probes of `ops`, and adds their number and the support regressions to `report`. Returns
// the probes that now fail, for the scan to triage. Throws InputError.
std::vector<Case> CheckSupport(const SourceFile& matrix, const ScanContext& context,
                               std::deque<Backend>& backends, const std::vector<std::string>& ops,
                               Report& report);

}  // namespace autoscan
