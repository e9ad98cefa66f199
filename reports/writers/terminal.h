// Formats a report for a terminal or a CI log.
#pragma once

#include <cstdio>
#include <filesystem>
#include <string>

#include "reports/model/report.h"

namespace autoscan {

// Returns true if `stream` is a terminal and NO_COLOR is unset or empty.
bool ShouldUseColor(std::FILE* stream);

struct TerminalOptions {
  bool use_color = false;
  // Adds the table of operators, the waivers and the known findings, and abbreviates nothing.
  bool is_full = false;
};

// Unless `options.is_full`, the length of a report without new findings depends only on the number
// of backends.
std::string FormatTerminalReport(const Report& report, const std::filesystem::path& directory,
                                 TerminalOptions options);

}  // namespace autoscan
