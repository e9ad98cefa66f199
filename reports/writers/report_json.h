// Serializes and parses report.json, which reports/report.schema.json describes.
#pragma once

#include <filesystem>
#include <string>

#include "ops/json/json_cursor.h"
#include "reports/model/report.h"

namespace autoscan {

// `directory` is the report directory, to which the replay commands refer.
Json ToJson(const Report& report, const std::filesystem::path& directory);

// `path` is a report.json or the directory that contains it. Throws InputError.
Report ReadReport(const std::filesystem::path& path);

std::filesystem::path GetCaseFilePath(const Finding& finding,
                                      const std::filesystem::path& directory);
std::string FormatReplayCommand(const Report& report, const Finding& finding,
                                const std::filesystem::path& directory);

}  // namespace autoscan
