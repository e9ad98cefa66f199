#include "harness/cli/publish.h"

#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include "harness/cli/options.h"
#include "reports/model/text.h"
#include "reports/writers/details.h"
#include "reports/writers/terminal.h"

namespace autoscan {
namespace {

namespace fs = std::filesystem;

// Limits both the reasons in the heading and the names for each reason.
constexpr size_t kMaxSkippedItemCount = 5;

// Returns the options with which a replay checks a case in the same way as this scan.
std::vector<std::string> MakeReplayOptions(const Arguments& arguments) {
  std::vector<std::string> options;
  for (const auto& [flag, value] :
       {std::pair{"--specs", arguments.specs},
        {"--config", arguments.config},
        {"--reference", arguments.reference},
        {"--timeout", arguments.timeout ? fmt::format("{}", *arguments.timeout) : ""}}) {
    if (!value.empty()) options.insert(options.end(), {flag, value});
  }
  if (arguments.strict) options.emplace_back("--strict");
  return options;
}

bool IsWithin(const fs::path& path, const fs::path& directory) {
  return (fs::weakly_canonical(fs::absolute(path)) / "")
      .string()
      .starts_with((fs::weakly_canonical(fs::absolute(directory)) / "").string());
}

bool IsCaseOfReport(const std::string& path, const fs::path& directory) {
  return !path.empty() && IsWithin(path, directory / "cases");
}

bool IsReportAnOperand(const Arguments& arguments, const fs::path& directory) {
  return std::ranges::any_of(arguments.operands, [&](const fs::path& path) {
    std::error_code ignored_error;
    return equivalent(path, directory, ignored_error) ||
           equivalent(path, directory / "report.json", ignored_error);
  });
}

fs::path SelectReportDirectory(const Arguments& arguments) {
  const fs::path directory = arguments.out.empty() ? kDefaultOutputDirectory : arguments.out;
  const bool replays_own_case = std::ranges::any_of(
      arguments.operands, [&](const std::string& path) { return IsCaseOfReport(path, directory); });
  return replays_own_case ? directory / "replay" : directory;
}

// Ignores write errors, because a closed pipe must not prevent the report or change the exit
// status.
void WriteToStdout(const std::string& text) {
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
}

}  // namespace

Report MakeEmptyReport(const Arguments& arguments, const ScanContext& context) {
  const ScanConfig& config = context.config();
  const auto format_hash = [](const std::string& text) {
    return text.empty() ? "" : fmt::format("{:016x}", HashName(text));
  };
  std::string specs;
  for (const SourceFile& file : config.specs) specs += file.text;
  return {.seed = config.seed,
          .where = arguments.where,
          .strict = arguments.strict,
          .reference = arguments.reference,
          .inputs = {{"--specs", format_hash(specs)},
                     {"--config", format_hash(config.config.text)},
                     {"--known", format_hash(config.known.text)}},
          .overrides = context.ListToleranceOverrides(),
          .program = arguments.argv[0],
          .replay_options = MakeReplayOptions(arguments),
          .required_ops = arguments.operands.empty() ? ListNamedOperators(arguments, context)
                                                     : std::set<std::string>()};
}

ReportDirectory OpenReportDirectory(const Arguments& arguments) {
  // The process that writes standard input may be about to read the old report.
  if (std::ranges::contains(arguments.operands, "-")) {
    pollfd input{STDIN_FILENO, POLLIN};
    poll(&input, 1, /*timeout=*/-1);
  }
  const fs::path directory = SelectReportDirectory(arguments);
  const bool keeps_cases =
      !arguments.operands.empty() || IsCaseOfReport(arguments.corpus, directory);
  return {directory,
          keeps_cases ? OldReportPolicy::kRemove : OldReportPolicy::kRemoveWithStaleCases};
}

ReportDirectory OpenMergeDirectory(const Arguments& arguments) {
  const fs::path directory = SelectReportDirectory(arguments);
  return {directory, IsReportAnOperand(arguments, directory)
                         ? OldReportPolicy::kKeep
                         : OldReportPolicy::kRemoveWithStaleCases};
}

void RemoveOldReport(Arguments arguments) {
  try {
    if (arguments.out.empty()) ApplyConfigSettings({&Arguments::out}, arguments);
  } catch (const InputError&) {
    arguments.out.clear();  // An invalid config file sets no directory.
  }
  try {
    const fs::path directory = SelectReportDirectory(arguments);
    if (is_directory(directory) && !IsReportAnOperand(arguments, directory))
      std::ignore = ReportDirectory(directory, OldReportPolicy::kRemove);
  } catch (const std::runtime_error&) {
    return;  // The caller reports the error that rejected the command.
  }
}

std::set<std::string> ListNamedOperators(const Arguments& arguments, const ScanContext& context) {
  const std::vector<SpecEntry>& entries = context.spec_entries();
  std::set<std::string> ops;
  for (const std::string& name : SplitList(arguments.ops)) {
    const std::optional<size_t> index = FindName(name, GetNames(entries));
    if (index && !std::ranges::contains(entries, name, &SpecEntry::family))
      ops.insert(entries[*index].name);
  }
  return ops;
}

void PrintHeading(const Arguments& arguments, const std::string& heading,
                  const std::deque<Backend>& backends, const Report& report) {
  std::vector<std::string> lines;
  for (const Backend& backend : backends) {
    const std::string& description = backend.capabilities().description;
    lines.push_back(fmt::format("{}{}{}", backend.config().label, description.empty() ? "" : ": ",
                                description));
  }
  const size_t limit = arguments.full ? SIZE_MAX : kMaxSkippedItemCount;
  const std::vector<std::string> skipped_items = ListSkippedItems(report, limit);
  for (const std::string& item :
       std::span(skipped_items).first(std::min(limit, skipped_items.size())))
    lines.push_back("skipped " + item);
  if (skipped_items.size() > limit)
    lines.push_back(fmt::format("and {} more; --full lists them", skipped_items.size() - limit));
  std::string text = heading + '\n';
  for (const std::string& line : lines) text += fmt::format("  {}\n", SanitizeLine(line));
  WriteToStdout(text);
}

void PrintReport(const Arguments& arguments, const Report& report,
                 const ReportDirectory& directory) {
  WriteToStdout(FormatTerminalReport(
      report, directory.path(), {.use_color = ShouldUseColor(stdout), .is_full = arguments.full}));
}

ExitStatus PublishReport(const Arguments& arguments, const Report& report,
                         ReportDirectory& directory) {
  // Print before writing, so that the findings are visible even if the disk is full.
  PrintReport(arguments, report, directory);
  directory.Write(report);
  for (const std::string& line : ListGateFailures(report))
    fmt::print(stderr, "autoscan: {}\n", SanitizeLine(line));
  return EvaluateGate(report).status;
}

}  // namespace autoscan
