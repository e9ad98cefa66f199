// The `report`, `merge` and `diff` commands, which read reports and run no backend.
#include <fmt/format.h>

#include "harness/cli/commands.h"
#include "harness/cli/publish.h"
#include "reports/analysis/diff.h"
#include "reports/analysis/merge.h"
#include "reports/model/text.h"
#include "reports/writers/report_json.h"

namespace autoscan {

ExitStatus RunReportCommand(const Arguments& arguments) {
  const std::filesystem::path source =
      arguments.operands.empty() ? kDefaultOutputDirectory : arguments.operands[0];
  const Report report = ReadReport(source);
  const std::filesystem::path source_directory = is_directory(source)       ? source
                                                 : source.has_parent_path() ? source.parent_path()
                                                                            : ".";
  ReportDirectory directory(
      arguments.out.empty() ? source_directory : std::filesystem::path(arguments.out),
      OldReportPolicy::kKeep);
  directory.Write(report);
  PrintReport(arguments, report, directory);
  return kExitSuccess;
}

ExitStatus RunMergeCommand(const Arguments& arguments) {
  ReportDirectory directory = OpenMergeDirectory(arguments);
  std::vector<Shard> shards;
  shards.reserve(arguments.operands.size());
  for (const std::string& path : arguments.operands) shards.push_back({path, ReadReport(path)});
  return PublishReport(arguments, MergeShards(std::move(shards)), directory);
}

ExitStatus RunDiffCommand(const Arguments& arguments) {
  const ReportDiff changes =
      DiffReports(ReadReport(arguments.operands[0]), ReadReport(arguments.operands[1]));
  std::string text;
  for (const auto& [title, lines] : {std::pair{"New", &changes.added},
                                     {"Fixed", &changes.fixed},
                                     {"Not tested again", &changes.unchecked},
                                     {"Known failures changed", &changes.rule_counts},
                                     {"Accuracy changed", &changes.accuracy},
                                     {"Support changed", &changes.support}}) {
    if (!lines->empty())
      text +=
          fmt::format("{}{}\n  {}\n", text.empty() ? "" : "\n", title, fmt::join(*lines, "\n  "));
  }
  fmt::print("{}", text.empty() ? "No change.\n" : SanitizeText(text));
  return changes.has_regression ? kExitGateFailure : kExitSuccess;
}

}  // namespace autoscan
