// Runs the autoscan program from a shell in a temporary directory, for tests and benchmarks.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "ops/json/json_cursor.h"

namespace autoscan {

struct CommandResult {
  int status = 0;
  std::string out;
  std::string err;
  Json report;                // autoscan-out/report.json, or null if the command did not write it.
  double cpu_seconds = 0;     // Summed over all processes.
  double peak_megabytes = 0;  // The maximum resident set size of any process.

  const Json& findings() const { return report.at("findings"); }
  // Sums the count `count_name`, such as "passed", over all results in the report.
  int64_t SumCount(const std::string& count_name) const;
};

class CliFixture {
 public:
  CliFixture();
  CliFixture(const CliFixture&) = delete;
  CliFixture& operator=(const CliFixture&) = delete;
  ~CliFixture();

  const std::filesystem::path& path() const { return path_; }
  void WriteFile(const std::filesystem::path& name, const std::string& text) const;
  // Runs `command` in path(), with the built `autoscan` first on PATH.
  CommandResult RunShell(const std::string& command) const;
  CommandResult RunAutoscan(const std::string& arguments) const {
    return RunShell("autoscan " + arguments);
  }

 private:
  std::filesystem::path path_;
};

std::filesystem::path GetProgramPath();
std::filesystem::path GetX86BackendPath();
std::filesystem::path GetSourcePath(const std::filesystem::path& name);

// Returns true if the description of `backend` in `autoscan list backends` contains `version`.
bool HasBackendVersion(const std::string& backend, const std::string& version);

// Returns the --backends value for the planted backend, with `options` such as "fault=skips-tail".
std::string FormatPlantedBackend(const std::string& options);

struct PlantedFault {
  std::string name;
  std::string op;
  std::string kind;
};

std::vector<PlantedFault> ListPlantedFaults();
// Returns pairs of faults in one operator, joined with "+". The last four can give a third finding.
const std::vector<std::string>& ListPlantedPairs();
// Runs a default scan of the operator that `faults`, one fault or a pair, is planted in.
CommandResult ScanPlanted(const std::string& faults, uint64_t seed);

}  // namespace autoscan
