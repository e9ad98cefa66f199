#include "ops/definitions/quantize.h"

#include <algorithm>

#include "ops/base/error.h"
#include "ops/definitions/linear.h"
#include "ops/definitions/registry.h"
#include "ops/definitions/window.h"

namespace autoscan {
namespace {

void CheckScaleAndZeroPoint(const Node& node, Inputs inputs) {
  ComputeLinearScaleOffsets(node, inputs[0]->shape, *inputs[1]);
  if (inputs[2] != nullptr &&
      (CountElements(inputs[1]->shape) != 1 || CountElements(inputs[2]->shape) != 1))
    RequireShape(inputs[2], inputs[1]->shape);
}

InferenceResult InferQuantizeLinear(Node& node, Inputs inputs, int /*opset*/) {
  CheckScaleAndZeroPoint(node, inputs);
  if (node["precision"].boolean()) GetDtypeAttribute(node, "precision", kFloatTypes);
  Dtype dtype = inputs[2] != nullptr ? inputs[2]->dtype : Dtype::kU8;
  if (node["output_dtype"].boolean())
    dtype = GetDtypeAttribute(
        node, "output_dtype",
        inputs[2] != nullptr ? MakeTypeConstraint(dtype) : node.op->inputs[2].types);
  return {{{dtype, inputs[0]->shape}}};
}

InferenceResult InferDequantizeLinear(Node& node, Inputs inputs, int /*opset*/) {
  CheckScaleAndZeroPoint(node, inputs);
  return {{{node["output_dtype"].boolean()
                ? GetDtypeAttribute(node, "output_dtype", kFloatTypesUpTo32Bits)
                : inputs[1]->dtype,
            inputs[0]->shape}}};
}

InferenceResult InferDynamicQuantizeLinear(Node& /*node*/, Inputs inputs, int /*opset*/) {
  return {{{Dtype::kU8, inputs[0]->shape}, {Dtype::kF32, {}}, {Dtype::kU8, {}}}};
}

// A scale or zero point may vary along `axis`, but not along `summed_axis`.
void RequireScaleAlongAxis(size_t axis, const Operand& tensor, size_t summed_axis,
                           const Operand* scale) {
  if (scale != nullptr)
    ComputeAxisScaleOffsets(axis, ReplaceDimension(tensor.shape, summed_axis, 1), *scale);
}

// `a_parameters` and `b_parameters` are the scales and zero points of `a` and `b`.
InferenceResult InferIntegerProduct(Dtype dtype, const Operand& a, Inputs a_parameters,
                                    const Operand& b, Inputs b_parameters) {
  const Shape shape = ComputeMatMulShape(a.shape, b.shape);
  for (const Operand* parameter : a_parameters)
    RequireScaleAlongAxis(std::max<size_t>(a.shape.size(), 2) - 2, a, a.shape.size() - 1,
                          parameter);
  for (const Operand* parameter : b_parameters)
    RequireScaleAlongAxis(b.shape.size() - 1, b, std::max<size_t>(b.shape.size(), 2) - 2,
                          parameter);
  return {{{dtype, shape}},
          CountElementsIgnoringZeroAxes(shape) * static_cast<double>(a.shape.back())};
}

InferenceResult InferMatMulInteger(Node& /*node*/, Inputs inputs, int /*opset*/) {
  return InferIntegerProduct(Dtype::kI32, *inputs[0], inputs.subspan(2, 1), *inputs[1],
                             inputs.subspan(3, 1));
}

InferenceResult InferQLinearMatMul(Node& /*node*/, Inputs inputs, int /*opset*/) {
  for (const Operand* parameter : inputs.subspan(6)) RequireSingleElement(parameter);
  return InferIntegerProduct(inputs[7]->dtype, *inputs[0], inputs.subspan(1, 2), *inputs[3],
                             inputs.subspan(4, 2));
}

void RequireScalePerOutputChannel(const Operand& w, const Operand* scale) {
  if (scale != nullptr && CountElements(scale->shape) != 1) RequireShape(scale, {w.shape[0]});
}

InferenceResult InferConvInteger(Node& node, Inputs inputs, int /*opset*/) {
  InferenceResult inferred = InferConv(node, *inputs[0], *inputs[1], nullptr);
  RequireSingleElement(inputs[2]);
  RequireScalePerOutputChannel(*inputs[1], inputs[3]);
  inferred.outputs[0].dtype = Dtype::kI32;
  return inferred;
}

InferenceResult InferQLinearConv(Node& node, Inputs inputs, int /*opset*/) {
  InferenceResult inferred = InferConv(node, *inputs[0], *inputs[3], inputs[8]);
  for (const size_t i : {1, 2, 6, 7}) RequireSingleElement(inputs[i]);
  for (const size_t i : {4, 5}) RequireScalePerOutputChannel(*inputs[3], inputs[i]);
  inferred.outputs[0].dtype = inputs[7]->dtype;
  return inferred;
}

}  // namespace

AxisOffsets ComputeAxisScaleOffsets(size_t axis, const Shape& shape, const Operand& scale) {
  if (CountElements(scale.shape) == 1) return BroadcastOffsets({}, shape);
  if (scale.shape.size() != 1) {
    RequireBroadcastTo(&scale, shape);
    return BroadcastOffsets(ComputeRowMajorOffsets(scale.shape), shape);
  }
  RequireShape(&scale, {shape[axis]});
  return ComputeStridedOffsets(shape, ReplaceDimension(Shape(shape.size()), axis, 1));
}

AxisOffsets ComputeLinearScaleOffsets(const Node& node, const Shape& shape, const Operand& scale) {
  const int64_t block_size = GetCheckedInteger(node, "block_size", 0);
  if (block_size == 0) {
    RequireRank(scale, 0, 1);
    return ComputeAxisScaleOffsets(
        CountElements(scale.shape) == 1 ? 0 : GetAxisAttribute(node, shape.size()), shape, scale);
  }
  const size_t axis = GetAxisAttribute(node, shape.size());
  RequireShape(&scale, ReplaceDimension(shape, axis, (shape[axis] + block_size - 1) / block_size));
  AxisOffsets axes = ComputeRowMajorOffsets(scale.shape);
  Offsets block_offsets(shape[axis]);
  for (int64_t i = 0; i < shape[axis]; ++i) block_offsets[i] = axes[axis][i / block_size];
  axes[axis] = block_offsets;
  return axes;
}

std::vector<Operator> MakeQuantizeOperators() {
  const TypeConstraint quantized_types =
      kByteTypes | MakeTypeConstraint(Dtype::kI16) | MakeTypeConstraint(Dtype::kU16);
  const TypeConstraint unquantized_types = kFloatTypesUpTo32Bits | MakeTypeConstraint(Dtype::kI32);
  const TypeConstraint dequantizable_types = quantized_types | MakeTypeConstraint(Dtype::kI32);
  const TypeConstraint left_types = kByteTypes;
  const TypeConstraint right_types = kByteTypes.WithTypeVariable(1);
  const TypeConstraint result_types = kByteTypes.WithTypeVariable(2);
  const AttributeInfo axis = MakeIntAttribute("axis", 1).LimitToOpsets(13);
  const AttributeInfo block_size = MakeIntAttribute("block_size", 0).LimitToOpsets(21);
  return {
      {"QuantizeLinear",
       10,
       {{"x", unquantized_types},
        {"y_scale", unquantized_types.WithTypeVariable()},
        MakeOptionalInput("y_zero_point", quantized_types)},
       {"y"},
       {axis, block_size, MakeIntAttribute("output_dtype", 0).LimitToOpsets(21),
        MakeIntAttribute("precision", 0).LimitToOpsets(23),
        MakeFlagAttribute("saturate", 1).LimitToOpsets(19)},
       InferQuantizeLinear},
      {"DequantizeLinear",
       10,
       {{"x", dequantizable_types},
        {"x_scale", kFloatTypesUpTo32Bits},
        MakeOptionalInput("x_zero_point", dequantizable_types)},
       {"y"},
       {axis, block_size, MakeIntAttribute("output_dtype", 0).LimitToOpsets(23)},
       InferDequantizeLinear},
      {"DynamicQuantizeLinear",
       11,
       {{"x", kFloat32Type}},
       {"y", "y_scale", "y_zero_point"},
       {},
       InferDynamicQuantizeLinear},
      {"MatMulInteger",
       10,
       {{"A", left_types},
        {"B", right_types},
        MakeOptionalInput("a_zero_point", left_types),
        MakeOptionalInput("b_zero_point", right_types)},
       {"Y"},
       {},
       InferMatMulInteger},
      {"QLinearMatMul",
       10,
       {{"a", left_types},
        {"a_scale", kFloatTypesUpTo32Bits},
        {"a_zero_point", left_types},
        {"b", right_types},
        {"b_scale", kFloatTypesUpTo32Bits},
        {"b_zero_point", right_types},
        {"y_scale", kFloatTypesUpTo32Bits},
        {"y_zero_point", result_types}},
       {"y"},
       {},
       InferQLinearMatMul},
      {"ConvInteger",
       10,
       {{"x", left_types},
        {"w", right_types},
        MakeOptionalInput("x_zero_point", left_types),
        MakeOptionalInput("w_zero_point", right_types)},
       {"y"},
       MakeConvAttributes(),
       InferConvInteger,
       MakeWindowDerivedAttributes()},
      {"QLinearConv",
       10,
       {{"x", left_types},
        {"x_scale", kFloat32Type},
        {"x_zero_point", left_types},
        {"w", right_types},
        {"w_scale", kFloat32Type},
        {"w_zero_point", right_types},
        {"y_scale", kFloat32Type},
        {"y_zero_point", result_types},
        MakeOptionalInput("B", MakeTypeConstraint(Dtype::kI32))},
       {"y"},
       MakeConvAttributes(),
       InferQLinearConv,
       MakeWindowDerivedAttributes()},
  };
}

}  // namespace autoscan
