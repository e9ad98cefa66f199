// The vector kernels, which operate on dense arrays of float, double or 64-bit integers and are
// compiled once for each ISA.
#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <tuple>

#include "backends/lowering/taps.h"

namespace autoscan::x86 {

// An array, or a scalar that is broadcast to every element.
template <typename T>
struct KernelOperand {
  const T* data;
  bool is_scalar;
};

// A row-major matrix.
template <typename T>
struct Matrix {
  T* data;
  int64_t stride;
};

template <typename T>
struct KernelTable {
  using Filter = void (*)(const T* x, T* y, AxisSplit split, const AxisTaps& table);

  // Keyed by ElementwiseFunction::name. A unary function ignores `b`.
  std::map<std::string_view,
           void (*)(KernelOperand<T> a, KernelOperand<T> b, T* y, int64_t count, T alpha, T beta)>
      maps;
  std::map<std::string_view, void (*)(const T* x, T* y, AxisSplit split, T start)> folds;
  void (*select)(const T* condition, KernelOperand<T> a, KernelOperand<T> b, T* y, int64_t count);

  void (*softmax)(const T* x, T* y, AxisSplit split);
  Filter weighted_sum;
  Filter maximum;
  // c[m, n] += a[m, k] * b[k, n]
  void (*multiply)(Matrix<const T> a, Matrix<const T> b, Matrix<T> c, int64_t m, int64_t k,
                   int64_t n);
};

using KernelSet = std::tuple<KernelTable<float>, KernelTable<double>, KernelTable<int64_t>,
                             KernelTable<uint64_t>>;

// Returns the kernels of the best Highway target that the CPU supports and that is not disabled.
KernelSet GetBestKernels();
// Fills `maps` of each table for the same target. Defined in map_kernels.cc.
void RegisterMapKernels(KernelSet& kernels);

}  // namespace autoscan::x86
