#include "backends/lowering/taps.h"

#include <algorithm>
#include <cmath>

#include "ops/definitions/resample.h"

namespace autoscan {
namespace {

void FinishRow(AxisTaps& table) {
  table.row_starts.push_back(static_cast<int32_t>(table.taps.size()));
}

AxisTaps ComputeSlidingWindowTaps(const WindowAxis& axis, bool count_include_pad) {
  AxisTaps table;
  table.is_identity = axis.kernel == 1 && axis.stride == 1 && axis.output == axis.input;
  for (int64_t output = 0; output < axis.output; ++output) {
    int divisor = 0;
    for (int32_t k = 0; k < axis.kernel; ++k) {
      const int64_t input = output * axis.stride + k * axis.dilation - axis.pad_begin;
      const bool is_inside = input >= 0 && input < axis.input;
      if (is_inside) table.taps.push_back({static_cast<int32_t>(input), k});
      if (is_inside || (count_include_pad && input < axis.input + axis.pad_end)) ++divisor;
    }
    for (Tap& tap : std::span(table.taps).subspan(table.row_starts.back()))
      tap.weight = 1.0 / divisor;
    FinishRow(table);
  }
  return table;
}

// Computes the Resize taps of one axis. Coordinates are computed in f32, as inference engines do.
class ResizeTapBuilder {
 public:
  ResizeTapBuilder(const Node& node, const ResizeAxis& axis)
      : axis_(axis),
        transformation_(node["coordinate_transformation_mode"].string()),
        nearest_mode_(node["nearest_mode"].string()),
        mode_(node["mode"].string()),
        scale_(static_cast<float>(axis.scale_numerator / axis.scale_denominator)),
        scaled_length_(static_cast<float>(static_cast<double>(axis.input) * axis.scale_numerator /
                                          axis.scale_denominator)),
        max_index_(static_cast<float>(axis.input - 1)),
        filter_scale_(node["antialias"].boolean() ? std::min(scale_, 1.0F) : 1.0F),
        cubic_coefficient_(static_cast<float>(node["cubic_coeff_a"].real())),
        exclude_outside_(node["exclude_outside"].boolean()) {}

  AxisTaps BuildTaps() const {
    AxisTaps table;
    for (int64_t output = 0; output < axis_.output; ++output) {
      const float x = ComputeInputCoordinate(static_cast<float>(output));
      if (transformation_ == "tf_crop_and_resize")
        table.is_outside.push_back(x < 0 || x > max_index_);
      if (!table.is_outside.empty() && table.is_outside.back()) {
        table.taps.push_back({0, 0, 1});
      } else if (mode_ == "nearest") {
        table.taps.push_back(
            {static_cast<int32_t>(std::clamp(RoundCoordinate(x), 0.0F, max_index_)), 0, 1});
      } else {
        AddWeights(x, table);
      }
      FinishRow(table);
    }
    return table;
  }

 private:
  float ComputeInputCoordinate(float x) const {
    const float half_pixel = (x + 0.5F) / scale_ - 0.5F;
    if (transformation_ == "half_pixel") return half_pixel;
    if (transformation_ == "asymmetric") return x / scale_;
    if (transformation_ == "tf_half_pixel_for_nn") return (x + 0.5F) / scale_;
    if (transformation_ == "half_pixel_symmetric") {
      return half_pixel +
             (max_index_ + 1) / 2 * (1 - static_cast<float>(axis_.output) / scaled_length_);
    }
    const bool is_single_output = axis_.output == 1;
    if (transformation_ == "pytorch_half_pixel") return is_single_output ? 0 : half_pixel;
    const auto start = static_cast<float>(axis_.roi_start);
    const auto end = static_cast<float>(axis_.roi_end);
    if (is_single_output)
      return transformation_ == "align_corners" ? 0 : (start + end) * max_index_ / 2;
    return start * max_index_ + x * (end - start) * max_index_ / (scaled_length_ - 1);
  }

