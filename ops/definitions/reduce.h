// Determines the axes that a reduction operator reduces.
#pragma once

#include <vector>

#include "ops/graph/operator.h"

namespace autoscan {

struct Reduction {
  std::vector<size_t> kept_axes;  // Both lists are in ascending order.
  std::vector<size_t> reduced_axes;
};

// Returns true if the output keeps the reduced axes with size 1.
bool KeepsReducedAxes(const Node& node);

// Applies to any operator with an "axis" or "axes" parameter, and to the global pooling operators.
Reduction ComputeReduction(const Node& node, Inputs inputs);

}  // namespace autoscan
