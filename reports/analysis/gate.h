// Decides whether a report passes the CI gate, and lists the warnings about it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "reports/model/report.h"

namespace autoscan {

enum ExitStatus : uint8_t {
  kExitSuccess = 0,
  kExitGateFailure = 1,
  kExitInputError = 2,
  kExitScanError = 3
};

struct GateResult {
  ExitStatus status = kExitSuccess;
  std::string headline;  // Such as "2 new findings".
};

GateResult EvaluateGate(const Report& report);

// Returns one line for each gate failure other than findings and support regressions.
std::vector<std::string> ListGateFailures(const Report& report);

// Returns one line for each rule that needs attention, expired rules first. For a replay, a shard
// or a partial scan, only expired rules are listed.
std::vector<std::string> ListRuleWarnings(const Report& report);

// Returns the support regressions, one line for each backend, operator and cause.
std::vector<std::string> ListSupportRegressions(const Report& report);

// Returns a line such as "3 known; 1,000 cases compared in 2.0 s with seed 7".
std::string FormatTotals(const Report& report);

}  // namespace autoscan
