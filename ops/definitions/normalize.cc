// Definitions of the operators that normalize a tensor by statistics of that tensor.
#include <algorithm>

#include "ops/base/error.h"
#include "ops/definitions/registry.h"
#include "ops/graph/operator.h"

namespace autoscan {
namespace {

InferenceResult InferAlongAxis(Node& node, Inputs inputs, int opset) {
  GetAxisAttribute(node, inputs[0]->shape.size());
  return InferSameAsInput(node, inputs, opset);
}

InferenceResult InferLpNormalization(Node& node, Inputs inputs, int opset) {
  if (GetCheckedInteger(node, "p", 1) > 2)
    throw InputError("attributes.p: expected 1 or 2, got {}", node["p"].integer());
  return InferAlongAxis(node, inputs, opset);
}

InferenceResult InferPerChannel(Node& node, Inputs inputs, int opset) {
  RequireRank(*inputs[0], 2);
  for (const Operand* operand : inputs.subspan(1)) RequireShape(operand, {inputs[0]->shape[1]});
  return InferSameAsInput(node, inputs, opset);
}

InferenceResult InferBatchNormalization(Node& node, Inputs inputs, int /*opset*/) {
  const Operand& x = *inputs[0];
  RequireRank(x, 1);
  const OutputType statistic = {inputs[3]->dtype, {x.shape.size() == 1 ? 1 : x.shape[1]}};
  for (const Operand* operand : inputs.subspan(1)) RequireShape(operand, statistic.shape);
  if (!node["training_mode"].boolean()) return {{{x.dtype, x.shape}}};
  return {{{x.dtype, x.shape}, statistic, statistic}};
}

InferenceResult InferGroupNormalization(Node& node, Inputs inputs, int opset) {
  InferenceResult inferred = InferPerChannel(node, inputs, opset);
  GetDtypeAttribute(node, "stash_type", kFloatTypes);
  if (inputs[0]->shape[1] % GetCheckedInteger(node, "num_groups", 1) != 0)
    throw InputError("attributes.num_groups: {} does not divide the channel count {}",
                     node["num_groups"].integer(), inputs[0]->shape[1]);
  return inferred;
}

InferenceResult InferLayerNormalization(Node& node, Inputs inputs, int /*opset*/) {
  const Operand& x = *inputs[0];
  for (const Operand* operand : inputs.subspan(1)) RequireBroadcastTo(operand, x.shape);
  const size_t axis = GetAxisAttribute(node, x.shape.size());
  const OutputType statistic = {
      GetDtypeAttribute(node, "stash_type", kFloatTypes),
      ConcatShapes(SliceShape(x.shape, 0, axis), Shape(x.shape.size() - axis, 1))};
  return {{{inputs[1]->dtype, x.shape}, statistic, statistic}};
}

InferenceResult InferMeanVarianceNormalization(Node& node, Inputs inputs, int opset) {
  SetDefaultAttribute(node, "axes", Shape{0, 2, 3});
  NormalizeAxes(node["axes"].integers(), inputs[0]->shape.size());
  return InferSameAsInput(node, inputs, opset);
}

InferenceResult InferLrn(Node& node, Inputs inputs, int /*opset*/) {
  const Operand& x = *inputs[0];
  RequireRank(x, 3);
  return {{{x.dtype, x.shape}},
          CountElementsIgnoringZeroAxes(x.shape) *
              static_cast<double>(std::min(GetCheckedInteger(node, "size", 1), x.shape[1]))};
}

}  // namespace

std::vector<Operator> MakeNormalizeOperators() {
  const InputInfo input = {"input", kFloatTypes};
  const InputInfo x = {"X", kFloatTypes};
  const AttributeInfo axis = MakeIntAttribute("axis", -1);
  const AttributeInfo epsilon = MakeFloatAttribute("epsilon", 1e-5F);
  const AttributeInfo stash_type = MakeIntAttribute("stash_type", 1);
  return {
      {"Softmax", 13, {input}, {"output"}, {axis}, InferAlongAxis},
      {"LogSoftmax", 13, {input}, {"output"}, {axis}, InferAlongAxis},
      {"Hardmax", 13, {input}, {"output"}, {axis}, InferAlongAxis},
      {"LpNormalization",
       1,
       {input},
       {"output"},
       {axis, MakeIntAttribute("p", 2)},
       InferLpNormalization},
      {"BatchNormalization",
       9,
       {x,
        {"scale", kFloatTypes.WithTypeVariable(1)},
        {"B", kFloatTypes.WithTypeVariable(1)},
        {"input_mean", kFloatTypes.WithTypeVariable(2)},
        {"input_var", kFloatTypes.WithTypeVariable(2)}},
       {"Y", "running_mean", "running_var"},
       {epsilon, MakeFloatAttribute("momentum", 0.9F),
        MakeFlagAttribute("training_mode").LimitToOpsets(14)},
       InferBatchNormalization},
      {"InstanceNormalization",
       6,
       {input, {"scale", kFloatTypes}, {"B", kFloatTypes}},
       {"output"},
       {epsilon},
       InferPerChannel},
      {"GroupNormalization",
       21,
       {x, {"scale", kFloatTypes}, {"bias", kFloatTypes}},
       {"Y"},
       {epsilon, MakeIntAttribute("num_groups").MakeRequired(), stash_type},
       InferGroupNormalization},
      {"LayerNormalization",
       17,
       {x, {"Scale", kFloatTypes}, MakeOptionalInput("B", kFloatTypes)},
       {"Y", "Mean", "InvStdDev"},
       {axis, epsilon, stash_type},
       InferLayerNormalization},
      {"RMSNormalization",
       23,
       {x, {"scale", kFloatTypes.WithTypeVariable()}},
       {"Y"},
       {axis, epsilon, stash_type},
       InferLayerNormalization},
      {"MeanVarianceNormalization",
       9,
       {x},
       {"Y"},
       {MakeIntsAttribute("axes")},
       InferMeanVarianceNormalization},
      {"LRN",
       1,
       {x},
       {"Y"},
       {MakeFloatAttribute("alpha", 1e-4F), MakeFloatAttribute("beta", 0.75F),
        MakeFloatAttribute("bias", 1), MakeIntAttribute("size").MakeRequired()},
       InferLrn},
  };
}

}  // namespace autoscan
