// Running error analysis: arithmetic on a value together with a bound on a kernel's deviation from
// that value. A formula written with these types reads like the ONNX definition and also computes
// its error bound. docs/tolerances.md lists the rules.
#pragma once

#include <algorithm>
#include <cmath>

#include "reference/bounds/sums.h"

namespace autoscan {

template <typename Real>
struct Bounded {
  Real value = 0;
  Real error = 0;                        // Infinite if any result is accepted.
  const Precision* precision = nullptr;  // Null for a constant.

  // NOLINTNEXTLINE(google-explicit-constructor): a Real converts implicitly to a constant.
  Bounded(Real constant = 0, Real error_bound = 0, const Precision* arithmetic_precision = nullptr)
      : value(constant), error(error_bound), precision(arithmetic_precision) {}

  bool IsUnbounded() const { return !(error < HUGE_VAL); }
  Real GetMaxMagnitude() const { return std::abs(value) + error; }
  bool MayBeZero() const { return std::abs(value) <= error; }

  // Adds the error of an operation that is accurate to `rounding_count` unit roundoffs.
  Bounded AddRoundingError(Real rounding_count) const {
    if (precision == nullptr || IsUnbounded())
      return {value, IsUnbounded() ? HUGE_VAL : error, precision};
    if (!(GetMaxMagnitude() <= precision->highest)) return {value, HUGE_VAL, precision};
    return {value,
            error + rounding_count * precision->unit_roundoff * GetMaxMagnitude() +
                precision->underflow_error,
            precision};
  }

  // Adds the error of storing the value as `dtype`, which a kernel may or may not do.
  Bounded AddStorageError(Dtype dtype) const {
    if (precision == nullptr || !std::isfinite(value)) return *this;
    const Precision storage_precision = precision->LimitToDtype(dtype);
    return {value,
            Bounded(value, error, &storage_precision)
                .AddRoundingError(storage_precision.dtype == precision->dtype ? 0 : 1)
                .error,
            precision};
  }

  Bounded AddError(Real additional_error) const {
    return {value, error + additional_error, precision};
  }

  friend Bounded operator-(Bounded a) { return {-a.value, a.error, a.precision}; }
  friend Bounded operator+(Bounded a, Bounded b) {
    return MakeResult(a.value + b.value, a.error + b.error, a, b, 1);
  }
  friend Bounded operator-(Bounded a, Bounded b) { return a + -b; }
  friend Bounded operator*(Bounded a, Bounded b) {
    return MakeResult(a.value * b.value,
                      std::abs(a.value) * b.error + b.GetMaxMagnitude() * a.error, a, b, 1);
  }
  // A division may have an error of 2.5 ULP, or may be a multiplication by a reciprocal that
  // overflows or underflows.
  friend Bounded operator/(Bounded a, Bounded b) {
    const Precision* result_precision = a.precision != nullptr ? a.precision : b.precision;
    const Real min_divisor = std::abs(b.value) - b.error;
    const Real quotient = a.value / b.value;
    if (result_precision == nullptr) return quotient;
    if (min_divisor * result_precision->highest <= 1) return {quotient, HUGE_VAL, result_precision};
    const Real propagated_error = (a.error + std::abs(quotient) * b.error) / min_divisor +
                                  std::abs(a.value) * result_precision->underflow_error;
    return MakeResult(quotient, propagated_error, a, b, kDivisionRoundings);
  }

