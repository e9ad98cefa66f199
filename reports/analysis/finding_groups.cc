#include "reports/analysis/finding_groups.h"

#include <algorithm>

namespace autoscan {
namespace {

bool HaveOneCause(const Finding& a, const Finding& b) {
  if (a.backend != b.backend || a.is_known != b.is_known) return false;
  if (a.is_known) return a.rule == b.rule;
  return a.signature == b.signature && !a.match_condition.empty() &&
         a.match_condition == b.match_condition;
}

}  // namespace

std::vector<FindingGroup> GroupFindings(const std::vector<Finding>& findings) {
  std::vector<FindingGroup> groups;
  for (const Finding* finding : SortBySeverity(findings)) {
    const auto group = std::ranges::find_if(groups, [&](const FindingGroup& members) {
      return std::ranges::any_of(
          members, [&](const Finding* member) { return HaveOneCause(*member, *finding); });
    });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(finding);
  }
  return groups;
}

}  // namespace autoscan
