// The operands of a matrix product or a convolution, with their optional scales and zero points.
#pragma once

#include <functional>
#include <vector>

#include "backends/onednn/execute.h"

namespace autoscan::onednn {

struct ProductOperands {
  const TensorView* x;
  const TensorView* w;
  const TensorView* bias = nullptr;
  Quantization quantization;

  // One value for each element of `quantization.zero_point_argument_ids`.
  std::vector<long double> zero_points;

  // Executes the primitive that `make_descriptor` returns. `requested_weights` may let oneDNN
  // choose the layout of the weights.
  void Run(const PrimitiveFactory& factory, const NodeInvocation& invocation,
           const MemoryDescriptor& source, const MemoryDescriptor& weights,
           const MemoryDescriptor& biases, const MemoryDescriptor& destination,
           const std::function<PrimitiveDescriptor(const PrimitiveFactory&,
                                                   const MemoryDescriptor& requested_weights)>&
               make_descriptor) const;
};

// `channel_mask` is the oneDNN scale mask that selects one scale for each output channel.
ProductOperands GetProductOperands(const NodeInvocation& invocation, int channel_mask);

}  // namespace autoscan::onednn
