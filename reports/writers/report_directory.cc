#include "reports/writers/report_directory.h"

#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>

#include "ops/base/file.h"
#include "ops/json/case_json.h"
#include "reports/analysis/gate.h"
#include "reports/model/text.h"
#include "reports/writers/report_json.h"
#include "reports/writers/writers.h"

namespace autoscan {
namespace {

namespace fs = std::filesystem;

constexpr size_t kLineWidth = 100;
constexpr size_t kMarkerSearchLength = 400;

struct OutputFile {
  const char* name;
  const char* marker;  // Occurs near the start of a file that autoscan wrote.
  std::string (*format)(const Report& report, const fs::path& directory);
};

std::string FormatJsonReport(const Report& report, const fs::path& directory) {
  return FormatPrettyJson(ToJson(report, directory));
}

constexpr auto kOutputFiles =
    std::to_array<OutputFile>({{"report.json", R"("autoscan":)", FormatJsonReport},
                               {"junit.xml", R"(name="autoscan")", FormatJunitReport},
                               {"summary.md", "<!-- autoscan -->", FormatMarkdownReport},
                               {"report.html", R"(content="autoscan")", FormatHtmlReport}});

// Counts the values in `json`, and stops at kLineWidth.
size_t CountValues(const Json& json) {
  size_t value_count = 1;
  for (auto item = json.begin();
       json.is_structured() && item != json.end() && value_count < kLineWidth; ++item)
    value_count += CountValues(*item);
  return value_count;
}

void AppendPrettyJson(const Json& json, size_t indent, std::string& text) {
  const bool is_nested = json.is_structured() && std::ranges::any_of(json, [](const Json& item) {
                           return item.is_structured() || (item.is_string() && item != "nan" &&
                                                           item != "inf" && item != "-inf");
                         });
  const std::string line =
      !is_nested || 2 * CountValues(json) < kLineWidth ? SerializeJson(json) : "";
  if (!is_nested || (!line.empty() && line.size() + indent <= kLineWidth)) {
    text += line;
    return;
  }
  char separator = json.is_object() ? '{' : '[';
  for (const auto& member : json.items()) {
    text.append(1, std::exchange(separator, ',')).append(1, '\n').append(indent + 1, ' ');
    if (json.is_object()) text.append(SerializeJson(member.key())).append(": ");
    AppendPrettyJson(member.value(), indent + 1, text);
  }
  text.append(1, '\n').append(indent, ' ').append(1, json.is_object() ? '}' : ']');
}

// Returns "" unless `path` is a regular file, because reading a FIFO blocks.
std::string ReadPrefix(const fs::path& path, size_t max_byte_count) {
  if (!is_regular_file(path)) return "";
  std::string text(max_byte_count, '\0');
  std::ifstream file(path, std::ios::binary);
  text.resize(file.read(text.data(), static_cast<std::streamsize>(max_byte_count)).gcount());
  return text;
}

bool HasContent(const fs::path& path, const std::string& text) {
  return ReadPrefix(path, text.size() + 1) == text;
}

bool IsAutoscanOutput(const fs::path& path, const OutputFile& output) {
  if (!is_regular_file(path)) return false;
  return file_size(path) == 0 || ReadPrefix(path, kMarkerSearchLength).contains(output.marker);
}

[[noreturn]] void ThrowForeignFileError(const fs::path& directory, const fs::path& file) {
  throw ScanError(
      "--out {}: {} exists and was not written by autoscan; move the file or choose another "
      "directory",
      directory.string(), file.lexically_relative(directory).string());
}

// A file of an earlier release has an empty `finding_id`.
std::string FormatCaseFile(Case reproducer, const std::string& finding_id) {
  reproducer.finding_id = finding_id;
  return FormatPrettyJson(ToJson(reproducer));
}

}  // namespace

std::string FormatPrettyJson(const Json& json) {
  std::string text;
  AppendPrettyJson(json, 0, text);
  return EscapeUnsafeJsonCharacters(text) + '\n';
}

void ReplaceFile(const fs::path& path, std::string_view text) {
  const std::string temporary_path = fmt::format("{}.{}.part", path.string(), getpid());
  std::ofstream file(temporary_path, std::ios::binary);
  file << text;
  file.close();
  if (!file || std::rename(temporary_path.c_str(), path.c_str()) != 0) {
    const std::string cause = std::strerror(errno);
    unlink(temporary_path.c_str());
    throw ScanError("{}: cannot be written: {}", path.string(), cause);
  }
}

ReportDirectory::ReportDirectory(fs::path path, OldReportPolicy policy)
    : path_(std::move(path)), policy_(policy) {
  std::error_code error;
  fs::create_directories(path_, error);
  if (!error) {
    Lock();
    if (policy == OldReportPolicy::kRemoveWithStaleCases) RecordOwnedCaseFiles();
    if (policy != OldReportPolicy::kKeep) RemoveOutputFiles();
    fs::create_directories(path_ / "cases", error);
  }
  if (!error && access(path_.c_str(), W_OK) != 0) error = {errno, std::generic_category()};
  if (error) throw ScanError("--out {}: cannot be written: {}", path_.string(), error.message());
  for (const OutputFile& output : kOutputFiles) {
    const fs::path file = path_ / output.name;
    if (exists(file) && !IsAutoscanOutput(file, output)) ThrowForeignFileError(path_, file);
  }
}

// The kernel releases the lock when the process exits, so a killed scan leaves no stale lock. On a
// file system that has no locks, the scan runs without one.
void ReportDirectory::Lock() {
  locked_directory_.reset(opendir(path_.c_str()));
  if (locked_directory_ && flock(dirfd(locked_directory_.get()), LOCK_EX | LOCK_NB) != 0 &&
      errno == EWOULDBLOCK) {
    throw ScanError(
        "--out {}: another autoscan process is writing to this directory; wait until it exits or "
        "choose another directory",
        path_.string());
  }
}

void ReportDirectory::RecordOwnedCaseFiles() {
  if (!is_directory(path_ / "cases") || fs::is_empty(path_ / "cases") ||
      !is_regular_file(path_ / "report.json"))
    return;
  try {
    for (const Finding& finding : ReadReport(path_).findings) {
      const fs::path file = GetCaseFilePath(finding, path_);
      const std::string text = FormatCaseFile(finding.reproducer, finding.id);
      owned_case_files_[file] =
          HasContent(file, text) ? text : FormatCaseFile(finding.reproducer, "");
    }
  } catch (const InputError&) {
    owned_case_files_.clear();  // A corrupt report does not identify its case files.
  }
}

void ReportDirectory::RemoveOutputFiles() const {
  for (const OutputFile& output : kOutputFiles) {
    const fs::path file = path_ / output.name;
    if (IsAutoscanOutput(file, output)) unlink(file.c_str());
  }
}

void ReportDirectory::WriteCases(const Report& report) {
  for (const Finding& finding : report.findings) {
    const fs::path file = GetCaseFilePath(finding, path_);
    const std::string text = FormatCaseFile(finding.reproducer, finding.id);
    if (!HasContent(file, text)) {
      // A fault has the same id in every scan, so the file can be an earlier case that the user has
      // edited. Such a file is renamed, not overwritten.
      const auto owned_file = owned_case_files_.find(file);
      if (exists(file) &&
          (owned_file == owned_case_files_.end() || !HasContent(file, owned_file->second)) &&
          !HasContent(file, FormatCaseFile(finding.reproducer, ""))) {
        if (!is_regular_file(file)) ThrowForeignFileError(path_, file);
        const uint64_t hash = HashName(ReadFile(file));
        fs::rename(file, fs::path(file).replace_extension(fmt::format("{:08x}.json", hash >> 32)));
      }
      ReplaceFile(file, text);
    }
    owned_case_files_[file] = text;
  }
}

void ReportDirectory::Write(const Report& report) {
  WriteCases(report);
  try {
    for (const OutputFile& output : kOutputFiles)
      ReplaceFile(path_ / output.name, output.format(report, path_));
  } catch (const ScanError&) {
    // The scan fails, so the files that were already written must not say that it passed.
    if (policy_ != OldReportPolicy::kKeep && EvaluateGate(report).status == kExitSuccess)
      RemoveOutputFiles();
    throw;
  }
  if (report.is_partial) return;
  for (const Finding& finding : report.findings)
    owned_case_files_.erase(GetCaseFilePath(finding, path_));
  for (const auto& [file, text] : owned_case_files_) {
    if (HasContent(file, text)) unlink(file.c_str());
  }
}

}  // namespace autoscan
