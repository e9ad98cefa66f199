// Formats a report as HTML, JUnit XML or Markdown. `directory` is the report directory,
// to which the commands in the text refer.
#pragma once

#include <filesystem>
#include <string>

#include "reports/model/report.h"

namespace autoscan {

std::string FormatHtmlReport(const Report& report, const std::filesystem::path& directory);
std::string FormatJunitReport(const Report& report, const std::filesystem::path& directory);
std::string FormatMarkdownReport(const Report& report, const std::filesystem::path& directory);

}  // namespace autoscan
