// Selects the cases that `bench` times, in groups of neighbors that should have a similar time per
// operation.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "harness/cli/arguments.h"
#include "harness/worker/backend.h"

namespace autoscan {

struct BenchCases {
  std::vector<Case> cases;
  std::vector<size_t> group_ends;  // The end index in `cases` of each group.
};

// Returns the cases by operator: from the operands, from --model, or otherwise generated. Throws
// InputError.
std::map<std::string, BenchCases> SelectBenchCases(const Arguments& arguments,
                                                   const ScanContext& context,
                                                   const std::deque<Backend>& backends,
                                                   std::vector<SkippedItem>& skipped_items);

}  // namespace autoscan
