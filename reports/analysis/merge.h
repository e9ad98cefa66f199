// Merges the reports of a scan's shards into one report, with the counts of an unsharded scan.
#pragma once

#include <string>
#include <vector>

#include "reports/model/report.h"

namespace autoscan {

struct Shard {
  std::string location;
  Report report;
};

// Merges into an operator's finding the unshrunk failures that its condition predicts, and the
// failures of patterns that one node of that operator reproduces.
void ConsolidateFindings(std::vector<Finding>& findings);

// Throws InputError if a shard is missing, repeated or from a different scan.
Report MergeShards(std::vector<Shard> shards);

}  // namespace autoscan
