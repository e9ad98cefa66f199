// Reference formulas for elementwise operators with several inputs.
#include <algorithm>
#include <cmath>
#include <functional>

#include "reference/bounds/integers.h"
#include "reference/formulas/row_reductions.h"

namespace autoscan {
namespace {

// Applies `function` to the two broadcast inputs. `function` must be monotone in each argument, so
// that the corners of the input intervals bound the output interval. For an integer output,
// `function` returns NaN where ONNX leaves the result undefined.
template <typename Real, typename Function>
void ApplyBinaryFunction(NodeEvaluation<Real>& evaluation, const Function& function) {
  const BoundedTensor<Real>& a = *evaluation.inputs[0];
  const BoundedTensor<Real>& b = *evaluation.inputs[1];
  BoundedTensor<Real>& y = evaluation.y();
  const bool is_aligned = a.value.size() == y.value.size() && b.value.size() == y.value.size() &&
                          a.error.empty() && b.error.empty();
  const Offsets a_indices = is_aligned ? Offsets() : ComputeBroadcastIndices(a.shape, y.shape);
  const Offsets b_indices = is_aligned ? Offsets() : ComputeBroadcastIndices(b.shape, y.shape);
  if (is_aligned) std::ranges::transform(a.value, b.value, y.value.begin(), function);
  for (size_t i = 0; i < a_indices.size(); ++i)
    y.value[i] = function(a.value[a_indices[i]], b.value[b_indices[i]]);
  if (!a.error.empty() || !b.error.empty()) y.error.resize(y.value.size());
  for (size_t i = 0; i < y.error.size(); ++i) {
    const Real a_error = a.GetError(a_indices[i]);
    const Real b_error = b.GetError(b_indices[i]);
    for (int corner = 0; corner < 4 && a_error + b_error > 0; ++corner) {
      const Real corner_value =
          function(a.value[a_indices[i]] + (corner < 2 ? a_error : -a_error),
                   b.value[b_indices[i]] + (corner % 2 == 0 ? b_error : -b_error));
      const bool is_bounded = std::isfinite(a_error + b_error + corner_value - y.value[i]) &&
                              (IsFloat(y.dtype) || IsInRange(y.dtype, corner_value));
      y.error[i] =
          std::max<Real>(y.error[i], is_bounded ? std::abs(corner_value - y.value[i]) : HUGE_VAL);
    }
  }
  for (size_t i = 0; i < y.value.size() && !IsFloat(y.dtype); ++i) {
    if (!std::isnan(y.value[i])) continue;
    y.value[i] = 0;
    y.SetUnbounded(i);
  }
}

// Like ApplyBinaryFunction, but an integer overflow may wrap or saturate.
template <typename Real, typename Function>
void ApplyWrappingFunction(NodeEvaluation<Real>& evaluation, const Function& function) {
  ApplyBinaryFunction(evaluation, function);
  Offsets a_indices;
  Offsets b_indices;
  WrapOrSaturate(evaluation.y(), [&](size_t i) {
    if (i == 0) {
      a_indices = ComputeBroadcastIndices(evaluation.inputs[0]->shape, evaluation.y().shape);
      b_indices = ComputeBroadcastIndices(evaluation.inputs[1]->shape, evaluation.y().shape);
    }
    return function(ToTwosComplement(evaluation.inputs[0]->value[a_indices[i]]),
                    ToTwosComplement(evaluation.inputs[1]->value[b_indices[i]]));
  });
}

// Returns `x`, or NaN (undefined) if `x` is outside the range of an integer `dtype`.
template <typename Real>
Real RequireInRange(Dtype dtype, Real x) {
  return IsFloat(dtype) || IsInRange(dtype, x) ? x : NAN;
}

template <typename Real, typename Function>
void ApplyBitwiseFunction(NodeEvaluation<Real>& evaluation) {
  ApplyBinaryFunction(evaluation, [dtype = evaluation.y().dtype](Real a, Real b) {
    return FromTwosComplement<Real>(dtype, Function()(ToTwosComplement(a), ToTwosComplement(b)));
  });
}

template <typename Real>
void BitShift(NodeEvaluation<Real>& evaluation) {
  ApplyBinaryFunction(
      evaluation,
      [dtype = evaluation.y().dtype, is_left = evaluation.node["direction"].string() == "LEFT"](
          Real x, Real shift) -> Real {
        if (!(shift >= 0 && shift < GetDtypeInfo(dtype).digits)) return NAN;
        return FromTwosComplement<Real>(dtype,
                                        is_left ? ToTwosComplement(x) << ToTwosComplement(shift)
                                                : ToTwosComplement(x) >> ToTwosComplement(shift));
      });
}

// Returns the remainder and the quotient, rounded toward zero, of the integers `a` and `b`. Both
// are NaN if the quotient is undefined or outside the range of `dtype`.
template <typename Real>
std::pair<Real, Real> DivideIntegers(Dtype dtype, Real a, Real b) {
  if (std::abs(b) < 1 || (b == -1 && !IsInRange(dtype, -a))) return {NAN, NAN};
  const auto remainder_magnitude =
      static_cast<Real>(ToTwosComplement(std::abs(a)) % ToTwosComplement(std::abs(b)));
  const Real remainder = a < 0 ? -remainder_magnitude : remainder_magnitude;
  return {remainder, (a - remainder) / b};
}

template <typename Real>
void Div(NodeEvaluation<Real>& evaluation) {
  BoundedTensor<Real>& y = evaluation.y();
  if (!IsFloat(y.dtype))
    return ApplyBinaryFunction(
        evaluation, [&](Real a, Real b) { return DivideIntegers(y.dtype, a, b).second; });
  ApplyBinaryFunction(evaluation, std::divides());
  const BoundedTensor<Real>& b = *evaluation.inputs[1];
  const Offsets b_indices = b.error.empty() ? Offsets() : ComputeBroadcastIndices(b.shape, y.shape);
  for (size_t i = 0; i < b_indices.size(); ++i) {
    if (b.error[b_indices[i]] > 0 && std::abs(b.value[b_indices[i]]) <= b.error[b_indices[i]])
      y.SetUnbounded(i);
  }
}

template <typename Real>
void Mod(NodeEvaluation<Real>& evaluation) {
  if (IsFloat(evaluation.y().dtype))
    return ApplyBinaryFunction(evaluation, [](Real a, Real b) { return std::fmod(a, b); });
  ApplyBinaryFunction(
      evaluation, [dtype = evaluation.y().dtype,
                   has_divisor_sign = !evaluation.node["fmod"].boolean()](Real a, Real b) {
        const Real remainder = DivideIntegers(dtype, a, b).first;
        return has_divisor_sign && remainder != 0 && (remainder < 0) != (b < 0) ? remainder + b
                                                                                : remainder;
      });
}

template <typename Real>
void PRelu(NodeEvaluation<Real>& evaluation) {
  ApplyBinaryFunction(evaluation, [dtype = evaluation.y().dtype](Real x, Real slope) {
    return x < 0 ? RequireInRange(dtype, x * slope) : x;
  });
  // A kernel may treat 0 as negative, and 0 times a non-finite slope is NaN.
  const Offsets slope_indices =
      ComputeBroadcastIndices(evaluation.inputs[1]->shape, evaluation.y().shape);
  for (size_t i = 0; i < slope_indices.size(); ++i) {
    if (evaluation.x().value[i] == 0 &&
        !std::isfinite(evaluation.inputs[1]->value[slope_indices[i]]))
      evaluation.y().SetUnbounded(i);
  }
}

template <typename Real>
void Pow(NodeEvaluation<Real>& evaluation) {
  BoundedTensor<Real>& z = evaluation.y();
  if (!IsFloat(z.dtype)) {
    return ApplyBinaryFunction(evaluation, [&](Real x, Real y) -> Real {
      if (!(y >= 0 && y <= 64) || y != std::trunc(y)) return NAN;
      Real power = 1;
      for (auto remaining_count = static_cast<int>(y); remaining_count > 0; --remaining_count)
        power *= x;
      return RequireInRange(z.dtype, power);
    });
  }
  // glibc's powl incorrectly returns an infinity for pow(-inf, -2^63).
  ApplyBinaryFunction(evaluation, [](Real x, Real y) {
    return std::pow(x, std::isinf(x) && y <= -0x1p63 ? -2 : y);
  });
  // A kernel may first round an exponent of another dtype to the base's type, which can change the
  // exponent's parity.
  const BoundedTensor<Real>& y = *evaluation.inputs[1];
  const Offsets y_indices = y.dtype == z.dtype || evaluation.precision.unit_roundoff == 0
                                ? Offsets()
                                : ComputeBroadcastIndices(y.shape, z.shape);
  for (size_t i = 0; i < y_indices.size(); ++i) {
    const Real exponent = y.value[y_indices[i]];
    if (!std::isnan(exponent) && RoundToDtype(evaluation.precision.dtype, exponent) != exponent)
      z.SetUnbounded(i);
  }
}

template <typename Real, bool IsMaximum>
void ComputeExtremum(NodeEvaluation<Real>& evaluation) {
  ExtremumAccumulator<Real> extrema(evaluation, IsMaximum);
  for (const BoundedTensor<Real>* x : evaluation.inputs) {
    const Offsets x_indices = ComputeBroadcastIndices(x->shape, evaluation.y().shape);
    for (size_t i = 0; i < x_indices.size(); ++i) extrema.Add(i, x->value[x_indices[i]]);
  }
  extrema.AddNanAlternatives();
}

template <typename Real, bool IsMean>
void Sum(NodeEvaluation<Real>& evaluation) {
  std::vector<Offsets> source_indices;
  source_indices.reserve(evaluation.inputs.size());
  for (const BoundedTensor<Real>* x : evaluation.inputs)
    source_indices.push_back(ComputeBroadcastIndices(x->shape, evaluation.y().shape));
  Row<Real> row(source_indices.size());
  for (size_t i = 0; i < evaluation.y().value.size(); ++i) {
    for (size_t k = 0; k < row.size(); ++k)
      row[k] = BoundedInputView(evaluation.inputs[k], evaluation.precision,
                                NonFinitePolicy::kNone)[source_indices[k][i]];
    StoreBounded(
        IsMean ? ComputeMean(row, evaluation.precision) : ComputeSum(row, evaluation.precision),
        evaluation.y(), i);
  }
}

// Computes Min(max, Max(input, min)), where Min and Max may return or ignore a NaN operand. An
// omitted bound is the dtype's finite limit in ONNX's text, and infinite in ONNX's function body;
// both are accepted.
template <typename Real>
void Clip(NodeEvaluation<Real>& evaluation) {
  BoundedTensor<Real>& y = evaluation.y();
  const auto get_bound = [&](size_t i, Real default_value) {
    return evaluation.inputs[i] != nullptr ? evaluation.inputs[i]->value[0] : default_value;
  };
  const Real low = get_bound(1, -HUGE_VAL);
  const Real high = get_bound(2, HUGE_VAL);
  const std::vector<Real>& x = evaluation.x().value;
  for (size_t i = 0; i < x.size(); ++i)
    y.value[i] = std::isnan(x[i]) ? x[i] : std::fmin(high, std::fmax(x[i], low));
  if (!IsFloat(y.dtype) || (AreAllFinite(x) && std::isfinite(get_bound(1, 0) + get_bound(2, 0))))
    return;
  y.is_alternative_result = [x, low, high, finite_low = get_bound(1, GetDtypeInfo(y.dtype).lowest),
                             finite_high = get_bound(2, GetDtypeInfo(y.dtype).highest)](
                                size_t i, Real actual) {
    if (std::isnan(actual)) return std::isnan(low) || std::isnan(high);
    if (std::isnan(x[i]) &&
        (actual == finite_high || actual == high || actual == std::fmin(high, low)))
      return true;
    return actual == std::fmin(finite_high, std::fmax(x[i], finite_low));
  };
}

template <typename Real>
void Where(NodeEvaluation<Real>& evaluation) {
  BoundedTensor<Real>& y = evaluation.outputs[0];
  const BoundedTensor<Real>& condition = *evaluation.inputs[0];
  const Offsets condition_indices = ComputeBroadcastIndices(condition.shape, y.shape);
  for (const size_t input_index : {1, 2}) {
    const BoundedTensor<Real>& x = *evaluation.inputs[input_index];
    const Offsets x_indices = ComputeBroadcastIndices(x.shape, y.shape);
    if (!x.error.empty()) y.error.resize(y.value.size());
    for (size_t i = 0; i < y.value.size(); ++i) {
      const bool is_selected = (condition.value[condition_indices[i]] != 0) == (input_index == 1);
      y.value[i] = is_selected ? x.value[x_indices[i]] : y.value[i];
      if (!x.error.empty() && is_selected) y.error[i] = x.error[x_indices[i]];
    }
  }
  for (size_t i = 0; i < y.value.size(); ++i) {
    if (condition.GetError(condition_indices[i]) != 0) y.SetUnbounded(i);
  }
}

}  // namespace

template <typename Real>
std::vector<Formula<Real>> MakeArithmeticFormulas() {
  using enum ErrorPropagation;
  return {
      {"Add",
       [](auto& evaluation) { ApplyWrappingFunction(evaluation, std::plus()); },
       kAnalytic,
       {.fusion_role = FusionRole::kAddition}},
      {"Sub",
       [](auto& evaluation) { ApplyWrappingFunction(evaluation, std::minus()); },
       kAnalytic,
       {.fusion_role = FusionRole::kAddition}},
      {"Mul",
       [](auto& evaluation) { ApplyWrappingFunction(evaluation, std::multiplies()); },
       kAnalytic,
       {.fusion_role = FusionRole::kScaling}},
      {"Equal", [](auto& evaluation) { ApplyBinaryFunction(evaluation, std::equal_to()); },
       kAnalytic},
      {"Greater", [](auto& evaluation) { ApplyBinaryFunction(evaluation, std::greater()); },
       kAnalytic},
      {"GreaterOrEqual",
       [](auto& evaluation) { ApplyBinaryFunction(evaluation, std::greater_equal()); }, kAnalytic},
      {"Less", [](auto& evaluation) { ApplyBinaryFunction(evaluation, std::less()); }, kAnalytic},
      {"LessOrEqual", [](auto& evaluation) { ApplyBinaryFunction(evaluation, std::less_equal()); },
       kAnalytic},
      {"And", ApplyBitwiseFunction<Real, std::bit_and<>>, kUnbounded},
      {"BitwiseAnd", ApplyBitwiseFunction<Real, std::bit_and<>>, kUnbounded},
      {"Or", ApplyBitwiseFunction<Real, std::bit_or<>>, kUnbounded},
      {"BitwiseOr", ApplyBitwiseFunction<Real, std::bit_or<>>, kUnbounded},
      {"Xor", ApplyBitwiseFunction<Real, std::bit_xor<>>, kUnbounded},
      {"BitwiseXor", ApplyBitwiseFunction<Real, std::bit_xor<>>, kUnbounded},
      {"BitShift", BitShift<Real>, kUnbounded},
      {"Mod", Mod<Real>, kUnbounded},
      {"Pow", Pow<Real>, kAnalytic, {.divisor_input_index = 0}},
      {"Clip", Clip<Real>, kMonotone},
      {"Div",
       Div<Real>,
       kAnalytic,
       {.fusion_role = FusionRole::kScaling, .divisor_input_index = 1}},
      {"PRelu", PRelu<Real>, kAnalytic},
      {"Where", Where<Real>, kAnalytic},
      {"Max", ComputeExtremum<Real, true>, kMonotone},
      {"Min", ComputeExtremum<Real, false>, kMonotone},
      {"Sum", Sum<Real, false>, kAnalytic, {.fusion_role = FusionRole::kAddition}},
      {"Mean", Sum<Real, true>, kAnalytic},
  };
}

template std::vector<Formula<double>> MakeArithmeticFormulas();
template std::vector<Formula<long double>> MakeArithmeticFormulas();

}  // namespace autoscan
