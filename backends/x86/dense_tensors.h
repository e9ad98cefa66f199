// Dense arrays for the kernels, which alias a tensor's memory if its dtype and layout match and are
// converted copies otherwise.
#pragma once

#include <vector>

#include "backends/adapter/adapter.h"

namespace autoscan::x86 {

using AxisOrder = std::vector<size_t>;  // Axes from outermost to innermost.

// Returns the memory order of the view's axes, or row-major order for a blocked layout.
AxisOrder GetAxisOrder(const TensorView& view);

// The elements of `view`, broadcast to `shape`, converted to T and dense in `order`. If that
// requires a copy, "pack" is appended to the kernel name.
template <typename T>
class DenseInput {
 public:
  DenseInput(const NodeInvocation& invocation, const TensorView& view, const Shape& shape,
             const AxisOrder& order);
  DenseInput(const NodeInvocation& invocation, const TensorView& view, const AxisOrder& order)
      : DenseInput(invocation, view, view.shape, order) {}
  DenseInput(const DenseInput&) = delete;
  DenseInput& operator=(const DenseInput&) = delete;

  const T* data() const { return data_; }

 private:
  std::vector<T> copy_;
  const T* data_;
};

// The buffer to which a kernel writes an output, dense in `order`. If that requires a copy,
// "unpack" is appended to the kernel name.
template <typename T>
class DenseOutput {
 public:
  DenseOutput(const NodeInvocation& invocation, const TensorView& view, AxisOrder order);
  DenseOutput(const DenseOutput&) = delete;
  DenseOutput& operator=(const DenseOutput&) = delete;

  T* data() const { return data_; }
  // If T is a floating-point type and the output is an integer, rounds to nearest and saturates.
  void RoundIfInteger() const;
  // Converts the copy, if there is one, to the output's dtype and layout.
  void WriteBack() const;

 private:
  const TensorView& view_;
  AxisOrder order_;
  std::vector<T> copy_;
  T* data_;
};

// Writes row-major elements that already have the view's dtype, and clears the block padding.
void WriteRowMajorBytes(const std::byte* row_major_data, const TensorView& view);

}  // namespace autoscan::x86
