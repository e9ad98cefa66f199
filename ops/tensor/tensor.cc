#include "ops/tensor/tensor.h"

#include <fmt/format.h>

#include <cmath>
#include <cstdlib>
#include <cstring>

#include "ops/base/vectorized.h"
#include "ops/tensor/element.h"

namespace autoscan {
namespace {

// Calls `visit` with `element_size` as a compile-time constant, so that memcpy becomes one move.
template <typename Visitor>
void VisitElementSize(size_t element_size, const Visitor& visit) {
  switch (element_size) {
    case 1: return visit(std::integral_constant<size_t, 1>{});
    case 2: return visit(std::integral_constant<size_t, 2>{});
    case 4: return visit(std::integral_constant<size_t, 4>{});
    default: return visit(std::integral_constant<size_t, 8>{});
  }
}

}  // namespace

Tensor MakeZeroTensor(Dtype dtype, Shape shape) {
  const size_t byte_count = CountElements(shape) * GetDtypeInfo(dtype).byte_count;
  return {dtype, std::move(shape), std::vector<std::byte>(byte_count)};
}

template <typename Real>
std::vector<Real> WidenElements(const Tensor& tensor) {
  std::vector<Real> values(CountElements(tensor.shape));
  VisitElementType(tensor.dtype, [&]<typename T>(T) {
    const auto* elements = reinterpret_cast<const T*>(tensor.bytes.data());
    GenerateVectorized<Real>(values.data(), values.size(),
                             [=](size_t i) { return CastElement<Real>(elements[i]); });
  });
  return values;
}

template <typename Real>
void StoreElements(std::span<const Real> values, size_t first_index, Tensor& tensor) {
  VisitElementType(tensor.dtype, [&]<typename T>(T) {
    T* elements = reinterpret_cast<T*>(tensor.bytes.data()) + first_index;
    GenerateVectorized<Real>(elements, values.size(),
                             [=](size_t i) { return CastElement<T>(values[i]); });
  });
}

template std::vector<double> WidenElements(const Tensor&);
template std::vector<long double> WidenElements(const Tensor&);
template void StoreElements(std::span<const double>, size_t, Tensor&);
template void StoreElements(std::span<const long double>, size_t, Tensor&);

Tensor MakeTensor(Dtype dtype, Shape shape, std::vector<long double> values) {
  Tensor tensor = MakeZeroTensor(dtype, std::move(shape));
  for (long double& value : values) value = RoundToDtype(dtype, value);
  StoreElements<long double>(values, 0, tensor);
  return tensor;
}

std::vector<int64_t> GetIntegerElements(const Tensor& tensor) {
  if (tensor.dtype == Dtype::kI64) {
    const auto* elements = reinterpret_cast<const int64_t*>(tensor.bytes.data());
    return {elements, elements + CountElements(tensor.shape)};
  }
  std::vector<long double> values = WidenElements<long double>(tensor);
  if (IsFloat(tensor.dtype) || tensor.dtype == Dtype::kU64) {
    for (long double& value : values) value = RoundToDtype(Dtype::kI64, std::trunc(value));
  }
  return {values.begin(), values.end()};
}

void GatherBytes(const std::byte* memory, const Offsets& offsets, size_t element_size,
                 std::byte* dense) {
  VisitElementSize(element_size, [&](auto size) {
    std::byte* destination = dense;
    for (const size_t offset : offsets) {
      std::memcpy(destination, memory + offset * size, size);
      destination += size;
    }
  });
}

void ScatterBytes(const std::byte* dense, const Offsets& offsets, size_t element_size,
                  std::byte* memory) {
  VisitElementSize(element_size, [&](auto size) {
    const std::byte* source = dense;
    for (const size_t offset : offsets) {
      std::memcpy(memory + offset * size, source, size);
      source += size;
    }
  });
}

std::string FormatElement(Dtype dtype, long double value) {
  if (std::isnan(value)) return "nan";
  if (std::isinf(value)) return value < 0 ? "-inf" : "inf";
  if (!IsFloat(dtype)) return fmt::format("{:.0f}", value + 0);
  const auto exact = static_cast<double>(value);
  if (dtype != Dtype::kF64) {
    // The reader parses a double first, and the double rounding changes a few shortest forms.
    std::string shortest = fmt::format("{}", static_cast<float>(value));
    if (RoundToDtype(dtype, std::strtod(shortest.c_str(), nullptr)) == value) return shortest;
  }
  return fmt::format("{}", exact);
}

}  // namespace autoscan
