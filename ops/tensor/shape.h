// Shapes, and the offset tables that traverse a tensor of any rank in any order.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace autoscan {

using Shape = std::vector<int64_t>;

inline constexpr size_t kMaxRank = 8;
inline constexpr int64_t kMaxElements = int64_t{1} << 24;

int64_t CountElements(std::span<const int64_t> shape);

// Returns the element count with each size of 0 replaced by 1, which is the cost of loops over the
// other axes.
double CountElementsIgnoringZeroAxes(const Shape& shape);

// Throws InputError for a negative size, and SizeLimitError above kMaxRank or kMaxElements.
void CheckShape(const Shape& shape);

// Returns text such as "[2, 3]".
std::string ToString(const Shape& shape);

Shape ComputeRowMajorStrides(const Shape& shape);
Shape UnravelIndex(const Shape& shape, int64_t index);

// Returns the sizes of the axes in [first, end).
Shape SliceShape(const Shape& shape, size_t first, size_t end = kMaxRank);
Shape ConcatShapes(Shape front, const Shape& back);
// Returns `shape` with shape[axis] set to `size`.
Shape ReplaceDimension(Shape shape, size_t axis, int64_t size);

// ONNX's multidirectional broadcasting. Throws InputError if `a` and `b` are incompatible.
Shape BroadcastShapes(const Shape& a, const Shape& b);

// Maps `axis` from [-rank, rank) to [0, rank). Throws InputError if `axis` is out of range.
size_t NormalizeAxis(int64_t axis, size_t rank);
// Normalizes each of `axes`. Also throws InputError for a duplicate axis.
std::vector<size_t> NormalizeAxes(const std::vector<int64_t>& axes, size_t rank);

// A shape collapsed to [outer, length, inner], where `length` is the size of one axis.
struct AxisSplit {
  int64_t outer;
  int64_t length;
  int64_t inner;
};
AxisSplit SplitAtAxis(const Shape& shape, size_t axis);

// Memory offsets, in elements. The offset of an element is the sum of one entry per axis, in
// strided, blocked, broadcast and transposed views alike.
using Offsets = std::vector<int32_t>;
using AxisOffsets = std::vector<Offsets>;

AxisOffsets ComputeStridedOffsets(const Shape& shape, const Shape& strides);
AxisOffsets ComputeRowMajorOffsets(const Shape& shape);
// Returns the offset tables of `axes` broadcast to `target_shape`.
AxisOffsets BroadcastOffsets(const AxisOffsets& axes, const Shape& target_shape);
// Returns, for each element of `target_shape`, the row-major index of the element of `source_shape`
// that is broadcast to it.
Offsets ComputeBroadcastIndices(const Shape& source_shape, const Shape& target_shape);
// Returns the offset of every element, in row-major order.
Offsets ExpandOffsets(std::span<const Offsets> axes);

// Returns values[index] for each of `indices`, in that order.
template <typename T, typename Index>
std::vector<T> SelectByIndex(const std::vector<T>& values, const std::vector<Index>& indices) {
  std::vector<T> selected(indices.size());
  for (size_t i = 0; i < indices.size(); ++i) selected[i] = values[indices[i]];
  return selected;
}

}  // namespace autoscan
