#include "ops/definitions/movement.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "ops/base/error.h"
#include "ops/definitions/registry.h"

namespace autoscan {
namespace {

InferenceResult MakeSingleOutput(const Operand& data, Shape shape) {
  return {{{data.dtype, std::move(shape)}}};
}

InferenceResult InferTranspose(Node& node, Inputs inputs, int /*opset*/) {
  const Operand& data = *inputs[0];
  const std::vector<size_t> axes = MakeRowMajorOrder(data.shape.size());
  SetDefaultAttribute(node, "perm", Shape(axes.rbegin(), axes.rend()));
  const Shape perm = node["perm"].integers();
  if (!std::ranges::is_permutation(perm, Shape(axes.begin(), axes.end()))) {
    throw InputError("attributes.perm: {} is not a permutation of the {} axes", ToString(perm),
                     axes.size());
  }
  return MakeSingleOutput(data, SelectByIndex(data.shape, perm));
}

InferenceResult InferShape(Node& node, Inputs inputs, int /*opset*/) {
  SetDefaultAttribute(node, "end", inputs[0]->shape.size());
  return {{{Dtype::kI64, {std::ssize(ComputeShapeOutput(node, inputs[0]->shape))}}}};
}

InferenceResult InferSize(Node& /*node*/, Inputs /*inputs*/, int /*opset*/) {
  return {{{Dtype::kI64, {}}}};
}

InferenceResult InferDropout(Node& /*node*/, Inputs inputs, int /*opset*/) {
  const bool is_training = inputs[2] != nullptr && GetCheckedInteger(*inputs[2], 0) != 0;
  if (is_training &&
      (inputs[1] == nullptr || WidenElements<double>(inputs[1]->data()) != std::vector{0.0}))
    throw UnsupportedFeatureError(
        "inputs[2]: training_mode is true, so the result is random; only a ratio of 0 is "
        "supported");
  return {{{inputs[0]->dtype, inputs[0]->shape}, {Dtype::kBool, inputs[0]->shape}}};
}

InferenceResult InferReshape(Node& node, Inputs inputs, int /*opset*/) {
  const Shape& input_shape = inputs[0]->shape;
  Shape shape = GetCheckedIntegers(*inputs[1], -1);
  for (size_t i = 0; i < shape.size() && !node["allowzero"].boolean(); ++i) {
    if (shape[i] == 0)
      shape[i] = input_shape[NormalizeAxis(static_cast<int64_t>(i), input_shape.size())];
  }
  const auto inferred_dimension = std::ranges::find(shape, -1);
  if (inferred_dimension != shape.end()) *inferred_dimension = 1;
  CheckShape(shape);
  if (inferred_dimension != shape.end() && CountElements(shape) == 0)
    throw InputError(
        "inputs[1]: the dimension -1 cannot be inferred in shape {}, because another dimension is "
        "0",
        ToString(GetIntegerElements(inputs[1]->data())));
  if (inferred_dimension != shape.end())
    *inferred_dimension = CountElements(input_shape) / CountElements(shape);
  if (CountElements(shape) != CountElements(input_shape))
    throw InputError("inputs[1]: cannot reshape {} to {}: the element counts differ",
                     ToString(input_shape), ToString(shape));
  return MakeSingleOutput(*inputs[0], shape);
}

InferenceResult InferFlatten(Node& node, Inputs inputs, int /*opset*/) {
  const Shape& shape = inputs[0]->shape;
  const size_t axis = node["axis"].integer() == std::ssize(shape)
                          ? shape.size()
                          : GetAxisAttribute(node, shape.size());
  return MakeSingleOutput(*inputs[0], {CountElements(SliceShape(shape, 0, axis)),
                                       CountElements(SliceShape(shape, axis))});
}

InferenceResult InferSqueeze(Node& /*node*/, Inputs inputs, int /*opset*/) {
  Shape shape = inputs[0]->shape;
  if (inputs[1] == nullptr) std::erase(shape, 1);
  for (const size_t axis : NormalizeAxes(
           inputs[1] != nullptr ? GetCheckedIntegers(*inputs[1]) : Shape(), shape.size())) {
    if (std::exchange(shape[axis], -1) != 1)
      throw InputError("inputs[1]: axis {} has size {}; only an axis of size 1 can be squeezed",
                       axis, inputs[0]->shape[axis]);
  }
  std::erase(shape, -1);
  return MakeSingleOutput(*inputs[0], shape);
}

InferenceResult InferUnsqueeze(Node& /*node*/, Inputs inputs, int /*opset*/) {
  Shape shape = inputs[0]->shape;
  const Shape raw_axes = GetCheckedIntegers(*inputs[1]);
  CheckShape(Shape(shape.size() + raw_axes.size()));
  std::vector<size_t> axes = NormalizeAxes(raw_axes, shape.size() + raw_axes.size());
  std::ranges::sort(axes);
  for (const size_t axis : axes) shape.insert(shape.begin() + static_cast<ptrdiff_t>(axis), 1);
  return MakeSingleOutput(*inputs[0], shape);
}

InferenceResult InferExpand(Node& /*node*/, Inputs inputs, int /*opset*/) {
  return MakeSingleOutput(*inputs[0],
                          BroadcastShapes(inputs[0]->shape, GetCheckedIntegers(*inputs[1], 0)));
}

InferenceResult InferTile(Node& /*node*/, Inputs inputs, int /*opset*/) {
  RequireShape(inputs[1], {std::ssize(inputs[0]->shape)});
  Shape shape = GetCheckedIntegers(*inputs[1], 0);
  std::ranges::transform(shape, inputs[0]->shape, shape.begin(), std::multiplies());
  return MakeSingleOutput(*inputs[0], shape);
}

InferenceResult InferFromAxisSlices(Node& node, Inputs inputs, int /*opset*/) {
  Shape shape;
  for (const AxisSlice& slice : ComputeAxisSlices(node, inputs)) shape.push_back(slice.count);
  return MakeSingleOutput(*inputs[0], shape);
}

InferenceResult InferPad(Node& node, Inputs inputs, int opset) {
  const std::string& mode = node["mode"].string();
  if (mode == "wrap" && opset < 19)
    throw InputError("attributes.mode: wrap requires opset 19 or later, got {}", opset);
  RequireSingleElement(inputs[2]);
  InferenceResult inferred = InferFromAxisSlices(node, inputs, opset);
  for (size_t axis = 0; axis < inputs[0]->shape.size() && mode != "constant"; ++axis) {
    if (inputs[0]->shape[axis] == 0 && inferred.outputs[0].shape[axis] != 0)
      throw InputError(
          "inputs[1]: axis {} has size 0, so it can be padded only in mode constant, not {}", axis,
          mode);
  }
  return inferred;
}

InferenceResult InferConcat(Node& node, Inputs inputs, int /*opset*/) {
  Shape shape = inputs[0]->shape;
  const size_t axis = GetAxisAttribute(node, shape.size());
  for (const Operand* input : inputs.subspan(1)) {
    RequireRank(*input, shape.size(), shape.size());
    RequireShape(input, ReplaceDimension(shape, axis, input->shape[axis]));
    shape[axis] += input->shape[axis];
  }
  return MakeSingleOutput(*inputs[0], shape);
}

InferenceResult InferSplit(Node& node, Inputs inputs, int /*opset*/) {
  const Operand& input = *inputs[0];
  const size_t axis = GetAxisAttribute(node, input.shape.size());
  const Shape sizes = ComputeSplitSizes(node, inputs);
  const Value& num_outputs = node["num_outputs"];
  if (sizes.size() != node.output_count ||
      (!num_outputs.is_null() && (inputs[1] != nullptr || num_outputs != Value(sizes.size())))) {
    throw InputError(
        "outputs: got {} output(s), {} split size(s) and num_outputs {}; expected equal counts, "
        "and at most one of split and num_outputs",
        node.output_count, sizes.size(), num_outputs.ToString());
  }
  if (std::accumulate(sizes.begin(), sizes.end(), int64_t{0}) != input.shape[axis])
    throw InputError("inputs: the split sizes {} do not sum to the axis size {}", ToString(sizes),
                     input.shape[axis]);
  InferenceResult inferred;
  for (const int64_t size : sizes)
    inferred.outputs.push_back({input.dtype, ReplaceDimension(input.shape, axis, size)});
  return inferred;
}

template <bool IsDepthToSpace>
InferenceResult InferBlockRearrangement(Node& node, Inputs inputs, int /*opset*/) {
  RequireRank(*inputs[0], 4, 4);
  const Shape& input_shape = inputs[0]->shape;
  const int64_t block_size = GetCheckedInteger(node, "blocksize", 1);
  CheckShape({block_size, block_size});
  if (IsDepthToSpace ? input_shape[1] % (block_size * block_size) != 0
                     : input_shape[2] % block_size != 0 || input_shape[3] % block_size != 0)
    throw InputError("attributes.blocksize: {} is invalid for shape {}; {}", block_size,
                     ToString(input_shape),
                     IsDepthToSpace ? "its square must divide the channel count"
                                    : "it must divide the height and the width");
  if (IsDepthToSpace)
    return MakeSingleOutput(*inputs[0], {input_shape[0], input_shape[1] / (block_size * block_size),
                                         input_shape[2] * block_size, input_shape[3] * block_size});
  return MakeSingleOutput(*inputs[0], {input_shape[0], input_shape[1] * block_size * block_size,
                                       input_shape[2] / block_size, input_shape[3] / block_size});
}

InferenceResult InferConstantOfShape(Node& node, Inputs inputs, int /*opset*/) {
  SetDefaultAttribute(node, "value",
                      std::make_shared<const Tensor>(MakeZeroTensor(Dtype::kF32, {1})));
  const Tensor& value = node["value"].tensor();
  if (CountElements(value.shape) != 1)
    throw InputError("attributes.value: expected 1 element, got {}", CountElements(value.shape));
  return {{{value.dtype, GetCheckedIntegers(*inputs[0], 0)}}};
}

InferenceResult InferRange(Node& /*node*/, Inputs inputs, int /*opset*/) {
  for (const Operand* input : inputs) RequireShape(input, {});
  const auto get_scalar = [&](size_t i) {
    return WidenElements<long double>(inputs[i]->data())[0];
  };
  const long double count = std::ceil((get_scalar(1) - get_scalar(0)) / get_scalar(2));
  if (!std::isfinite(count))
    throw InputError(
        "inputs: start {}, limit {} and delta {} must be finite, and delta must be nonzero",
        get_scalar(0), get_scalar(1), get_scalar(2));
  return MakeSingleOutput(
      *inputs[0], {static_cast<int64_t>(std::clamp<long double>(count, 0, kMaxElements + 1))});
}

// A negative `start` or `end` counts from the end of the axis, and both are clamped to the axis.
AxisSlice MakeAxisSlice(int64_t size, int64_t start, int64_t end, int64_t step) {
  if (step == 0) throw InputError("inputs[4]: steps must be nonzero, got 0");
  if (size == 0) return {};
  step = std::clamp(step, -kMaxElements, kMaxElements);
  const int64_t last = step > 0 ? size : size - 1;
  start = std::clamp<int64_t>(start < 0 ? start + size : start, 0, last);
  end = std::clamp<int64_t>(end < 0 ? end + size : end, step > 0 ? 0 : -1, last);
  const int64_t length = step > 0 ? end - start : start - end;
  return {start, step, length <= 0 ? 0 : (length - 1) / std::abs(step) + 1};
}

// Returns the normalized `explicit_axes`, or the first `count` axes if `explicit_axes` is absent.
std::vector<size_t> ResolveAxes(const std::optional<Shape>& explicit_axes, size_t count,
                                size_t rank) {
  if (count > rank || (explicit_axes && explicit_axes->size() != count))
    throw InputError(
        "inputs: expected one entry per axis, got {} entries for {} axes of a tensor of rank {}",
        count, explicit_axes ? explicit_axes->size() : rank, rank);
  return explicit_axes ? NormalizeAxes(*explicit_axes, rank) : MakeRowMajorOrder(count);
}

std::optional<Shape> GetOptionalIntegers(const Operand* input) {
  return input != nullptr ? std::optional(GetIntegerElements(input->data())) : std::nullopt;
}

}  // namespace

Shape ComputeShapeOutput(const Node& node, const Shape& shape) {
  const int64_t rank = std::ssize(shape);
  const auto clamp_axis = [&](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  return SliceShape(shape, clamp_axis(node["start"].integer()), clamp_axis(node["end"].integer()));
}

std::vector<AxisSlice> ComputeAxisSlices(const Node& node, Inputs inputs) {
  const Shape& shape = inputs[0]->shape;
  std::vector<AxisSlice> slices;
  slices.reserve(shape.size());
  for (const int64_t size : shape) slices.push_back({.count = size});
  if (node.op->name == "Slice") {
    RequireShape(inputs[2], inputs[1]->shape);
    RequireShape(inputs[4], inputs[1]->shape);
    const Shape starts = GetIntegerElements(inputs[1]->data());
    const Shape ends = GetIntegerElements(inputs[2]->data());
    const Shape steps = GetOptionalIntegers(inputs[4]).value_or(Shape(starts.size(), 1));
    const std::vector<size_t> axes =
        ResolveAxes(GetOptionalIntegers(inputs[3]), starts.size(), shape.size());
    for (size_t i = 0; i < axes.size(); ++i)
      slices[axes[i]] = MakeAxisSlice(shape[axes[i]], starts[i], ends[i], steps[i]);
  } else if (node.op->name == "Pad") {
    const Shape pads = GetCheckedIntegers(*inputs[1]);
    const std::vector<size_t> axes =
        ResolveAxes(GetOptionalIntegers(inputs[3]),
                    inputs[3] != nullptr ? pads.size() / 2 : shape.size(), shape.size());
    RequireShape(inputs[1], {2 * std::ssize(axes)});
    for (size_t i = 0; i < axes.size(); ++i)
      slices[axes[i]] = {-pads[i], 1, shape[axes[i]] + pads[i] + pads[axes.size() + i]};
  } else {
    const Shape sizes = GetCheckedIntegers(*inputs[1], 0);
    const Value& explicit_axes = node["axes"];
    if (explicit_axes.is_null()) RequireShape(inputs[1], {std::ssize(shape)});
    const std::vector<size_t> axes = ResolveAxes(
        explicit_axes.is_null() ? std::nullopt : std::optional(explicit_axes.integers()),
        sizes.size(), shape.size());
    for (size_t i = 0; i < axes.size(); ++i)
      slices[axes[i]] = {(shape[axes[i]] - sizes[i]) / 2, 1, sizes[i]};
  }
  return slices;
}

Shape ComputeSplitSizes(const Node& node, Inputs inputs) {
  if (inputs[1] != nullptr) return GetCheckedIntegers(*inputs[1], 0);
  const int64_t size = inputs[0]->shape[GetAxisAttribute(node, inputs[0]->shape.size())];
  const auto output_count = static_cast<int64_t>(node.output_count);
  Shape sizes(output_count, (size + output_count - 1) / output_count);
  if (!node["num_outputs"].is_null())
    sizes.back() = std::max<int64_t>(size - sizes[0] * (output_count - 1), 0);
  return sizes;
}

std::vector<Operator> MakeMovementOperators() {
  const InputInfo data = {"data"};
  const InputInfo input = {"input"};
  const TypeConstraint range_types = kFloat32Type | MakeTypeConstraint(Dtype::kF64) |
                                     MakeTypeConstraint(Dtype::kI16) | kIndexTypes;
  return {
      {"Transpose", 1, {data}, {"transposed"}, {MakeIntsAttribute("perm")}, InferTranspose},
      {"Shape",
       1,
       {data},
       {"shape"},
       {MakeIntAttribute("start", 0).LimitToOpsets(15), MakeIntAttribute("end").LimitToOpsets(15)},
       InferShape},
      {"Size", 1, {data}, {"size"}, {}, InferSize},
      {"Identity", 1, {input}, {"output"}, {}, InferSameAsInput},
      {"Dropout",
       12,
       {{"data", kFloatTypes},
        MakeParameterInput("ratio", kFloatTypes.WithTypeVariable()).MakeOptional(),
        MakeParameterInput("training_mode", kBoolType).MakeOptional()},
       {"output", "mask"},
       {MakeIntAttribute("seed")},
       InferDropout},
      {"Reshape",
       5,
       {data, MakeParameterInput("shape")},
       {"reshaped"},
       {MakeFlagAttribute("allowzero").LimitToOpsets(14)},
       InferReshape},
      {"Flatten", 1, {input}, {"output"}, {MakeIntAttribute("axis", 1)}, InferFlatten},
      {"Squeeze",
       13,
       {data, MakeParameterInput("axes").MakeOptional()},
       {"squeezed"},
       {},
       InferSqueeze},
      {"Unsqueeze", 13, {data, MakeParameterInput("axes")}, {"expanded"}, {}, InferUnsqueeze},
      {"Expand", 8, {input, MakeParameterInput("shape")}, {"output"}, {}, InferExpand},
      {"Tile", 6, {input, MakeParameterInput("repeats")}, {"output"}, {}, InferTile},
      {"Slice",
       10,
       {data, MakeParameterInput("starts", kIndexTypes), MakeParameterInput("ends", kIndexTypes),
        MakeParameterInput("axes", kIndexTypes).MakeOptional(),
        MakeParameterInput("steps", kIndexTypes).MakeOptional()},
       {"output"},
       {},
       InferFromAxisSlices},
      {"Pad",
       11,
       {data, MakeParameterInput("pads"), MakeOptionalInput("constant_value"),
        MakeParameterInput("axes", kIndexTypes).MakeOptional(18)},
       {"output"},
       {MakeEnumAttribute("mode", {"constant", "reflect", "edge", "wrap"})},
       InferPad},
      {"CenterCropPad",
       18,
       {{"input_data"}, MakeParameterInput("shape", kIndexTypes)},
       {"output_data"},
       {MakeIntsAttribute("axes")},
       InferFromAxisSlices},
      {"Concat",
       4,
       {MakeVariadicInput(kAllTypes)},
       {"concat_result"},
       {MakeIntAttribute("axis").MakeRequired()},
       InferConcat},
      {"Split",
       13,
       {input, MakeParameterInput("split").MakeOptional()},
       {"outputs"},
       {MakeIntAttribute("axis", 0), MakeIntAttribute("num_outputs").LimitToOpsets(18)},
       InferSplit},
      {"DepthToSpace",
       1,
       {input},
       {"output"},
       {MakeIntAttribute("blocksize").MakeRequired(),
        MakeEnumAttribute("mode", {"DCR", "CRD"}).LimitToOpsets(11)},
       InferBlockRearrangement<true>},
      {"SpaceToDepth",
       1,
       {input},
       {"output"},
       {MakeIntAttribute("blocksize").MakeRequired()},
       InferBlockRearrangement<false>},
      {"ConstantOfShape",
       9,
       {MakeParameterInput("input")},
       {"output"},
       {{"value", AttributeType::kTensor}},
       InferConstantOfShape},
      {"Range",
       11,
       {MakeParameterInput("start", range_types), MakeParameterInput("limit", range_types),
        MakeParameterInput("delta", range_types)},
       {"output"},
       {},
       InferRange},
  };
}

}  // namespace autoscan