  float RoundCoordinate(float x) const {
    const float lower = std::floor(x);
    const float fraction = x - lower;
    const bool is_rounded_up = nearest_mode_ == "ceil" ? fraction > 0
                               : nearest_mode_ == "round_prefer_ceil"
                                   ? fraction >= 0.5F
                                   : nearest_mode_ == "round_prefer_floor" && fraction > 0.5F;
    return is_rounded_up ? lower + 1 : lower;
  }

  float ComputeWeight(float distance, bool is_cubic) const {
    if (!is_cubic) return std::max(1 - distance, 0.0F);
    if (distance >= 2) return 0;
    if (distance > 1) return cubic_coefficient_ * (distance - 1) * (distance - 2) * (distance - 2);
    return (distance - 1) * ((cubic_coefficient_ + 2) * distance * distance - distance - 1);
  }

  void AddWeights(float x, AxisTaps& table) const {
    const bool is_cubic = mode_ == "cubic";
    const auto radius = static_cast<int32_t>(std::ceil((is_cubic ? 2.0F : 1.0F) / filter_scale_));
    const auto center = static_cast<int32_t>(std::floor(x));
    double weight_sum = 0;
    for (int32_t input = center - radius + 1; input <= center + radius; ++input) {
      const auto clamped = static_cast<int32_t>(std::clamp<int64_t>(input, 0, axis_.input - 1));
      const float weight =
          ComputeWeight(std::abs(static_cast<float>(input) - x) * filter_scale_, is_cubic);
      if (weight == 0 || (exclude_outside_ && clamped != input)) continue;
      table.taps.push_back({clamped, 0, weight});
      weight_sum += weight;
    }
    for (Tap& tap : std::span(table.taps).subspan(table.row_starts.back()))
      tap.weight /= weight_sum;
  }

  const ResizeAxis& axis_;
  std::string_view transformation_;
  std::string_view nearest_mode_;
  std::string_view mode_;
  float scale_;
  float scaled_length_;
  float max_index_;
  float filter_scale_;
  float cubic_coefficient_;
  bool exclude_outside_;
};

}  // namespace

AxisTaps MakeIdentityTaps(int64_t size) {
  AxisTaps table{.is_identity = true};
  for (int32_t i = 0; i < size; ++i) {
    table.taps.push_back({i, 0, 1});
    FinishRow(table);
  }
  return table;
}

std::vector<AxisTaps> ComputeWindowTaps(const NodeInvocation& invocation) {
  const Shape& shape = invocation.inputs[0]->shape;
  std::vector<AxisTaps> tables = {MakeIdentityTaps(shape[0]), MakeIdentityTaps(shape[1])};
  for (const WindowAxis& axis : ComputeWindowAxes(invocation.node, shape)) {
    tables.push_back(
        ComputeSlidingWindowTaps(axis, invocation.node["count_include_pad"].boolean()));
  }
  return tables;
}

std::vector<AxisTaps> ComputeResizeTaps(const NodeInvocation& invocation) {
  std::vector<AxisTaps> tables;
  for (const ResizeAxis& axis : ComputeResizeAxes(invocation.node, invocation.operands)) {
    tables.push_back(axis.is_identity() ? MakeIdentityTaps(axis.input)
                                        : ResizeTapBuilder(invocation.node, axis).BuildTaps());
  }
  return tables;
}

Shape ComputeMaxPoolIndexStrides(const NodeInvocation& invocation) {
  const Shape& shape = invocation.inputs[0]->shape;
  Shape strides = ComputeRowMajorStrides(shape);
  if (!invocation.node["storage_order"].boolean()) return strides;
  for (size_t axis = 2; axis < shape.size(); ++axis) {
    strides[axis] = axis == 2 ? 1 : strides[axis - 1] * shape[axis - 1];
  }
  return strides;
}

}  // namespace autoscan
