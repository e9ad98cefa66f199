#include "ops/tensor/shape.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "ops/base/error.h"

namespace autoscan {

int64_t CountElements(std::span<const int64_t> shape) {
  int64_t count = 1;
  for (const int64_t size : shape) count *= size;
  return count;
}

double CountElementsIgnoringZeroAxes(const Shape& shape) {
  double count = 1;
  for (const int64_t size : shape) count *= static_cast<double>(std::max<int64_t>(size, 1));
  return count;
}

void CheckShape(const Shape& shape) {
  if (shape.size() > kMaxRank) {
    throw SizeLimitError("rank {} exceeds the limit of {}", shape.size(), kMaxRank);
  }
  if (std::ranges::any_of(shape, [](int64_t size) { return size < 0; })) {
    throw InputError("shape {} has a negative size", ToString(shape));
  }
  if (CountElementsIgnoringZeroAxes(shape) > kMaxElements) {
    throw SizeLimitError("shape {} exceeds the limit of {} elements", ToString(shape),
                         kMaxElements);
  }
}

std::string ToString(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape, ", ")); }

Shape ComputeRowMajorStrides(const Shape& shape) {
  Shape strides(shape.size());
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride *= std::max<int64_t>(shape[axis], 1);
  }
  return strides;
}

Shape UnravelIndex(const Shape& shape, int64_t index) {
  Shape coordinates(shape.size());
  for (size_t axis = shape.size(); axis-- > 0;) {
    coordinates[axis] = index % shape[axis];
    index /= shape[axis];
  }
  return coordinates;
}

Shape SliceShape(const Shape& shape, size_t first, size_t end) {
  end = std::min(end, shape.size());
  return {shape.begin() + static_cast<ptrdiff_t>(std::min(first, end)),
          shape.begin() + static_cast<ptrdiff_t>(end)};
}

Shape ConcatShapes(Shape front, const Shape& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

Shape ReplaceDimension(Shape shape, size_t axis, int64_t size) {
  shape[axis] = size;
  return shape;
}

Shape BroadcastShapes(const Shape& a, const Shape& b) {
  const Shape& shorter = a.size() < b.size() ? a : b;
  Shape result = a.size() < b.size() ? b : a;
  for (size_t i = 0; i < shorter.size(); ++i) {
    int64_t& size = result[result.size() - shorter.size() + i];
    if (size == 1) size = shorter[i];
    if (shorter[i] != size && shorter[i] != 1) {
      throw InputError("shapes {} and {} do not broadcast", ToString(a), ToString(b));
    }
  }
  return result;
}

size_t NormalizeAxis(int64_t axis, size_t rank) {
  const auto signed_rank = static_cast<int64_t>(rank);
  if (axis < -signed_rank || axis >= signed_rank)
    throw InputError("axis {} is out of range for rank {}", axis, rank);
  return axis < 0 ? axis + signed_rank : axis;
}

std::vector<size_t> NormalizeAxes(const std::vector<int64_t>& axes, size_t rank) {
  std::vector<size_t> normalized_axes;
  for (const int64_t axis : axes) {
    const size_t normalized_axis = NormalizeAxis(axis, rank);
    if (std::ranges::contains(normalized_axes, normalized_axis))
      throw InputError("axis {} appears more than once", normalized_axis);
    normalized_axes.push_back(normalized_axis);
  }
  return normalized_axes;
}

AxisSplit SplitAtAxis(const Shape& shape, size_t axis) {
  const std::span sizes(shape);
  return {CountElements(sizes.first(axis)), shape[axis], CountElements(sizes.subspan(axis + 1))};
}

AxisOffsets ComputeStridedOffsets(const Shape& shape, const Shape& strides) {
  AxisOffsets axes(shape.size());
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    axes[axis].resize(shape[axis]);
    const auto stride = static_cast<int32_t>(strides[axis]);
    int32_t index = 0;
    for (int32_t& offset : axes[axis]) offset = index++ * stride;
  }
  return axes;
}

AxisOffsets ComputeRowMajorOffsets(const Shape& shape) {
  return ComputeStridedOffsets(shape, ComputeRowMajorStrides(shape));
}

AxisOffsets BroadcastOffsets(const AxisOffsets& axes, const Shape& target_shape) {
  AxisOffsets result(target_shape.size());
  const size_t added_axis_count = target_shape.size() - axes.size();
  for (size_t axis = 0; axis < target_shape.size(); ++axis) {
    const bool is_unchanged =
        axis >= added_axis_count && std::ssize(axes[axis - added_axis_count]) == target_shape[axis];
    result[axis] = is_unchanged ? axes[axis - added_axis_count] : Offsets(target_shape[axis], 0);
  }
  return result;
}

Offsets ComputeBroadcastIndices(const Shape& source_shape, const Shape& target_shape) {
  return ExpandOffsets(BroadcastOffsets(ComputeRowMajorOffsets(source_shape), target_shape));
}

Offsets ExpandOffsets(std::span<const Offsets> axes) {
  size_t count = 1;
  for (const Offsets& axis : axes) count *= axis.size();
  Offsets offsets(count);
  if (count == 0) return offsets;
  // From the innermost axis outward, each index adds a shifted copy of the block built so far.
  // Index 0 overwrites that block, so it is processed last.
  size_t block_size = 1;
  for (size_t axis = axes.size(); axis-- > 0;) {
    const Offsets& axis_offsets = axes[axis];
    if (block_size == 1) {
      const int32_t base = offsets[0];
      for (size_t i = 0; i < axis_offsets.size(); ++i) offsets[i] = base + axis_offsets[i];
    } else {
      for (size_t i = axis_offsets.size(); i-- > 0;) {
        const int32_t axis_offset = axis_offsets[i];
        for (size_t j = 0; j < block_size; ++j)
          offsets[i * block_size + j] = offsets[j] + axis_offset;
      }
    }
    block_size *= axis_offsets.size();
  }
  return offsets;
}

}  // namespace autoscan
