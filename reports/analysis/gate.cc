#include "reports/analysis/gate.h"

#include <fmt/format.h>

#include <algorithm>

#include "reports/analysis/finding_groups.h"
#include "reports/model/text.h"

namespace autoscan {
namespace {

bool HasComparison(const Report& report, const TargetResult& result) {
  return result.counts.compared() > 0 ||
         (result.counts.decided() > 0 && report.empty_only_ops.contains(result.op));
}

// Returns the results whose `member` is `value`.
std::vector<const TargetResult*> SelectResults(const Report& report,
                                               std::string TargetResult::* member,
                                               const std::string& value) {
  std::vector<const TargetResult*> selected;
  for (const TargetResult& result : report.results) {
    if (result.*member == value) selected.push_back(&result);
  }
  return selected;
}

bool HasAnyComparison(const Report& report) {
  return std::ranges::any_of(
      report.results, [&](const TargetResult& result) { return HasComparison(report, result); });
}

// Returns why none of `results` has a comparison, or nothing if one of them has.
std::optional<std::string> ExplainMissingComparison(
    const Report& report, const std::vector<const TargetResult*>& results) {
  Counts total;
  std::string unsupported_reason;
  for (const TargetResult* result : results) {
    if (HasComparison(report, *result)) return std::nullopt;
    total += result->counts;
    if (unsupported_reason.empty() && !result->unsupported_reasons.empty())
      unsupported_reason = fmt::format(" ({})", result->unsupported_reasons.begin()->first);
  }
  // A case that `accepts` excludes is never generated, so the backend gives no reason for it.
  const auto has_generated_nothing = [](const TargetResult* result) {
    return !result->accepts.empty() && result->cells.empty() && result->counts.skipped == 0;
  };
  if (!results.empty() && std::ranges::all_of(results, has_generated_nothing))
    return "`accepts` excludes every requested case";
  std::vector<std::string> parts;
  for (const auto& [count, description] :
       {std::pair<int64_t, std::string>{total.decided(), "with an empty output"},
        {total.undecided, "undecided"},
        {total.unsupported, "unsupported" + unsupported_reason},
        {total.skipped, "not run"}}) {
    if (count != 0) parts.push_back(fmt::format("{} {}", FormatCount(count, "case"), description));
  }
  return parts.empty() ? "no case was run" : fmt::format("{}", fmt::join(parts, ", "));
}

std::vector<std::string> ListMissingComparisons(const Report& report) {
  std::vector<std::string> lines;
  for (const BackendInfo& backend : report.backends) {
    if (!backend.is_requested) continue;
    if (const auto reason = ExplainMissingComparison(
            report, SelectResults(report, &TargetResult::backend, backend.label)))
      lines.push_back(fmt::format("the backend {} compared nothing: {}", backend.label, *reason));
  }
  if (!lines.empty()) return lines;
  for (const std::string& op : report.required_ops) {
    if (const auto reason =
            ExplainMissingComparison(report, SelectResults(report, &TargetResult::op, op)))
      lines.push_back(fmt::format("--ops names {}, but no backend compared it: {}", op, *reason));
  }
  if (lines.empty() && !HasAnyComparison(report)) lines.emplace_back("nothing was compared");
  return lines;
}

// A corpus may hold the cases of several backends, so one backend that runs a case suffices.
std::vector<std::string> ListUnsupportedCorpusCases(const Report& report) {
  std::vector<std::string> lines;
  for (const TargetResult& result : report.results) {
    if (result.unsupported_corpus_cases.empty()) continue;
    const auto operator_results = SelectResults(report, &TargetResult::op, result.op);
    if (operator_results[0] != &result) continue;
    for (const auto& entry : result.unsupported_corpus_cases) {
      if (std::ranges::all_of(operator_results, [&](const TargetResult* other) {
            return other->unsupported_corpus_cases.contains(entry.first);
          })) {
        lines.push_back(fmt::format("no backend supports the corpus case {}{}{}", entry.first,
                                    entry.second.empty() ? "" : ": ", entry.second));
      }
    }
  }
  return lines;
}

}  // namespace

std::vector<std::string> ListGateFailures(const Report& report) {
  if (report.is_partial) return {"the scan is partial: " + report.stop_reason};
  // The comparisons that one shard lacks may be in another, so only the merged report needs them.
  std::vector<std::string> lines =
      report.shard[1] == 1 ? ListMissingComparisons(report) : std::vector<std::string>();
  std::ranges::move(ListUnsupportedCorpusCases(report), std::back_inserter(lines));
  if (lines.empty() && report.speed && report.speed->timings.empty())
    lines.emplace_back("no case passed on both backends, so nothing was timed");
  return lines;
}

GateResult EvaluateGate(const Report& report) {
  std::vector<std::string> failures;
  if (const int64_t finding_count = report.CountNewFindings(); finding_count != 0) {
    const int64_t group_count =
        std::ranges::count_if(GroupFindings(report.findings),
                              [](const FindingGroup& group) { return !group[0]->is_known; });
    failures.push_back(FormatCount(finding_count, "new finding"));
    if (group_count < finding_count) failures.back() += " in " + FormatCount(group_count, "group");
  }
  if (!report.support_regressions.empty())
    failures.push_back("Lost support in " +
                       FormatCount(std::ssize(report.support_regressions), "probe"));
  const int64_t slower_count =
      report.speed ? std::ranges::count(report.speed->operators, true, &OperatorSpeed::is_slower)
                   : 0;
  if (slower_count != 0) failures.push_back(FormatCount(slower_count, "slower operator"));
  if (!failures.empty()) {
    return {kExitGateFailure, fmt::format("{}{}", fmt::join(failures, "; "),
                                          report.is_partial ? " (partial scan)" : "")};
  }
  if (report.is_partial) return {kExitScanError, "Partial scan"};
  if (!ListGateFailures(report).empty())
    return {kExitScanError, HasAnyComparison(report) ? "Incomplete scan" : "Nothing was compared"};
  return {kExitSuccess,
          report.is_empty_shard ? "No case was assigned to this shard" : "No new finding"};
}

std::vector<std::string> ListRuleWarnings(const Report& report) {
  const bool is_complete_scan = report.is_generated && !report.is_partial && report.shard[1] == 1;
  std::vector<std::string> lines;
  std::vector<int64_t> unreached_indices;
  int64_t expired_count = 0;
  for (const RuleUsage& rule : report.rules) {
    const std::string_view warning = rule.GetRuleWarning();
    if (warning.empty() || (!is_complete_scan && !rule.is_expired)) continue;
    if (warning == "unreached") {
      unreached_indices.push_back(rule.index);
      continue;
    }
    const std::string cause =
        rule.is_expired
            ? fmt::format("expired on {}, and no longer suppresses failures", rule.expires)
        : warning == "stale"
            ? fmt::format("is stale: no failure in the {} that it matched",
                          FormatCount(rule.passing_count, "case"))
            : fmt::format("is broad: {} of the {} that it matched passed",
                          FormatWithCommas(rule.passing_count),
                          FormatCount(rule.passing_count + rule.failing_count, "case"));
    lines.insert(rule.is_expired ? lines.begin() + expired_count++ : lines.end(),
                 fmt::format("rules[{}] {} ({})", rule.index, cause, rule.reason));
  }
  if (!unreached_indices.empty()) {
    lines.push_back(fmt::format("rules[{}] matched no case in this scan, and may be stale",
                                fmt::join(unreached_indices, ", ")));
  }
  return lines;
}

std::vector<std::string> ListSupportRegressions(const Report& report) {
  // Maps {operator, backend, cause} to {dtypes, layouts}.
  std::map<std::array<std::string, 3>, std::array<std::set<std::string>, 2>> groups;
  for (const SupportRegression& regression : report.support_regressions) {
    auto& [dtypes, layouts] = groups[{regression.op, regression.backend, regression.cause}];
    dtypes.insert(regression.dtype);
    layouts.insert(regression.layout);
  }
  std::vector<std::string> lines;
  lines.reserve(groups.size());
  for (const auto& [key, dtypes_and_layouts] : groups) {
    lines.push_back(fmt::format("{} on {} ({}; {}): {}", key[0], key[1],
                                fmt::join(dtypes_and_layouts[0], " "),
                                fmt::join(dtypes_and_layouts[1], " "), key[2]));
  }
  return lines;
}

std::string FormatTotals(const Report& report) {
  std::string text = fmt::format(
      "{} known; {} compared in {:.1f} s", std::ssize(report.findings) - report.CountNewFindings(),
      FormatCount(report.SumCounts().compared(), "case"), report.seconds);
  if (report.is_generated) text += fmt::format(" with seed {}", report.seed);
  if (report.shard[1] > 1) text += fmt::format(", shard {}/{}", report.shard[0], report.shard[1]);
  return text;
}

}  // namespace autoscan
