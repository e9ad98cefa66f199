#include "ops/definitions/signal.h"

#include "ops/base/error.h"
#include "ops/definitions/registry.h"

namespace autoscan {
namespace {

void RequireComponentCount(const Operand& signal, bool allows_real, bool allows_complex) {
  if (signal.shape.back() == (allows_real ? 1 : 2) ||
      signal.shape.back() == (allows_complex ? 2 : 1))
    return;
  throw InputError("inputs[0]: the last axis has size {}; this transform requires {}",
                   signal.shape.back(),
                   !allows_complex ? "1 (real)"
                   : !allows_real  ? "2 (complex)"
                                   : "1 (real) or 2 (complex)");
}

InferenceResult InferDft(Node& node, Inputs inputs, int /*opset*/) {
  const Operand& input = *inputs[0];
  RequireRank(input, 2);
  const bool is_onesided = node["onesided"].boolean();
  const bool has_real_output = is_onesided && node["inverse"].boolean();
  RequireComponentCount(input, !has_real_output, has_real_output || !is_onesided);
  const auto [axis, length] = ComputeDftDimensions(node, inputs);
  Shape shape = ReplaceDimension(input.shape, axis,
                                 is_onesided && !has_real_output ? length / 2 + 1 : length);
  shape.back() = has_real_output ? 1 : 2;
  return {{{input.dtype, shape}},
          2 * CountElementsIgnoringZeroAxes(shape) * static_cast<double>(length)};
}

InferenceResult InferStft(Node& node, Inputs inputs, int /*opset*/) {
  const Operand& signal = *inputs[0];
  RequireRank(signal, 3, 3);
  const bool is_onesided = node["onesided"].boolean();
  RequireComponentCount(signal, true, !is_onesided);
  const int64_t length = ComputeDftDimensions(node, inputs).length;
  RequireShape(inputs[2], {length});
  if (length > signal.shape[1])
    throw InputError("inputs: the frame length {} exceeds the signal length {}", length,
                     signal.shape[1]);
  const Shape shape = {signal.shape[0],
                       (signal.shape[1] - length) / GetCheckedInteger(*inputs[1], 1) + 1,
                       is_onesided ? length / 2 + 1 : length, 2};
  return {{{signal.dtype, shape}},
          2 * CountElementsIgnoringZeroAxes(shape) * static_cast<double>(length)};
}

InferenceResult InferWindow(Node& node, Inputs inputs, int /*opset*/) {
  return {{{GetDtypeAttribute(node, "output_datatype", kNumericTypes),
            {GetCheckedInteger(*inputs[0], 0)}}}};
}

Operator MakeWindowFunctionOperator(std::string_view name) {
  return {name,
          17,
          {MakeParameterInput("size", kIndexTypes)},
          {"output"},
          {MakeIntAttribute("output_datatype", 1), MakeFlagAttribute("periodic", 1)},
          InferWindow};
}

}  // namespace

DftDimensions ComputeDftDimensions(const Node& node, Inputs inputs) {
  const Shape& shape = inputs[0]->shape;
  DftDimensions dimensions{1, shape[1]};
  if (node.op->name == "STFT") {
    if (inputs[2] != nullptr) dimensions.length = CountElements(inputs[2]->shape);
    if (inputs[3] != nullptr) dimensions.length = GetCheckedInteger(*inputs[3], 1);
  } else {
    const Value& axis = node["axis"];
    dimensions.axis =
        NormalizeAxis(!axis.is_null()        ? axis.integer()
                      : inputs[2] != nullptr ? GetCheckedInteger(*inputs[2], -kMaxElements)
                                             : -2,
                      shape.size());
    if (dimensions.axis == shape.size() - 1)
      throw InputError(
          "axis {} is invalid for an input of rank {}: the last axis holds the real and imaginary "
          "components",
          dimensions.axis, shape.size());
    const int64_t size = shape[dimensions.axis];
    dimensions.length = inputs[1] != nullptr ? GetCheckedInteger(*inputs[1], 1)
                        : node["onesided"].boolean() && node["inverse"].boolean() ? 2 * (size - 1)
                                                                                  : size;
  }
  if (dimensions.length < 1)
    throw InputError("inputs: the transform length must be at least 1, got {}", dimensions.length);
  return dimensions;
}

std::vector<Operator> MakeSignalOperators() {
  return {
      {"DFT",
       17,
       {{"input", kFloatTypes},
        MakeParameterInput("dft_length", kIndexTypes).MakeOptional(),
        MakeParameterInput("axis").MakeOptional(20)},
       {"output"},
       {MakeIntAttribute("axis", 1).LimitToOpsets(17, 19), MakeFlagAttribute("inverse"),
        MakeFlagAttribute("onesided")},
       InferDft},
      {"STFT",
       17,
       {{"signal", kFloatTypes},
        MakeParameterInput("frame_step", kIndexTypes),
        MakeOptionalInput("window", kFloatTypes),
        MakeParameterInput("frame_length", kIndexTypes).MakeOptional()},
       {"output"},
       {MakeFlagAttribute("onesided", 1)},
       InferStft},
      MakeWindowFunctionOperator("HannWindow"),
      MakeWindowFunctionOperator("HammingWindow"),
      MakeWindowFunctionOperator("BlackmanWindow"),
  };
}

}  // namespace autoscan