 private:
  static Bounded MakeResult(Real value, Real propagated_error, Bounded a, Bounded b,
                            Real rounding_count) {
    const Precision* result_precision = a.precision != nullptr ? a.precision : b.precision;
    if (a.IsUnbounded() || b.IsUnbounded()) return {value, HUGE_VAL, result_precision};
    if (!std::isfinite(a.value) || !std::isfinite(b.value)) {
      // Infinity times a factor that may or may not be 0 is NaN in some kernels and not in others.
      const bool has_uncertain_zero =
          (a.error > 0 && a.MayBeZero()) || (b.error > 0 && b.MayBeZero());
      return {value, has_uncertain_zero && !std::isnan(a.value + b.value) ? HUGE_VAL : 0,
              result_precision};
    }
    const bool is_exact = result_precision != nullptr && IsInteger(result_precision->dtype) &&
                          rounding_count == 1 && propagated_error == 0 &&
                          value == std::trunc(value);
    if (is_exact)
      return {value, std::abs(value) <= result_precision->highest ? 0 : HUGE_VAL, result_precision};
    return Bounded(value, propagated_error, result_precision).AddRoundingError(rounding_count);
  }
};

// Applies a monotone function that a kernel computes to within `ulps` ULP plus an absolute error of
// `floor` unit roundoffs.
template <typename Real, typename Function>
Bounded<Real> ApplyMonotoneFunction(Bounded<Real> x, const Function& function, double ulps,
                                    double floor = 0) {
  Bounded<Real> y(function(x.value), x.IsUnbounded() ? HUGE_VAL : 0, x.precision);
  if (x.IsUnbounded() || x.precision == nullptr || std::isnan(x.value) ||
      (!std::isfinite(y.value) && x.error == 0))
    return y;
  if (x.error > 0)
    y.error = std::abs(function(x.value + x.error) - y.value) +
              std::abs(function(x.value - x.error) - y.value);
  return y.AddError(floor * x.precision->unit_roundoff).AddRoundingError(2 * ulps);
}

// The ULP limits of this function and the following ones are those of OpenCL 1.2, table 7.1.
template <typename Real>
Bounded<Real> Sqrt(Bounded<Real> x) {
  if (x.value < 0) return {NAN, x.MayBeZero() ? HUGE_VAL : 0, x.precision};
  return ApplyMonotoneFunction(x, [](Real v) { return std::sqrt(v < 0 ? 0 : v); }, 3);
}

// A kernel may scale the argument by log2(e), which rounds it, and may flush a subnormal result.
template <typename Real>
Bounded<Real> Exp(Bounded<Real> x) {
  if (std::isfinite(x.value)) x = x.AddRoundingError(1);
  const Bounded<Real> y = ApplyMonotoneFunction(x, [](Real v) { return std::exp(v); }, 3);
  return x.precision == nullptr || x.precision->unit_roundoff == 0 || !IsFloat(x.precision->dtype)
             ? y
             : y.AddError(GetMinNormal(x.precision->dtype));
}

template <typename Real>
Bounded<Real> Log(Bounded<Real> x) {
  return ApplyMonotoneFunction(x, [](Real v) { return std::log(v); }, 3, 2);
}

template <typename Real>
Bounded<Real> Tanh(Bounded<Real> x) {
  return ApplyMonotoneFunction(x, [](Real v) { return std::tanh(v); }, 5, 8);
}

template <typename Real>
Bounded<Real> Sigmoid(Bounded<Real> x) {
  return ApplyMonotoneFunction(x, [](Real v) { return 1 / (1 + std::exp(-v)); }, 12, 4);
}

// Requires x >= 0. The bound includes the rounding of the exponent.
template <typename Real>
Bounded<Real> Pow(Bounded<Real> x, Real exponent) {
  if (exponent == 1) return x;
  if (exponent == 2) return x * x;
  if (exponent == 0.5) return Sqrt(x);
  const Real logarithm =
      x.value > 0 && std::isfinite(x.value) ? std::abs(exponent * std::log(x.value)) : 0;
  return ApplyMonotoneFunction(
      x, [=](Real v) { return std::pow(v < 0 ? 0 : v, exponent); },
      16 + static_cast<double>(logarithm));
}

template <typename Real>
Bounded<Real> Abs(Bounded<Real> x) {
  return {std::abs(x.value), x.error, x.precision};
}

// Accumulates a sum, with an error bound that holds for every order of summation.
template <typename Real>
class BoundedSum {
 public:
  explicit BoundedSum(const Precision& precision) : sum_(0, 0, &precision) {}

