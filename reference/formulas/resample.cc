// The reference formula for Resize.
#include <cmath>

#include "reference/bounds/sums.h"
#include "reference/formulas/filter.h"
#include "reference/formulas/source_points.h"

namespace autoscan {
namespace {

// Indexed by axis, then by output position.
using SourcePoints = std::vector<std::vector<SourcePoint>>;

int64_t FindNearestIndex(long double coordinate, std::string_view nearest_mode,
                         int64_t input_length) {
  const long double index = nearest_mode == "floor"               ? std::floor(coordinate)
                            : nearest_mode == "ceil"              ? std::ceil(coordinate)
                            : nearest_mode == "round_prefer_ceil" ? std::floor(coordinate + 0.5)
                                                                  : std::ceil(coordinate - 0.5);
  return static_cast<int64_t>(std::clamp<long double>(index, 0, input_length - 1));
}

// If a coordinate is halfway between two elements, or within its error of a rounding boundary,
// either element is accepted.
template <typename Real>
void ResizeNearest(NodeEvaluation<Real>& evaluation, const SourcePoints& points) {
  const BoundedTensor<Real>& x = *evaluation.inputs[0];
  BoundedTensor<Real>& y = evaluation.outputs[0];
  const std::string& mode = evaluation.node["nearest_mode"].string();
  const Shape strides = ComputeRowMajorStrides(x.shape);
  // The offsets of the nearest element, and of the lowest and highest accepted elements.
  std::array<AxisOffsets, 3> offsets;
  for (AxisOffsets& axis_offsets : offsets) axis_offsets.resize(points.size());
  for (size_t axis = 0; axis < points.size(); ++axis) {
    for (const SourcePoint& point : points[axis]) {
      const double coordinate_error = !point.is_exact             ? point.coordinate_error
                                      : mode.starts_with("round") ? 0x1p-30
                                                                  : 0;
      const std::array coordinates = {point.coordinate, point.coordinate - coordinate_error,
                                      point.coordinate + coordinate_error};
      for (size_t i = 0; i < coordinates.size(); ++i) {
        offsets[i][axis].push_back(FindNearestIndex(coordinates[i], mode, x.shape[axis]) *
                                   strides[axis]);
      }
    }
  }
  y.value = SelectByIndex(x.value, ExpandOffsets(offsets[0]));
  if (offsets[1] == offsets[2]) return;
  y.is_alternative_result = [offsets, strides, shape = y.shape, values = x.value](size_t i,
                                                                                  Real actual) {
    AxisOffsets candidates(shape.size());
    const Shape position = UnravelIndex(shape, static_cast<int64_t>(i));
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      for (int64_t offset = offsets[1][axis][position[axis]];
           offset <= offsets[2][axis][position[axis]]; offset += strides[axis]) {
        candidates[axis].push_back(static_cast<int32_t>(offset));
      }
    }
    return std::ranges::any_of(SelectByIndex(values, ExpandOffsets(candidates)), [&](Real value) {
      return value == actual || (std::isnan(value) && std::isnan(actual));
    });
  };
}

template <typename Real>
struct FilterWindow {
  // Pairs of input position and weight. The weights sum to 1.
  std::vector<std::pair<int64_t, Real>> taps;
  // The error of each weight that results from the error of the source coordinate.
  Real coordinate_weight_error = 0;
  Real filter_weight_error =
      0;  // The error of each weight that results from evaluating the filter.
};

// Sets `window` to the taps for `point`. `scale` is below 1 if antialiasing widens the filter.
template <typename Real>
void ComputeFilterWindow(const InterpolationFilter& filter, const SourcePoint& point,
                         long double scale, int64_t input_length, FilterWindow<Real>& window) {
  window.taps.clear();
  const long double support_radius = filter.radius() / scale + point.coordinate_error;
  const long double coordinate =
      std::clamp(point.coordinate, -2 * support_radius, input_length + 2 * support_radius);
  long double weight_sum = 0;
  for (auto j = static_cast<int64_t>(std::ceil(coordinate - support_radius));
       j <= coordinate + support_radius; ++j) {
    if (filter.exclude_outside && (j < 0 || j >= input_length)) continue;
    const long double weight = filter(std::abs(j - coordinate) * scale);
    window.taps.emplace_back(std::clamp<int64_t>(j, 0, input_length - 1), weight);
    weight_sum += weight;
  }
  for (auto& tap : window.taps) tap.second /= weight_sum;
  // A kernel that clamps the coordinate to 0 still reads element 1, with a weight of 0.
  if (coordinate < 0 && input_length > 1 && !window.taps.empty()) window.taps.emplace_back(1, 0);
  const long double coordinate_weight_error =
      filter.unit_roundoff == 0 ? 0 : filter.max_slope() * scale * point.coordinate_error;
  // The minimum weight sum by which a kernel may divide. If it is 0, the errors are infinite.
  const long double min_divisor = std::max(
      std::abs(weight_sum) - (coordinate_weight_error + filter.weight_error()) * window.taps.size(),
      0.0L);
  window.coordinate_weight_error = coordinate_weight_error / min_divisor;
  window.filter_weight_error = filter.weight_error() / min_divisor;
}

template <typename Real>
BoundedTensor<Real> InterpolateAxis(const BoundedTensor<Real>& x, size_t axis,
                                    const InterpolationFilter& filter,
                                    const std::vector<SourcePoint>& points, long double scale) {
  const auto [outer, length, inner] = SplitAtAxis(x.shape, axis);
  BoundedTensor<Real> y{x.dtype, x.shape};
  y.shape[axis] = std::ssize(points);
  y.value.resize(CountElements(y.shape));
  y.error.resize(y.value.size());
  FilterWindow<Real> window;
  for (int64_t p = 0; p < std::ssize(points); ++p) {
    ComputeFilterWindow(filter, points[p], scale, length, window);
    for (int64_t o = 0; o < outer; ++o) {
      for (int64_t i = 0; i < inner; ++i) {
        const int64_t row_start = o * length * inner + i;
        Real value = 0;
        for (const auto& [j, weight] : window.taps) {
          if (weight != 0) value += weight * x.value[row_start + j * inner];
        }
        Real error = window.taps.empty() ? HUGE_VAL : 0;
        for (const auto& [j, weight] : window.taps) {
          const Real term = x.value[row_start + j * inner];
          // The weights sum to 1 for every coordinate, so the coordinate error affects only the
          // differences between the terms and the result.
          error +=
              (std::abs(weight) + window.coordinate_weight_error + window.filter_weight_error) *
                  x.error[row_start + j * inner] +
              window.coordinate_weight_error * std::abs(term - value) +
              window.filter_weight_error * (std::abs(term) + std::abs(value));
        }
        y.value[(o * std::ssize(points) + p) * inner + i] = value;
        y.error[(o * std::ssize(points) + p) * inner + i] = error;
      }
    }
  }
  return y;
}

template <typename Real>
void ResizeWithFilter(NodeEvaluation<Real>& evaluation, const std::vector<ResizeAxis>& axes,
                      const SourcePoints& points) {
  const Node& node = evaluation.node;
  const Precision& precision = evaluation.precision;
  // ONNX's scales and coefficients are f32, so a kernel may compute the weights in f32 for any
  // dtype.
  const InterpolationFilter filter{
      node["mode"].string() == "cubic", node["cubic_coeff_a"].real(),
      node["exclude_outside"].boolean(),
      precision.unit_roundoff == 0 ? 0 : std::max(precision.unit_roundoff, 0x1p-24)};
  std::vector<long double> scales;
  double term_count = 1;
  for (const ResizeAxis& axis : axes) {
    const long double scale =
        axis.scale_numerator / static_cast<long double>(axis.scale_denominator);
    scales.push_back(node["antialias"].boolean() ? std::min(scale, 1.0L) : 1);
    if (!axis.is_identity())
      term_count *= std::ceil(2 * filter.radius() / static_cast<double>(scales.back()));
  }

  // An input error propagates to the output in proportion to the weights' magnitudes, as a
  // summation error does, so the summation error is added to the input. It is infinite if 0 times
  // the element is NaN, or if a partial result may overflow.
  BoundedTensor<Real> y = *evaluation.inputs[0];
  const auto rank = static_cast<double>(axes.size());
  const Real relative_error =
      ComputeGamma(term_count + 6 * rank, filter.unit_roundoff) + filter.weight_error();
  const Real underflow_error = (term_count + 6 * rank) * precision.underflow_error;
  const Real max_safe_magnitude =
      IsFloat(y.dtype) ? precision.highest / (term_count * std::exp2(rank + 1)) : HUGE_VAL;
  const Operand& x = *evaluation.operands[0];
  const bool is_channels_last = ClassifyLayout(x.layout, x.storage, x.shape) == kChannelsLast;
  bool are_all_safe = true;
  y.error.resize(y.value.size());
  for (size_t i = 0; i < y.value.size(); ++i) {
    const bool is_safe = std::abs(y.value[i]) < max_safe_magnitude;
    y.error[i] = is_safe ? relative_error * std::abs(y.value[i]) + underflow_error : HUGE_VAL;
    are_all_safe &= is_safe;
  }
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    // Kernels apply the filter to spatial axes even if their size is unchanged. An engine that
    // resizes a tensor in its memory order treats the channel axis of a channels-last tensor as
    // spatial.
    const bool is_spatial = axis >= 2 || axes.size() <= 2 || (axis == 1 && is_channels_last);
    if (axes[axis].is_identity() && (axes[axis].input == 1 || (!is_spatial && are_all_safe)))
      continue;
    y = InterpolateAxis(y, axis, filter, points[axis], scales[axis]);
  }

