// Definitions of the recurrent operators RNN, GRU and LSTM.
#include <array>

#include "ops/base/error.h"
#include "ops/definitions/registry.h"
#include "ops/graph/operator.h"

namespace autoscan {
namespace {

template <int64_t GateCount, size_t ActivationCount>
InferenceResult InferRecurrent(Node& node, Inputs inputs, int /*opset*/) {
  const Operand& x = *inputs[0];
  RequireRank(x, 3, 3);
  RequireRank(*inputs[2], 3, 3);
  const bool is_batch_first = node["layout"].boolean();
  const int64_t sequence_length = x.shape[is_batch_first ? 1 : 0];
  const int64_t batch_size = x.shape[is_batch_first ? 0 : 1];
  const int64_t direction_count = node["direction"].string() == "bidirectional" ? 2 : 1;
  SetDefaultAttribute(node, "hidden_size", inputs[2]->shape[2]);
  const int64_t hidden_size = GetCheckedInteger(node, "hidden_size", 1);
  const OutputType state = {x.dtype, is_batch_first
                                         ? Shape{batch_size, direction_count, hidden_size}
                                         : Shape{direction_count, batch_size, hidden_size}};
  const std::array<Shape, 8> input_shapes = {
      x.shape,
      {direction_count, GateCount * hidden_size, x.shape[2]},
      {direction_count, GateCount * hidden_size, hidden_size},
      {direction_count, 2 * GateCount * hidden_size},
      {batch_size},
      state.shape,
      state.shape,
      {direction_count, 3 * hidden_size}};
  for (size_t i = 1; i < inputs.size(); ++i) RequireShape(inputs[i], input_shapes[i]);
  RequireElementsInRange(inputs[4], 0, sequence_length);
  const Value& activations = node["activations"];
  if (!activations.is_null() && activations.list().size() < ActivationCount * direction_count)
    throw InputError(
        "attributes.activations: expected {} for each of the {} direction(s), got {} in total",
        ActivationCount, direction_count, activations.list().size());
  const Shape shape = is_batch_first
                          ? Shape{batch_size, sequence_length, direction_count, hidden_size}
                          : Shape{sequence_length, direction_count, batch_size, hidden_size};
  return {{{x.dtype, shape}, state, state},
          8 * CountElementsIgnoringZeroAxes(shape) *
              static_cast<double>(GateCount * (x.shape[2] + hidden_size + 8))};
}

std::vector<AttributeInfo> MakeRecurrentAttributes(std::vector<AttributeInfo> attributes) {
  const Names activation_names = {
      "Relu",       "Tanh",        "Sigmoid", "Affine",   "LeakyRelu", "ThresholdedRelu",
      "ScaledTanh", "HardSigmoid", "Elu",     "Softsign", "Softplus"};
  attributes.insert(attributes.end(),
                    {{"activations", AttributeType::kStrings, {}, activation_names},
                     {"activation_alpha", AttributeType::kReals},
                     {"activation_beta", AttributeType::kReals},
                     {"clip", AttributeType::kReal},
                     MakeEnumAttribute("direction", {"forward", "reverse", "bidirectional"}),
                     MakeIntAttribute("hidden_size"),
                     MakeFlagAttribute("layout").LimitToOpsets(14)});
  return attributes;
}

}  // namespace

std::vector<Operator> MakeRecurrentOperators() {
  const std::vector<InputInfo> inputs = {
      {"X", kFloatTypes},
      {"W", kFloatTypes},
      {"R", kFloatTypes},
      MakeOptionalInput("B", kFloatTypes),
      MakeIndexInput("sequence_lens", MakeTypeConstraint(Dtype::kI32)).MakeOptional(),
      MakeOptionalInput("initial_h", kFloatTypes)};
  std::vector<InputInfo> lstm_inputs = inputs;
  lstm_inputs.insert(lstm_inputs.end(), {MakeOptionalInput("initial_c", kFloatTypes),
                                         MakeOptionalInput("P", kFloatTypes)});
  return {
      {"RNN", 7, inputs, {"Y", "Y_h"}, MakeRecurrentAttributes({}), InferRecurrent<1, 1>},
      {"GRU",
       7,
       inputs,
       {"Y", "Y_h"},
       MakeRecurrentAttributes({MakeFlagAttribute("linear_before_reset")}),
       InferRecurrent<3, 2>},
      {"LSTM",
       7,
       lstm_inputs,
       {"Y", "Y_h", "Y_c"},
       MakeRecurrentAttributes({MakeFlagAttribute("input_forget")}),
       InferRecurrent<4, 3>},
  };
}

}  // namespace autoscan
