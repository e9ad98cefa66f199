// Bounded reductions of a row of elements, for every operator that reduces along an axis.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "ops/definitions/reduce.h"
#include "reference/bounds/bounded.h"

namespace autoscan {

template <typename Real>
using Row = std::vector<Bounded<Real>>;

template <typename Real, typename Function>
Bounded<Real> ComputeSum(const Row<Real>& row, const Precision& precision,
                         const Function& compute_term) {
  BoundedSum<Real> total(precision);
  for (const Bounded<Real>& x : row) total += compute_term(x);
  return total.GetResult();
}

template <typename Real>
Bounded<Real> ComputeSum(const Row<Real>& row, const Precision& precision) {
  return ComputeSum(row, precision, std::identity());
}

template <typename Real>
Bounded<Real> ComputeMean(const Row<Real>& row, const Precision& precision) {
  // A kernel may divide each term before summing, and each quotient may underflow.
  return (ComputeSum(row, precision) / static_cast<Real>(row.size()))
      .AddError(row.size() * precision.underflow_error);
}

template <typename Real>
Bounded<Real> ComputeNorm(const Row<Real>& row, const Precision& precision, Real p) {
  return Pow(ComputeSum(row, precision, [=](Bounded<Real> x) { return Pow(Abs(x), p); }), 1 / p);
}

// Accumulates a product, with an error bound that holds for every order of multiplication.
template <typename Real>
class BoundedProduct {
 public:
  explicit BoundedProduct(const Precision& precision) : precision_(precision) {}

  void operator*=(Bounded<Real> factor) {
    value_ *= factor.value;
    const Real magnitude = std::abs(factor.value);
    if (std::isfinite(magnitude) && magnitude > 0)
      (magnitude > 1 ? large_factor_product_ : small_factor_product_) *= magnitude;
    has_inexact_factor_ |= factor.error > 0;
    ++factor_count_;
  }

  // The worst order multiplies all factors of magnitude above 1 first, or all those below 1.
  Bounded<Real> GetResult() const {
    const bool is_float = IsFloat(precision_.dtype);
    const Real gamma = is_float ? ComputeGamma(factor_count_, precision_.unit_roundoff) : 0;
    const bool may_underflow = is_float && precision_.unit_roundoff > 0 &&
                               small_factor_product_ < 2 * GetMinNormal(precision_.dtype);
    if (has_inexact_factor_ || large_factor_product_ * (1 + gamma) > precision_.highest ||
        (may_underflow && std::isinf(value_)))
      return {value_, HUGE_VAL, &precision_};
    return {value_,
            gamma * std::abs(value_) + (may_underflow ? factor_count_ * precision_.underflow_error *
                                                            large_factor_product_ * (1 + gamma)
                                                      : 0),
            &precision_};
  }

