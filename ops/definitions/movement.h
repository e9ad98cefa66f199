// Shape computations for the operators that move or describe elements without arithmetic.
#pragma once

#include <vector>

#include "ops/graph/operator.h"

namespace autoscan {

// Returns the output values of a Shape node whose input has `shape`.
Shape ComputeShapeOutput(const Node& node, const Shape& shape);

// Index i on an output axis maps to index start + i * step on the input axis. For Pad and
// CenterCropPad that index can be outside the input.
struct AxisSlice {
  int64_t start = 0;
  int64_t step = 1;
  int64_t count = 0;
};

// Returns one slice per input axis of a Slice, Pad or CenterCropPad node.
std::vector<AxisSlice> ComputeAxisSlices(const Node& node, Inputs inputs);
// Returns the size of each output of a Split node along the split axis.
Shape ComputeSplitSizes(const Node& node, Inputs inputs);

}  // namespace autoscan
