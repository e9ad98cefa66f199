// Data movement, casts and quantization on the reorder and concat primitives.
#include "ops/definitions/movement.h"

#include <algorithm>
#include <cmath>

#include "backends/onednn/operators.h"

namespace autoscan::onednn {
namespace {

void RunCast(const PrimitiveFactory& factory, const NodeInvocation& invocation) {
  const MemoryDescriptor x = DescribeView(*invocation.inputs[0]);
  const MemoryDescriptor y = DescribeView(*invocation.outputs[0]);
  const DtypeInfo& input_info = GetDtypeInfo(invocation.inputs[0]->dtype);
  const DtypeInfo& output_info = GetDtypeInfo(invocation.outputs[0]->dtype);
  if (!IsFloat(invocation.outputs[0]->dtype) &&
      (IsFloat(invocation.inputs[0]->dtype) || input_info.lowest < output_info.lowest ||
       input_info.highest > output_info.highest)) {
    ThrowUnsupported("the reorder primitive rounds and saturates, and Cast truncates and wraps");
  }
  ExecutePrimitive(factory, invocation, factory.MakeReorder(x, y), x, y);
}

void RunTranspose(const PrimitiveFactory& factory, const NodeInvocation& invocation) {
  const Shape perm = invocation.node["perm"].integers();
  std::vector<int> inverse_perm(std::max<size_t>(perm.size(), 1));
  for (size_t i = 0; i < perm.size(); ++i) inverse_perm[perm[i]] = static_cast<int>(i);
  const MemoryDescriptor x = DescribeView(*invocation.inputs[0]).permute_axes(inverse_perm);
  const MemoryDescriptor y = DescribeView(*invocation.outputs[0]);
  ExecutePrimitive(factory, invocation, factory.MakeReorder(x, y), x, y);
}

// Shape has no primitive. As frameworks do, read the dimensions from the memory descriptor.
void RunShape(const PrimitiveFactory& /*primitives*/, const NodeInvocation& invocation) {
  invocation.AppendKernelName("memory_desc");
  Shape dims = GetDimensions(DescribeView(*invocation.inputs[0]));
  dims.resize(invocation.inputs[0]->shape.size());
  const Shape sizes = ComputeShapeOutput(invocation.node, dims);
  const TensorView& y = *invocation.outputs[0];
  if (!y.storage.blocks.empty()) ThrowUnsupported("Shape does not support a blocked output layout");
  ScatterBytes(std::as_bytes(std::span(sizes)).data(), ExpandOffsets(y.ComputeOffsets()),
               sizeof(int64_t), y.memory());
}

void RunConcat(const PrimitiveFactory& factory, const NodeInvocation& invocation) {
  const TensorView& output = *invocation.outputs[0];
  if (output.size() == 0) ThrowUnsupported("the concat primitive requires a non-empty output");
  std::vector<MemoryDescriptor> sources;
  std::vector<Argument> arguments = {{DNNL_ARG_DST, DescribeView(output), &output}};
  for (const TensorView* input : invocation.inputs) {
    arguments.push_back(
        {DNNL_ARG_MULTIPLE_SRC + static_cast<int>(sources.size()), DescribeView(*input), input});
    sources.push_back(arguments.back().descriptor);
  }
  ExecutePrimitive(
      factory, invocation,
      factory.MakeConcat(sources,
                         static_cast<int>(GetAxisAttribute(invocation.node, output.shape.size())),
                         arguments[0].descriptor),
      arguments);
}

template <bool IsQuantize>
void RunQuantizationReorder(const PrimitiveFactory& factory, const NodeInvocation& invocation) {
  const TensorView* zero_point = invocation.inputs[2];
  if (invocation.node["block_size"].boolean() || invocation.inputs[0]->size() == 0)
    ThrowUnsupported(
        "the reorder primitive requires a non-empty input and scales per tensor or per axis");
  if (zero_point != nullptr && zero_point->size() != 1)
    ThrowUnsupported("the reorder primitive supports only one zero point");
  const long double zero_point_value =
      zero_point != nullptr ? WidenElements<long double>(zero_point->ReadElements())[0] : 0;
  std::vector<long double> scales =
      WidenElements<long double>(invocation.inputs[1]->ReadElements());
  for (long double& scale : scales) {
    int exponent = 0;
    if (IsQuantize && zero_point_value != 0 && std::frexp(scale, &exponent) == 0.5)
      ThrowUnsupported(
          "the reorder primitive rounds ties after adding the zero point, and ONNX rounds them "
          "before");
    if (IsQuantize) scale = 1 / scale;
  }
  const int argument_id = IsQuantize ? DNNL_ARG_DST : DNNL_ARG_SRC;
  const int mask = scales.size() == 1
                       ? 0
                       : 1 << GetAxisAttribute(invocation.node, invocation.inputs[0]->shape.size());
  const PrimitiveFactory scaling_factory = factory.WithQuantization(
      {scales, mask, zero_point_value != 0 ? std::vector{argument_id} : std::vector<int>()}, false);
  const MemoryDescriptor x = DescribeView(*invocation.inputs[0]);
  const MemoryDescriptor y = DescribeView(*invocation.outputs[0]);
  ExecutePrimitive(
      factory, invocation, scaling_factory.MakeReorder(x, y),
      {{DNNL_ARG_SRC, x, invocation.inputs[0]},
       {DNNL_ARG_DST, y, invocation.outputs[0]},
       MakeConstantArgument(invocation, scaling_factory.scale_argument(), Dtype::kF32, scales),
       MakeConstantArgument(invocation, DNNL_ARG_ATTR_ZERO_POINTS | argument_id, Dtype::kI32,
                            {zero_point_value})});
}

}  // namespace

OperatorTable MakeMovementTable() {
  return {{"Cast", RunCast},
          {"CastLike", RunCast},
          {"Identity", RunCast},
          {"Transpose", RunTranspose},
          {"Shape", RunShape},
          {"Concat", RunConcat},
          {"QuantizeLinear", RunQuantizationReorder<true>},
          {"DequantizeLinear", RunQuantizationReorder<false>}};
}

}  // namespace autoscan::onednn
