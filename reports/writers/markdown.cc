// Writes summary.md for a CI job summary. GitHub accepts at most 1 MiB, so only the most severe
// findings are listed.
#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cstring>

#include "reports/analysis/gate.h"
#include "reports/analysis/scan_warnings.h"
#include "reports/model/text.h"
#include "reports/writers/details.h"
#include "reports/writers/writers.h"

namespace autoscan {
namespace {

constexpr size_t kMaxGroupCount = 25;
constexpr size_t kMaxListLength = 100;
constexpr size_t kMaxSkippedNameCount = 10;
constexpr size_t kMaxTextLength = 8000;

// Escapes with HTML entities, because unlike backslashes they work in every renderer, including in
// tables and next to HTML.
std::string EscapeMarkdown(std::string_view text) {
  std::string escaped;
  for (const char c : SanitizeText(text.substr(0, kMaxTextLength / 8))) {
    const bool is_safe =
        std::ispunct(static_cast<unsigned char>(c)) == 0 || std::strchr(",;%='\"/-+", c) != nullptr;
    escaped += c == '\n' ? " "
               : is_safe ? std::string(1, c)
                         : fmt::format("&#{};", static_cast<int>(c));
  }
  return escaped;
}

// Wraps `text` in a code fence that does not occur in `text`. A fence closes only on a line with no
// other content, and the lines of `text` are indented by two spaces.
std::string FormatCodeBlock(const std::string& text) {
  std::string fence = "```";
  while (text.contains(fence)) fence += fence;
  return fmt::format("{0}text\n{1}\n{0}\n\n", fence,
                     SanitizeText(text.substr(0, std::min(text.size() - 1, kMaxTextLength))));
}

std::string FormatListSection(std::string_view title, const std::vector<std::string>& lines) {
  if (lines.empty()) return "";
  std::string text = fmt::format("### {}\n\n", title);
  for (const std::string& line : std::span(lines).first(std::min(lines.size(), kMaxListLength)))
    text += fmt::format("- {}\n", EscapeMarkdown(line));
  if (lines.size() > kMaxListLength)
    text += fmt::format("- and {} more\n", lines.size() - kMaxListLength);
  return text + '\n';
}

std::string FormatBackendTable(const Report& report) {
  std::string text =
      "| Backend | Operators | Passed | Failed | Known | Unsupported | Undecided |\n"
      "|---|--:|--:|--:|--:|--:|--:|\n";
  for (const BackendInfo& backend : report.backends) {
    const Counts total = report.SumCounts(backend.label);
    const auto operator_count =
        std::ranges::count_if(report.results, [&](const TargetResult& result) {
          return result.backend == backend.label && result.counts.compared() != 0;
        });
    text += fmt::format("| {} | {} | {} | {} | {} | {} | {} |\n", EscapeMarkdown(backend.label),
                        operator_count, FormatWithCommas(total.passed),
                        FormatWithCommas(total.failed), FormatWithCommas(total.known),
                        FormatWithCommas(total.unsupported), FormatWithCommas(total.undecided));
  }
  return text + '\n';
}

std::string FormatGroupSection(const Report& report, const FindingGroup& group,
                               const std::filesystem::path& directory) {
  return fmt::format(
      "### {}\n\n{}.\n\n{} of {}.\n\n{}", EscapeMarkdown(group[0]->id),
      EscapeMarkdown(DescribeFinding(*group[0])),
      FormatCount(CountGroupFailures(group), "failing case"),
      EscapeMarkdown(FormatNameList(ListGroupOperators(group), kMaxListLength)),
      FormatCodeBlock(FormatGroupDetails(report, group, directory, DetailLevel::kFull)));
}

}  // namespace

std::string FormatMarkdownReport(const Report& report, const std::filesystem::path& directory) {
  const GateResult gate_result = EvaluateGate(report);
  std::string text = fmt::format("<!-- autoscan -->\n## {} autoscan: {}\n\n{}.\n\n",
                                 gate_result.status == kExitSuccess ? "✅" : "❌",
                                 gate_result.headline, FormatTotals(report));
  text += FormatBackendTable(report) + FormatListSection("Incomplete", ListGateFailures(report)) +
          FormatListSection("Lost support", ListSupportRegressions(report));
  text += FormatListSection("Warnings", ListScanWarnings(report));
  std::vector<FindingGroup> groups = GroupFindings(report.findings);
  std::erase_if(groups, [](const FindingGroup& group) { return group[0]->is_known; });
  for (const FindingGroup& group : std::span(groups).first(std::min(groups.size(), kMaxGroupCount)))
    text += FormatGroupSection(report, group, directory);
  if (groups.size() > kMaxGroupCount)
    text += fmt::format("{} more are in report.html.\n\n", groups.size() - kMaxGroupCount);
  std::vector<std::string> speed_lines;
  for (const OperatorSpeed& speed : report.speed.value_or(SpeedReport()).operators)
    speed_lines.push_back(fmt::format("{}: {}{}", speed.op, FormatRatio(speed.ratio),
                                      speed.is_slower ? ", slower" : ""));
  return text + FormatListSection("Time ratios", speed_lines) +
         FormatListSection("Known-divergence rules that need attention", ListRuleWarnings(report)) +
         FormatListSection("Skipped", ListSkippedItems(report, kMaxSkippedNameCount));
}

}  // namespace autoscan
