// Describes tensor views with oneDNN memory descriptors, without copying any element.
#pragma once

#include <oneapi/dnnl/dnnl.hpp>

#include "backends/adapter/adapter.h"

namespace autoscan::onednn {

using MemoryDescriptor = dnnl::memory::desc;

// These throw BackendStatusError for a dtype or layout that oneDNN cannot describe. oneDNN has no
// rank 0, so a scalar is described with shape [1].
dnnl::memory::data_type GetDataType(Dtype dtype);
MemoryDescriptor DescribeView(const TensorView& view);

// Inserts axes of size 1. `unit_axes` holds their indices in the result, in ascending order.
MemoryDescriptor DescribeWithUnitAxes(const TensorView& view, const std::vector<size_t>& unit_axes);
// Prepends axes of size 1 until the descriptor has `rank` axes.
MemoryDescriptor DescribeWithRank(const TensorView& view, size_t rank);
// Swaps `axis` and `axis + 1`.
MemoryDescriptor SwapAdjacentAxes(const MemoryDescriptor& descriptor, size_t axis);
// Describes convolution weights with the first axis split into [group_count, shape[0] /
// group_count].
MemoryDescriptor DescribeGroupedWeights(const TensorView& view, int64_t group_count);

}  // namespace autoscan::onednn
