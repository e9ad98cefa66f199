// Copies input elements, with their error bounds, to an output.
#pragma once

#include "reference/bounds/node_evaluation.h"

namespace autoscan {

// The offset of a position outside the input on one axis. It makes the sum over all axes negative.
inline constexpr int32_t kOutOfRangeOffset = -2 * kMaxElements;

// Sets y[i] to x[source_indices[i]], or to `fill_value` if that index is negative.
template <typename Real>
void GatherBounded(const BoundedTensor<Real>& x, const Offsets& source_indices,
                   BoundedTensor<Real>& y, Real fill_value = 0) {
  for (size_t i = 0; i < source_indices.size(); ++i)
    y.value[i] = source_indices[i] < 0 ? fill_value : x.value[source_indices[i]];
  if (!x.error.empty()) y.error.resize(y.value.size());
  for (size_t i = 0; i < y.error.size(); ++i)
    y.error[i] = source_indices[i] < 0 ? 0 : x.error[source_indices[i]];
}

// Copies position get_source_position(axis, i) of `x` to position i of `y`, on each axis. A
// position outside `x` gives `fill_value`.
template <typename Real, typename Function>
void GatherBoundedByAxis(const BoundedTensor<Real>& x, const Function& get_source_position,
                         BoundedTensor<Real>& y, Real fill_value = 0) {
  const Shape strides = ComputeRowMajorStrides(x.shape);
  AxisOffsets axes(y.shape.size());
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    for (int64_t i = 0; i < y.shape[axis]; ++i) {
      const int64_t position = get_source_position(axis, i);
      axes[axis].push_back(position < 0 || position >= x.shape[axis] ? kOutOfRangeOffset
                                                                     : position * strides[axis]);
    }
  }
  GatherBounded(x, ExpandOffsets(axes), y, fill_value);
}

}  // namespace autoscan