  void operator+=(Bounded<Real> term) {
    sum_.value += term.value;
    sum_.error += term.error;
    magnitude_sum_ += std::isfinite(term.value) ? term.GetMaxMagnitude() : 0;
    ++term_count_;
  }

  Bounded<Real> GetResult() const {
    const Precision& precision = *sum_.precision;
    const bool is_exact = IsInteger(precision.dtype) && sum_.error == 0;
    // The factor 1.06 covers the higher-order terms and the reference's own rounding errors.
    const Real first_order_error =
        is_exact ? 0 : std::max<Real>(term_count_ - 1, 0) * precision.unit_roundoff;
    const Real error =
        (first_order_error < 0.1 ? first_order_error * Real{1.06} : std::expm1(first_order_error)) *
        magnitude_sum_;
    if (sum_.IsUnbounded() || magnitude_sum_ + error > precision.highest)
      return {sum_.value, HUGE_VAL, &precision};
    return {sum_.value, std::isfinite(sum_.value) ? sum_.error + error : 0, &precision};
  }

 private:
  Bounded<Real> sum_;
  Real magnitude_sum_ = 0;
  Real term_count_ = 0;
};

// Selects which non-finite inputs give every dependent output an infinite error bound.
enum class NonFinitePolicy : uint8_t {
  kNone,
  kInfinity,   // Infinities, on which valid implementations of the formula disagree.
  kNonFinite,  // Infinities and NaN, because a kernel may skip a term of weight 0.
};

// Reads the elements of one node input as Bounded values. Every element of an omitted input is
// `default_value`.
template <typename Real>
class BoundedInputView {
 public:
  BoundedInputView(const BoundedTensor<Real>* input, const Precision& precision,
                   NonFinitePolicy non_finite_policy = NonFinitePolicy::kInfinity,
                   Real default_value = 0)
      : input_(input),
        precision_(&precision),
        non_finite_policy_(non_finite_policy),
        default_value_(default_value) {}

  Bounded<Real> operator[](int64_t index) const {
    if (input_ == nullptr) return {default_value_, 0, precision_};
    const Real value = input_->value[index];
    const bool is_unbounded =
        std::isinf(value) ? non_finite_policy_ != NonFinitePolicy::kNone
                          : std::isnan(value) && non_finite_policy_ == NonFinitePolicy::kNonFinite;
    const Bounded<Real> number(value, is_unbounded ? HUGE_VAL : input_->GetError(index),
                               precision_);
    const bool is_narrowed =
        IsFloat(precision_->dtype) && input_->dtype != precision_->dtype && std::isfinite(value) &&
        (GetDtypeInfo(input_->dtype).digits > GetDtypeInfo(precision_->dtype).digits ||
         GetDtypeInfo(input_->dtype).min_exponent < GetDtypeInfo(precision_->dtype).min_exponent);
    return is_narrowed ? number.AddRoundingError(1) : number;
  }

 private:
  const BoundedTensor<Real>* input_;
  const Precision* precision_;
  NonFinitePolicy non_finite_policy_;
  Real default_value_;
};

// Stores `number` in y[index]. ONNX does not specify how an inexact result is rounded to an integer
// dtype, so both adjacent integers are accepted.
template <typename Real>
void StoreBounded(Bounded<Real> number, BoundedTensor<Real>& y, int64_t index) {
  y.error.resize(y.value.size());
  y.value[index] = number.value;
  y.error[index] = number.IsUnbounded() ? HUGE_VAL : std::isfinite(number.value) ? number.error : 0;
  if (IsFloat(y.dtype)) return;
  if (number.error > 0 || number.value != std::trunc(number.value))
    y.error[index] += kAdjacentIntegerAllowance;
  if (!(number.value - number.error >= GetDtypeInfo(y.dtype).lowest &&
        number.value + number.error <= GetDtypeInfo(y.dtype).highest))
    y.SetUnbounded(index);
}

}  // namespace autoscan
