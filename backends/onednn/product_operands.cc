#include "backends/onednn/product_operands.h"

#include <algorithm>
#include <functional>

namespace autoscan::onednn {
namespace {

std::vector<long double> ReadValuesOrZero(const TensorView* view) {
  return view != nullptr ? WidenElements<long double>(view->ReadElements())
                         : std::vector<long double>{0};
}

void AddZeroPoint(const TensorView* view, int argument_id, ProductOperands& operands) {
  const std::vector<long double> values = ReadValuesOrZero(view);
  if (std::ranges::count(values, 0) == std::ssize(values)) return;
  if (values.size() != 1) ThrowUnsupported("oneDNN supports only one zero point for each tensor");
  operands.quantization.zero_point_argument_ids.push_back(argument_id);
  operands.zero_points.push_back(values[0]);
}

}  // namespace

ProductOperands GetProductOperands(const NodeInvocation& invocation, int channel_mask) {
  RejectEmptyReduction(invocation);
  const std::vector<const TensorView*>& inputs = invocation.inputs;
  if (invocation.node.op->family != "quantize") {
    if (!IsFloat(inputs[0]->dtype))
      ThrowUnsupported("oneDNN does not support products of integers wider than 8 bits");
    return {inputs[0], inputs[1], inputs.size() > 2 ? inputs[2] : nullptr};
  }
  const bool has_scales = inputs.size() > 4;
  ProductOperands operands{inputs[0], inputs[has_scales ? 3 : 1],
                           inputs.size() > 8 ? inputs[8] : nullptr};
  if (operands.w->dtype != Dtype::kI8)
    ThrowUnsupported("oneDNN requires quantized weights of dtype i8");
  if (operands.bias != nullptr && IsVersionAtLeast(300))
    ThrowUnsupported("oneDNN 3 adds the bias after scaling, and ONNX adds it before");
  AddZeroPoint(inputs[2], DNNL_ARG_SRC, operands);
  AddZeroPoint(inputs[has_scales ? 5 : 3], DNNL_ARG_WEIGHTS, operands);
  if (!has_scales) return operands;
  AddZeroPoint(inputs[7], DNNL_ARG_DST, operands);
  if (inputs[1]->size() != 1 || inputs[4]->shape.size() > 1 || inputs[4]->size() == 0)
    ThrowUnsupported("oneDNN supports only scales per tensor or per output channel");
  std::vector<long double>& scales = operands.quantization.scales;
  scales = ReadValuesOrZero(inputs[4]);
  for (long double& scale : scales)
    scale *= ReadValuesOrZero(inputs[1])[0] / ReadValuesOrZero(inputs[6])[0];
  operands.quantization.scale_mask = scales.size() == 1 ? 0 : channel_mask;
  return operands;
}

void ProductOperands::Run(const PrimitiveFactory& factory, const NodeInvocation& invocation,
                          const MemoryDescriptor& source, const MemoryDescriptor& weights,
                          const MemoryDescriptor& biases, const MemoryDescriptor& destination,
                          const std::function<PrimitiveDescriptor(
                              const PrimitiveFactory&, const MemoryDescriptor& requested_weights)>&
                              make_descriptor) const {
  const PrimitiveFactory quantized_factory =
      factory.WithQuantization(quantization, /*has_weights=*/true);
  const PrimitiveDescriptor primitive_descriptor =
      make_descriptor(quantized_factory, DescribeRequestedWeights(*w, weights));
  std::vector<Argument> arguments = {
      {DNNL_ARG_SRC, source, x},
      PrepareWeights(factory, invocation, primitive_descriptor, *w, weights),
      {DNNL_ARG_DST, destination, invocation.outputs[0]}};
  if (bias != nullptr) arguments.push_back({DNNL_ARG_BIAS, biases, bias});
  if (!quantization.scales.empty())
    arguments.push_back(MakeConstantArgument(invocation, quantized_factory.scale_argument(),
                                             Dtype::kF32, quantization.scales));
  for (size_t i = 0; i < zero_points.size(); ++i)
    arguments.push_back(MakeConstantArgument(
        invocation, DNNL_ARG_ATTR_ZERO_POINTS | quantization.zero_point_argument_ids[i],
        Dtype::kI32, {zero_points[i]}));
  ExecutePrimitive(factory, invocation, primitive_descriptor, arguments);
}

}  // namespace autoscan::onednn
