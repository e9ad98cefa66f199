// A tensor of expected values, with an error bound for each element.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <vector>

#include "ops/base/vectorized.h"
#include "ops/tensor/dtype.h"
#include "ops/tensor/shape.h"

namespace autoscan {

// The error bound that accepts both integers adjacent to a fractional value, and only the value
// itself if the value is an integer.
inline constexpr double kAdjacentIntegerAllowance = 1 - 0x1p-20;

// Before a kernel rounds element i to the dtype, the element must lie within error[i] of value[i].
// An element with an infinite error is unbounded: any result is accepted. Real is double, or long
// double in a case with 64-bit elements, so every integer is represented exactly.
template <typename Real>
struct BoundedTensor {
  Dtype dtype = Dtype::kF32;
  Shape shape;
  std::vector<Real> value;
  std::vector<Real> error;  // Empty if every error is 0.

  // True if `dtype` is an integer type and `value` holds unrounded results, which ONNX allows a
  // kernel to round in either direction.
  bool is_rounded_integer = false;
  // Optional. Returns true if `actual` is another valid result for element `index`, such as the
  // index of a tied maximum.
  std::function<bool(size_t index, Real actual)> is_alternative_result;

  // Nonzero for a sum with which a fused kernel may reassociate a later addend, by accumulating
  // onto the addend or by folding the two together: the relative error that the addend may incur.
  Real reassociation_error = 0;

  Real GetError(size_t index) const { return error.empty() ? 0 : error[index]; }

  void SetUnbounded(size_t index) {
    error.resize(value.size());
    error[index] = std::numeric_limits<Real>::infinity();
  }
};

template <typename Real>
bool AreAllFinite(const std::vector<Real>& values) {
  size_t finite_count = 0;
  RunVectorized<Real>([&](auto /*lanes*/) {
    finite_count = std::ranges::count_if(
        values, [](Real x) { return std::abs(x) <= std::numeric_limits<Real>::max(); });
  });
  return finite_count == values.size();
}

// Computes the ULP (the distance between adjacent values) of a float dtype at a magnitude.
template <typename Real>
class UlpCalculator {
 public:
  explicit UlpCalculator(Dtype dtype)
      : epsilon_(GetEpsilon(dtype)),
        min_normal_bits_(std::bit_cast<int64_t>(GetMinNormal(dtype))) {}

  Real operator()(Real magnitude) const {
    const int64_t exponent =
        std::bit_cast<int64_t>(static_cast<double>(magnitude)) & 0x7ff0000000000000;
    const int64_t finite_exponent = exponent < 0x7fe0000000000000 ? exponent : 0x7fe0000000000000;
    return std::bit_cast<double>(finite_exponent > min_normal_bits_ ? finite_exponent
                                                                    : min_normal_bits_) *
           epsilon_;
  }

 private:
  Real epsilon_;
  // The bit pattern of a double: integer comparisons keep a loop free of branches.
  int64_t min_normal_bits_;
};

}  // namespace autoscan
