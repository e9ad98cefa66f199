// Pooling and interpolation as separable filters, with one pass for each axis.
#pragma once

#include <vector>

#include "backends/x86/operators.h"

namespace autoscan::x86 {

// Returns true if the channel axis is innermost in `view`, which selects the channels-last kernels.
bool HasChannelsLast(const TensorView& view);

// Returns the channels-first or channels-last axis order that suits the first input, and reports
// the kernel name with it, as in "pool_channels_last:avx2".
AxisOrder SelectAndReportAxisOrder(const CpuTarget& target, const NodeInvocation& invocation,
                                   std::string_view kernel);

// Filters the first input into `y`, which is dense in `order`.
template <typename T>
void FilterAxes(const CpuTarget& target, const NodeInvocation& invocation,
                typename KernelTable<T>::Filter filter, const std::vector<AxisTaps>& tables,
                const AxisOrder& order, T* y);

}  // namespace autoscan::x86
