// The C++ type of each dtype. Eigen is slow to compile, so few files include this header.
#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <type_traits>

#include "ops/tensor/dtype.h"

namespace autoscan {

// Eigen's types are used instead of std::float16_t and std::bfloat16_t because GCC 13 and 16
// convert the latter with one libgcc call per element. In the loops of WidenElements and
// StoreElements (-O3, AVX2, AMD EPYC) that takes 6 to 10 ns per element, and Eigen takes 0.3 to
// 0.8 ns. Also, Clang 22, which lints and fuzzes, does not define the standard types.
template <typename T>
inline constexpr bool kIsNarrowFloat =
    std::is_same_v<T, Eigen::half> || std::is_same_v<T, Eigen::bfloat16>;

// Calls `visit` with a value of the element type of `dtype`. kBool maps to uint8_t, because a
// faulty kernel may write any byte value.
template <typename Visitor>
void VisitElementType(Dtype dtype, const Visitor& visit) {
  switch (dtype) {
    case Dtype::kF64: return visit(double{});
    case Dtype::kF32: return visit(float{});
    case Dtype::kF16: return visit(Eigen::half{});
    case Dtype::kBf16: return visit(Eigen::bfloat16{});
    case Dtype::kI8: return visit(int8_t{});
    case Dtype::kI16: return visit(int16_t{});
    case Dtype::kI32: return visit(int32_t{});
    case Dtype::kI64: return visit(int64_t{});
    case Dtype::kU16: return visit(uint16_t{});
    case Dtype::kU32: return visit(uint32_t{});
    case Dtype::kU64: return visit(uint64_t{});
    case Dtype::kU8:
    case Dtype::kBool: return visit(uint8_t{});
  }
}

// A static_cast that converts through float if either type is one of Eigen's 16-bit types.
template <typename To, typename From>
To CastElement(From value) {
  if constexpr (kIsNarrowFloat<From> || kIsNarrowFloat<To>) {
    return static_cast<To>(static_cast<float>(value));
  } else {
    return static_cast<To>(value);
  }
}

}  // namespace autoscan
