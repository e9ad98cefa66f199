// Writes a report's output directory, without modifying files that autoscan did not write.
#pragma once

#include <dirent.h>

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>

#include "ops/json/json_cursor.h"
#include "reports/model/report.h"

namespace autoscan {

// Returns indented JSON, in which a value that is short or contains only numbers stays on one line.
std::string FormatPrettyJson(const Json& json);

// Replaces the file atomically. Throws ScanError.
void ReplaceFile(const std::filesystem::path& path, std::string_view text);

enum class OldReportPolicy : uint8_t {
  kKeep,    // Until Write() replaces it.
  kRemove,  // At once, so that it cannot pass for the report of a scan that fails.
  // Also, Write() deletes the old report's unedited case files that the new report does not have.
  kRemoveWithStaleCases,
};

// The constructor and Write() throw ScanError.
class ReportDirectory {
 public:
  // Locks `path` for the lifetime of the object, and verifies that it is writable, so that a scan
  // fails before it starts.
  ReportDirectory(std::filesystem::path path, OldReportPolicy policy);

  const std::filesystem::path& path() const { return path_; }
  void Write(const Report& report);

 private:
  void Lock();
  void RecordOwnedCaseFiles();
  void RemoveOutputFiles() const;
  void WriteCases(const Report& report);

  std::filesystem::path path_;
  OldReportPolicy policy_;
  std::unique_ptr<DIR, int (*)(DIR*)> locked_directory_{nullptr, closedir};
  // Maps each case file that autoscan wrote to the content that it wrote.
  std::map<std::filesystem::path, std::string> owned_case_files_;
};

}  // namespace autoscan
