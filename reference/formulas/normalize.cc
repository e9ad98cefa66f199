// Reference formulas for operators that normalize a tensor by statistics of its elements.
#include <algorithm>
#include <array>
#include <cmath>

#include "reference/bounds/exponential.h"
#include "reference/formulas/row_reductions.h"

namespace autoscan {
namespace {

// Computes y = exp(d) / sum(exp(d)), with d = x - max(x).
// On entry `y` holds exp(d) and `error` holds d. A stride of 1 is passed as a compile-time
// constant, so that the loops are vectorized.
template <typename Real, typename Stride>
void ComputeSoftmaxRow(Real* __restrict y, Real* __restrict error, int64_t length, Stride stride,
                       const Precision& precision) {
  const int64_t end = length * stride;
  // Rounding d and scaling d by log2(e) each change exp(d) by |d| unit roundoffs. For d < -1000 the
  // term underflows to 0 anyway.
  const auto get_rounding_count = [error, ulps = precision.ulps](int64_t i) {
    return 2 * (error[i] < -1000 ? 1000 : -error[i]) + 2 * ulps;
  };
  Real sum = 0;
  Real weighted_roundings = 0;
  for (int64_t i = 0; i < end; i += stride) {
    sum += y[i];
    weighted_roundings += y[i] * get_rounding_count(i);
  }
  const double shared_rounding_count = static_cast<double>(weighted_roundings / sum) +
                                       static_cast<double>(length - 1) + kDivisionRoundings;
  const Real unit_roundoff = precision.unit_roundoff;
  const Real underflow_error = precision.underflow_error;
  const Real gamma = ComputeGamma(shared_rounding_count + 1, precision.unit_roundoff);
  const Real reciprocal = 1 / sum;
  for (int64_t i = 0; i < end; i += stride) {
    const Real ratio = y[i] * reciprocal;
    const Real bound =
        ratio * (gamma + (1 + gamma) * get_rounding_count(i) * unit_roundoff) + underflow_error;
    y[i] = ratio;
    error[i] = std::isnan(ratio) ? 0 : bound;
  }
}

template <typename Real>
void Softmax(NodeEvaluation<Real>& evaluation) {
  const BoundedTensor<Real>& x = *evaluation.inputs[0];
  BoundedTensor<Real>& y = evaluation.outputs[0];
  const AxisSplit split =
      SplitAtAxis(x.shape, NormalizeAxis(evaluation.node["axis"].integer(), x.shape.size()));
  y.error.resize(y.value.size());
  const Offsets starts = RowLayout(split).starts;
  for (const int64_t row_start : starts) {
    const int64_t end = row_start + split.length * split.inner;
    Real maximum = -HUGE_VAL;
    for (int64_t i = row_start; i < end; i += split.inner) maximum = std::max(maximum, x.value[i]);
    for (int64_t i = row_start; i < end; i += split.inner) y.error[i] = x.value[i] - maximum;
  }
  GenerateVectorized<Real>(y.value.data(), y.value.size(),
                           [d = y.error.data()](size_t i) { return ExpOfNegative(d[i]); });
  std::vector<bool> may_be_zero;
  for (const int64_t row_start : starts) {
    const auto compute_row = [&](auto stride) {
      ComputeSoftmaxRow(&y.value[row_start], &y.error[row_start], split.length, stride,
                        evaluation.precision);
    };
    split.inner != 1 ? compute_row(split.inner) : RunVectorized<Real>([&](auto /*lanes*/) {
      compute_row(std::integral_constant<int64_t, 1>());
    });
    // An error of at most e in each input changes each ratio of exponentials by a factor of at most
    // exp(2e).
    Real max_input_error = 0;
    for (int64_t i = 0; i < split.length && !x.error.empty(); ++i)
      max_input_error = std::max(max_input_error, x.error[row_start + i * split.inner]);
    for (int64_t i = row_start; i < row_start + split.length * split.inner && max_input_error > 0;
         i += split.inner)
      y.error[i] = max_input_error < 8 && !std::isnan(y.value[i])
                       ? y.error[i] + (y.value[i] + y.error[i]) * std::expm1(2 * max_input_error)
                       : HUGE_VAL;
    if (!std::isnan(y.value[row_start])) continue;
    // For the other elements of a row that contains +inf, ONNX's formula gives 0 and the form that
    // subtracts the maximum gives NaN. Both are accepted.
    bool has_nan = false;
    bool has_infinity = false;
    for (int64_t i = 0; i < split.length; ++i) {
      has_nan |= std::isnan(x.value[row_start + i * split.inner]);
      has_infinity |= x.value[row_start + i * split.inner] == HUGE_VAL;
    }
    if (has_nan || !has_infinity) continue;
    may_be_zero.resize(y.value.size());
    for (int64_t i = row_start; i < row_start + split.length * split.inner; i += split.inner) {
      may_be_zero[i] = x.value[i] != HUGE_VAL;
    }
  }
  if (may_be_zero.empty()) return;
  y.is_alternative_result = [may_be_zero](size_t i, Real actual) {
    return actual == 0 && may_be_zero[i];
  };
}

// Calls transform(row) on each row along the node's axis, and stores the modified row in the
// output.
template <typename Real, typename Function>
void TransformRows(NodeEvaluation<Real>& evaluation, NonFinitePolicy non_finite_policy,
                   const Function& transform) {
  const RowLayout rows(evaluation.x().shape,
                       GetAxisAttribute(evaluation.node, evaluation.x().shape.size()));
  rows.ForEachRow(BoundedInputView(evaluation.inputs[0], evaluation.precision, non_finite_policy),
                  [&](size_t i, Row<Real>& row) {
                    transform(row);
                    for (size_t k = 0; k < row.size(); ++k)
                      StoreBounded(row[k], evaluation.y(), rows.starts[i] + rows.steps[k]);
                  });
}

template <typename Real>
void LogSoftmax(NodeEvaluation<Real>& evaluation) {
  TransformRows(evaluation, NonFinitePolicy::kNone, [&](Row<Real>& row) {
    row = ComputeLogSoftmax(std::move(row), evaluation.precision);
  });
}

template <typename Real>
void Hardmax(NodeEvaluation<Real>& evaluation) {
  TransformRows(evaluation, NonFinitePolicy::kNone, [](Row<Real>& row) {
    const bool has_nan =
        std::ranges::any_of(row, [](const Bounded<Real>& x) { return std::isnan(x.value); });
    const auto max_element = std::ranges::max_element(row, {}, &Bounded<Real>::value);
    std::ranges::fill(row, Bounded<Real>(0, has_nan ? HUGE_VAL : 0));
    max_element->value = 1;
  });
}

template <typename Real>
void LpNormalization(NodeEvaluation<Real>& evaluation) {
  TransformRows(evaluation, NonFinitePolicy::kInfinity, [&](Row<Real>& row) {
    const Bounded<Real> norm =
        ComputeNorm(row, evaluation.precision, evaluation.GetRealAttribute("p"));
    for (Bounded<Real>& x : row) x = norm.value == 0 ? 0 : x / norm;
  });
}

// The variance is the mean of the squared deviations. The bound does not cover E[x^2] - E[x]^2,
// which loses every significant digit if the mean is large.
template <typename Real>
struct Moments {
  Bounded<Real> mean;
  Bounded<Real> variance;

