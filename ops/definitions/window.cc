#include "ops/definitions/window.h"

#include <algorithm>
#include <functional>

#include "ops/base/error.h"
#include "ops/definitions/registry.h"
#include "ops/graph/operator.h"

namespace autoscan {
namespace {

void CheckIntegerList(const Node& node, std::string_view name, size_t expected_count,
                      int64_t min_value) {
  if (node[name].is_null()) throw InputError("attributes: {} requires \"{}\"", node.op->name, name);
  const Value::List& items = node[name].list();
  if (items.size() != expected_count || std::ranges::any_of(items, [&](const Value& item) {
        return item.integer() < min_value || item.integer() > kMaxElements;
      })) {
    throw InputError("attributes.{}: expected {} integers from {} to {}, got {}", name,
                     expected_count, min_value, kMaxElements, node[name].ToString().substr(0, 60));
  }
}

void ResolveWindowAttributes(Node& node, size_t spatial_rank) {
  const Value& auto_pad = node["auto_pad"];
  if (!auto_pad.is_null() && auto_pad.string() != "NOTSET" && !node["pads"].is_null())
    throw InputError("attributes.pads: must be omitted when auto_pad is {}", auto_pad.string());
  SetDefaultAttribute(node, "strides", Shape(spatial_rank, 1));
  SetDefaultAttribute(node, "dilations", Shape(spatial_rank, 1));
  SetDefaultAttribute(node, "pads", Shape(2 * spatial_rank, 0));
  for (const char* name : {"kernel_shape", "strides", "dilations"})
    CheckIntegerList(node, name, spatial_rank, 1);
  CheckIntegerList(node, "pads", 2 * spatial_rank, 0);
  CheckShape(node["kernel_shape"].integers());
}

// The operation count of the result is the total number of elements in all windows.
InferenceResult InferSlidingWindow(Node& node, const Operand& x, int64_t channel_count) {
  ResolveWindowAttributes(node, x.shape.size() - 2);
  Shape shape = {x.shape[0], channel_count};
  for (const WindowAxis& axis : ComputeWindowAxes(node, x.shape)) shape.push_back(axis.output);
  return {{{x.dtype, shape}},
          CountElementsIgnoringZeroAxes(shape) *
              CountElementsIgnoringZeroAxes(node["kernel_shape"].integers())};
}

void ResolveKernelShape(Node& node, const Value& kernel) {
  SetDefaultAttribute(node, "kernel_shape", kernel);
  if (node["kernel_shape"] != kernel)
    throw InputError("attributes.kernel_shape: {} differs from the spatial shape of W, {}",
                     node["kernel_shape"].ToString().substr(0, 60), kernel.ToString());
}

InferenceResult InferFloatConv(Node& node, Inputs inputs, int /*opset*/) {
  return InferConv(node, *inputs[0], *inputs[1], inputs[2]);
}

InferenceResult InferPool(Node& node, Inputs inputs, int /*opset*/) {
  RequireRank(*inputs[0], 3);
  if (!node["p"].is_null()) GetCheckedInteger(node, "p", 1);
  InferenceResult inferred = InferSlidingWindow(node, *inputs[0], inputs[0]->shape[1]);
  inferred.outputs.push_back({Dtype::kI64, inferred.outputs[0].shape});
  return inferred;
}

Shape ComputeTransposedOutputShape(const Node& node, Inputs inputs, int64_t channel_count) {
  Shape shape = {inputs[0]->shape[0], channel_count};
  for (const WindowAxis& axis : ComputeTransposedWindowAxes(node, inputs))
    shape.push_back(axis.input);
  CheckShape(shape);
  return shape;
}

InferenceResult InferConvTranspose(Node& node, Inputs inputs, int /*opset*/) {
  const Operand& x = *inputs[0];
  const Shape& w = inputs[1]->shape;
  RequireRank(x, 3);
  const size_t spatial_rank = x.shape.size() - 2;
  const int64_t group = GetCheckedInteger(node, "group", 1);
  if (w.size() != x.shape.size() || w[0] != x.shape[1] || w[0] % group != 0) {
    throw InputError(
        "inputs[1]: W {} is incompatible with X {} with group {}; expected [C, M / group, k1, ...]",
        ToString(w), ToString(x.shape), group);
  }
  RequireShape(inputs[2], {w[1] * group});
  ResolveKernelShape(node, SliceShape(w, 2));
  ResolveWindowAttributes(node, spatial_rank);
  SetDefaultAttribute(node, "output_padding", Shape(spatial_rank, 0));
  CheckIntegerList(node, "output_padding", spatial_rank, 0);
  if (!node["output_shape"].is_null()) CheckIntegerList(node, "output_shape", spatial_rank, 0);
  return {
      {{x.dtype, ComputeTransposedOutputShape(node, inputs, w[1] * group)}},
      4 * CountElementsIgnoringZeroAxes(x.shape) * CountElementsIgnoringZeroAxes(SliceShape(w, 1))};
}

InferenceResult InferMaxUnpool(Node& node, Inputs inputs, int /*opset*/) {
  const Operand& x = *inputs[0];
  RequireRank(x, 3);
  RequireShape(inputs[1], x.shape);
  RequireShape(inputs[2], {std::ssize(x.shape)});
  ResolveWindowAttributes(node, x.shape.size() - 2);
  const Shape default_shape = ComputeTransposedOutputShape(node, inputs, x.shape[1]);
  RequireElementsInRange(inputs[1], 0, CountElements(default_shape) - 1);
  const Shape shape = inputs[2] != nullptr ? GetCheckedIntegers(*inputs[2], 0) : default_shape;
  if (!std::ranges::equal(default_shape, shape, std::less_equal()))
    throw InputError("inputs[2]: output_shape must be at least {} on every axis, got {}",
                     ToString(default_shape), ToString(shape));
  return {{{x.dtype, shape}}};
}

InferenceResult InferCol2Im(Node& node, Inputs inputs, int /*opset*/) {
  const Operand& x = *inputs[0];
  RequireRank(x, 3, 3);
  const Shape image_shape = GetCheckedIntegers(*inputs[1], 0);
  CheckShape(image_shape);
  SetDefaultAttribute(node, "kernel_shape", GetCheckedIntegers(*inputs[2], 1));
  ResolveWindowAttributes(node, image_shape.size());
  const int64_t block_element_count = CountElements(node["kernel_shape"].integers());
  Shape block_counts;
  for (const WindowAxis& axis : ComputeTransposedWindowAxes(node, inputs))
    block_counts.push_back(axis.output);
  CheckShape(block_counts);
  RequireShape(&x, {x.shape[0], x.shape[1] / block_element_count * block_element_count,
                    CountElements(block_counts)});
  return {{{x.dtype, ConcatShapes({x.shape[0], x.shape[1] / block_element_count}, image_shape)}}};
}

// Returns the window that the attributes specify. WindowAxis::output is not computed.
std::vector<WindowAxis> ReadWindowAttributes(const Node& node, const Shape& sizes) {
  const Value::List& kernel = node["kernel_shape"].list();
  const Value::List& strides = node["strides"].list();
  const Value::List& dilations = node["dilations"].list();
  const Value::List& pads = node["pads"].list();
  std::vector<WindowAxis> axes(sizes.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    axes[i] = {.input = sizes[i],
               .kernel = kernel[i].integer(),
               .stride = strides[i].integer(),
               .dilation = dilations[i].integer(),
               .pad_begin = pads[i].integer(),
               .pad_end = pads[axes.size() + i].integer()};
  }
  return axes;
}

void ApplySamePadding(WindowAxis& axis, bool is_same_upper) {
  axis.output = (axis.input + axis.stride - 1) / axis.stride;
  const int64_t total_padding =
      std::max<int64_t>((axis.output - 1) * axis.stride + axis.span() - axis.input, 0);
  axis.pad_begin = is_same_upper ? total_padding / 2 : total_padding - total_padding / 2;
  axis.pad_end = total_padding - axis.pad_begin;
}

void CountWindows(WindowAxis& axis, bool is_ceil_mode) {
  const int64_t padded_size = axis.input + axis.pad_begin + axis.pad_end;
  const int64_t max_start = padded_size - axis.span() + (is_ceil_mode ? axis.stride - 1 : 0);
  if (max_start < 0) {
    throw InputError("attributes: the dilated window size {} exceeds the padded axis size {}",
                     axis.span(), padded_size);
  }
  axis.output = max_start / axis.stride + 1;
  // ONNX: "Sliding windows that would start in the right padded region are ignored."
  if (is_ceil_mode && (axis.output - 1) * axis.stride >= axis.input + axis.pad_begin) --axis.output;
}

template <auto Projection>
Value ProjectWindowAxes(const Node& node, Inputs inputs) {
  Value::List values;
  for (const WindowAxis& axis : ComputeWindowAxes(node, inputs[0]->shape)) {
    values.emplace_back(std::invoke(Projection, axis));
  }
  return values;
}

int64_t ComputeOverhang(const WindowAxis& axis) {
  return std::max<int64_t>(axis.end_overhang() - axis.pad_end, 0);
}

std::vector<AttributeInfo> MakeWindowAttributes(int dilations_first_opset,
                                                std::vector<AttributeInfo> attributes) {
  attributes.insert(attributes.end(),
                    {MakeEnumAttribute("auto_pad", {"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"}),
                     MakeIntsAttribute("kernel_shape"), MakeIntsAttribute("strides"),
                     MakeIntsAttribute("dilations").LimitToOpsets(dilations_first_opset),
                     MakeIntsAttribute("pads")});
  return attributes;
}

}  // namespace

std::vector<WindowAxis> ComputeWindowAxes(const Node& node, const Shape& input) {
  const std::string_view auto_pad =
      node["auto_pad"].is_null() ? std::string_view("NOTSET") : node["auto_pad"].string();
  std::vector<WindowAxis> axes = ReadWindowAttributes(node, SliceShape(input, 2, input.size()));
  for (WindowAxis& axis : axes) {
    if (auto_pad.starts_with("SAME")) {
      ApplySamePadding(axis, auto_pad == "SAME_UPPER");
    } else {
      CountWindows(axis, node["ceil_mode"].boolean() && auto_pad == "NOTSET");
    }
  }
  return axes;
}

std::vector<WindowAxis> ComputeTransposedWindowAxes(const Node& node, Inputs inputs) {
  if (node.op->name == "Col2Im")
    return ComputeWindowAxes(node, ConcatShapes({1, 1}, GetIntegerElements(inputs[1]->data())));
  const std::string auto_pad = node["auto_pad"].is_null() ? "" : node["auto_pad"].string();
  const Value& output_shape = node["output_shape"];
  const Value& output_padding = node["output_padding"];
  std::vector<WindowAxis> axes = ReadWindowAttributes(node, SliceShape(inputs[0]->shape, 2));
  for (size_t i = 0; i < axes.size(); ++i) {
    WindowAxis& axis = axes[i];
    axis.output = axis.input;
    const int64_t unpadded_size =
        (axis.output - 1) * axis.stride + axis.span() +
        (output_padding.is_null() ? 0 : output_padding.list()[i].integer());
    axis.input = unpadded_size - axis.pad_begin - axis.pad_end;
    if (output_shape.is_null() && !auto_pad.starts_with("SAME")) continue;
    axis.input =
        output_shape.is_null() ? axis.output * axis.stride : output_shape.list()[i].integer();
    // The shift rounds toward negative infinity, so an output that is longer than the extent of the
    // windows is padded at its end.
    const int64_t half_padding = (unpadded_size - axis.input) >> 1;
    axis.pad_begin =
        auto_pad == "SAME_UPPER" ? half_padding : unpadded_size - axis.input - half_padding;
    axis.pad_end = unpadded_size - axis.input - axis.pad_begin;
  }
  return axes;
}

InferenceResult InferConv(Node& node, const Operand& x, const Operand& w, const Operand* b) {
  RequireRank(x, 3);
  const int64_t group = GetCheckedInteger(node, "group", 1);
  if (w.shape.size() != x.shape.size() || w.shape[1] * group != x.shape[1] ||
      w.shape[0] % group != 0) {
    throw InputError(
        "inputs: W {} is incompatible with X {} with group {}; expected [M, C / group, k1, ...] "
        "with M a "
        "multiple of group",
        ToString(w.shape), ToString(x.shape), group);
  }
  RequireShape(b, {w.shape[0]});
  ResolveKernelShape(node, SliceShape(w.shape, 2));
  InferenceResult inferred = InferSlidingWindow(node, x, w.shape[0]);
  inferred.operation_count *= static_cast<double>(std::max<int64_t>(w.shape[1], 1));
  return inferred;
}

std::vector<AttributeInfo> MakeConvAttributes() {
  return MakeWindowAttributes(1, {MakeIntAttribute("group", 1)});
}

std::vector<DerivedAttribute> MakeWindowDerivedAttributes() {
  return {{"pad_begin", ProjectWindowAxes<&WindowAxis::pad_begin>},
          {"pad_end", ProjectWindowAxes<&WindowAxis::pad_end>},
          {"overhang", ProjectWindowAxes<ComputeOverhang>}};
}

std::vector<Operator> MakeWindowOperators() {
  const InputInfo x = {"X", kFloatTypes};
  const std::vector<InputInfo> conv_inputs = {
      x, {"W", kFloatTypes}, MakeOptionalInput("B", kFloatTypes)};
  const AttributeInfo ceil_mode = MakeFlagAttribute("ceil_mode").LimitToOpsets(10);
  return {
      {"Conv",
       1,
       conv_inputs,
       {"Y"},
       MakeConvAttributes(),
       InferFloatConv,
       MakeWindowDerivedAttributes()},
      {"ConvTranspose",
       1,
       conv_inputs,
       {"Y"},
       MakeWindowAttributes(1, {MakeIntAttribute("group", 1), MakeIntsAttribute("output_padding"),
                                MakeIntsAttribute("output_shape")}),
       InferConvTranspose},
      {"MaxPool",
       1,
       {{"X", kFloatTypes | kByteTypes}},
       {"Y", "Indices"},
       MakeWindowAttributes(10, {ceil_mode, MakeFlagAttribute("storage_order").LimitToOpsets(8)}),
       InferPool,
       MakeWindowDerivedAttributes()},
      {"AveragePool",
       1,
       {x},
       {"Y"},
       MakeWindowAttributes(19,
                            {ceil_mode, MakeFlagAttribute("count_include_pad").LimitToOpsets(7)}),
       InferPool,
       MakeWindowDerivedAttributes()},
      {"LpPool",
       2,
       {x},
       {"Y"},
       MakeWindowAttributes(18, {ceil_mode.LimitToOpsets(18), MakeIntAttribute("p", 2)}),
       InferPool,
       MakeWindowDerivedAttributes()},
      {"MaxUnpool",
       9,
       {x, MakeIndexInput("I", kInt64Type), MakeParameterInput("output_shape").MakeOptional()},
       {"output"},
       {MakeIntsAttribute("kernel_shape"), MakeIntsAttribute("strides"), MakeIntsAttribute("pads")},
       InferMaxUnpool},
      {"Col2Im",
       18,
       {{"input"}, MakeParameterInput("image_shape"), MakeParameterInput("block_shape")},
       {"output"},
       {MakeIntsAttribute("strides"), MakeIntsAttribute("dilations"), MakeIntsAttribute("pads")},
       InferCol2Im},
  };
}

}  // namespace autoscan
