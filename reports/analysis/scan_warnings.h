// Lists what a scan left untested without failing the gate.
#pragma once

#include <string>
#include <vector>

#include "reports/model/report.h"

namespace autoscan {

// The number of lines depends on the number of backends, and not on the number of operators.
std::vector<std::string> ListScanWarnings(const Report& report);

}  // namespace autoscan
