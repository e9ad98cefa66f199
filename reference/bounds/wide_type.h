// Selects the floating-point type in which the reference evaluates a case.
#pragma once

#include <algorithm>

#include "ops/graph/case.h"
#include "ops/graph/operator.h"

namespace autoscan {

// Returns true if `test_case` has 64-bit elements: double cannot represent every 64-bit integer,
// and is no more precise than an f64 kernel. Integer inputs that hold shapes or indices are
// excluded, because double represents every dimension and in-range index exactly.
inline bool RequiresLongDouble(const Case& test_case) {
  const auto is_64_bit = [](const Operand& operand) {
    return GetDtypeInfo(operand.dtype).bit_width == 64;
  };
  for (const Node& node : test_case.nodes) {
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const Operand* input = test_case.GetValue(node.inputs[i]);
      if (input != nullptr &&
          !(node.op->GetInputInfo(i).is_shape_or_index && IsInteger(input->dtype)) &&
          is_64_bit(*input))
        return true;
    }
  }
  return std::ranges::any_of(test_case.outputs, is_64_bit);
}

}  // namespace autoscan
