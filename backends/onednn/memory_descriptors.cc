#include "backends/onednn/memory_descriptors.h"

#include <fmt/core.h>
#include <oneapi/dnnl/dnnl_debug.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "backends/onednn/primitive_factory.h"

namespace autoscan::onednn {
namespace {

dnnl::memory::format_tag FindFormatTag(const std::string& name) {
  static const std::map<std::string, int> kTags = [] {
    std::map<std::string, int> tags;
    for (int tag = dnnl_a; tag < dnnl_format_tag_last; ++tag) {
      tags[dnnl_fmt_tag2str(static_cast<dnnl_format_tag_t>(tag))] = tag;
    }
    return tags;
  }();
  const auto found = kTags.find(name);
  if (found == kTags.end()) ThrowUnsupported(fmt::format("oneDNN has no format tag {}", name));
  return static_cast<dnnl::memory::format_tag>(found->second);
}

// A strided view is described directly by `shape` and `strides`. A blocked view must be reshaped by
// oneDNN.
MemoryDescriptor DescribeReshaped(const TensorView& view, const Shape& shape,
                                  const Shape& strides) {
  MemoryDescriptor descriptor;
  if (view.storage.blocks.empty()) {
    descriptor = MemoryDescriptor(shape, GetDataType(view.dtype), strides, /*allow_empty=*/true);
  } else {
    descriptor =
        MemoryDescriptor(view.shape, GetDataType(view.dtype), FindFormatTag(view.layout.tag));
    if (shape != view.shape) descriptor = descriptor.reshape(shape, /*allow_empty=*/true);
  }
  if (descriptor.is_zero()) ThrowUnsupported("oneDNN has no memory descriptor for this layout");
  return descriptor;
}

}  // namespace

dnnl::memory::data_type GetDataType(Dtype dtype) {
  using Type = dnnl::memory::data_type;
  switch (dtype) {
    case Dtype::kF32: return Type::f32;
    case Dtype::kF16: return Type::f16;
    case Dtype::kBf16: return Type::bf16;
    case Dtype::kI32: return Type::s32;
    case Dtype::kI8: return Type::s8;
    case Dtype::kBool:
    case Dtype::kU8: return Type::u8;
    default:
      ThrowUnsupported(fmt::format("oneDNN does not support dtype {} on the CPU", GetName(dtype)));
  }
}

MemoryDescriptor DescribeView(const TensorView& view) {
  return DescribeWithRank(view, view.shape.size());
}

MemoryDescriptor DescribeWithUnitAxes(const TensorView& view,
                                      const std::vector<size_t>& unit_axes) {
  Shape shape = view.shape;
  Shape strides = view.storage.strides;
  for (const size_t axis : unit_axes) {
    // Use the stride that the axis would have if the view were row-major.
    int64_t stride = 1;
    for (size_t i = axis; i < shape.size(); ++i) stride = std::max(stride, strides[i] * shape[i]);
    shape.insert(shape.begin() + static_cast<ptrdiff_t>(axis), 1);
    strides.insert(strides.begin() + static_cast<ptrdiff_t>(axis), stride);
  }
  return DescribeReshaped(view, shape, strides);
}

MemoryDescriptor DescribeWithRank(const TensorView& view, size_t rank) {
  return DescribeWithUnitAxes(view,
                              MakeRowMajorOrder(std::max<size_t>(rank, 1) - view.shape.size()));
}

MemoryDescriptor SwapAdjacentAxes(const MemoryDescriptor& descriptor, size_t axis) {
  std::vector<int> order(GetDimensions(descriptor).size());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[axis], order[axis + 1]);
  return descriptor.permute_axes(order);
}

MemoryDescriptor DescribeGroupedWeights(const TensorView& view, int64_t group_count) {
  Shape shape = view.shape;
  Shape strides = view.storage.strides;
  shape[0] /= group_count;
  strides.insert(strides.begin(), strides[0] * std::max<int64_t>(shape[0], 1));
  shape.insert(shape.begin(), group_count);
  return DescribeReshaped(view, shape, strides);
}

}  // namespace autoscan::onednn
