// Reference formulas for operators that sample an image at coordinates computed from an input.
#include <algorithm>
#include <array>
#include <cmath>

#include "reference/bounds/bounded.h"
#include "reference/formulas/filter.h"

namespace autoscan {
namespace {

// Pairs of a position on one axis and its weight. Position -1 denotes a zero outside the image.
template <typename Real>
using Taps = std::vector<std::pair<int64_t, Bounded<Real>>>;

// Appends every position that `filter` may read, given the error of `coordinate`. `map_position`
// applies the padding.
template <typename Real, typename Function>
void AddTaps(const InterpolationFilter& filter, Bounded<Real> coordinate,
             const Function& map_position, Taps<Real>& taps) {
  const Real support_radius = filter.radius() + coordinate.error;
  const Real error = filter.max_slope() * coordinate.error + filter.weight_error();
  for (auto i = static_cast<int64_t>(std::ceil(coordinate.value - support_radius));
       i <= coordinate.value + support_radius; ++i) {
    taps.emplace_back(map_position(i), Bounded<Real>(filter(std::abs(i - coordinate.value)), error,
                                                     coordinate.precision));
  }
}

template <typename Real>
Bounded<Real> InterpolateSample(const BoundedInputView<Real>& x, int64_t base_offset,
                                std::span<const Taps<Real>> axes, const int64_t* strides,
                                const Precision& precision) {
  if (axes.empty()) return x[base_offset];
  BoundedSum<Real> total(precision);
  for (const auto& [position, weight] : axes[0]) {
    if (position >= 0)
      total += weight * InterpolateSample(x, base_offset + position * *strides, axes.subspan(1),
                                          strides + 1, precision);
  }
  // A kernel may multiply the weights of all axes first, and compute a single sum.
  return total.GetResult().AddRoundingError(4 * axes.size());
}

// The coordinate mapping and the padding of one image axis of GridSample.
struct GridAxis {
  int64_t size;
  bool is_corner_aligned;
  char padding;  // The first letter of padding_mode: zeros, border or reflection.

  int64_t MapPosition(int64_t i) const {
    if (i >= 0 && i < size) return i;
    if (padding != 'r' || size == 1)
      return padding == 'z' ? -1 : std::clamp<int64_t>(i, 0, size - 1);
    const int64_t period = 2 * (is_corner_aligned ? size - 1 : size);
    i = (i % period + period) % period;
    return i < size ? i : period - i - (is_corner_aligned ? 0 : 1);
  }

