// Definitions of the operators that gather or scatter elements by index.
#include <algorithm>
#include <functional>

#include "ops/base/error.h"
#include "ops/definitions/registry.h"
#include "ops/definitions/selection.h"

namespace autoscan {
namespace {

void RequireIndicesInRange(const Operand* indices, int64_t size) {
  RequireElementsInRange(indices, -size, size - 1);
}

InferenceResult InferGather(Node& node, Inputs inputs, int /*opset*/) {
  const Shape& shape = inputs[0]->shape;
  const size_t axis = GetAxisAttribute(node, shape.size());
  RequireIndicesInRange(inputs[1], shape[axis]);
  return {
      {{inputs[0]->dtype, ConcatShapes(ConcatShapes(SliceShape(shape, 0, axis), inputs[1]->shape),
                                       SliceShape(shape, axis + 1))}}};
}

InferenceResult InferGatherElements(Node& node, Inputs inputs, int /*opset*/) {
  const Shape& shape = inputs[0]->shape;
  const Operand& indices = *inputs[1];
  const size_t axis = GetAxisAttribute(node, shape.size());
  RequireRank(indices, shape.size(), shape.size());
  if (!std::ranges::equal(ReplaceDimension(indices.shape, axis, 0), shape, std::less_equal()))
    throw InputError(
        "inputs[1]: the indices shape {} exceeds the data shape {} on an axis other than {}",
        ToString(indices.shape), ToString(shape), axis);
  RequireIndicesInRange(&indices, shape[axis]);
  return {{{inputs[0]->dtype, indices.shape}}};
}

InferenceResult InferGatherNd(Node& node, Inputs inputs, int /*opset*/) {
  const Shape& shape = inputs[0]->shape;
  const Operand& indices = *inputs[1];
  const size_t batch_rank =
      node["batch_dims"].is_null() ? 0 : GetCheckedInteger(node, "batch_dims", 0);
  RequireRank(indices, batch_rank + 1);
  const size_t tuple_size = indices.shape.back();
  if (tuple_size == 0 || batch_rank + tuple_size > shape.size() ||
      SliceShape(shape, 0, batch_rank) != SliceShape(indices.shape, 0, batch_rank))
    throw InputError(
        "inputs[1]: the indices shape {} is incompatible with the data shape {}; expected {} equal "
        "batch axes and a last dimension from 1 to the number of remaining data axes",
        ToString(indices.shape), ToString(shape), batch_rank);
  const Shape values = GetIntegerElements(indices.data());
  for (size_t i = 0; i < values.size(); ++i) {
    const int64_t size = shape[batch_rank + i % tuple_size];
    if (values[i] < -size || values[i] >= size)
      throw InputError("inputs[1]: index {} is outside the range [{}, {})", values[i], -size, size);
  }
  return {{{inputs[0]->dtype, ConcatShapes(SliceShape(indices.shape, 0, indices.shape.size() - 1),
                                           SliceShape(shape, batch_rank + tuple_size))}}};
}

// The updates have the shape that a gather with the same indices would produce.
template <auto InferGatherOutput>
InferenceResult InferScatter(Node& node, Inputs inputs, int opset) {
  const std::string& reduction = node["reduction"].string();
  if ((reduction == "max" || reduction == "min") && opset < 18)
    throw InputError("attributes.reduction: {} requires opset 18 or later, got {}", reduction,
                     opset);
  RequireShape(inputs[2], InferGatherOutput(node, inputs, opset).outputs[0].shape);
  return InferSameAsInput(node, inputs, opset);
}

InferenceResult InferTensorScatter(Node& node, Inputs inputs, int opset) {
  const Shape& shape = inputs[0]->shape;
  const size_t axis = GetAxisAttribute(node, shape.size());
  RequireRank(*inputs[1], shape.size(), shape.size());
  const int64_t length = inputs[1]->shape[axis];
  if (axis == 0) throw InputError("attributes.axis: must not be 0, the batch axis");
  if (length > shape[axis])
    throw InputError(
        "inputs[1]: update has size {} on axis {}; the maximum is the size of past_cache, {}",
        length, axis, shape[axis]);
  RequireShape(inputs[1], ReplaceDimension(shape, axis, length));
  RequireShape(inputs[2], {shape[0]});
  RequireElementsInRange(inputs[2], 0,
                         node["mode"].string() == "linear" ? shape[axis] - length : INT64_MAX / 2);
  return InferSameAsInput(node, inputs, opset);
}

InferenceResult InferReverseSequence(Node& node, Inputs inputs, int opset) {
  const Shape& shape = inputs[0]->shape;
  RequireRank(*inputs[0], 2);
  if (node["batch_axis"] == node["time_axis"])
    throw InputError("attributes: batch_axis and time_axis must differ, but both are {}",
                     node["time_axis"].integer());
  RequireShape(inputs[1], {shape[node["batch_axis"].integer()]});
  RequireElementsInRange(inputs[1], 0, shape[node["time_axis"].integer()]);
  return InferSameAsInput(node, inputs, opset);
}

InferenceResult InferTrilu(Node& node, Inputs inputs, int opset) {
  RequireRank(*inputs[0], 2);
  RequireSingleElement(inputs[1]);
  return InferSameAsInput(node, inputs, opset);
}

InferenceResult InferEyeLike(Node& node, Inputs inputs, int /*opset*/) {
  RequireRank(*inputs[0], 2, 2);
  return {{{node["dtype"].is_null() ? inputs[0]->dtype : GetDtypeAttribute(node, "dtype"),
            inputs[0]->shape}}};
}

InferenceResult InferOneHot(Node& node, Inputs inputs, int /*opset*/) {
  Shape shape = inputs[0]->shape;
  RequireShape(inputs[2], {2});
  shape.insert(shape.begin() + static_cast<ptrdiff_t>(GetAxisAttribute(node, shape.size() + 1)),
               GetCheckedInteger(*inputs[1], 1));
  return {{{inputs[2]->dtype, shape}}};
}

InferenceResult InferCompress(Node& node, Inputs inputs, int /*opset*/) {
  RequireRank(*inputs[0], 1);
  RequireRank(*inputs[1], 1, 1);
  const bool is_flattened = node["axis"].is_null();
  const Shape shape = is_flattened ? Shape{CountElements(inputs[0]->shape)} : inputs[0]->shape;
  const size_t axis = is_flattened ? 0 : GetAxisAttribute(node, shape.size());
  if (inputs[1]->shape[0] > shape[axis])
    throw InputError("inputs[1]: condition has {} elements; the maximum is the axis size {}",
                     inputs[1]->shape[0], shape[axis]);
  return {{{inputs[0]->dtype,
            ReplaceDimension(shape, axis, std::ssize(FindNonZeroIndices(*inputs[1])))}}};
}

InferenceResult InferNonZero(Node& /*node*/, Inputs inputs, int /*opset*/) {
  return {
      {{Dtype::kI64, {std::ssize(inputs[0]->shape), std::ssize(FindNonZeroIndices(*inputs[0]))}}}};
}

InferenceResult InferUnique(Node& node, Inputs inputs, int /*opset*/) {
  const Operand& x = *inputs[0];
  const UniqueResult unique = ComputeUnique(node, x);
  const OutputType index_type = {Dtype::kI64, {std::ssize(unique.first_indices)}};
  const Shape shape =
      node["axis"].is_null()
          ? index_type.shape
          : ReplaceDimension(x.shape, GetAxisAttribute(node, x.shape.size()), index_type.shape[0]);
  return {{{x.dtype, shape}, index_type, {Dtype::kI64, {unique.split.length}}, index_type}};
}

InferenceResult InferNonMaxSuppression(Node& node, Inputs inputs, int /*opset*/) {
  RequireRank(*inputs[1], 3, 3);
  const Shape& scores_shape = inputs[1]->shape;
  RequireShape(inputs[0], {scores_shape[0], scores_shape[2], 4});
  if (CountElementsIgnoringZeroAxes(scores_shape) * static_cast<double>(scores_shape[2]) > 0x1p30)
    throw SizeLimitError("inputs: scores of shape {} exceed the limit of 2^30 box pairs",
                         ToString(scores_shape));
  return {{{Dtype::kI64, {std::ssize(SelectBoxes(node, inputs)) / 3, 3}}}};
}

}  // namespace

std::vector<Operator> MakeIndexOperators() {
  const InputInfo data = {"data"};
  const InputInfo indices = MakeIndexInput("indices", kIndexTypes);
  const InputInfo index_tuples = MakeIndexInput("indices", kInt64Type);
  const AttributeInfo reduction =
      MakeEnumAttribute("reduction", {"none", "add", "mul", "max", "min"}).LimitToOpsets(16);
  return {
      {"Gather", 11, {data, indices}, {"output"}, {MakeIntAttribute("axis", 0)}, InferGather},
      {"GatherElements",
       11,
       {data, indices},
       {"output"},
       {MakeIntAttribute("axis", 0)},
       InferGatherElements},
      {"GatherND",
       11,
       {data, index_tuples},
       {"output"},
       {MakeIntAttribute("batch_dims", 0).LimitToOpsets(12)},
       InferGatherNd},
      {"ScatterElements",
       11,
       {data, indices, {"updates"}},
       {"output"},
       {MakeIntAttribute("axis", 0), reduction},
       InferScatter<InferGatherElements>},
      {"ScatterND",
       11,
       {data, index_tuples, {"updates"}},
       {"output"},
       {reduction},
       InferScatter<InferGatherNd>},
      {"TensorScatter",
       24,
       {{"past_cache"}, {"update"}, MakeIndexInput("write_indices", kInt64Type).MakeOptional()},
       {"present_cache"},
       {MakeIntAttribute("axis", -2), MakeEnumAttribute("mode", {"linear", "circular"})},
       InferTensorScatter},
      {"ReverseSequence",
       10,
       {{"input"}, MakeIndexInput("sequence_lens", kInt64Type)},
       {"Y"},
       {MakeFlagAttribute("batch_axis", 1), MakeFlagAttribute("time_axis")},
       InferReverseSequence},
      {"Trilu",
       14,
       {{"input"}, MakeParameterInput("k").MakeOptional()},
       {"output"},
       {MakeFlagAttribute("upper", 1)},
       InferTrilu},
      {"EyeLike",
       9,
       {{"input"}},
       {"output"},
       {MakeIntAttribute("dtype"), MakeIntAttribute("k", 0)},
       InferEyeLike},
      {"OneHot",
       11,
       {{"indices", kNumericTypes},
        MakeParameterInput("depth", kNumericTypes.WithTypeVariable()),
        {"values"}},
       {"output"},
       {MakeIntAttribute("axis", -1)},
       InferOneHot},
      {"Compress",
       11,
       {{"input"}, MakeIndexInput("condition", kBoolType)},
       {"output"},
       {MakeIntAttribute("axis")},
       InferCompress},
      {"NonZero", 9, {MakeIndexInput("X", kAllTypes)}, {"Y"}, {}, InferNonZero},
      {"Unique",
       11,
       {MakeIndexInput("X", kAllTypes)},
       {"Y", "indices", "inverse_indices", "counts"},
       {MakeIntAttribute("axis"), MakeFlagAttribute("sorted", 1)},
       InferUnique},
      {"NonMaxSuppression",
       10,
       {MakeIndexInput("boxes", kFloat32Type), MakeIndexInput("scores", kFloat32Type),
        MakeParameterInput("max_output_boxes_per_class").MakeOptional(),
        MakeParameterInput("iou_threshold", kFloat32Type).MakeOptional(),
        MakeParameterInput("score_threshold", kFloat32Type).MakeOptional()},
       {"selected_indices"},
       {MakeFlagAttribute("center_point_box")},
       InferNonMaxSuppression},
  };
}

}  // namespace autoscan
