// Vector helpers for kernels.cc and map_kernels.cc, included once for each Highway target.
#if defined(AUTOSCAN_VECTORS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef AUTOSCAN_VECTORS_INL_H
#undef AUTOSCAN_VECTORS_INL_H
#else
#define AUTOSCAN_VECTORS_INL_H
#endif

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <array>

#include "backends/x86/kernels.h"

HWY_BEFORE_NAMESPACE();
namespace autoscan::x86::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Calls body(d, i) for each full vector, and then for each element of the tail with one lane. Both
// paths use the same arithmetic, so a result does not depend on the element's index.
template <typename T, typename Body>
HWY_INLINE void ForEachVector(int64_t count, const Body& body) {
  const hn::ScalableTag<T> full_tag;
  const auto lanes = static_cast<int64_t>(hn::Lanes(full_tag));
  int64_t i = 0;
  for (; i + lanes <= count; i += lanes) body(full_tag, i);
  for (; i < count; ++i) body(hn::CappedTag<T, 1>(), i);
}

template <typename D, typename T>
HWY_INLINE auto LoadOperand(D d, KernelOperand<T> source, int64_t i) {
  return source.is_scalar ? hn::Set(d, *source.data) : hn::LoadU(d, source.data + i);
}

// Loads `count` elements, which must be fewer than the lane count, and sets the other lanes to
// `fill_value`. Accesses no memory past those elements.
template <typename D, typename T>
HWY_INLINE hn::Vec<D> LoadFirst(D d, const T* source, int64_t count, T fill_value) {
#if HWY_TARGET <= HWY_AVX3
  const auto mask = hn::FirstN(d, count);
  return hn::IfThenElse(mask, hn::MaskedLoad(mask, d, source), hn::Set(d, fill_value));
#else
  std::array<T, hn::MaxLanes(D())> lanes;
  for (int64_t i = 0; i < std::ssize(lanes); ++i) lanes[i] = i < count ? source[i] : fill_value;
  return hn::LoadU(d, lanes.data());
#endif
}

template <typename D, typename T>
HWY_INLINE void StoreFirst(hn::Vec<D> vector, D d, T* destination, int64_t count) {
#if HWY_TARGET <= HWY_AVX3
  hn::BlendedStore(vector, hn::FirstN(d, count), d, destination);
#else
  std::array<T, hn::MaxLanes(D())> lanes;
  hn::StoreU(vector, d, lanes.data());
  for (int64_t i = 0; i < count; ++i) destination[i] = lanes[i];
#endif
}

// Returns `maximum` if `x` is NaN, which the max instruction does not guarantee.
template <typename V>
HWY_INLINE V MaxSkippingNan(V maximum, V x) {
  return hn::IfThenElse(hn::Gt(x, maximum), x, maximum);
}

template <typename V>
HWY_INLINE V MinSkippingNan(V minimum, V x) {
  return hn::IfThenElse(hn::Lt(x, minimum), x, minimum);
}

// Clamps `x` first, because Highway's Exp is valid only in a limited range. Propagates NaN.
template <typename D, typename V>
V ComputeExp(D d, V x) {
  using T = hn::TFromD<D>;
  const V clamped = MaxSkippingNan(hn::Set(d, sizeof(T) == 4 ? T{-105} : T{-750}),
                                   MinSkippingNan(hn::Set(d, sizeof(T) == 4 ? T{90} : T{711}), x));
  return hn::IfThenElse(hn::Eq(x, x), hn::Exp(d, clamped), x);
}

}  // namespace autoscan::x86::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
