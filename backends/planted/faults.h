// The planted faults: realistic kernel defects, each with the failure kind that a scan should
// report.
#pragma once

#include <string_view>
#include <vector>

#include "backends/planted/intercepted_call.h"

namespace autoscan::planted {

struct Fault {
  std::string_view name;
  std::string_view op;  // Empty if the fault applies to every operator.
  std::string_view kind;
  FaultInjector injector;
};

std::vector<Fault> ListGeometryFaults();
std::vector<Fault> ListMemoryFaults();
std::vector<Fault> ListNumericFaults();
std::vector<Fault> ListControlFaults();

}  // namespace autoscan::planted