  // Sets `taps` for the normalized coordinate `grid_value`. Returns false if the result is
  // unbounded.
  template <typename Real>
  bool FindTaps(Bounded<Real> grid_value, const InterpolationFilter* filter,
                Taps<Real>& taps) const {
    const auto length = static_cast<Real>(is_corner_aligned ? size - 1 : size);
    Bounded<Real> coordinate = (grid_value + 1) * (length / 2) - (is_corner_aligned ? 0 : 0.5);
    // Reflection rounds the coordinate again.
    coordinate = coordinate.AddError(4 * coordinate.precision->unit_roundoff *
                                     (coordinate.GetMaxMagnitude() + size));
    taps.clear();
    if (!(coordinate.GetMaxMagnitude() < 0x1p30 && coordinate.error < 1)) return false;
    if (filter) {
      AddTaps(*filter, coordinate, [&](int64_t i) { return MapPosition(i); }, taps);
      // ONNX's text clamps the coordinate to the border, but PyTorch, which ONNX follows, clamps
      // the taps. The two differ for a cubic filter outside the image.
      return !filter->is_cubic || padding != 'b' ||
             (coordinate.value >= 0 && coordinate.value <= size - 1);
    }
    const auto find_nearest_position = [&](Real point) {
      return MapPosition(static_cast<int64_t>(std::rint(point)));
    };
    taps.emplace_back(find_nearest_position(coordinate.value), 1);
    return find_nearest_position(coordinate.value - coordinate.error) ==
           find_nearest_position(coordinate.value + coordinate.error);
  }
};

template <typename Real>
void GridSample(NodeEvaluation<Real>& evaluation) {
  const Shape& shape = evaluation.x().shape;
  const Shape strides = ComputeRowMajorStrides(shape);
  const size_t rank = shape.size() - 2;
  const std::string& mode = evaluation.node["mode"].string();
  // A kernel computes the coordinates in f32, or in f64 if the grid is f64.
  const Precision precision = evaluation.precision.LimitToDtype(
      evaluation.inputs[1]->dtype == Dtype::kF64 && IsFloat(evaluation.y().dtype) ? Dtype::kF64
                                                                                  : Dtype::kF32);
  const InterpolationFilter interpolation{mode.ends_with("cubic"), -0.75, false,
                                          precision.unit_roundoff};
  const InterpolationFilter* filter = mode == "nearest" ? nullptr : &interpolation;
  const BoundedInputView x(evaluation.inputs[0], precision, NonFinitePolicy::kNonFinite);
  const BoundedInputView grid(evaluation.inputs[1], precision, NonFinitePolicy::kNonFinite);
  const int64_t point_count = SplitAtAxis(evaluation.y().shape, 1).inner;
  std::vector<GridAxis> axes;
  for (const int64_t size : SliceShape(shape, 2))
    axes.push_back({size, evaluation.node["align_corners"].boolean(),
                    evaluation.node["padding_mode"].string()[0]});
  std::vector<Taps<Real>> taps(rank);
  for (int64_t point = 0; point < shape[0] * point_count; ++point) {
    bool is_bounded = true;
    for (size_t axis = 0; axis < rank; ++axis)
      is_bounded &= axes[axis].FindTaps(grid[(point + 1) * rank - 1 - axis], filter, taps[axis]);
    for (int64_t c = 0; c < shape[1]; ++c) {
      const int64_t channel = point / point_count * shape[1] + c;
      const int64_t index = channel * point_count + point % point_count;
      if (filter) {
        StoreBounded(InterpolateSample<Real>(x, channel * strides[1], taps, &strides[2], precision),
                     evaluation.y(), index);
      } else if (std::ranges::all_of(taps, [](const Taps<Real>& axis_taps) {
                   return !axis_taps.empty() && axis_taps[0].first >= 0;
                 })) {
        int64_t source_index = channel * strides[1];
        for (size_t axis = 0; axis < rank; ++axis)
          source_index += taps[axis][0].first * strides[2 + axis];
        evaluation.y().value[index] = evaluation.x().value[source_index];
      }
      if (!is_bounded) evaluation.y().SetUnbounded(index);
    }
  }
}

template <typename Real>
void AffineGrid(NodeEvaluation<Real>& evaluation) {
  const Shape& shape = evaluation.y().shape;
  const int64_t rank = shape.back();
  const bool is_corner_aligned = evaluation.node["align_corners"].boolean();
  const BoundedInputView theta(evaluation.inputs[0], evaluation.precision);
  for (int64_t i = 0; i < std::ssize(evaluation.y().value); ++i) {
    const Shape coordinates = UnravelIndex(shape, i);
    const int64_t row = (coordinates[0] * rank + coordinates.back()) * (rank + 1);
    BoundedSum<Real> total(evaluation.precision);
    total += theta[row + rank];
    for (int64_t k = 0; k < rank; ++k) {
      const auto size = static_cast<Real>(shape[rank - k]);
      // ONNX's function body builds the base grid by f32 increments. With align_corners, the
      // increment is undefined for an axis of size 1.
      const Real error = evaluation.precision.unit_roundoff == 0 ? 0
                         : is_corner_aligned && size == 1        ? HUGE_VAL
                                                                 : (size + 4) * 0x1p-23;
      total += theta[row + k] *
               Bounded<Real>(is_corner_aligned
                                 ? 2 * coordinates[rank - k] / std::max<Real>(size - 1, 1) - 1
                                 : (2 * coordinates[rank - k] + 1) / size - 1,
                             error);
    }
    StoreBounded(total.GetResult(), evaluation.y(), i);
  }
}

// Returns the taps of each sample of each bin, along one axis of a region of interest. Returns
// nullopt if rounding errors can change the sample count, or whether a sample is outside the image.
template <typename Real>
std::optional<std::vector<std::vector<Taps<Real>>>> ComputeBinTaps(
    const NodeEvaluation<Real>& evaluation, Bounded<Real> start, Bounded<Real> end, size_t axis) {
  const InterpolationFilter linear_filter{false, 0, false, start.precision->unit_roundoff};
  const int64_t size = evaluation.x().shape[axis];
  const bool is_half_pixel =
      evaluation.node["coordinate_transformation_mode"].string() == "half_pixel";
  const Real scale = evaluation.GetRealAttribute("spatial_scale");
  const bool is_exact = start.error + end.error == 0 &&
                        std::ranges::all_of(std::array{start.value, end.value, scale}, [](Real x) {
                          return 8 * x == std::trunc(8 * x) && std::abs(x) < 512;
                        });
  start = start * scale - (is_half_pixel ? 0.5 : 0);
  Bounded<Real> length = end * scale - (is_half_pixel ? 0.5 : 0) - start;
  if (!is_half_pixel) length.value = std::max<Real>(length.value, 1);
  std::vector<std::vector<Taps<Real>>> bins(evaluation.y().shape[axis]);
  const Bounded<Real> width = length / static_cast<Real>(bins.size());
  int64_t sample_count = evaluation.node["sampling_ratio"].integer();
  if (sample_count == 0) {
    sample_count = static_cast<int64_t>(std::ceil(width.value));
    if (sample_count < 1 ||
        (!is_exact && std::ceil(width.value - width.error) != std::ceil(width.value + width.error)))
      return std::nullopt;
  }
  for (size_t bin = 0; bin < bins.size(); ++bin) {
    bins[bin].resize(sample_count);
    for (int64_t i = 0; i < sample_count; ++i) {
      const Bounded<Real> coordinate =
          (start + width * (bin + (i + Real{0.5}) / sample_count))
              .AddError(8 * linear_filter.unit_roundoff * length.GetMaxMagnitude());
      if (std::min(std::abs(coordinate.value + 1), std::abs(coordinate.value - size)) <=
              coordinate.error &&
          coordinate.error > 0)
        return std::nullopt;
      if (coordinate.value < -1 || coordinate.value > size) continue;
      AddTaps(
          linear_filter,
          Bounded<Real>(std::clamp<Real>(coordinate.value, 0, size - 1), coordinate.error,
                        coordinate.precision),
          [&](int64_t k) { return k < size ? k : -1; }, bins[bin][i]);
    }
  }
  return bins;
}

// Returns the maximum of weight * value over the four corners of a sample, some of which may have a
// weight of 0.
template <typename Real>
Bounded<Real> ComputeMaxWeightedCorner(const BoundedInputView<Real>& x, int64_t base_offset,
                                       const Taps<Real>& rows, const Taps<Real>& columns,
                                       int64_t stride) {
  Real maximum = -HUGE_VAL;
  int weighted_corner_count = 0;
  bool has_uncertain_weight = false;
  for (const auto& [row, row_weight] : rows) {
    for (const auto& [column, column_weight] : columns) {
      if (row < 0 || column < 0 || row_weight.value * column_weight.value == 0) continue;
      maximum = std::max(maximum, row_weight.value * column_weight.value *
                                      x[base_offset + row * stride + column].value);
      has_uncertain_weight |= row_weight.MayBeZero() || column_weight.MayBeZero();
      ++weighted_corner_count;
    }
  }
  return weighted_corner_count < 4 || has_uncertain_weight ? std::max<Real>(maximum, 0) : maximum;
}

// In max mode, ONNX's test expects the maximum weighted corner of any sample, and ONNX's text the
// maximum sample. Both are accepted.
template <typename Real>
void RoiAlign(NodeEvaluation<Real>& evaluation) {
  BoundedTensor<Real>& y = evaluation.y();
  const Shape strides = ComputeRowMajorStrides(evaluation.x().shape);
  const Precision precision = evaluation.precision.LimitToDtype(Dtype::kF32);
  const BoundedInputView x(evaluation.inputs[0], precision, NonFinitePolicy::kNonFinite);
  const BoundedInputView rois(evaluation.inputs[1], precision);
  const bool is_average = evaluation.node["mode"].string() == "avg";
  const auto get_maximum = [](Bounded<Real> a, Bounded<Real> b) {
    return Bounded<Real>(std::max(a.value, b.value), std::max(a.error, b.error));
  };
  std::vector<Bounded<Real>> max_samples(is_average ? 0 : y.value.size(), -HUGE_VAL);
  const int64_t elements_per_roi = SplitAtAxis(y.shape, 0).inner;
  for (int64_t roi = 0; roi < y.shape[0]; ++roi) {
    const auto rows = ComputeBinTaps(evaluation, rois[4 * roi + 1], rois[4 * roi + 3], 2);
    const auto columns = ComputeBinTaps(evaluation, rois[4 * roi], rois[4 * roi + 2], 3);
    for (int64_t i = roi * elements_per_roi; i < (roi + 1) * elements_per_roi; ++i) {
      if (!rows || !columns) {
        y.SetUnbounded(i);
        continue;
      }
      const Shape coordinates = UnravelIndex(y.shape, i);
      const int64_t base_offset =
          static_cast<int64_t>(evaluation.inputs[2]->value[roi]) * strides[0] +
          coordinates[1] * strides[1];
      BoundedSum<Real> total(precision);
      Bounded<Real> max_corner = -HUGE_VAL;
      for (const Taps<Real>& row : (*rows)[coordinates[2]]) {
        for (const Taps<Real>& column : (*columns)[coordinates[3]]) {
          const Bounded<Real> sample = InterpolateSample<Real>(
              x, base_offset, std::array{row, column}, &strides[2], precision);
          total += sample;
          if (is_average) continue;
          max_samples[i] = get_maximum(max_samples[i], sample);
          max_corner = get_maximum(max_corner,
                                   ComputeMaxWeightedCorner(x, base_offset, row, column, strides[2])
                                       .AddError(sample.error));
        }
      }
      StoreBounded(is_average ? total.GetResult() /
                                    static_cast<Real>((*rows)[0].size() * (*columns)[0].size())
                              : max_corner,
                   y, i);
    }
  }
  if (is_average) return;
  y.is_alternative_result = [max_samples, compute_ulp = UlpCalculator<Real>(y.dtype)](size_t i,
                                                                                      Real actual) {
    return std::abs(actual - max_samples[i].value) <=
           max_samples[i].error + compute_ulp(std::abs(actual)) / 2;
  };
}

}  // namespace

template <typename Real>
std::vector<Formula<Real>> MakeSampleFormulas() {
  using enum ErrorPropagation;
  return {
      {"GridSample", GridSample<Real>, kUnbounded},
      {"AffineGrid", AffineGrid<Real>, kUnbounded},
      {"RoiAlign", RoiAlign<Real>, kUnbounded},
  };
}

template std::vector<Formula<double>> MakeSampleFormulas();
template std::vector<Formula<long double>> MakeSampleFormulas();

}  // namespace autoscan