  Moments(Row<Real> row, const Precision& precision, bool is_centered = true)
      : mean(is_centered ? ComputeMean(row, precision) : 0) {
    for (Bounded<Real>& x : row) x = Pow(Abs(x - mean), Real{2});
    variance = ComputeMean(row, precision);
  }
};

// Returns x - mean. A kernel may fold the mean into the bias, in which case x and the mean are
// scaled and rounded separately.
template <typename Real>
Bounded<Real> ComputeDeviation(Bounded<Real> x, Bounded<Real> mean, Bounded<Real> factor) {
  if (std::isfinite(x.value + mean.value) &&
      (x.GetMaxMagnitude() + mean.GetMaxMagnitude()) * factor.GetMaxMagnitude() >
          x.precision->highest)
    return {0, HUGE_VAL};
  return (x - mean).AddError(2 * x.precision->unit_roundoff *
                             (std::abs(x.value) + std::abs(mean.value)));
}

template <typename Real>
Bounded<Real> NormalizeElement(Bounded<Real> x, Bounded<Real> mean, Bounded<Real> inverse_stddev,
                               Bounded<Real> scale) {
  // A kernel may multiply by `scale` before or after it multiplies by `inverse_stddev`.
  const Bounded<Real> factor = inverse_stddev * scale;
  const Bounded<Real> deviation = ComputeDeviation(x, mean, factor);
  const Bounded<Real> scaled_first = deviation * factor;
  return {scaled_first.value,
          std::max(scaled_first.error, (deviation * inverse_stddev * scale).error),
          scaled_first.precision};
}

template <typename Real>
Bounded<Real> ComputeInverseStddev(Bounded<Real> variance, const NodeEvaluation<Real>& evaluation) {
  return 1 / Sqrt(variance + evaluation.GetRealAttribute("epsilon"));
}

// Returns the precision of the statistics, which the attribute stash_type may limit.
template <typename Real>
Precision GetStashPrecision(const NodeEvaluation<Real>& evaluation) {
  return evaluation.node["stash_type"].is_null()
             ? evaluation.precision
             : evaluation.precision.LimitToDtype(GetDtypeAttribute(evaluation.node, "stash_type"));
}

template <typename Real>
void BatchNormalization(NodeEvaluation<Real>& evaluation) {
  Precision precision = evaluation.precision;
  // A kernel may process statistics in f32 if their dtype is narrower than the data's.
  if (evaluation.inputs[1]->dtype != Dtype::kF64 || evaluation.inputs[3]->dtype != Dtype::kF64)
    precision = precision.LimitToDtype(Dtype::kF32);
  const auto get_input = [&](size_t i) {
    return BoundedInputView(evaluation.inputs[i], precision);
  };
  const Shape& shape = evaluation.x().shape;
  const AxisSplit split = shape.size() == 1 ? AxisSplit{shape[0], 1, 1} : SplitAtAxis(shape, 1);
  const RowLayout rows({split.outer, split.length, split.inner}, {{1}, {0, 2}});
  const bool is_training = evaluation.node["training_mode"].boolean();
  const Real momentum = evaluation.GetRealAttribute("momentum");
  rows.ForEachRow(get_input(0), [&](size_t c, const Row<Real>& row) {
    std::array statistics = {get_input(3)[c], get_input(4)[c]};
    if (is_training) {
      const Moments<Real> moments(row, precision);
      const std::array batch_statistics = {moments.mean, moments.variance};
      for (size_t i = 1; i < evaluation.outputs.size(); ++i)
        StoreBounded(
            statistics[i - 1] * momentum +
                batch_statistics[i - 1] * Bounded<Real>(1 - momentum, precision.unit_roundoff),
            evaluation.outputs[i], c);
      statistics = batch_statistics;
    }
    const Bounded<Real> inverse_stddev = ComputeInverseStddev(statistics[1], evaluation);
    for (size_t k = 0; k < row.size(); ++k)
      StoreBounded((NormalizeElement(row[k], statistics[0], inverse_stddev, get_input(1)[c]) +
                    get_input(2)[c])
                       .AddError(precision.unit_roundoff * get_input(2)[c].GetMaxMagnitude()),
                   evaluation.y(), rows.starts[c] + rows.steps[k]);
  });
}

// Splits the input into `group_count` contiguous groups and normalizes each group separately. Scale
// and bias are broadcast from `parameter_shape` if it is set, and otherwise from their own shapes.
template <typename Real>
void NormalizeGroups(NodeEvaluation<Real>& evaluation, int64_t group_count,
                     const std::optional<Shape>& parameter_shape) {
  const Precision stash_precision = GetStashPrecision(evaluation);
  BoundedTensor<Real>& y = evaluation.y();
  const BoundedTensor<Real>* bias = evaluation.inputs.size() > 2 ? evaluation.inputs[2] : nullptr;
  const Offsets scale_indices =
      ComputeBroadcastIndices(parameter_shape.value_or(evaluation.inputs[1]->shape), y.shape);
  const Offsets bias_indices =
      bias != nullptr ? ComputeBroadcastIndices(parameter_shape.value_or(bias->shape), y.shape)
                      : scale_indices;
  const BoundedInputView scales(evaluation.inputs[1], stash_precision);
  const BoundedInputView biases(bias, stash_precision);
  const bool has_stash_type = !evaluation.node["stash_type"].is_null();
  const RowLayout rows(
      AxisSplit{group_count, std::ssize(y.value) / std::max<int64_t>(group_count, 1), 1});
  rows.ForEachRow(
      BoundedInputView(evaluation.inputs[0], stash_precision), [&](size_t i, const Row<Real>& row) {
        const Moments<Real> moments(row, stash_precision,
                                    evaluation.node.op->name != "RMSNormalization");
        const Bounded<Real> inverse_stddev = ComputeInverseStddev(moments.variance, evaluation);
        for (size_t k = 1; k < evaluation.outputs.size(); ++k)
          StoreBounded(k == 1 ? moments.mean : inverse_stddev, evaluation.outputs[k], i);
        for (size_t k = 0; k < row.size(); ++k) {
          const size_t index = rows.starts[i] + k;
          Bounded<Real> scaled =
              NormalizeElement(row[k], moments.mean, inverse_stddev, scales[scale_indices[index]]);
          // ONNX casts the normalized value back to the input's dtype before applying scale and
          // bias.
          if (has_stash_type) {
            const Bounded<Real> normalized = (row[k] - moments.mean) * inverse_stddev;
            scaled = scaled
                         .AddError((normalized.AddStorageError(evaluation.x().dtype).error -
                                    normalized.error) *
                                   scales[scale_indices[index]].GetMaxMagnitude())
                         .AddStorageError(y.dtype);
          }
          const Bounded<Real> shift = biases[bias_indices[index]];
          StoreBounded(
              (scaled + shift).AddError(stash_precision.unit_roundoff * shift.GetMaxMagnitude()), y,
              index);
        }
      });
}

template <typename Real>
void GroupNormalization(NodeEvaluation<Real>& evaluation) {
  const Shape& shape = evaluation.x().shape;
  const Value& group_count = evaluation.node["num_groups"];
  NormalizeGroups(evaluation, shape[0] * (group_count.is_null() ? shape[1] : group_count.integer()),
                  ReplaceDimension(Shape(shape.size() - 1, 1), 0, shape[1]));
}

template <typename Real>
void LayerNormalization(NodeEvaluation<Real>& evaluation) {
  NormalizeGroups(evaluation,
                  SplitAtAxis(evaluation.x().shape,
                              GetAxisAttribute(evaluation.node, evaluation.x().shape.size()))
                      .outer,
                  std::nullopt);
}

// ONNX's function body computes the variance as E[x^2] - E[x]^2, and adds 1e-9 to the standard
// deviation.
template <typename Real>
void MeanVarianceNormalization(NodeEvaluation<Real>& evaluation) {
  const RowLayout rows(evaluation.x().shape,
                       ComputeReduction(evaluation.node, evaluation.operands));
  rows.ForEachRow(BoundedInputView(evaluation.inputs[0], evaluation.precision),
                  [&](size_t i, const Row<Real>& row) {
                    const Moments<Real> moments(row, evaluation.precision);
                    const Bounded<Real> uncentered_variance =
                        Moments<Real>(row, evaluation.precision, false).variance -
                        moments.mean * moments.mean;
                    const Bounded<Real> stddev =
                        Sqrt(moments.variance.AddError(uncentered_variance.error)).AddError(2e-9);
                    for (size_t k = 0; k < row.size(); ++k)
                      StoreBounded((row[k] - moments.mean) / stddev, evaluation.y(),
                                   rows.starts[i] + rows.steps[k]);
                  });
}

template <typename Real>
void Lrn(NodeEvaluation<Real>& evaluation) {
  const int64_t size = evaluation.node["size"].integer();
  const Bounded<Real> alpha_over_size =
      Bounded<Real>(evaluation.GetRealAttribute("alpha"), 0, &evaluation.precision) /
      static_cast<Real>(size);
  const Real bias = evaluation.GetRealAttribute("bias");
  const Real beta = evaluation.GetRealAttribute("beta");
  const RowLayout rows(evaluation.x().shape, 1);
  rows.ForEachRow(BoundedInputView(evaluation.inputs[0], evaluation.precision),
                  [&](size_t i, const Row<Real>& row) {
                    for (int64_t c = 0; c < std::ssize(row); ++c) {
                      BoundedSum<Real> squares(evaluation.precision);
                      for (int64_t k = std::max<int64_t>(c - (size - 1) / 2, 0);
                           k <= std::min(c + size / 2, std::ssize(row) - 1); ++k)
                        squares += row[k] * row[k];
                      StoreBounded(row[c] / Pow(bias + alpha_over_size * squares.GetResult(), beta),
                                   evaluation.y(), rows.starts[i] + rows.steps[c]);
                    }
                  });
}

}  // namespace

template <typename Real>
std::vector<Formula<Real>> MakeNormalizeFormulas() {
  using enum ErrorPropagation;
  return {
      {"Softmax", Softmax<Real>, kAnalytic},
      {"LogSoftmax", LogSoftmax<Real>, kAnalytic},
      {"Hardmax", Hardmax<Real>, kUnbounded},
      {"LpNormalization", LpNormalization<Real>, kAnalytic},
      {"BatchNormalization",
       BatchNormalization<Real>,
       kAnalytic,
       {.fusion_role = FusionRole::kScaling}},
      {"InstanceNormalization", GroupNormalization<Real>, kAnalytic},
      {"GroupNormalization", GroupNormalization<Real>, kAnalytic},
      {"LayerNormalization", LayerNormalization<Real>, kAnalytic},
      {"RMSNormalization", LayerNormalization<Real>, kAnalytic},
      {"MeanVarianceNormalization", MeanVarianceNormalization<Real>, kUnbounded},
      {"LRN", Lrn<Real>, kUnbounded},
  };
}

template std::vector<Formula<double>> MakeNormalizeFormulas();
template std::vector<Formula<long double>> MakeNormalizeFormulas();

}  // namespace autoscan
