// A large sample of one operator's cases with their verdicts, against which rules are measured.
#pragma once

#include <string>
#include <vector>

#include "harness/worker/backend.h"

namespace autoscan {

struct SampledCase {
  GeneratedCase generated;
  Verdict verdict;  // Passed or failed.
};

struct PoolLimits {
  int64_t case_count;
  Seconds duration;
};

// Returns the cases that were compared, in index order. Cases that match `hang_condition`, unless
// it is empty, get the short timeout and so are left out if they hang.
std::vector<SampledCase> SampleCasePool(const ScanContext& context, Backend& backend,
                                        const std::string& op, const PoolLimits& limits,
                                        const std::string& hang_condition);

}  // namespace autoscan
