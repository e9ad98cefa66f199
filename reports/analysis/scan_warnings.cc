#include "reports/analysis/scan_warnings.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "reports/model/text.h"

namespace autoscan {
namespace {

constexpr size_t kMaxListedOperatorCount = 4;
// With fewer cases than this, most can be refused by chance.
constexpr int64_t kMinSampleSize = 20;

// Counts::unsupported also has the cases that were never generated because `accepts` excludes the
// operator. The cells have only the cases that were run.
int64_t CountRefusedCases(const TargetResult& result) {
  int64_t refused_count = 0;
  for (const auto& counts_by_layout : std::views::values(result.cells)) {
    for (const Counts& counts : std::views::values(counts_by_layout))
      refused_count += counts.unsupported;
  }
  return refused_count;
}

void AddWarning(const std::string& description, const std::vector<std::string>& ops,
                std::vector<std::string>& lines) {
  if (!ops.empty())
    lines.push_back(
        fmt::format("{}: {}", description, FormatNameList(ops, kMaxListedOperatorCount)));
}

void AddBackendWarnings(const Report& report, const std::string& backend,
                        std::vector<std::string>& lines) {
  std::multimap<double, std::string, std::greater<>> ops_by_refused_fraction;
  std::vector<std::string> uncompared_ops;
  std::vector<std::string> all_known_ops;
  for (const TargetResult& result : report.results) {
    const Counts& counts = result.counts;
    if (result.backend != backend) continue;
    const int64_t refused_count = CountRefusedCases(result);
    // Without `accepts`, refusing every case is how a backend says that it lacks the operator.
    const bool is_implemented = !result.accepts.empty() || refused_count < counts.executed();
    if (report.is_generated && is_implemented && counts.executed() >= kMinSampleSize &&
        2 * refused_count > counts.executed()) {
      ops_by_refused_fraction.emplace(
          static_cast<double>(refused_count) / static_cast<double>(counts.executed()),
          fmt::format("{} ({} of {})", result.op, FormatWithCommas(refused_count),
                      FormatWithCommas(counts.executed())));
    }
    if (report.empty_only_ops.contains(result.op) || counts.failed != 0) continue;
    if (counts.compared() == 0 && counts.unsupported < counts.executed())
      uncompared_ops.push_back(result.op);
    if (counts.compared() != 0 && counts.nonempty == 0) all_known_ops.push_back(result.op);
  }
  AddWarning("on " + backend + ", no case passes and known rules match every failure",
             all_known_ops, lines);
  AddWarning("on " + backend + ", every supported case is empty or undecided", uncompared_ops,
             lines);
  const auto refusing_ops = std::views::values(ops_by_refused_fraction);
  AddWarning(backend + " refused most of the cases that its `accepts` claims",
             {refusing_ops.begin(), refusing_ops.end()}, lines);
}

}  // namespace

std::vector<std::string> ListScanWarnings(const Report& report) {
  std::vector<std::string> lines;
  if (report.is_partial) return lines;
  const Counts total = report.SumCounts();
  if (total.skipped != 0) {
    lines.push_back(
        fmt::format("{} not run, because --seconds expired or a backend kept crashing or hanging",
                    FormatCount(total.skipped, "planned case")));
  }
  if (report.shard[1] > 1 && !report.is_empty_shard && total.compared() == 0)
    lines.emplace_back("this shard compared nothing; `autoscan merge` evaluates the whole scan");
  AddWarning("only empty outputs were requested, so no value was compared",
             {report.empty_only_ops.begin(), report.empty_only_ops.end()}, lines);
  for (const BackendInfo& backend : report.backends)
    AddBackendWarnings(report, backend.label, lines);
  return lines;
}

}  // namespace autoscan
