// Groups the findings that probably have one cause, for display only. Each finding keeps its own
// id, reproducer and rule.
#pragma once

#include <vector>

#include "reports/model/finding.h"

namespace autoscan {

// Not empty. The first finding represents the group.
using FindingGroup = std::vector<const Finding*>;

// Returns pointers into `findings`. The groups are in the order of SortBySeverity, and a group
// never mixes backends, or new and known findings. Known findings are grouped by their rule.
std::vector<FindingGroup> GroupFindings(const std::vector<Finding>& findings);

}  // namespace autoscan
