// Maps each element of a quantized tensor to its scale or zero point.
#pragma once

#include "ops/graph/operator.h"

namespace autoscan {

// Both functions return an offset into `scale` for each index on each axis of `shape`. They throw
// InputError if the shapes are incompatible.

// For QuantizeLinear and DequantizeLinear: per tensor, per axis or per block.
AxisOffsets ComputeLinearScaleOffsets(const Node& node, const Shape& shape, const Operand& scale);
// `scale` is a single element, a vector along `axis`, or a tensor that broadcasts to `shape`.
AxisOffsets ComputeAxisScaleOffsets(size_t axis, const Shape& shape, const Operand& scale);

}  // namespace autoscan
