#include "ops/definitions/reduce.h"

#include <algorithm>

#include "ops/base/error.h"
#include "ops/definitions/registry.h"

namespace autoscan {
namespace {

Shape ComputeReducedShape(const Node& node, Inputs inputs) {
  const Reduction reduction = ComputeReduction(node, inputs);
  Shape shape = inputs[0]->shape;
  for (const size_t axis : reduction.reduced_axes) shape[axis] = 1;
  return KeepsReducedAxes(node) ? shape : SelectByIndex(shape, reduction.kept_axes);
}

InferenceResult InferReduce(Node& node, Inputs inputs, int /*opset*/) {
  return {{{inputs[0]->dtype, ComputeReducedShape(node, inputs)}}};
}

InferenceResult InferGlobalPool(Node& node, Inputs inputs, int opset) {
  RequireRank(*inputs[0], 3);
  if (!node["p"].is_null()) GetCheckedInteger(node, "p", 1);
  return InferReduce(node, inputs, opset);
}

InferenceResult InferArgReduction(Node& node, Inputs inputs, int /*opset*/) {
  const Shape& shape = inputs[0]->shape;
  if (shape[GetAxisAttribute(node, shape.size())] == 0)
    throw InputError("attributes.axis: {} is undefined on axis {}, which has size 0", node.op->name,
                     node["axis"].integer());
  return {{{Dtype::kI64, ComputeReducedShape(node, inputs)}}};
}

InferenceResult InferTopK(Node& node, Inputs inputs, int /*opset*/) {
  const Operand& x = *inputs[0];
  const size_t axis = GetAxisAttribute(node, x.shape.size());
  RequireElementsInRange(inputs[1], 0, x.shape[axis]);
  const Shape shape = ReplaceDimension(x.shape, axis, GetCheckedInteger(*inputs[1], 0));
  return {{{x.dtype, shape}, {Dtype::kI64, shape}}};
}

InferenceResult InferCumulative(Node& node, Inputs inputs, int opset) {
  NormalizeAxis(GetCheckedInteger(*inputs[1], -kMaxElements), inputs[0]->shape.size());
  return InferSameAsInput(node, inputs, opset);
}

// "axes" is an attribute before `axes_input_opset`, and an input from that opset on.
Operator MakeReduceOperator(std::string_view name, TypeConstraint types = kFloatAndWideIntegerTypes,
                            int axes_input_opset = 18) {
  return {name,
          1,
          {{"data", types}, MakeParameterInput("axes").MakeOptional(axes_input_opset)},
          {"reduced"},
          {MakeIntsAttribute("axes").LimitToOpsets(1, axes_input_opset - 1),
           MakeFlagAttribute("keepdims", 1),
           MakeFlagAttribute("noop_with_empty_axes").LimitToOpsets(axes_input_opset)},
          InferReduce};
}

}  // namespace

bool KeepsReducedAxes(const Node& node) {
  return node["keepdims"].is_null() || node["keepdims"].boolean();
}

Reduction ComputeReduction(const Node& node, Inputs inputs) {
  const size_t rank = inputs[0]->shape.size();
  std::vector<size_t> axes;
  if (node.op->name.starts_with("Global")) {
    for (size_t axis = 2; axis < rank; ++axis) axes.push_back(axis);
  } else if (!node["axis"].is_null()) {
    axes = {GetAxisAttribute(node, rank)};
  } else if (!node["axes"].is_null()) {
    axes = NormalizeAxes(node["axes"].integers(), rank);
  } else if (inputs.size() > 1 && inputs[1] != nullptr) {
    axes = NormalizeAxes(GetIntegerElements(inputs[1]->data()), rank);
  }
  const bool reduces_all_axes = axes.empty() && !node["noop_with_empty_axes"].boolean();
  Reduction reduction;
  for (size_t axis = 0; axis < rank; ++axis) {
    const bool is_reduced = reduces_all_axes || std::ranges::contains(axes, axis);
    (is_reduced ? reduction.reduced_axes : reduction.kept_axes).push_back(axis);
  }
  return reduction;
}

std::vector<Operator> MakeReduceOperators() {
  const std::vector<AttributeInfo> arg_attributes = {
      MakeIntAttribute("axis", 0), MakeFlagAttribute("keepdims", 1),
      MakeFlagAttribute("select_last_index").LimitToOpsets(12)};
  const std::vector<InputInfo> cumulative_inputs = {{"x", kFloatAndWideIntegerTypes},
                                                    MakeParameterInput("axis", kIndexTypes)};
  return {
      MakeReduceOperator("ReduceSum", kFloatAndWideIntegerTypes, 13),
      MakeReduceOperator("ReduceMean"),
      MakeReduceOperator("ReduceProd"),
      MakeReduceOperator("ReduceMax", kFloatAndWideIntegerTypes | kByteTypes | kBoolType),
      MakeReduceOperator("ReduceMin", kFloatAndWideIntegerTypes | kByteTypes | kBoolType),
      MakeReduceOperator("ReduceL1"),
      MakeReduceOperator("ReduceL2"),
      MakeReduceOperator("ReduceSumSquare"),
      MakeReduceOperator("ReduceLogSum"),
      MakeReduceOperator("ReduceLogSumExp"),
      {"GlobalAveragePool", 1, {{"X", kFloatTypes}}, {"Y"}, {}, InferGlobalPool},
      {"GlobalMaxPool", 1, {{"X", kFloatTypes}}, {"Y"}, {}, InferGlobalPool},
      {"GlobalLpPool", 2, {{"X", kFloatTypes}}, {"Y"}, {MakeIntAttribute("p", 2)}, InferGlobalPool},
      {"ArgMax", 11, {{"data", kNumericTypes}}, {"reduced"}, arg_attributes, InferArgReduction},
      {"ArgMin", 11, {{"data", kNumericTypes}}, {"reduced"}, arg_attributes, InferArgReduction},
      {"TopK",
       11,
       {{"X", kNumericTypes}, MakeParameterInput("K")},
       {"Values", "Indices"},
       {MakeIntAttribute("axis", -1), MakeFlagAttribute("largest", 1),
        MakeFlagAttribute("sorted", 1)},
       InferTopK},
      {"CumSum",
       11,
       cumulative_inputs,
       {"y"},
       {MakeFlagAttribute("exclusive"), MakeFlagAttribute("reverse")},
       InferCumulative},
      {"CumProd",
       26,
       cumulative_inputs,
       {"y"},
       {MakeFlagAttribute("exclusive"), MakeFlagAttribute("reverse")},
       InferCumulative},
  };
}

}  // namespace autoscan
