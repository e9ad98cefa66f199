// Generates index tensors that are valid by construction.
#pragma once

#include "ops/graph/case.h"

namespace autoscan {

struct IndexConstraints {
  // The sizes of the axes that each index tuple addresses. Gather's tuples address one axis.
  Shape sizes;
  // The axis along which no tuple repeats, or true if no tuple repeats in the whole tensor.
  Value distinct;
  // Whether some indices are negative, and so count from the end of their axis.
  bool allows_negative = false;
};

// The result depends on the dtype, shape and fill seed of `operand`. Throws InputError if no tensor
// satisfies `constraints`.
Tensor DrawIndices(const Operand& operand, const IndexConstraints& constraints);

}  // namespace autoscan
