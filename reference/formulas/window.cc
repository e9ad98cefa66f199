// Reference formulas for convolution and pooling.

#include <cmath>
#include <numeric>

#include "reference/formulas/row_reductions.h"
#include "reference/formulas/windows.h"

namespace autoscan {
namespace {

// Zero padding times a non-finite weight is NaN, but a kernel may skip the padding, so the affected
// elements are unbounded.
template <typename Real>
void AllowSkippedPadding(NodeEvaluation<Real>& evaluation, const Windows& windows) {
  const BoundedTensor<Real>& w = *evaluation.inputs[1];
  BoundedTensor<Real>& y = evaluation.outputs[0];
  std::vector<bool> has_non_finite_weight(w.shape[0]);
  for (size_t i = 0; i < w.value.size(); ++i) {
    if (!std::isfinite(w.value[i]))
      has_non_finite_weight[i / (w.value.size() / has_non_finite_weight.size())] = true;
  }
  if (!std::ranges::contains(has_non_finite_weight, true)) return;
  windows.ForEachWindow(
      y.shape[0] * y.shape[1], [&](int64_t i, int64_t, const auto& taps, int64_t) {
        const bool has_padding = std::ssize(taps) < windows.kernel_size();
        if (has_padding && has_non_finite_weight[i / windows.output_size() % y.shape[1]])
          y.SetUnbounded(i);
      });
}

template <typename Real>
void InitializeWithBias(NodeEvaluation<Real>& evaluation) {
  const BoundedTensor<Real>* b = evaluation.inputs[2];
  BoundedTensor<Real>& y = evaluation.y();
  if (b != nullptr)
    y.value = SelectByIndex(
        b->value, ComputeBroadcastIndices(
                      ReplaceDimension(Shape(y.shape.size() - 1, 1), 0, y.shape[1]), y.shape));
}

template <typename Real>
void Conv(NodeEvaluation<Real>& evaluation) {
  const BoundedTensor<Real>& x = *evaluation.inputs[0];
  const BoundedTensor<Real>& w = *evaluation.inputs[1];
  BoundedTensor<Real>& y = evaluation.y();
  const Windows windows(ComputeWindowAxes(evaluation.node, x.shape));
  InitializeWithBias(evaluation);
  std::vector<Real> magnitudes =
      ComputeTermMagnitudes(evaluation, [&](const auto& inputs, const auto& weights) {
        std::vector<Real> sums = ComputeMagnitudes(y.value);
        AddConvolution(windows, x.shape, inputs, w.shape, weights, sums);
        return sums;
      });
  AddConvolution(windows, x.shape, x.value, w.shape, w.value, y.value);
  AllowSkippedPadding(evaluation, windows);
  if (evaluation.inputs[2] != nullptr && !evaluation.inputs[2]->error.empty())
    y.error.assign(y.value.size(), HUGE_VAL);
  BoundSums(evaluation, std::move(magnitudes),
            {w.shape[1] * windows.kernel_size() + (evaluation.inputs[2] ? 1 : 0)});
}

template <typename Real>
void ConvTranspose(NodeEvaluation<Real>& evaluation) {
  const BoundedTensor<Real>& x = evaluation.x();
  const BoundedTensor<Real>& w = *evaluation.inputs[1];
  BoundedTensor<Real>& y = evaluation.y();
  const Windows windows(ComputeTransposedWindowAxes(evaluation.node, evaluation.operands));
  const int64_t feature_map_count = w.shape[1];
  const int64_t channels_per_group = x.shape[1] / evaluation.node["group"].integer();
  InitializeWithBias(evaluation);
  std::vector<Real> magnitudes = ComputeMagnitudes(y.value);
  windows.ForEachWindow(
      x.shape[0] * x.shape[1], [&](int64_t i, int64_t, const std::vector<Tap>& taps, int64_t) {
        const int64_t channel = i / windows.output_size();
        for (int64_t map = 0; map < feature_map_count; ++map) {
          const int64_t y_offset =
              (channel / channels_per_group * feature_map_count + map) * windows.input_size();
          const int64_t w_offset =
              (channel % x.shape[1] * feature_map_count + map) * windows.kernel_size();
          for (const Tap& tap : taps) {
            const Real term = x.value[i] * w.value[w_offset + tap.kernel];
            y.value[y_offset + tap.input] += term;
            magnitudes[y_offset + tap.input] += std::isfinite(term) ? std::abs(term) : 0;
          }
        }
      });
  // A kernel may convolve an input with zeros inserted between the elements, and 0 times a
  // non-finite weight is NaN.
  if (!std::ranges::all_of(w.value, [](Real weight) { return std::isfinite(weight); }))
    y.error.assign(y.value.size(), HUGE_VAL);
  BoundSums(evaluation, std::move(magnitudes), {channels_per_group * windows.kernel_size() + 1});
}

template <typename Real>
void Col2Im(NodeEvaluation<Real>& evaluation) {
  const Windows windows(ComputeTransposedWindowAxes(evaluation.node, evaluation.operands));
  BoundedTensor<Real>& y = evaluation.y();
  std::vector<Real> magnitudes(y.value.size());
  windows.ForEachWindow(y.shape[0] * y.shape[1], [&](int64_t i, int64_t channel,
                                                     const std::vector<Tap>& taps, int64_t) {
    const int64_t window_count = windows.output_size();
    for (const Tap& tap : taps) {
      const Real term =
          evaluation.x()
              .value[(i / window_count * windows.kernel_size() + tap.kernel) * window_count +
                     i % window_count];
      y.value[channel + tap.input] += term;
      magnitudes[channel + tap.input] += std::isfinite(term) ? std::abs(term) : 0;
    }
  });
  BoundSums(evaluation, std::move(magnitudes), {windows.kernel_size()});
}

// The indices refer to the shape that the window attributes imply; output_shape only pads that
// shape.
template <typename Real>
void MaxUnpool(NodeEvaluation<Real>& evaluation) {
  AxisOffsets axes = ComputeRowMajorOffsets(evaluation.y().shape);
  for (size_t axis = 0; axis < 2; ++axis) axes[axis].resize(evaluation.x().shape[axis]);
  size_t axis = 2;
  for (const WindowAxis& window : ComputeTransposedWindowAxes(evaluation.node, evaluation.operands))
    axes[axis++].resize(window.input);
  const Offsets targets = ExpandOffsets(axes);
  std::vector<bool> is_written(evaluation.y().value.size());
  for (size_t i = 0; i < evaluation.x().value.size(); ++i) {
    const size_t index = targets[static_cast<size_t>(evaluation.inputs[1]->value[i])];
    if (is_written[index] && evaluation.y().value[index] != evaluation.x().value[i])
      evaluation.y().SetUnbounded(index);
    is_written[index] = true;
    evaluation.y().value[index] = evaluation.x().value[i];
  }
}

template <typename Real>
void LpPool(NodeEvaluation<Real>& evaluation) {
  const BoundedInputView x(evaluation.inputs[0], evaluation.precision, NonFinitePolicy::kNone);
  const Real p = evaluation.GetRealAttribute("p");
  Row<Real> row;
  Windows(ComputeWindowAxes(evaluation.node, evaluation.x().shape))
      .ForEachWindow(evaluation.x().shape[0] * evaluation.x().shape[1],
                     [&](int64_t i, int64_t channel, const std::vector<Tap>& taps, int64_t) {
                       row.clear();
                       for (const Tap& tap : taps) row.push_back(x[channel + tap.input]);
                       StoreBounded(ComputeNorm(row, evaluation.precision, p), evaluation.y(), i);
                     });
}

template <typename Real>
void AveragePool(NodeEvaluation<Real>& evaluation) {
  const BoundedTensor<Real>& x = *evaluation.inputs[0];
  BoundedTensor<Real>& y = evaluation.outputs[0];
  const Windows windows(ComputeWindowAxes(evaluation.node, x.shape));
  const bool count_include_pad = evaluation.node["count_include_pad"].boolean();
  const std::vector<Real> term_magnitudes = ComputeMagnitudes(x.value);
  std::vector<Real> magnitudes(y.value.size());
  std::vector<Real> counts(y.value.size());
  windows.ForEachWindow(
      x.shape[0] * x.shape[1],
      [&](int64_t i, int64_t channel, const std::vector<Tap>& taps, int64_t padded_count) {
        Real sum = 0;
        Real magnitude = 0;
        for (const Tap& tap : taps) {
          sum += x.value[channel + tap.input];
          magnitude += term_magnitudes[channel + tap.input];
        }
        y.value[i] = sum;
        magnitudes[i] = magnitude;
        counts[i] = static_cast<Real>(count_include_pad ? padded_count : std::ssize(taps));
      });
  // The sum is bounded before the division, because the sum may overflow where the mean does not. A
  // division may have an error of 2.5 ULP, which is 5 roundings, and multiplying by a reciprocal
  // adds one more.
  BoundSums(evaluation, std::move(magnitudes), {windows.kernel_size() + 5, /*is_direct=*/false});
  const Real underflow_error =
      static_cast<Real>(windows.kernel_size() + 2) * evaluation.precision.underflow_error;
  for (size_t i = 0; i < counts.size(); ++i) {
    y.value[i] /= counts[i];
    y.error[i] = counts[i] == 0 ? HUGE_VAL : y.error[i] / counts[i] + underflow_error;
  }
}

// Sets `taps` for output element `index`, and returns the offset of its channel in the input.
int64_t FindElementTaps(const Windows& windows, size_t index, std::vector<Tap>& taps) {
  windows.FindTaps(static_cast<int64_t>(index) % windows.output_size(), taps);
  return static_cast<int64_t>(index) / windows.output_size() * windows.input_size();
}

// Returns true if `candidate`, an element of the window, is an accepted maximum. ONNX does not
// define an order for NaN, so both NaN and the maximum of the other elements are accepted.
template <typename Real>
bool MayBeMaximum(const Real* channel, const std::vector<Tap>& taps, Real candidate) {
  return std::ranges::none_of(taps, [&](const Tap& tap) { return channel[tap.input] > candidate; });
}

template <typename Real>
void MaxPool(NodeEvaluation<Real>& evaluation) {
  const BoundedTensor<Real>& x = *evaluation.inputs[0];
  BoundedTensor<Real>& y = evaluation.outputs[0];
  const Windows windows(ComputeWindowAxes(evaluation.node, x.shape));
  const auto get_input_index = [windows,
                                is_column_major = evaluation.node["storage_order"].boolean()](
                                   int64_t channel, const Tap& tap) {
    return static_cast<Real>(
        channel + (is_column_major ? windows.ToColumnMajorOffset(tap.input) : tap.input));
  };
  std::vector<Real> maxima_ignoring_nan;
  windows.ForEachWindow(x.shape[0] * x.shape[1],
                        [&](int64_t i, int64_t channel, const std::vector<Tap>& taps, int64_t) {
                          if (taps.empty()) {
                            for (BoundedTensor<Real>& output : evaluation.outputs)
                              output.SetUnbounded(i);
                            return;
                          }
                          Real maximum = -HUGE_VAL;
                          bool has_nan = false;
                          for (const Tap& tap : taps) {
                            maximum = std::max(maximum, x.value[channel + tap.input]);
                            has_nan |= std::isnan(x.value[channel + tap.input]);
                          }
                          y.value[i] = has_nan ? NAN : maximum;
                          if (has_nan) {
                            maxima_ignoring_nan.resize(y.value.size(), NAN);
                            maxima_ignoring_nan[i] = maximum;
                          }
                          if (evaluation.outputs.size() == 1) return;
                          evaluation.outputs[1].value[i] = get_input_index(
                              channel, *std::ranges::find_if(taps, [&](const Tap& tap) {
                                return has_nan ? std::isnan(x.value[channel + tap.input])
                                               : x.value[channel + tap.input] == maximum;
                              }));
                        });
  if (!maxima_ignoring_nan.empty()) {
    y.is_alternative_result = [maxima_ignoring_nan, windows, values = x.value](size_t i,
                                                                               Real actual) {
      if (std::isnan(maxima_ignoring_nan[i])) return false;
      std::vector<Tap> taps;
      const int64_t channel = FindElementTaps(windows, i, taps);
      return actual == maxima_ignoring_nan[i] || std::ranges::any_of(taps, [&](const Tap& tap) {
               return values[channel + tap.input] == actual;
             });
    };
  }
  if (evaluation.outputs.size() == 1) return;
  evaluation.outputs[1].is_alternative_result = [windows, get_input_index, values = x.value](
                                                    size_t i, Real actual) {
    std::vector<Tap> taps;
    const int64_t channel = FindElementTaps(windows, i, taps);
    return std::ranges::any_of(taps, [&](const Tap& tap) {
      return get_input_index(channel, tap) == actual &&
             MayBeMaximum(&values[channel], taps, values[channel + tap.input]);
    });
  };
}

}  // namespace

template <typename Real>
std::vector<Formula<Real>> MakeWindowFormulas() {
  using enum ErrorPropagation;
  return {
      {"Conv", Conv<Real>, kAnalytic, {.fusion_role = FusionRole::kSumOfProducts}},
      {"ConvTranspose",
       ConvTranspose<Real>,
       kUnbounded,
       {.fusion_role = FusionRole::kSumOfProducts}},
      {"LpPool", LpPool<Real>, kUnbounded},
      {"MaxUnpool", MaxUnpool<Real>, kUnbounded},
      {"Col2Im", Col2Im<Real>, kUnbounded},
      {"MaxPool", MaxPool<Real>, kMonotone},
      {"AveragePool", AveragePool<Real>, kMonotone},
  };
}

template std::vector<Formula<double>> MakeWindowFormulas();
template std::vector<Formula<long double>> MakeWindowFormulas();

}  // namespace autoscan
