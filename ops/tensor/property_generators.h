// RapidCheck generators of dtypes, shapes, layouts and tensors, for property tests.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <rapidcheck.h>

#include <algorithm>
#include <cmath>
#include <ostream>
#include <vector>

#include "ops/tensor/layout.h"
#include "ops/tensor/tensor.h"

namespace autoscan {

// RapidCheck prints counterexamples with these operators.
inline std::ostream& operator<<(std::ostream& stream, Dtype dtype) {
  return stream << GetName(dtype);
}
inline std::ostream& operator<<(std::ostream& stream, const Layout& layout) {
  return stream << fmt::format("tag \"{}\", strides {}", layout.tag, ToString(layout.strides));
}
inline std::ostream& operator<<(std::ostream& stream, const Tensor& tensor) {
  return stream << fmt::format("{}{} [{}]", GetName(tensor.dtype), ToString(tensor.shape),
                               fmt::join(WidenElements<long double>(tensor), ", "));
}

// Generates integers in [min_value, max_value], regardless of RapidCheck's size parameter.
template <typename Integer>
rc::Gen<Integer> MakeIntegerGenerator(Integer min_value, Integer max_value) {
  return rc::gen::resize(rc::kNominalSize, rc::gen::inRange<Integer>(min_value, max_value + 1));
}

inline rc::Gen<Dtype> MakeDtypeGenerator() {
  return rc::gen::map(MakeIntegerGenerator<size_t>(0, kDtypes.size() - 1),
                      [](size_t index) { return kDtypes[index].dtype; });
}

// Generates shapes of rank 0 to 4 with sizes from 0 to 5, which keeps unoptimized tests fast.
inline rc::Gen<Shape> MakeShapeGenerator() {
  return rc::gen::mapcat(MakeIntegerGenerator<size_t>(0, 4), [](size_t rank) {
    return rc::gen::container<Shape>(
        rank, rc::gen::weightedOneOf<int64_t>(
                  {{15, MakeIntegerGenerator<int64_t>(1, 5)}, {1, rc::gen::just<int64_t>(0)}}));
  });
}

inline rc::Gen<std::vector<size_t>> MakeAxisOrderGenerator(size_t rank) {
  return rc::gen::exec([rank] {
    std::vector<size_t> order = MakeRowMajorOrder(rank);
    for (size_t i = 0; i + 1 < rank; ++i)
      std::swap(order[i], order[*MakeIntegerGenerator(i, rank - 1)]);
    return order;
  });
}

// Generates permuted layouts with `block_count` blocks. An axis may have several blocks.
inline rc::Gen<Layout> MakeTagLayoutGenerator(size_t rank, int block_count) {
  return rc::gen::exec([=] {
    Layout layout{.tag = FormatLayoutTag(*MakeAxisOrderGenerator(rank))};
    for (int i = 0; i < block_count; ++i) {
      layout.tag += std::to_string(*MakeIntegerGenerator(1, 4));
      layout.tag += FormatLayoutTag({*MakeIntegerGenerator<size_t>(0, rank - 1)});
    }
    return layout;
  });
}

// Generates strides in any axis order, with gaps and, if `is_read_only`, with strides of 0.
inline rc::Gen<Layout> MakeStridedLayoutGenerator(const Shape& shape, bool is_read_only) {
  return rc::gen::exec([=] {
    Layout layout{.strides = Shape(shape.size())};
    int64_t extent = 1;
    for (const size_t axis : *MakeAxisOrderGenerator(shape.size())) {
      if (is_read_only && *MakeIntegerGenerator(0, 3) == 3) continue;
      layout.strides[axis] = extent + *MakeIntegerGenerator<int64_t>(0, 2);
      extent = layout.strides[axis] * std::max<int64_t>(shape[axis], 1);
    }
    return layout;
  });
}

// Generates row-major, permuted, blocked and strided layouts that are valid for `shape`.
inline rc::Gen<Layout> MakeLayoutGenerator(const Shape& shape, bool is_read_only = true) {
  const size_t rank = shape.size();
  if (rank == 0) return rc::gen::just(Layout{});
  const auto blocked = rc::gen::mapcat(MakeIntegerGenerator(1, 4), [rank](int block_count) {
    return MakeTagLayoutGenerator(rank, block_count);
  });
  return rc::gen::weightedOneOf<Layout>({{1, rc::gen::just(Layout{})},
                                         {2, MakeTagLayoutGenerator(rank, 0)},
                                         {3, blocked},
                                         {3, MakeStridedLayoutGenerator(shape, is_read_only)}});
}

// Generates values from the whole range of `dtype`, including its limits, subnormals, signed
// zeros, infinities and NaN. The values are not rounded to `dtype`.
inline rc::Gen<long double> MakeElementGenerator(Dtype dtype) {
  const DtypeInfo& info = GetDtypeInfo(dtype);
  const int min_exponent = IsFloat(dtype) ? info.min_exponent - info.digits : 0;
  const auto finite = rc::gen::apply(
      [](uint64_t bits, int exponent, bool is_negative) {
        return std::ldexp(static_cast<long double>(bits), exponent - 63) * (is_negative ? -1 : 1);
      },
      rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<uint64_t>()),
      MakeIntegerGenerator(min_exponent, std::ilogb(info.highest)), rc::gen::arbitrary<bool>());
  const auto special = rc::gen::elementOf(std::vector<long double>{
      0.0, -0.0, NAN, HUGE_VALL, -HUGE_VALL, info.lowest, info.highest, GetMinSubnormal(dtype)});
  return rc::gen::weightedOneOf<long double>({{2, finite}, {1, special}});
}

inline rc::Gen<Tensor> MakeTensorGenerator(Dtype dtype, const Shape& shape) {
  return rc::gen::map(
      rc::gen::container<std::vector<long double>>(CountElements(shape),
                                                   MakeElementGenerator(dtype)),
      [=](std::vector<long double> values) { return MakeTensor(dtype, shape, std::move(values)); });
}

}  // namespace autoscan
