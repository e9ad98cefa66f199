// Sums of products, with error bounds that hold for every order of summation.
#pragma once

#include <cstdint>
#include <vector>

#include "reference/bounds/node_evaluation.h"

namespace autoscan {

// A division may have an error of 2.5 ULP, which is 5 unit roundoffs. Multiplying by a reciprocal
// adds one more rounding.
inline constexpr double kDivisionRoundings = 6;

// Returns (1 + unit_roundoff)^rounding_count - 1, the maximum relative error of `rounding_count`
// consecutive roundings.
double ComputeGamma(double rounding_count, double unit_roundoff);

// Returns |x| for each finite element x of `values`, and 0 for each non-finite element.
template <typename Real>
std::vector<Real> ComputeMagnitudes(const std::vector<Real>& values);

struct Summation {
  int64_t rounding_count;  // The maximum number of roundings that affect one term.
  // True if the formula only multiplies and adds, so that small integers give an exact result.
  bool is_direct = true;
};

// Adds the summation error to the node's first output. `magnitudes` holds the sum of |term| for
// each output element. An unbounded element stays unbounded.
template <typename Real>
void BoundSums(NodeEvaluation<Real>& evaluation, std::vector<Real> magnitudes, Summation summation);

// Returns the sum of |term| for each element of a product of the node's first two inputs.
// `multiply` computes that product from two vectors of magnitudes. Also sets the output's error to
// the error that propagates from those inputs.
template <typename Real, typename Function>
std::vector<Real> ComputeTermMagnitudes(NodeEvaluation<Real>& evaluation,
                                        const Function& multiply) {
  const BoundedTensor<Real>& a = *evaluation.inputs[0];
  const BoundedTensor<Real>& b = *evaluation.inputs[1];
  std::vector<Real> magnitudes = multiply(ComputeMagnitudes(a.value), ComputeMagnitudes(b.value));
  if (a.error.empty() && b.error.empty()) return magnitudes;
  const auto get_max_magnitudes = [](const BoundedTensor<Real>& x) {
    std::vector<Real> max_magnitudes(x.value.size());
    // Infinities are kept, because an infinite factor may be multiplied by one that may be 0.
    for (size_t i = 0; i < max_magnitudes.size(); ++i)
      max_magnitudes[i] = std::abs(x.value[i]) + x.GetError(i);
    return max_magnitudes;
  };
  std::vector<Real> upper_bounds = multiply(get_max_magnitudes(a), get_max_magnitudes(b));
  std::vector<Real>& error = evaluation.y().error;
  error.resize(upper_bounds.size());
  for (size_t i = 0; i < upper_bounds.size(); ++i) {
    error[i] = std::isfinite(upper_bounds[i])
                   ? std::max<Real>(upper_bounds[i] - magnitudes[i], 0) * Real{1.05}
                   : HUGE_VAL;
    if (std::isfinite(upper_bounds[i])) magnitudes[i] = upper_bounds[i];
  }
  return magnitudes;
}

// Returns the product of `a` and `b` as ONNX MatMul defines it.
template <typename Real>
std::vector<Real> MultiplyMatrices(const Shape& a_shape, const std::vector<Real>& a,
                                   const Shape& b_shape, const std::vector<Real>& b);

// c[m, n] += a[m, k] * b[k, n], all row-major, with `c_stride` elements between the rows of c.
template <typename Real>
void AddProduct(const Real* a, const Real* b, Real* c, int64_t m, int64_t k, int64_t n,
                int64_t c_stride);

}  // namespace autoscan
