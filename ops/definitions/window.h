// The geometry of a sliding window, with auto_pad and ceil_mode resolved.
#pragma once

#include <vector>

#include "ops/graph/operator.h"

namespace autoscan {

struct WindowAxis {
  int64_t input;
  int64_t output;
  int64_t kernel;
  int64_t stride;
  int64_t dilation;
  int64_t pad_begin;
  int64_t pad_end;  // With ceil_mode, the last window may extend beyond this padding.

  int64_t span() const { return (kernel - 1) * dilation + 1; }
  // The number of positions by which the last window extends beyond the input.
  int64_t end_overhang() const { return (output - 1) * stride + span() - pad_begin - input; }
};

// Returns one entry per spatial axis of the shape `input`, which is [N, C, D1, ...].
std::vector<WindowAxis> ComputeWindowAxes(const Node& node, const Shape& input);
// ConvTranspose, MaxUnpool and Col2Im scatter each input element over a window of their output.
// Returns the windows of the corresponding forward operator, so WindowAxis::input is the size of
// the node's output.
std::vector<WindowAxis> ComputeTransposedWindowAxes(const Node& node, Inputs inputs);

// Also used by the quantized convolutions. The output has the dtype of `x`, and `b` may be null.
InferenceResult InferConv(Node& node, const Operand& x, const Operand& w, const Operand* b);
std::vector<AttributeInfo> MakeConvAttributes();
std::vector<DerivedAttribute> MakeWindowDerivedAttributes();

}  // namespace autoscan
