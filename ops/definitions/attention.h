// The layout of attention heads in a tensor: a separate axis at rank 4, or concatenated along the
// last axis at rank 3.
#pragma once

#include "ops/graph/operator.h"

namespace autoscan {

struct HeadLayout {
  Shape shape;    // [batch, heads, sequence, head size]
  Shape strides;  // The stride of each axis of `shape` in the row-major tensor.
};

// `head_count_attribute` names the attribute that has the number of heads at rank 3. Throws
// InputError.
HeadLayout ComputeHeadLayout(const Node& node, std::string_view head_count_attribute,
                             const Shape& shape);

}  // namespace autoscan
