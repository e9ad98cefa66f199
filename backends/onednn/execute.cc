#include "backends/onednn/execute.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

namespace autoscan::onednn {
namespace {

void* AllocateWorkspace(const NodeInvocation& invocation, size_t byte_count) {
  void* memory = invocation.call.workspace(&invocation.call, 64, byte_count);
  if (memory == nullptr)
    ThrowUnsupported("oneDNN requires more scratch memory than autoscan_call.workspace() provides");
  return memory;
}

}  // namespace

void ExecutePrimitive(const PrimitiveFactory& factory, const NodeInvocation& invocation,
                      const PrimitiveDescriptor& primitive_descriptor,
                      const std::vector<Argument>& primitive_arguments) {
  invocation.AppendKernelName(primitive_descriptor.impl_info_str());
  std::vector<Argument> arguments = primitive_arguments;
  arguments.insert(arguments.end(), factory.post_op_arguments().begin(),
                   factory.post_op_arguments().end());
  for (const Argument& argument : arguments) {
    const bool is_secondary_source =
        argument.id == DNNL_ARG_SRC_1 || argument.id >= DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE;
    if (is_secondary_source && argument.view->tensor != nullptr &&
        argument.view->tensor == invocation.outputs[0]->tensor)
      ThrowUnsupported("oneDNN supports in-place execution only on the first source");
  }
  // oneDNN may access all get_size() bytes of a tensor, which can extend past the last element.
  for (const Argument& argument : arguments) {
    if (argument.data_override != nullptr || argument.view->tensor == nullptr) continue;
    invocation.call.require(&invocation.call, argument.view->tensor, 1,
                            argument.descriptor.get_size());
  }
  std::unordered_map<int, dnnl::memory> memories;
  for (const Argument& argument : arguments) {
    void* data =
        argument.data_override != nullptr ? argument.data_override : argument.view->memory();
    memories[argument.id] = dnnl::memory(argument.descriptor, factory.engine(), data);
  }
  const MemoryDescriptor scratchpad = primitive_descriptor.scratchpad_desc();
  if (scratchpad.get_size() != 0) {
    memories[DNNL_ARG_SCRATCHPAD] = dnnl::memory(
        scratchpad, factory.engine(), AllocateWorkspace(invocation, scratchpad.get_size()));
  }
  dnnl::stream stream(factory.engine());
  const dnnl::primitive primitive(primitive_descriptor.get());
  RunTimed(invocation.call, [&] {
    primitive.execute(stream, memories);
    stream.wait();
  });
}

void ExecutePrimitive(const PrimitiveFactory& factory, const NodeInvocation& invocation,
                      const PrimitiveDescriptor& primitive_descriptor, const MemoryDescriptor& x,
                      const MemoryDescriptor& y) {
  ExecutePrimitive(
      factory, invocation, primitive_descriptor,
      {{DNNL_ARG_SRC, x, invocation.inputs[0]}, {DNNL_ARG_DST, y, invocation.outputs[0]}});
}

MemoryDescriptor DescribeRequestedWeights(const TensorView& view,
                                          const MemoryDescriptor& actual_layout) {
  if (view.layout.tag != "any") return actual_layout;
  return {GetDimensions(actual_layout), GetDataType(view.dtype), dnnl::memory::format_tag::any};
}

Argument PrepareWeights(const PrimitiveFactory& factory, const NodeInvocation& invocation,
                        const PrimitiveDescriptor& primitive_descriptor, const TensorView& weights,
                        const MemoryDescriptor& actual_layout) {
  const TensorView* view = &weights;
  const MemoryDescriptor chosen_layout = primitive_descriptor.weights_desc(0);
  if (view->layout.tag != "any" || chosen_layout == actual_layout)
    return {DNNL_ARG_WEIGHTS, actual_layout, view};
  void* packed_weights = AllocateWorkspace(invocation, chosen_layout.get_size());
  invocation.AppendKernelName("reorder");
  const PrimitiveFactory reorder_factory = factory.WithPostOpChain(PostOps());
  // A model packs its weights once, so the reorder is excluded from the kernel time.
  const auto add_time = std::exchange(invocation.call.add_time, nullptr);
  ExecutePrimitive(
      reorder_factory, invocation, reorder_factory.MakeReorder(actual_layout, chosen_layout),
      {{DNNL_ARG_FROM, actual_layout, view}, {DNNL_ARG_TO, chosen_layout, view, packed_weights}});
  invocation.call.add_time = add_time;
  return {DNNL_ARG_WEIGHTS, chosen_layout, view, packed_weights};
}

void RejectEmptyReduction(const NodeInvocation& invocation) {
  const auto is_empty = [](const TensorView* view) { return view != nullptr && view->size() == 0; };
  if (invocation.outputs[0]->size() != 0 && std::ranges::any_of(invocation.inputs, is_empty)) {
    ThrowUnsupported("oneDNN does not define a non-empty output for an empty input");
  }
}

Argument MakeConstantArgument(const NodeInvocation& invocation, int id, Dtype dtype,
                              const std::vector<long double>& values) {
  const Tensor tensor = MakeTensor(dtype, {std::ssize(values)}, values);
  void* memory = AllocateWorkspace(invocation, tensor.bytes.size());
  std::ranges::copy(tensor.bytes, static_cast<std::byte*>(memory));
  return {id, MemoryDescriptor(tensor.shape, GetDataType(dtype), Shape{1}), nullptr, memory};
}

}  // namespace autoscan::onednn
