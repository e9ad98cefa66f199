// Executes oneDNN primitives on the tensors of a NodeInvocation.
#pragma once

#include <vector>

#include "backends/onednn/primitive_factory.h"

namespace autoscan::onednn {

using Algorithm = dnnl::algorithm;

// Executes the primitive with `primitive_arguments` and the post-op arguments of `factory`.
void ExecutePrimitive(const PrimitiveFactory& factory, const NodeInvocation& invocation,
                      const PrimitiveDescriptor& primitive_descriptor,
                      const std::vector<Argument>& primitive_arguments);
// Executes a primitive whose only arguments are the first input and the first output.
void ExecutePrimitive(const PrimitiveFactory& factory, const NodeInvocation& invocation,
                      const PrimitiveDescriptor& primitive_descriptor, const MemoryDescriptor& x,
                      const MemoryDescriptor& y);

// Returns a descriptor that lets oneDNN choose the layout if `view` has the layout "any", and
// `actual_layout` otherwise.
MemoryDescriptor DescribeRequestedWeights(const TensorView& view,
                                          const MemoryDescriptor& actual_layout);
// Returns the weights argument, reordered into workspace memory if oneDNN chose another layout.
Argument PrepareWeights(const PrimitiveFactory& factory, const NodeInvocation& invocation,
                        const PrimitiveDescriptor& primitive_descriptor, const TensorView& view,
                        const MemoryDescriptor& actual_layout);

// Returns an argument that holds `values`, which the adapter computed, in guarded memory.
Argument MakeConstantArgument(const NodeInvocation& invocation, int id, Dtype dtype,
                              const std::vector<long double>& values);

// Throws BackendStatusError if the output has elements and an input is empty. According to its
// manual, oneDNN computes nothing for an empty tensor.
void RejectEmptyReduction(const NodeInvocation& invocation);

}  // namespace autoscan::onednn
