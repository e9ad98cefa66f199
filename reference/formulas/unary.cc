// Reference formulas for elementwise operators with one input.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "reference/bounds/integers.h"
#include "reference/bounds/node_evaluation.h"

namespace autoscan {
namespace {

// Applies `function` to each element. An input error is small enough that the endpoints of the
// input interval bound the output interval.
template <typename Real, typename Function>
void MapElements(NodeEvaluation<Real>& evaluation, const Function& function) {
  const BoundedTensor<Real>& x = evaluation.x();
  BoundedTensor<Real>& y = evaluation.y();
  for (size_t i = 0; i < y.value.size(); ++i) y.value[i] = function(x.value[i]);
  y.error = x.error;
  for (size_t i = 0; i < y.error.size(); ++i) {
    if (x.error[i] == 0 || std::isinf(x.error[i])) continue;
    const Real upper_error = std::abs(function(x.value[i] + x.error[i]) - y.value[i]);
    const Real lower_error = std::abs(function(x.value[i] - x.error[i]) - y.value[i]);
    y.error[i] =
        std::isnan(upper_error + lower_error) ? HUGE_VAL : std::max(upper_error, lower_error);
  }
}

// Where terms of ONNX's formula cancel, their rounding errors remain. Adds an absolute error of
// get_epsilon_count(x) epsilons to each element.
template <typename Real, typename Function>
void AddCancellationError(NodeEvaluation<Real>& evaluation, const Function& get_epsilon_count) {
  BoundedTensor<Real>& y = evaluation.y();
  y.error.resize(y.value.size());
  for (size_t i = 0; i < y.value.size(); ++i) {
    if (std::isfinite(evaluation.x().value[i]))
      y.error[i] +=
          get_epsilon_count(evaluation.x().value[i]) * 2 * evaluation.precision.unit_roundoff;
  }
}

// For each non-finite input x, also accepts the results for which is_accepted(x, actual) is true.
template <typename Real, typename Function>
void AllowForNonFiniteInputs(NodeEvaluation<Real>& evaluation, const Function& is_accepted) {
  const std::vector<Real>& x = evaluation.x().value;
  if (AreAllFinite(x)) return;
  evaluation.y().is_alternative_result = [x, is_accepted](size_t i, Real actual) {
    return !std::isfinite(x[i]) && is_accepted(x[i], actual);
  };
}

// Like MapElements, for a formula of comparisons or maxima. ONNX does not define an order for NaN,
// so a NaN input may take the branch that returns 0.
template <typename Real, typename Function>
void MapWithComparison(NodeEvaluation<Real>& evaluation, const Function& function) {
  MapElements(evaluation, function);
  AllowForNonFiniteInputs(evaluation,
                          [](Real x, Real actual) { return std::isnan(x) && actual == 0; });
}

// Like MapElements, but an integer overflow may wrap or saturate.
template <typename Real, typename Function>
void MapWithWraparound(NodeEvaluation<Real>& evaluation, const Function& function) {
  MapElements(evaluation, function);
  WrapOrSaturate(evaluation.y(),
                 [&](size_t i) { return ToTwosComplement(evaluation.y().value[i]); });
}

// Computes x * gate(x), where gate(x) is in [0, 1] and has an absolute error of `epsilon_count`
// epsilons. For an infinite x with gate(x) = 0, the formula gives NaN and its limit is 0; both are
// accepted.
template <typename Real, typename Function>
void ApplyGate(NodeEvaluation<Real>& evaluation, Real epsilon_count, const Function& gate) {
  MapElements(evaluation, [&](Real x) { return x * gate(x); });
  AddCancellationError(evaluation, [=](Real x) { return epsilon_count * std::abs(x); });
  AllowForNonFiniteInputs(evaluation, [gate](Real x, Real actual) {
    return std::isinf(x) && gate(x) == 0 && actual == 0;
  });
}

template <typename Real>
Real Logistic(Real x) {
  return 1 / (1 + std::exp(-x));
}

template <typename Real>
Real LogOnePlusExp(Real x) {
  return (x > 0 ? x : 0) + std::log1p(std::exp(-std::abs(x)));
}

template <typename Real>
void IsInf(NodeEvaluation<Real>& evaluation) {
  const bool is_negative_detected = evaluation.node["detect_negative"].boolean();
  const bool is_positive_detected = evaluation.node["detect_positive"].boolean();
  MapElements(evaluation, [=](Real x) {
    return std::isinf(x) && (x < 0 ? is_negative_detected : is_positive_detected);
  });
}

template <typename Real>
void LeakyRelu(NodeEvaluation<Real>& evaluation) {
  MapElements(evaluation, [alpha = evaluation.GetRealAttribute("alpha")](Real x) {
    return x < 0 ? alpha * x : x;
  });
}

template <typename Real>
void ThresholdedRelu(NodeEvaluation<Real>& evaluation) {
  MapWithComparison(evaluation, [alpha = evaluation.GetRealAttribute("alpha")](Real x) {
    return x <= alpha ? 0 : x;
  });
}

template <typename Real>
void Shrink(NodeEvaluation<Real>& evaluation) {
  const Real bias = evaluation.GetRealAttribute("bias");
  const Real limit = evaluation.GetRealAttribute("lambd");
  MapWithComparison(evaluation, [=](Real x) {
    return x < -limit ? x + bias : x <= limit ? 0 : x - bias;
  });
  BoundedTensor<Real>& y = evaluation.y();
  for (size_t i = 0; i < y.value.size() && !IsFloat(y.dtype); ++i) {
    if (!IsInRange(y.dtype, y.value[i]) || y.value[i] != std::trunc(y.value[i])) y.SetUnbounded(i);
  }
}

// Computes Elu, Selu or Celu. The bound covers 3 ULP for an exponential below 1, and the division
// in its argument.
template <typename Real>
void ComputeExponentialLinearUnit(NodeEvaluation<Real>& evaluation) {
  const Real alpha = evaluation.GetRealAttribute("alpha");
  const Real gamma = evaluation.node["gamma"].is_null() ? 1 : evaluation.GetRealAttribute("gamma");
  const Real divisor = evaluation.node.op->name == "Celu" ? alpha : 1;
  const auto activation = [=](Real x) {
    return gamma * (x < 0 ? alpha * std::expm1(x / divisor) : x);
  };
  evaluation.node.op->name == "Celu" ? MapWithComparison(evaluation, activation)
                                     : MapElements(evaluation, activation);
  AddCancellationError(evaluation, [=](Real x) { return x < 0 ? 4 * std::abs(alpha * gamma) : 0; });
}

template <typename Real>
void HardSigmoid(NodeEvaluation<Real>& evaluation) {
  const Real alpha = evaluation.GetRealAttribute("alpha");
  const Real beta = evaluation.GetRealAttribute("beta");
  MapElements(evaluation, [=](Real x) { return std::clamp<Real>(alpha * x + beta, 0, 1); });
  AddCancellationError(evaluation, [=](Real) { return 1 + std::abs(beta); });
  AllowForNonFiniteInputs(evaluation, [](Real x, Real actual) {
    return std::isnan(x) && (actual == 0 || actual == 1);
  });
}

template <typename Real>
void HardSwish(NodeEvaluation<Real>& evaluation) {
  // ONNX defines HardSwish in terms of HardSigmoid, whose alpha is rounded to f32.
  const Real epsilon_count = evaluation.precision.unit_roundoff == 0
                                 ? 0
                                 : 1 + 0x1p-27 / evaluation.precision.unit_roundoff;
  ApplyGate(evaluation, epsilon_count,
            [](Real x) { return std::clamp<Real>(x / 6 + Real{0.5}, 0, 1); });
}

template <typename Real>
void Swish(NodeEvaluation<Real>& evaluation) {
  ApplyGate(evaluation, Real{2},
            [alpha = evaluation.GetRealAttribute("alpha")](Real x) { return Logistic(alpha * x); });
}

// The gate's error is half of erf's 16 ULP on a value below 1, or half of tanh's 5 ULP and the 5
// roundings of its argument.
template <typename Real>
void Gelu(NodeEvaluation<Real>& evaluation) {
  constexpr Real kSqrtHalf = std::numbers::sqrt2_v<Real> / 2;
  if (evaluation.node["approximate"].string() == "none")
    return ApplyGate(evaluation, Real{5}, [](Real x) { return std::erfc(-x * kSqrtHalf) / 2; });
  ApplyGate(evaluation, Real{5}, [](Real x) {
    return Logistic(4 * kSqrtHalf * std::numbers::inv_sqrtpi_v<Real> *
                    (x + static_cast<Real>(0.044715L) * x * x * x));
  });
}

template <typename Real>
void Mish(NodeEvaluation<Real>& evaluation) {
  ApplyGate(evaluation, Real{4}, [](Real x) { return std::tanh(LogOnePlusExp(x)); });
}

// Adding 1 to a small exponential rounds off its low digits, so the error is absolute.
template <typename Real>
void Softplus(NodeEvaluation<Real>& evaluation) {
  MapElements(evaluation, LogOnePlusExp<Real>);
  AddCancellationError(evaluation, [](Real) { return 4; });
}

template <typename Real>
void Softsign(NodeEvaluation<Real>& evaluation) {
  MapElements(evaluation, [](Real x) { return x / (1 + std::abs(x)); });
  AllowForNonFiniteInputs(
      evaluation, [](Real x, Real actual) { return std::isinf(x) && actual == (x < 0 ? -1 : 1); });
}

template <typename Real>
void CastFloatToInteger(const BoundedTensor<Real>& x, BoundedTensor<Real>& y) {
  y.error.resize(y.value.size());
  for (size_t i = 0; i < y.value.size(); ++i) {
    y.value[i] = std::trunc(x.value[i]);
    const Real error = x.GetError(i);
    const Real low = error == 0 ? y.value[i] : std::trunc(x.value[i] - error);
    const Real high = error == 0 ? y.value[i] : std::trunc(x.value[i] + error);
    y.error[i] = std::max(high - y.value[i], y.value[i] - low);
    if (IsInRange(y.dtype, low) && IsInRange(y.dtype, high)) continue;
    // The result is undefined, but the next node of a graph still requires an integer value.
    y.value[i] = RoundToDtype(y.dtype, std::isnan(y.value[i]) ? 0 : y.value[i]);
    y.SetUnbounded(i);
  }
}

template <typename Real>
void Cast(NodeEvaluation<Real>& evaluation) {
  const BoundedTensor<Real>& x = *evaluation.inputs[0];
  BoundedTensor<Real>& y = evaluation.outputs[0];
  if (IsFloat(y.dtype)) {
    y.value = x.value;
    y.error = x.error;
    if (GetDtypeInfo(x.dtype).digits <= GetDtypeInfo(Dtype::kF64).digits || y.dtype == Dtype::kF64)
      return;
    // A kernel may convert a 64-bit integer through f64, which rounds it twice.
    y.error.resize(y.value.size());
    for (size_t i = 0; i < y.value.size(); ++i) y.error[i] += std::abs(y.value[i]) * 0x1p-53;
  } else if (y.dtype == Dtype::kBool) {
    for (size_t i = 0; i < y.value.size(); ++i) {
      y.value[i] = x.value[i] != 0 ? 1 : 0;
      if (x.GetError(i) > 0 && !(std::abs(x.value[i]) > x.GetError(i))) y.SetUnbounded(i);
    }
  } else if (IsFloat(x.dtype)) {
    CastFloatToInteger(x, y);
  } else {
    for (size_t i = 0; i < y.value.size(); ++i) {
      if (x.GetError(i) > 0) {
        y.SetUnbounded(i);
      } else {
        y.value[i] = FromTwosComplement<Real>(y.dtype, ToTwosComplement(x.value[i]));
      }
    }
  }
}

template <typename Real>
void BitCast(NodeEvaluation<Real>& evaluation) {
  BoundedTensor<Real>& y = evaluation.y();
  const Operand& x = *evaluation.operands[0];
  // An intermediate operand of a graph has no data, so its bytes come from the computed values.
  const Tensor bits = x.cached_data
                          ? x.data()
                          : MakeTensor(x.dtype, x.shape,
                                       {evaluation.x().value.begin(), evaluation.x().value.end()});
  y.value = WidenElements<Real>({y.dtype, y.shape, bits.bytes});
  for (size_t i = 0; i < y.value.size(); ++i) {
    if ((y.dtype == Dtype::kBool && y.value[i] > 1) || std::isnan(evaluation.x().value[i]))
      y.SetUnbounded(i);
  }
}

}  // namespace

template <typename Real>
std::vector<Formula<Real>> MakeUnaryFormulas() {
  using enum ErrorPropagation;
  return {
      {"Ceil",
       [](auto& evaluation) { MapElements(evaluation, [](Real x) { return std::ceil(x); }); },
       kAnalytic},
      {"Floor",
       [](auto& evaluation) { MapElements(evaluation, [](Real x) { return std::floor(x); }); },
       kAnalytic},
      {"Sqrt",
       [](auto& evaluation) { MapElements(evaluation, [](Real x) { return std::sqrt(x); }); },
       kAnalytic},
      {"Exp", [](auto& evaluation) { MapElements(evaluation, [](Real x) { return std::exp(x); }); },
       kAnalytic},
      {"Log", [](auto& evaluation) { MapElements(evaluation, [](Real x) { return std::log(x); }); },
       kAnalytic},
      {"Erf", [](auto& evaluation) { MapElements(evaluation, [](Real x) { return std::erf(x); }); },
       kAnalytic},
      {"Sin", [](auto& evaluation) { MapElements(evaluation, [](Real x) { return std::sin(x); }); },
       kAnalytic},
      {"Cos", [](auto& evaluation) { MapElements(evaluation, [](Real x) { return std::cos(x); }); },
       kAnalytic},
      {"Tan", [](auto& evaluation) { MapElements(evaluation, [](Real x) { return std::tan(x); }); },
       kAnalytic},
      {"Asin",
       [](auto& evaluation) { MapElements(evaluation, [](Real x) { return std::asin(x); }); },
       kAnalytic},
      {"Acos",
       [](auto& evaluation) { MapElements(evaluation, [](Real x) { return std::acos(x); }); },
       kAnalytic},
      {"Atan",
       [](auto& evaluation) { MapElements(evaluation, [](Real x) { return std::atan(x); }); },
       kAnalytic},
      {"Sinh",
       [](auto& evaluation) { MapElements(evaluation, [](Real x) { return std::sinh(x); }); },
       kAnalytic},
      {"Cosh",
       [](auto& evaluation) { MapElements(evaluation, [](Real x) { return std::cosh(x); }); },
       kAnalytic},
      {"Tanh",
       [](auto& evaluation) { MapElements(evaluation, [](Real x) { return std::tanh(x); }); },
       kAnalytic},
      {"Asinh",
       [](auto& evaluation) { MapElements(evaluation, [](Real x) { return std::asinh(x); }); },
       kAnalytic},
      {"Acosh",
       [](auto& evaluation) { MapElements(evaluation, [](Real x) { return std::acosh(x); }); },
       kAnalytic},
      {"Atanh",
       [](auto& evaluation) { MapElements(evaluation, [](Real x) { return std::atanh(x); }); },
       kAnalytic},
      {"Round",
       [](auto& evaluation) { MapElements(evaluation, [](Real x) { return std::rint(x); }); },
       kAnalytic},
      {"Reciprocal",
       [](auto& evaluation) { MapElements(evaluation, [](Real x) { return 1 / x; }); },
       kAnalytic,
       {.divisor_input_index = 0}},
      {"Sigmoid", [](auto& evaluation) { MapElements(evaluation, Logistic<Real>); }, kAnalytic},
      {"Abs",
       [](auto& evaluation) { MapWithWraparound(evaluation, [](Real x) { return std::abs(x); }); },
       kAnalytic},
      {"Neg", [](auto& evaluation) { MapWithWraparound(evaluation, [](Real x) { return -x; }); },
       kAnalytic},
      {"Relu",
       [](auto& evaluation) {
         MapWithComparison(evaluation, [](Real x) { return x < 0 ? 0 : x; });
       },
       kAnalytic},
      {"Sign",
       [](auto& evaluation) {
         MapWithComparison(evaluation, [](Real x) { return x < 0 ? -1 : x > 0 ? 1 : x; });
       },
       kAnalytic},
      {"Not", [](auto& evaluation) { MapElements(evaluation, [](Real x) { return x == 0; }); },
       kAnalytic},
      {"BitwiseNot",
       [](auto& evaluation) {
         MapElements(evaluation, [&](Real x) {
           return FromTwosComplement<Real>(evaluation.y().dtype, ~ToTwosComplement(x));
         });
       },
       kUnbounded},
      {"IsNaN",
       [](auto& evaluation) { MapElements(evaluation, [](Real x) { return std::isnan(x); }); },
       kAnalytic},
      {"IsInf", IsInf<Real>, kAnalytic},
      {"LeakyRelu", LeakyRelu<Real>, kAnalytic},
      {"ThresholdedRelu", ThresholdedRelu<Real>, kAnalytic},
      {"Shrink", Shrink<Real>, kAnalytic},
      {"Elu", ComputeExponentialLinearUnit<Real>, kAnalytic},
      {"Celu", ComputeExponentialLinearUnit<Real>, kAnalytic},
      {"Selu", ComputeExponentialLinearUnit<Real>, kAnalytic},
      {"HardSigmoid", HardSigmoid<Real>, kAnalytic},
      {"HardSwish", HardSwish<Real>, kAnalytic},
      {"Swish", Swish<Real>, kAnalytic},
      {"Gelu", Gelu<Real>, kAnalytic},
      {"Mish", Mish<Real>, kAnalytic},
      {"Softplus", Softplus<Real>, kAnalytic},
      {"Softsign", Softsign<Real>, kAnalytic},
      {"Cast", Cast<Real>, kAnalytic},
      {"CastLike", Cast<Real>, kAnalytic},
      {"BitCast", BitCast<Real>, kUnbounded},
  };
}

template std::vector<Formula<double>> MakeUnaryFormulas();
template std::vector<Formula<long double>> MakeUnaryFormulas();

}  // namespace autoscan
