// Splitting a multi-node case into one case per node.
#pragma once

#include <vector>

#include "ops/graph/case.h"

namespace autoscan {

// An input that a preceding node produces gets the reference's values. A tensor with the shape of
// the final output gets that output's layout, since a fused kernel computes it in that memory.
std::vector<Case> SplitIntoSingleNodeCases(const Case& test_case);

}  // namespace autoscan
