#include "reports/writers/terminal.h"

#include <fmt/color.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <ranges>

#include "reports/analysis/gate.h"
#include "reports/analysis/scan_warnings.h"
#include "reports/model/text.h"
#include "reports/writers/details.h"

namespace autoscan {
namespace {

using Color = fmt::terminal_color;

constexpr size_t kMaxCliffCount = 10;
// These limits keep the output to about one screen. They do not apply to the full report.
constexpr size_t kMaxNoteCount = 10;
constexpr size_t kMaxListedOperatorCount = 4;
constexpr int64_t kMaxDetailedFindingCount = 3;  // With more new findings, each entry is brief.
constexpr size_t kMaxBriefEntryCount = 10;       // Each further entry is one line.

class TerminalFormatter {
 public:
  TerminalFormatter(const Report& report, const std::filesystem::path& directory,
                    TerminalOptions options)
      : report_(report),
        directory_(directory),
        options_(options),
        groups_(GroupFindings(report.findings)) {}

  std::string Format() && {
    text_ = "\n";
    if (options_.is_full) {
      AppendResultTable();
      AppendWaivers();
      AppendKnownFindings();
    }
    AppendNewFindings();
    if (report_.speed) AppendSpeedReport(*report_.speed);
    AppendBackendSummaries();
    AppendNotes();
    AppendGateResult();
    return std::move(text_);
  }

 private:
  std::string Colorize(Color color, const std::string& text) const {
    return options_.use_color ? fmt::format(fg(color), "{}", text) : text;
  }

  size_t GetLimit(size_t limit) const { return options_.is_full ? SIZE_MAX : limit; }
  void AppendLine(std::string_view line) { text_ += SanitizeLine(line) + '\n'; }
  void EndParagraph() {
    if (text_ != "\n" && !text_.ends_with("\n\n")) text_ += '\n';
  }

  void AppendResultTable() {
    std::vector<std::string> ops;
    for (const TargetResult& result : report_.results) {
      if (!std::ranges::contains(ops, result.op)) ops.push_back(result.op);
    }
    std::vector<std::string> lines(ops.size() + 1);
    const auto add_column = [&](std::vector<std::string> cells, std::vector<Counts> counts,
                                bool is_last) {
      const size_t width = std::ranges::max(cells, {}, &std::string::size).size();
      for (size_t i = 0; i < cells.size(); ++i) {
        const std::string padding(is_last ? 0 : width + 3 - cells[i].size(), ' ');
        lines[i] += counts[i].failed != 0   ? Colorize(Color::red, cells[i])
                    : counts[i].known != 0  ? Colorize(Color::yellow, cells[i])
                    : counts[i].passed != 0 ? Colorize(Color::green, cells[i])
                                            : cells[i];
        lines[i] += padding;
      }
    };
    ops.insert(ops.begin(), "operator");
    std::vector<std::string> names(ops.size());
    std::ranges::transform(ops, names.begin(), SanitizeLine);
    add_column(names, std::vector<Counts>(ops.size()), false);
    for (const BackendInfo& backend : report_.backends) {
      std::vector<Counts> counts(ops.size());
      for (const TargetResult& result : report_.results) {
        if (result.backend != backend.label) continue;
        counts[std::ranges::find(ops, result.op) - ops.begin()] = result.counts;
      }
      std::vector<std::string> cells(ops.size());
      std::ranges::transform(counts, cells.begin(), FormatCounts);
      cells[0] = SanitizeLine(backend.label);
      add_column(cells, counts, &backend == &report_.backends.back());
    }
    text_ += fmt::format("{}\n\n", fmt::join(lines, "\n"));
  }

  void AppendWaivers() {
    for (const BackendInfo& backend : report_.backends) {
      for (const WaiverUsage& waiver : backend.waivers) {
        int64_t total = 0;
        for (const int64_t count : std::views::values(waiver.cases)) total += count;
        if (total == 0) continue;
        AppendLine(fmt::format("waiver {} on {}: {}", waiver.name, backend.label,
                               FormatCount(total, "case")));
      }
    }
    EndParagraph();
  }

  std::string FormatGroupLocation(const FindingGroup& group) const {
    return fmt::format("{} on {}",
                       FormatNameList(ListGroupOperators(group), GetLimit(kMaxListedOperatorCount)),
                       group[0]->backend);
  }

  void AppendKnownFindings() {
    for (const FindingGroup& group : groups_) {
      if (!group[0]->is_known) continue;
      text_ += Colorize(Color::yellow, "known ");
      AppendLine(fmt::format("{}, {}: {}", FormatGroupLocation(group),
                             FormatCount(CountGroupFailures(group), "case"), group[0]->reason));
    }
    EndParagraph();
  }