 private:
  const Precision& precision_;
  Real value_ = 1;
  Real large_factor_product_ = 1;
  Real small_factor_product_ = 1;
  double factor_count_ = 0;
  bool has_inexact_factor_ = false;
};

template <typename Real>
Bounded<Real> ComputeProduct(const Row<Real>& row, const Precision& precision) {
  BoundedProduct<Real> product(precision);
  for (const Bounded<Real>& x : row) product *= x;
  return product.GetResult();
}

// Returns the maximum of `row`, and the logarithm of the sum of exp(x - maximum).
template <typename Real>
std::pair<Real, Bounded<Real>> ComputeLogSumExp(const Row<Real>& row, const Precision& precision) {
  Real maximum = -HUGE_VAL;
  for (const Bounded<Real>& x : row) maximum = std::max(maximum, x.value);
  // If the maximum is not finite, the formula is evaluated without subtracting it.
  if (std::isinf(maximum)) maximum = 0;
  const auto compute_term = [&](Bounded<Real> x) {
    // A term this far below the maximum underflows to 0, whether or not the difference overflows.
    return x.value + x.error - maximum < -1000 ? Bounded<Real>(0, 0, &precision) : Exp(x - maximum);
  };
  return {maximum, Log(ComputeSum(row, precision, compute_term))};
}

template <typename Real>
Row<Real> ComputeLogSoftmax(Row<Real> row, const Precision& precision) {
  auto [maximum, logarithm] = ComputeLogSumExp(row, precision);
  if (std::isinf(logarithm.value)) logarithm.error = HUGE_VAL;
  // A kernel may add the maximum and the logarithm before subtracting them.
  for (Bounded<Real>& x : row)
    x = (x - maximum - logarithm).AddError(std::abs(maximum) * precision.unit_roundoff);
  return row;
}

// Accumulates a maximum or minimum for each output element. ONNX does not define an order for NaN.
// A comparison with NaN is false, so a kernel may discard the elements that precede a NaN; any
// element of a group that contains a NaN is therefore accepted.
template <typename Real>
class ExtremumAccumulator {
 public:
  ExtremumAccumulator(const NodeEvaluation<Real>& evaluation, bool is_maximum)
      : y_(evaluation.y()), is_maximum_(is_maximum) {
    const DtypeInfo& info = GetDtypeInfo(y_.dtype);
    const Real limit = info.has_infinity ? HUGE_VAL : is_maximum ? -info.lowest : info.highest;
    std::ranges::fill(y_.value, is_maximum ? -limit : limit);
    for (const BoundedTensor<Real>* input : evaluation.inputs) {
      has_nan_ |= input != nullptr &&
                  std::ranges::any_of(input->value, [](Real x) { return std::isnan(x); });
    }
  }

  void Add(size_t index, Real x) {
    Real& extremum = y_.value[index];
    if (has_nan_) candidates_.emplace_back(index, x);
    extremum = (is_maximum_ ? x > extremum : x < extremum) ? x : extremum;
  }

  void AddNanAlternatives() {
    if (!has_nan_) return;
    std::vector<std::pair<size_t, Real>> alternatives;
    for (const auto& [index, x] : candidates_) {
      // If every element is NaN, a kernel may return its initial value.
      if (std::isnan(x) && !std::isnan(y_.value[index]))
        alternatives.emplace_back(index, std::exchange(y_.value[index], x));
    }
    for (const auto& [index, x] : candidates_) {
      if (std::isnan(y_.value[index]) && !std::isnan(x)) alternatives.emplace_back(index, x);
    }
    std::ranges::sort(alternatives);
    y_.is_alternative_result = [alternatives = std::move(alternatives)](size_t i, Real actual) {
      return !std::isnan(actual) && std::ranges::binary_search(alternatives, std::pair(i, actual));
    };
  }

 private:
  BoundedTensor<Real>& y_;
  bool is_maximum_;
  bool has_nan_ = false;
  std::vector<std::pair<size_t, Real>> candidates_;
};

// Views a tensor as rows: element k of row i has the index starts[i] + steps[k].
struct RowLayout {
  Offsets starts;
  Offsets steps;

  RowLayout(const Shape& shape, const Reduction& reduction)
      : starts(ExpandOffsets(SelectByIndex(ComputeRowMajorOffsets(shape), reduction.kept_axes))),
        steps(ExpandOffsets(SelectByIndex(ComputeRowMajorOffsets(shape), reduction.reduced_axes))) {
  }
  // Rows that run along `axis`.
  RowLayout(const Shape& shape, size_t axis) : RowLayout(SplitAtAxis(shape, axis)) {}
  explicit RowLayout(AxisSplit split)
      : RowLayout({split.outer, split.length, split.inner}, Reduction{{0, 2}, {1}}) {}

  // Calls visit(row_index, row) for each row of `x`.
  template <typename Real, typename Visitor>
  void ForEachRow(const BoundedInputView<Real>& x, const Visitor& visit) const {
    Row<Real> row(steps.size());
    for (size_t i = 0; i < starts.size(); ++i) {
      for (size_t k = 0; k < steps.size(); ++k) row[k] = x[starts[i] + steps[k]];
      visit(i, row);
    }
  }
};

}  // namespace autoscan
