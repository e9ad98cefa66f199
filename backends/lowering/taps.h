// Per-axis tables of the filter taps (input indices and weights) of each output index, which drive
// the x86 and OpenCL convolution, pooling and Resize kernels.
#pragma once

#include <cstdint>
#include <vector>

#include "backends/adapter/adapter.h"
#include "ops/definitions/window.h"

namespace autoscan {

struct Tap {
  int32_t input_index;
  int32_t kernel_index;  // The index within the window.
  double weight;
};

struct AxisTaps {
  std::vector<Tap> taps;
  // The taps of output i are the half-open range [row_starts[i], row_starts[i + 1]) of `taps`.
  std::vector<int32_t> row_starts = {0};
  // For tf_crop_and_resize: whether each output takes the extrapolation value. Otherwise empty.
  std::vector<bool> is_outside;
  bool is_identity = false;

  int64_t output_count() const { return std::ssize(row_starts) - 1; }
  std::span<const Tap> GetTaps(int64_t output_index) const {
    return {taps.data() + row_starts[output_index], taps.data() + row_starts[output_index + 1]};
  }
};

AxisTaps MakeIdentityTaps(int64_t size);

// These return one table for each axis of the first input. Window taps have the weights of
// AveragePool.
std::vector<AxisTaps> ComputeWindowTaps(const NodeInvocation& invocation);
std::vector<AxisTaps> ComputeResizeTaps(const NodeInvocation& invocation);

// Returns the strides that define the Indices output of MaxPool, according to `storage_order`.
Shape ComputeMaxPoolIndexStrides(const NodeInvocation& invocation);

}  // namespace autoscan
