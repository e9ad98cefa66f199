#include "reports/model/report.h"

#include <algorithm>
#include <cmath>
#include <functional>

namespace autoscan {

Counts& Counts::operator+=(const Counts& other) {
  passed += other.passed;
  failed += other.failed;
  known += other.known;
  unsupported += other.unsupported;
  undecided += other.undecided;
  skipped += other.skipped;
  nonempty += other.nonempty;
  empty_failures += other.empty_failures;
  return *this;
}

void Accuracy::Add(double case_ulps, double tolerance_fraction) {
  const double ulp_bucket = case_ulps == 0 ? 0 : std::max(std::ceil(std::log2(case_ulps)) + 2, 1.0);
  ++ulps[static_cast<size_t>(std::min<double>(ulp_bucket, ulps.size() - 1))];
  ++tolerance_fractions[static_cast<size_t>(
      std::min<double>(10 * tolerance_fraction, tolerance_fractions.size() - 1))];
  worst_ulps = std::max(worst_ulps, case_ulps);
  worst_tolerance_fraction = std::max(worst_tolerance_fraction, tolerance_fraction);
}

Accuracy& Accuracy::operator+=(const Accuracy& other) {
  std::ranges::transform(ulps, other.ulps, ulps.begin(), std::plus());
  std::ranges::transform(tolerance_fractions, other.tolerance_fractions,
                         tolerance_fractions.begin(), std::plus());
  worst_ulps = std::max(worst_ulps, other.worst_ulps);
  worst_tolerance_fraction = std::max(worst_tolerance_fraction, other.worst_tolerance_fraction);
  return *this;
}

std::string_view RuleUsage::GetRuleWarning() const {
  // With fewer passing cases than this, the majority can pass by chance.
  constexpr int64_t kMinBroadPassingCount = 20;
  if (is_expired) return "expired";
  if (failing_count == 0) return passing_count == 0 ? "unreached" : "stale";
  return passing_count > failing_count && passing_count >= kMinBroadPassingCount ? "broad" : "";
}

void Report::AddRuleUsage(const RuleUsage& usage) {
  const auto position = std::ranges::lower_bound(rules, usage.index, {}, &RuleUsage::index);
  if (position == rules.end() || position->index != usage.index) {
    rules.insert(position, usage);
    return;
  }
  position->failing_count += usage.failing_count;
  position->passing_count += usage.passing_count;
}

const TargetResult* Report::FindResult(std::string_view op, std::string_view backend) const {
  const auto found = std::ranges::find_if(results, [&](const TargetResult& result) {
    return result.op == op && result.backend == backend;
  });
  return found == results.end() ? nullptr : &*found;
}

Counts Report::SumCounts(std::string_view backend) const {
  Counts total;
  for (const TargetResult& result : results) {
    if (backend.empty() || result.backend == backend) total += result.counts;
  }
  return total;
}

int64_t Report::CountNewFindings() const {
  return std::ranges::count_if(findings, [](const Finding& finding) { return !finding.is_known; });
}

}  // namespace autoscan
