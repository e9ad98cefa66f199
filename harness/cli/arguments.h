// The parsed command line, and the functions that several commands use to interpret it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "harness/config/scan_context.h"
#include "reports/analysis/gate.h"

namespace autoscan {

inline constexpr int64_t kDefaultCaseCount = 2000;
inline constexpr double kDefaultThresholdPercent = 5;
inline constexpr const char* kDefaultOutputDirectory = "autoscan-out";

struct Arguments {
  std::vector<std::string> argv;  // The whole command line, starting with the program.
  std::vector<std::string> operands;

  // The option values, each named after its option. The table in options.cc defines the options,
  // and does not compile unless it has a row per member.
  std::string ops;
  std::string backends;
  std::string reference;
  std::string dtypes = "f16,bf16";
  std::optional<int64_t> cases;
  std::optional<double> seconds;
  std::optional<uint64_t> seed;
  std::optional<int> jobs;
  std::optional<double> timeout;
  std::optional<double> threshold;
  std::string model;
  std::string specs;
  std::string known;
  std::string corpus;
  std::string support;
  std::string config;
  std::string where;
  std::string shard;
  std::string out;
  std::string format;
  std::string ids;
  std::string reason;
  std::string link;
  std::string expires;
  bool strict = false;
  bool data = false;
  bool verbose = false;
  bool full = false;
  bool in_process = false;
};

// The following functions throw InputError.

// Reads the file that --config names, or autoscan.json if it exists. The result has an empty name
// if there is no config file.
SourceFile ReadConfigFile(const Arguments& arguments);
ScanConfig MakeScanConfig(const Arguments& arguments);
// Returns the operators and patterns that --ops selects, or all of them without --ops.
std::vector<std::string> ListRequestedOperators(const Arguments& arguments,
                                                const ScanContext& context);
// Returns the requested operators for which some case satisfies --where, and adds the others to
// `skipped_items`.
std::vector<std::string> SelectOperators(const Arguments& arguments, const ScanContext& context,
                                         std::vector<SkippedItem>& skipped_items);
// Reads the cases in a file, in the files under a directory, or on standard input if `path` is "-".
std::vector<Case> ReadCasesFromPath(const std::string& path);
std::vector<Case> ReadCasesFromOperands(const Arguments& arguments);
int GetJobCount(const Arguments& arguments);
// Splits `list` at commas and whitespace.
std::vector<std::string> SplitList(const std::string& list);

}  // namespace autoscan
