#include "harness/cli/arguments.h"

#include <fnmatch.h>
#include <sched.h>

#include <random>
#include <sstream>

#include "harness/config/backend_config.h"
#include "ops/base/file.h"
#include "ops/json/case_json.h"

namespace autoscan {
namespace {

constexpr const char* kDefaultConfigPath = "autoscan.json";

}  // namespace

SourceFile ReadConfigFile(const Arguments& arguments) {
  if (!arguments.config.empty()) return {arguments.config, ReadTextFile(arguments.config)};
  if (std::filesystem::exists(kDefaultConfigPath))
    return {kDefaultConfigPath, ReadTextFile(kDefaultConfigPath)};
  return {};
}

ScanConfig MakeScanConfig(const Arguments& arguments) {
  ScanConfig config{.program = GetExecutablePath(),
                    .seed = arguments.seed ? *arguments.seed : std::random_device()(),
                    .config = ReadConfigFile(arguments),
                    .reference = arguments.reference,
                    .where = arguments.where,
                    .strict = arguments.strict,
                    .verbose = arguments.verbose};
  config.timeout = arguments.timeout.value_or(config.timeout);
  if (!arguments.specs.empty()) config.specs = ReadSpecDirectory(arguments.specs);
  if (!arguments.known.empty()) config.known = {arguments.known, ReadTextFile(arguments.known)};
  return config;
}

std::vector<std::string> SplitList(const std::string& list) {
  std::string space_separated = list;
  std::ranges::replace(space_separated, ',', ' ');
  std::istringstream words(space_separated);
  return {std::istream_iterator<std::string>(words), {}};
}

std::vector<std::string> ListRequestedOperators(const Arguments& arguments,
                                                const ScanContext& context) {
  const std::vector<SpecEntry>& entries = context.spec_entries();
  std::vector<std::string> ops;
  for (const std::string& name : SplitList(arguments.ops.empty() ? "*" : arguments.ops)) {
    // Case distinguishes the operator "Attention" from the family "attention".
    const bool is_family = std::ranges::contains(entries, name, &SpecEntry::family) ||
                           !FindName(name, GetNames(entries));
    bool has_match = false;
    for (const SpecEntry& op : entries) {
      if (fnmatch(name.c_str(), op.name.c_str(), FNM_CASEFOLD) != 0 &&
          !(is_family && EqualsIgnoreCase(name, op.family)))
        continue;
      has_match = true;
      if (!std::ranges::contains(ops, op.name)) ops.push_back(op.name);
    }
    if (has_match) continue;
    Names names = GetNames(entries);
    for (const SpecEntry& op : entries) names.push_back(op.family);
    throw InputError("--ops: {}", FormatUnknownName("operator", name, names));
  }
  if (ops.empty()) throw InputError("--ops: \"{}\" names no operator", arguments.ops);
  return ops;
}

std::vector<std::string> SelectOperators(const Arguments& arguments, const ScanContext& context,
                                         std::vector<SkippedItem>& skipped_items) {
  const std::vector<std::string> explicit_names = SplitList(arguments.ops);
  std::vector<std::string> ops;
  for (const std::string& op : ListRequestedOperators(arguments, context)) {
    const std::string reason = context.GetFilterReason(op);
    if (reason.empty()) {
      ops.push_back(op);
    } else if (FindName(op, Names(explicit_names.begin(), explicit_names.end()))) {
      throw InputError("{}: {}", op, reason);
    } else {
      skipped_items.push_back({op, reason});
    }
  }
  if (ops.empty())
    throw InputError("--where: no case that satisfies \"{}\" was found for any operator",
                     arguments.where);
  return ops;
}

std::vector<Case> ReadCasesFromPath(const std::string& path) {
  const bool is_directory = std::filesystem::is_directory(path);
  std::vector<SourceFile> files =
      is_directory ? ReadDirectory(path, {".json", ".jsonl"}) : std::vector<SourceFile>(1);
  if (!is_directory) {
    files[0].name = path == "-" ? "standard input" : path;
    files[0].text = ReadTextFile(path == "-" ? "/dev/stdin" : path);
  }
  std::vector<Case> cases;
  for (const SourceFile& file : files)
    ReadCases(file.text, file.name, [&](Case test_case) { cases.push_back(std::move(test_case)); });
  return cases;
}

std::vector<Case> ReadCasesFromOperands(const Arguments& arguments) {
  std::vector<Case> cases = ReadCasesFromPath(arguments.operands[0]);
  for (const std::string& path : std::span(arguments.operands).subspan(1))
    std::ranges::move(ReadCasesFromPath(path), std::back_inserter(cases));
  if (cases.empty())
    throw InputError("{}: the directory contains no .json or .jsonl case", arguments.operands[0]);
  return cases;
}

int GetJobCount(const Arguments& arguments) {
  cpu_set_t cores;
  return arguments.jobs.value_or(sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores)
                                                                                 : 1);
}

}  // namespace autoscan