  y.is_rounded_integer = !IsFloat(y.dtype);
  for (size_t i = 0; i < y.value.size(); ++i) {
    // ONNX does not specify the result when a cubic filter overshoots the range of an integer
    // dtype.
    const bool is_out_of_range =
        y.is_rounded_integer && (y.value[i] < GetDtypeInfo(y.dtype).lowest - 0.5L ||
                                 y.value[i] > GetDtypeInfo(y.dtype).highest + 0.5L);
    if (is_out_of_range || std::isnan(y.error[i])) y.SetUnbounded(i);
  }
  evaluation.outputs[0] = std::move(y);
}

template <typename Real>
void ApplyExtrapolation(BoundedTensor<Real>& y, const SourcePoints& points,
                        long double extrapolation_value) {
  // The sum of the per-axis flags is at least kOutsideFlag if any coordinate is outside the input,
  // and otherwise positive if any coordinate is on the edge.
  constexpr int32_t kOutsideFlag = 2 * kMaxRank;
  AxisOffsets axis_flags(points.size());
  for (size_t axis = 0; axis < points.size(); ++axis) {
    for (const SourcePoint& point : points[axis]) {
      axis_flags[axis].push_back(point.is_outside ? kOutsideFlag : point.is_on_edge ? 1 : 0);
    }
  }
  const Offsets flag_sums = ExpandOffsets(axis_flags);
  const auto value = static_cast<Real>(RoundToDtype(y.dtype, extrapolation_value));
  for (size_t i = 0; i < flag_sums.size(); ++i) {
    if (flag_sums[i] < kOutsideFlag) continue;
    y.value[i] = value;
    if (!y.error.empty()) y.error[i] = 0;
    if (!IsFloat(y.dtype) && value != extrapolation_value) y.SetUnbounded(i);
  }
  y.is_alternative_result = [flag_sums, value, is_interior_alternative = y.is_alternative_result](
                                size_t i, Real actual) {
    return flag_sums[i] < kOutsideFlag &&
           ((flag_sums[i] > 0 && actual == value) ||
            (is_interior_alternative && is_interior_alternative(i, actual)));
  };
}

template <typename Real>
void Resize(NodeEvaluation<Real>& evaluation) {
  const std::vector<ResizeAxis> axes = ComputeResizeAxes(evaluation.node, evaluation.operands);
  const std::string& transformation = evaluation.node["coordinate_transformation_mode"].string();
  SourcePoints points;
  for (const ResizeAxis& axis : axes) points.push_back(ComputeSourcePoints(axis, transformation));
  evaluation.node["mode"].string() == "nearest" ? ResizeNearest(evaluation, points)
                                                : ResizeWithFilter(evaluation, axes, points);
  if (transformation == "tf_crop_and_resize") {
    ApplyExtrapolation(evaluation.outputs[0], points,
                       evaluation.node["extrapolation_value"].real());
  }
}

}  // namespace

template <typename Real>
std::vector<Formula<Real>> MakeResampleFormulas() {
  using enum ErrorPropagation;
  return {
      {"Resize", Resize<Real>, kUnbounded},
  };
}

template std::vector<Formula<double>> MakeResampleFormulas();
template std::vector<Formula<long double>> MakeResampleFormulas();

}  // namespace autoscan
