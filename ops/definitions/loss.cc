// Definitions of the loss operators over class labels.

#include "ops/base/error.h"
#include "ops/definitions/registry.h"
#include "ops/graph/operator.h"

namespace autoscan {
namespace {

InferenceResult InferLoss(Node& node, Inputs inputs, int /*opset*/) {
  const Operand& scores = *inputs[0];
  RequireRank(scores, 2);
  const int64_t class_count = scores.shape[1];
  const Shape label_shape = ConcatShapes({scores.shape[0]}, SliceShape(scores.shape, 2));
  RequireShape(inputs[1], label_shape);
  RequireShape(inputs[2], {class_count});
  const Value& ignore_index = node["ignore_index"];
  for (const int64_t label : GetIntegerElements(inputs[1]->data())) {
    if ((label < 0 || label >= class_count) && ignore_index != Value(label))
      throw InputError(
          "inputs[1]: label {} is outside the class range [0, {}) and is not ignore_index", label,
          class_count);
  }
  return {{{scores.dtype, node["reduction"].string() == "none" ? label_shape : Shape()},
           {scores.dtype, scores.shape}}};
}

}  // namespace

std::vector<Operator> MakeLossOperators() {
  const std::vector<AttributeInfo> attributes = {
      MakeIntAttribute("ignore_index"), MakeEnumAttribute("reduction", {"mean", "sum", "none"})};
  return {
      {"NegativeLogLikelihoodLoss",
       12,
       {{"input", kFloatTypes},
        MakeIndexInput("target", kIndexTypes),
        MakeOptionalInput("weight", kFloatTypes)},
       {"loss"},
       attributes,
       InferLoss},
      {"SoftmaxCrossEntropyLoss",
       12,
       {{"scores", kFloatTypes},
        MakeIndexInput("labels", kIndexTypes),
        MakeOptionalInput("weights", kFloatTypes)},
       {"output", "log_prob"},
       attributes,
       InferLoss},
  };
}

}  // namespace autoscan
