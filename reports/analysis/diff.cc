#include "reports/analysis/diff.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "reports/model/text.h"

namespace autoscan {
namespace {

// An event with this expected count has a probability of about 1 in 3,000 of never occurring.
constexpr double kMinExpectedCount = 8;

// Returns the label in `target` that corresponds to `backend` in `source`. If both reports have one
// backend, the two correspond, because two builds of a plugin have different paths.
std::string FindCorrespondingBackend(const Report& source, const Report& target,
                                     const std::string& backend) {
  return source.backends.size() == 1 && target.backends.size() == 1 ? target.backends[0].label
                                                                    : backend;
}

// Returns true if `target` has the same fault as `finding`, which is from `source`. A finding is
// the same fault whether or not a rule matches it.
bool ContainsSameFault(const Report& source, Finding finding, const Report& target) {
  finding.backend = FindCorrespondingBackend(source, target, finding.backend);
  return std::ranges::any_of(target.findings, [&](const Finding& other) {
    if (other.op != finding.op || other.backend != finding.backend) return false;
    if (finding.is_known && other.is_known) return finding.reason == other.reason;
    return finding.IsSameFault(other);
  });
}

// The two-sample Kolmogorov-Smirnov test, at a significance level of about 1 in 100,000.
bool AreDistributionsDifferent(std::span<const int64_t> a, std::span<const int64_t> b) {
  const double n = std::accumulate(a.begin(), a.end(), 0.0);
  const double m = std::accumulate(b.begin(), b.end(), 0.0);
  double cdf_difference = 0;
  for (size_t i = 0; i < a.size() && n != 0 && m != 0; ++i) {
    cdf_difference += static_cast<double>(a[i]) / n - static_cast<double>(b[i]) / m;
    if (std::abs(cdf_difference) > 2.5 * std::sqrt((n + m) / (n * m))) return true;
  }
  return false;
}

void CompareAccuracy(const TargetResult& a, const TargetResult& b, bool has_same_cases,
                     ReportDiff& changes) {
  const Accuracy& old_accuracy = a.accuracy;
  const Accuracy& new_accuracy = b.accuracy;
  const bool has_changed = has_same_cases && a.counts.passed == b.counts.passed &&
                           old_accuracy.ulps != new_accuracy.ulps;
  if (!has_changed && !AreDistributionsDifferent(old_accuracy.ulps, new_accuracy.ulps) &&
      !AreDistributionsDifferent(old_accuracy.tolerance_fractions,
                                 new_accuracy.tolerance_fractions))
    return;
  changes.accuracy.push_back(fmt::format(
      "{} on {}: worst {:.3g} ULP and {:.0f}% of the tolerance, was {:.3g} ULP and {:.0f}%", b.op,
      b.backend, new_accuracy.worst_ulps, 100 * new_accuracy.worst_tolerance_fraction,
      old_accuracy.worst_ulps, 100 * old_accuracy.worst_tolerance_fraction));
}

// Returns the marginal counts of `result.cells` for each dtype and each layout.
std::map<std::string, Counts> ComputeMarginalCounts(const TargetResult& result) {
  std::map<std::string, Counts> margins;
  for (const auto& [dtype, layouts] : result.cells) {
    for (const auto& [layout, counts] : layouts) {
      margins[dtype] += counts;
      margins[layout] += counts;
    }
  }
  return margins;
}

// Returns the dtypes and layouts that `a` compared and `b` did not, beyond sampling variation.
std::vector<std::string> ListExclusiveSupport(const TargetResult& a, const TargetResult& b,
                                              bool has_same_filter) {
  if (a.counts.decided() != 0 && b.counts.decided() == 0 && b.counts.unsupported != 0)
    return {"the operator"};
  std::vector<std::string> names;
  std::map<std::string, Counts> b_margins = ComputeMarginalCounts(b);
  for (const auto& [name, counts] : ComputeMarginalCounts(a)) {
    const Counts& current = b_margins[name];
    // Cases that a backend does not accept are never generated.
    const bool is_never_generated =
        current.executed() == 0 && has_same_filter && a.accepts != b.accepts;
    const double expected_count =
        static_cast<double>(counts.decided()) *
        static_cast<double>((is_never_generated ? b.counts : current).executed()) /
        static_cast<double>((is_never_generated ? a.counts : counts).executed());
    const bool is_newly_unsupported =
        counts.unsupported == 0 && counts.decided() != 0 && current.unsupported > 2;
    if (current.decided() == 0 && (expected_count >= kMinExpectedCount || is_newly_unsupported))
      names.push_back(name);
  }
  return names;
}

// Returns true if the scans ran the same cases, so that no difference is due to sampling.
bool HaveSameCases(const Report& a, const Report& b) {
  const auto has_same_case_count = [](const TargetResult& x, const TargetResult& y) {
    return x.op == y.op && x.counts.executed() == y.counts.executed();
  };
  return a.is_generated && b.is_generated && a.seed == b.seed && a.shard == b.shard &&
         std::ranges::equal(a.results, b.results, has_same_case_count);
}

// The two-proportion z-test with continuity correction, at a significance level of about 1 in
// 15,000, so that a file of 100 rules gives a false report in fewer than 1 of 100 diffs.
bool AreFailureRatesDifferent(const RuleUsage& a, const RuleUsage& b) {
  constexpr double kMinZScore = 4;
  const auto n = static_cast<double>(a.failing_count + a.passing_count);
  const auto m = static_cast<double>(b.failing_count + b.passing_count);
  if (n == 0 || m == 0) return false;
  const double pooled_rate = static_cast<double>(a.failing_count + b.failing_count) / (n + m);
  const double difference =
      std::abs(static_cast<double>(a.failing_count) / n - static_cast<double>(b.failing_count) / m);
  return difference - (1 / n + 1 / m) / 2 >
         kMinZScore * std::sqrt(pooled_rate * (1 - pooled_rate) * (1 / n + 1 / m));
}

// Returns the rule of `before` that is `rule` of `after`, or null. An edit of the rule file shifts
// the indices, so rules are matched by their text, and rules with equal text by their order.
const RuleUsage* FindCorrespondingRule(const Report& before, const Report& after,
                                       const RuleUsage& rule) {
  const auto list_equal_rules = [&](const Report& report) {
    std::vector<const RuleUsage*> rules;
    for (const RuleUsage& other : report.rules) {
      if (other.when == rule.when && other.reason == rule.reason) rules.push_back(&other);
    }
    return rules;
  };
  const std::vector<const RuleUsage*> old_rules = list_equal_rules(before);
  const std::vector<const RuleUsage*> new_rules = list_equal_rules(after);
  if (old_rules.size() != new_rules.size()) return nullptr;
  return old_rules[std::ranges::find(new_rules, &rule) - new_rules.begin()];
}

std::vector<std::string> ListRuleCountChanges(const Report& before, const Report& after) {
  const bool has_same_cases = HaveSameCases(before, after);
  std::vector<std::string> lines;
  for (const RuleUsage& rule : after.rules) {
    const RuleUsage* old_rule = FindCorrespondingRule(before, after, rule);
    if (old_rule == nullptr || !(has_same_cases ? old_rule->failing_count != rule.failing_count
                                                : AreFailureRatesDifferent(*old_rule, rule)))
      continue;
    lines.push_back(fmt::format(
        "rules[{}]: {} of {} fail, was {} of {} ({})", rule.index,
        FormatWithCommas(rule.failing_count),
        FormatCount(rule.failing_count + rule.passing_count, "matching case"),
        FormatWithCommas(old_rule->failing_count),
        FormatWithCommas(old_rule->failing_count + old_rule->passing_count), rule.reason));
  }
  return lines;
}

}  // namespace

ReportDiff DiffReports(const Report& before, const Report& after) {
  ReportDiff changes;
  const auto format_finding = [](const Finding& finding) {
    return fmt::format("{}  [{}]{}", finding.FormatDescription(), finding.id,
                       finding.is_known ? " (known)" : "");
  };
  for (const Finding* finding : SortBySeverity(after.findings)) {
    if (ContainsSameFault(after, *finding, before)) continue;
    changes.added.push_back(format_finding(*finding));
    changes.has_regression |= !finding->is_known;
  }
  for (const Finding* finding : SortBySeverity(before.findings)) {
    if (ContainsSameFault(before, *finding, after)) continue;
    const TargetResult* current =
        after.FindResult(finding->op, FindCorrespondingBackend(before, after, finding->backend));
    const bool was_tested = current != nullptr && current->counts.passed != 0 && !after.is_partial;
    (was_tested ? changes.fixed : changes.unchecked).push_back(format_finding(*finding));
  }
  const bool has_same_filter = before.where == after.where;
  if (has_same_filter) changes.rule_counts = ListRuleCountChanges(before, after);
  for (const TargetResult& b : after.results) {
    const TargetResult* a =
        before.FindResult(b.op, FindCorrespondingBackend(after, before, b.backend));
    if (a == nullptr) continue;
    if (has_same_filter)
      CompareAccuracy(*a, b, before.seed == after.seed && before.cases == after.cases, changes);
    for (const auto& [verb, names] :
         {std::pair{"lost", ListExclusiveSupport(*a, b, has_same_filter)},
          {"gained", ListExclusiveSupport(b, *a, has_same_filter)}}) {
      if (!names.empty())
        changes.support.push_back(
            fmt::format("{} on {} {} {}", b.op, b.backend, verb, fmt::join(names, ", ")));
    }
  }
  return changes;
}

}  // namespace autoscan