  void AppendNewFindings() {
    const DetailLevel level =
        options_.is_full || report_.CountNewFindings() <= kMaxDetailedFindingCount
            ? DetailLevel::kFull
            : DetailLevel::kBrief;
    size_t entry_count = 0;
    for (const FindingGroup& group : groups_) {
      const Finding& first = *group[0];
      if (first.is_known) continue;
      const int64_t count = CountGroupFailures(group);
      text_ += Colorize(Color::red, "NEW") + ' ';
      AppendLine(fmt::format("{}: {}  [{}]", FormatGroupLocation(group),
                             first.is_untriaged ? FormatCount(count, "failure") + " not triaged"
                                                : fmt::format("{}, {}", GetName(first.kind),
                                                              FormatCount(count, "case")),
                             first.id));
      if (++entry_count <= GetLimit(kMaxBriefEntryCount))
        text_ += FormatGroupDetails(report_, group, directory_, level) + '\n';
    }
    EndParagraph();
  }

  void AppendBackendSummaries() {
    for (const BackendInfo& backend : report_.backends) {
      int64_t operator_count = 0;
      int64_t compared_count = 0;
      for (const TargetResult& result : report_.results) {
        if (result.backend != backend.label) continue;
        ++operator_count;
        compared_count += result.counts.compared() != 0 ? 1 : 0;
      }
      AppendLine(fmt::format("{}: {} of {} compared; {}", backend.label, compared_count,
                             FormatCount(operator_count, "operator"),
                             FormatCounts(report_.SumCounts(backend.label))));
    }
    EndParagraph();
  }

  void AppendNotes() {
    std::vector<std::string> notes;
    for (const std::string& warning : ListScanWarnings(report_))
      notes.push_back("warning: " + warning);
    for (const ToleranceOverride& entry : report_.overrides)
      notes.push_back(fmt::format("tolerance for {}: {}", entry.scope, entry.tolerance));
    std::ranges::move(ListRuleWarnings(report_), std::back_inserter(notes));
    const size_t shown_count = std::min(notes.size(), GetLimit(kMaxNoteCount));
    for (const std::string& note : std::span(notes).first(shown_count)) AppendLine(note);
    if (shown_count < notes.size())
      AppendLine(fmt::format(
          "and {}",
          FormatCount(std::ssize(notes) - static_cast<int64_t>(shown_count), "more note")));
    EndParagraph();
  }

  void AppendSpeedReport(const SpeedReport& speed) {
    text_ += SanitizeText(
        fmt::format("Time of {} divided by time of {}, with its 99% confidence interval\n",
                    speed.backends[1], speed.backends[0]));
    for (const OperatorSpeed& operator_speed : speed.operators) {
      text_ +=
          fmt::format("  {:<27}{:<26}{}{}\n", SanitizeLine(operator_speed.op),
                      FormatRatio(operator_speed.ratio), FormatCount(operator_speed.cases, "case"),
                      operator_speed.is_slower ? Colorize(Color::red, "  SLOWER") : "");
    }
    std::multimap<double, std::string, std::greater<>> cliffs;
    for (const Timing& timing : speed.timings) {
      for (const size_t backend_index : {0, 1}) {
        if (timing.cliffs[backend_index] == 0) continue;
        cliffs.emplace(timing.cliffs[backend_index],
                       fmt::format("cliff on {}, {:.0f} times as slow as its neighbors: {} [{}]\n",
                                   speed.backends[backend_index], timing.cliffs[backend_index],
                                   timing.summary, timing.kernels[backend_index]));
      }
    }
    for (const std::string& line : cliffs | std::views::values | std::views::take(kMaxCliffCount))
      text_ += SanitizeText(line);
    text_ += '\n';
  }

  void AppendGateResult() {
    for (const std::string& note : ListSupportRegressions(report_))
      text_ += fmt::format("{} {}\n", Colorize(Color::red, "LOST"), SanitizeLine(note));
    if (!report_.support_regressions.empty()) text_ += '\n';
    const GateResult gate_result = EvaluateGate(report_);
    text_ +=
        fmt::format("{}, {}.\nReport: {}\n",
                    Colorize(gate_result.status == kExitSuccess ? Color::green : Color::red,
                             gate_result.headline),
                    FormatTotals(report_), SanitizeLine((directory_ / "report.html").string()));
    if (options_.is_full) return;
    AppendLine("Details: " + FormatShellCommand({report_.program, "report",
                                                 FormatPathOperand(directory_), "--full"}));
  }

  const Report& report_;
  const std::filesystem::path& directory_;
  TerminalOptions options_;
  std::vector<FindingGroup> groups_;
  std::string text_;
};

}  // namespace

bool ShouldUseColor(std::FILE* stream) {
  const char* no_color = std::getenv("NO_COLOR");
  return isatty(fileno(stream)) != 0 && (no_color == nullptr || *no_color == '\0');
}

std::string FormatTerminalReport(const Report& report, const std::filesystem::path& directory,
                                 TerminalOptions options) {
  return TerminalFormatter(report, directory, options).Format();
}

}  // namespace autoscan
