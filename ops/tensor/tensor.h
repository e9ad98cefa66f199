// Tensors in logical row-major order, and their conversion to and from double and long double.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "ops/tensor/dtype.h"
#include "ops/tensor/shape.h"

namespace autoscan {

struct Tensor {
  Dtype dtype = Dtype::kF32;
  Shape shape;
  std::vector<std::byte> bytes;

  bool operator==(const Tensor&) const = default;
};

Tensor MakeZeroTensor(Dtype dtype, Shape shape);

// Real is double or long double. long double represents every dtype exactly, and double represents
// every dtype except the 64-bit integers.
template <typename Real>
std::vector<Real> WidenElements(const Tensor& tensor);

// Stores `values` in `tensor`, starting at element `first_index`. Integers must be in the range of
// the dtype. Floats are rounded; f16 and bf16 are rounded to f32 first.
template <typename Real>
void StoreElements(std::span<const Real> values, size_t first_index, Tensor& tensor);

// Returns a tensor of `values`, each rounded once to the nearest value of `dtype`.
Tensor MakeTensor(Dtype dtype, Shape shape, std::vector<long double> values);

std::vector<int64_t> GetIntegerElements(const Tensor& tensor);

// GatherBytes sets dense[i] = memory[offsets[i]], and ScatterBytes is its inverse. `element_size`
// is in bytes.
void GatherBytes(const std::byte* memory, const Offsets& offsets, size_t element_size,
                 std::byte* dense);
void ScatterBytes(const std::byte* dense, const Offsets& offsets, size_t element_size,
                  std::byte* memory);

// Returns the shortest text that parses to `value`: "0.1", "-inf", "18446744073709551615".
std::string FormatElement(Dtype dtype, long double value);

}  // namespace autoscan
