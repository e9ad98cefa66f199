// Computes the elements that operators with data-dependent output shapes select. Shape inference
// and the reference share this code; no built-in backend uses it.
#pragma once

#include "ops/graph/operator.h"

namespace autoscan {

// Returns the row-major indices of the nonzero elements of `x`.
Shape FindNonZeroIndices(const Operand& x);

// The items are the slices along Unique's axis, or the elements if the node has no axis.
struct UniqueResult {
  AxisSplit split;
  Shape first_indices;  // The first input index of each distinct item, in output order.
  Shape inverse;        // The output index of each input item.
  Shape counts;
};

UniqueResult ComputeUnique(const Node& node, const Operand& x);

// Returns the output of NonMaxSuppression as flattened (batch, class, box) index triples.
Shape SelectBoxes(const Node& node, Inputs inputs);

}  // namespace autoscan
