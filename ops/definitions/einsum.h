// Parses an Einsum equation into a loop nest.
#pragma once

#include <string>
#include <vector>

#include "ops/graph/operator.h"

namespace autoscan {

struct Contraction {
  Shape sizes;  // The trip count of each loop: the output axes, then the summed axes.
  size_t output_rank = 0;
  std::vector<Shape> strides;  // For each input, its row-major element stride in each loop.
};

// Throws InputError.
Contraction ParseContraction(std::string equation, Inputs inputs);

}  // namespace autoscan
