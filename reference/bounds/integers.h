// Two's complement conversions, and the accepted results of an integer overflow.
#pragma once

#include <algorithm>

#include "reference/bounds/bounded_tensor.h"

namespace autoscan {

// Saturates if `x` is infinite or NaN, as the endpoint of an error interval may be in a graph.
template <typename Real>
uint64_t ToTwosComplement(Real x) {
  if (x < 0) return static_cast<uint64_t>(static_cast<int64_t>(std::max<Real>(x, -0x1p63)));
  return x < 0x1p64 ? static_cast<uint64_t>(x) : UINT64_MAX;
}

// Returns the value of the integer `dtype` that the low bits of `bits` represent.
template <typename Real>
Real FromTwosComplement(Dtype dtype, uint64_t bits) {
  const DtypeInfo& info = GetDtypeInfo(dtype);
  const int unused_bit_count = 64 - info.bit_width;
  if (info.category != DtypeCategory::kSignedInteger)
    return static_cast<Real>(bits << unused_bit_count >> unused_bit_count);
  return static_cast<Real>(static_cast<int64_t>(bits << unused_bit_count) >> unused_bit_count);
}

template <typename Real>
bool IsInRange(Dtype dtype, Real x) {
  return x >= static_cast<Real>(GetDtypeInfo(dtype).lowest) &&
         x <= static_cast<Real>(GetDtypeInfo(dtype).highest);
}

// ONNX does not specify the result of an integer overflow, and kernels wrap or saturate, so both
// results are accepted. `get_wrapped_bits(i)` returns the low bits of element i.
template <typename Real, typename Function>
void WrapOrSaturate(BoundedTensor<Real>& y, const Function& get_wrapped_bits) {
  const auto is_in_range = [&](Real value) { return IsInRange(y.dtype, value); };
  if (IsFloat(y.dtype) || std::ranges::all_of(y.value, is_in_range)) return;
  y.is_alternative_result = [exact_values = y.value, dtype = y.dtype](size_t i, Real actual) {
    return actual == RoundToDtype(dtype, exact_values[i]);
  };
  for (size_t i = 0; i < y.value.size(); ++i)
    y.value[i] = FromTwosComplement<Real>(y.dtype, get_wrapped_bits(i));
}

}  // namespace autoscan
