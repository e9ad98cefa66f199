#include "ops/definitions/resample.h"

#include <algorithm>
#include <cmath>

#include "ops/base/error.h"
#include "ops/definitions/registry.h"

namespace autoscan {
namespace {

// An empty tensor counts as omitted, because that is the only way to omit an input in opset 11.
bool IsNonEmpty(const Operand* input) {
  return input != nullptr && CountElements(input->shape) != 0;
}

std::vector<double> GetCheckedValues(const Operand& input, size_t expected_count) {
  if (CountElements(input.shape) != static_cast<int64_t>(expected_count)) {
    throw InputError("inputs: {} must have {} values, got {}", input.name, expected_count,
                     CountElements(input.shape));
  }
  std::vector<double> values = WidenElements<double>(input.data());
  for (const double value : values) {
    if (!(std::abs(value) <= kMaxElements)) {
      throw SizeLimitError("inputs: {} contains {}, whose magnitude exceeds the limit of {}",
                           input.name, value, kMaxElements);
    }
  }
  return values;
}

void ApplyScales(const Operand& input, const std::vector<ResizeAxis*>& axes) {
  const std::vector<double> scales = GetCheckedValues(input, axes.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    if (scales[i] <= 0) throw InputError("inputs[2]: scales must be positive, got {}", scales[i]);
    axes[i]->scale_numerator = scales[i];
    axes[i]->output = static_cast<int64_t>(static_cast<double>(axes[i]->input) * scales[i]);
  }
}

void ApplySizes(const Operand& input, const std::vector<ResizeAxis*>& axes) {
  const std::vector<double> sizes = GetCheckedValues(input, axes.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    if (sizes[i] < 0 || (sizes[i] > 0 && axes[i]->input == 0)) {
      throw InputError(
          "inputs[3]: an axis of size {} cannot be resized to {}; expected a non-negative size, "
          "and 0 for an empty axis",
          axes[i]->input, sizes[i]);
    }
    axes[i]->output = static_cast<int64_t>(sizes[i]);
    if (axes[i]->input == 0) continue;
    axes[i]->scale_numerator = sizes[i];
    axes[i]->scale_denominator = static_cast<double>(axes[i]->input);
  }
}

void KeepAspectRatio(const std::vector<ResizeAxis*>& axes, bool is_not_larger) {
  const auto [min_scale_axis, max_scale_axis] = std::ranges::minmax(
      axes, {},
      [](const ResizeAxis* axis) { return axis->scale_numerator / axis->scale_denominator; });
  const ResizeAxis reference_axis = is_not_larger ? *min_scale_axis : *max_scale_axis;
  for (ResizeAxis* axis : axes) {
    axis->scale_numerator = reference_axis.scale_numerator;
    axis->scale_denominator = reference_axis.scale_denominator;
    axis->output = std::llround(static_cast<double>(axis->input) * reference_axis.scale_numerator /
                                reference_axis.scale_denominator);
  }
}

void ApplyRoi(const Operand* input, const std::vector<ResizeAxis*>& axes) {
  if (input == nullptr)
    throw InputError("inputs[1]: roi is omitted, but tf_crop_and_resize requires it");

  const std::vector<double> roi = GetCheckedValues(*input, 2 * axes.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    axes[i]->roi_start = roi[i];
    axes[i]->roi_end = roi[axes.size() + i];
  }
}

InferenceResult InferResize(Node& node, Inputs inputs, int opset) {
  const Operand& x = *inputs[0];
  const std::string& transformation = node["coordinate_transformation_mode"].string();
  if (transformation == "half_pixel_symmetric" && opset < 19) {
    throw InputError(
        "attributes.coordinate_transformation_mode: half_pixel_symmetric requires opset 19 or "
        "later, got {}",
        opset);
  }
  const bool is_nearest = node["mode"].string() == "nearest";
  RequireDtype(is_nearest || x.dtype != Dtype::kBool, x);
  Shape shape;
  double tap_count = 1;
  Shape max_intermediate_shape;  // An implementation may resize the axes in any order.
  for (const ResizeAxis& axis : ComputeResizeAxes(node, inputs)) {
    shape.push_back(axis.output);
    max_intermediate_shape.push_back(std::max(axis.input, axis.output));
    if (!is_nearest && !axis.is_identity()) tap_count *= node["mode"].string() == "cubic" ? 4 : 2;
  }
  CheckShape(max_intermediate_shape);
  return {{{x.dtype, shape}},
          CountElementsIgnoringZeroAxes(max_intermediate_shape) * std::max(tap_count, 8.0)};
}

InferenceResult InferGridSample(Node& node, Inputs inputs, int opset) {
  const Operand& x = *inputs[0];
  const Operand& grid = *inputs[1];
  RequireRank(x, opset < 20 ? 4 : 3, opset < 20 ? 4 : kMaxRank);
  RequireRank(grid, x.shape.size(), x.shape.size());
  const size_t spatial_rank = x.shape.size() - 2;
  const Shape grid_shape = SliceShape(grid.shape, 1, spatial_rank + 1);
  RequireShape(&grid, ConcatShapes(ConcatShapes({x.shape[0]}, grid_shape),
                                   {static_cast<int64_t>(spatial_rank)}));
  if (CountElements(SliceShape(x.shape, 2)) == 0)
    throw InputError("inputs[0]: X has shape {}; expected nonzero spatial dimensions",
                     ToString(x.shape));
  SetDefaultAttribute(node, "mode", opset < 20 ? "bilinear" : "linear");
  const std::string& mode = node["mode"].string();
  if (mode != "nearest" && mode.starts_with("bi") != (opset < 20))
    throw InputError("attributes.mode: {} is invalid in opset {}; expected nearest, {}", mode,
                     opset, opset < 20 ? "bilinear or bicubic" : "linear or cubic");
  const Shape shape = ConcatShapes(SliceShape(x.shape, 0, 2), grid_shape);
  return {{{x.dtype, shape}},
          8 * CountElementsIgnoringZeroAxes(shape) *
              std::pow(mode.ends_with("cubic") ? 4 : 2, spatial_rank)};
}

InferenceResult InferAffineGrid(Node& /*node*/, Inputs inputs, int /*opset*/) {
  const Shape size = GetCheckedIntegers(*inputs[1], 0);
  if (size.size() != 4 && size.size() != 5)
    throw InputError("inputs[1]: size must be [N, C, H, W] or [N, C, D, H, W], got {}",
                     ToString(size));
  const int64_t spatial_rank = std::ssize(size) - 2;
  RequireShape(inputs[0], {size[0], spatial_rank, spatial_rank + 1});
  return {{{inputs[0]->dtype,
            ConcatShapes(ConcatShapes({size[0]}, SliceShape(size, 2)), {spatial_rank})}}};
}

InferenceResult InferRoiAlign(Node& node, Inputs inputs, int opset) {
  const Operand& x = *inputs[0];
  RequireRank(x, 4, 4);
  RequireRank(*inputs[2], 1, 1);
  const int64_t roi_count = inputs[2]->shape[0];
  RequireShape(inputs[1], {roi_count, 4});
  RequireElementsInRange(inputs[2], 0, x.shape[0] - 1);
  if (x.shape[2] * x.shape[3] == 0)
    throw InputError("inputs[0]: X has shape {}; expected nonzero spatial dimensions",
                     ToString(x.shape));
  SetDefaultAttribute(node, "coordinate_transformation_mode",
                      opset < 16 ? "output_half_pixel" : "half_pixel");
  const Shape shape = {roi_count, x.shape[1], GetCheckedInteger(node, "output_height", 1),
                       GetCheckedInteger(node, "output_width", 1)};
  double max_coordinate = 1;
  for (const double value : WidenElements<double>(inputs[1]->data())) {
    const double scaled = std::abs(value * node["spatial_scale"].real());
    if (!(scaled <= kMaxElements))
      throw SizeLimitError(
          "inputs[1]: the scaled coordinate magnitude {} in rois exceeds the limit of {}", scaled,
          kMaxElements);
    max_coordinate = std::max(max_coordinate, scaled);
  }
  const auto sampling_ratio = static_cast<double>(GetCheckedInteger(node, "sampling_ratio", 0));
  const auto estimate_sample_count = [&](int64_t bin_count) {
    return sampling_ratio > 0 ? sampling_ratio
                              : 1 + max_coordinate / static_cast<double>(bin_count);
  };
  return {{{x.dtype, shape}},
          8 * CountElementsIgnoringZeroAxes(shape) * estimate_sample_count(shape[2]) *
              estimate_sample_count(shape[3])};
}

}  // namespace

std::vector<ResizeAxis> ComputeResizeAxes(const Node& node, Inputs inputs) {
  const Shape& shape = inputs[0]->shape;
  std::vector<ResizeAxis> resize_axes;
  resize_axes.reserve(shape.size());
  for (const int64_t size : shape) resize_axes.push_back({size, size});
  std::vector<ResizeAxis*> selected_axes;
  const Value& axes = node["axes"];
  for (const size_t axis : axes.is_null() ? MakeRowMajorOrder(shape.size())
                                          : NormalizeAxes(axes.integers(), shape.size())) {
    selected_axes.push_back(&resize_axes[axis]);
  }
  if (IsNonEmpty(inputs[2]) == IsNonEmpty(inputs[3])) {
    throw InputError(
        "inputs: Resize requires exactly one of scales and sizes to be non-empty, got {}",
        IsNonEmpty(inputs[2]) ? "both" : "neither");
  }
  if (IsNonEmpty(inputs[2])) {
    ApplyScales(*inputs[2], selected_axes);
  } else {
    ApplySizes(*inputs[3], selected_axes);
    const std::string& policy = node["keep_aspect_ratio_policy"].string();
    if (policy != "stretch") KeepAspectRatio(selected_axes, policy == "not_larger");
  }
  if (node["coordinate_transformation_mode"].string() == "tf_crop_and_resize") {
    ApplyRoi(inputs[1], selected_axes);
  }
  return resize_axes;
}

std::vector<Operator> MakeResampleOperators() {
  // tf_half_pixel_for_nn exists only in opset 11, but the ONNX node tests still use it.
  const Names transformations = {
      "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",  "align_corners",
      "asymmetric", "tf_crop_and_resize",   "tf_half_pixel_for_nn"};
  return {
      {"Resize",
       11,
       {{"X"},
        MakeParameterInput("roi", kFloatTypes).MakeOptional(),
        MakeParameterInput("scales", kFloat32Type).MakeOptional(),
        MakeParameterInput("sizes").MakeOptional()},
       {"Y"},
       {MakeEnumAttribute("mode", {"nearest", "linear", "cubic"}),
        MakeEnumAttribute("coordinate_transformation_mode", transformations),
        MakeEnumAttribute("nearest_mode",
                          {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}),
        MakeFloatAttribute("cubic_coeff_a", -0.75F), MakeFlagAttribute("exclude_outside"),
        MakeFloatAttribute("extrapolation_value", 0),
        MakeFlagAttribute("antialias").LimitToOpsets(18),
        MakeIntsAttribute("axes").LimitToOpsets(18),
        MakeEnumAttribute("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"})
            .LimitToOpsets(18)},
       InferResize},
      {"GridSample",
       16,
       {{"X"}, {"grid", kFloatTypes}},
       {"Y"},
       {MakeFlagAttribute("align_corners"),
        {"mode", AttributeType::kString, {}, {"linear", "nearest", "cubic", "bilinear", "bicubic"}},
        MakeEnumAttribute("padding_mode", {"zeros", "border", "reflection"})},
       InferGridSample},
      {"AffineGrid",
       20,
       {{"theta", kFloatTypes}, MakeParameterInput("size")},
       {"grid"},
       {MakeFlagAttribute("align_corners")},
       InferAffineGrid},
      {"RoiAlign",
       10,
       {{"X", kFloatTypes},
        MakeIndexInput("rois", kFloatTypes),
        MakeIndexInput("batch_indices", kInt64Type)},
       {"Y"},
       {{"coordinate_transformation_mode",
         AttributeType::kString,
         {},
         {"half_pixel", "output_half_pixel"},
         16},
        MakeEnumAttribute("mode", {"avg", "max"}),
        MakeIntAttribute("output_height", 1),
        MakeIntAttribute("output_width", 1),
        MakeIntAttribute("sampling_ratio", 0),
        MakeFloatAttribute("spatial_scale", 1)},
       InferRoiAlign},
  };
}

}  // namespace autoscan
