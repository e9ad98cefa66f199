#include "backends/x86/filter.h"

#include <algorithm>
#include <memory>
#include <utility>

namespace autoscan::x86 {
namespace {

// Small enough that the intermediate buffers of a batch remain in cache.
constexpr int64_t kElementsPerBatch = 4096;

}  // namespace

bool HasChannelsLast(const TensorView& view) {
  return view.shape.size() > 2 && GetAxisOrder(view).back() == 1;
}

AxisOrder SelectAndReportAxisOrder(const CpuTarget& target, const NodeInvocation& invocation,
                                   std::string_view kernel) {
  const bool is_channels_last = HasChannelsLast(*invocation.inputs[0]);
  target.ReportKernel(invocation, std::string(kernel).append(is_channels_last ? "_channels_last"
                                                                              : "_channels_first"));
  return (is_channels_last ? MakeChannelsLastOrder
                           : MakeRowMajorOrder)(invocation.inputs[0]->shape.size());
}

template <typename T>
void FilterAxes(const CpuTarget& target, const NodeInvocation& invocation,
                typename KernelTable<T>::Filter filter, const std::vector<AxisTaps>& tables,
                const AxisOrder& order, T* y) {
  const Shape& input_shape = invocation.inputs[0]->shape;
  // Filter the shrinking axes first, which keeps the intermediate tensors small. The pass order is
  // independent of the layout, so the rounding is too.
  AxisOrder passes = MakeRowMajorOrder(input_shape.size());
  std::erase_if(passes, [&](size_t axis) { return tables[axis].is_identity; });
  std::ranges::stable_partition(
      passes, [&](size_t axis) { return tables[axis].output_count() < input_shape[axis]; });

  const DenseInput<T> x(invocation, *invocation.inputs[0], order);
  if (passes.empty()) {
    std::copy_n(x.data(), CountElements(input_shape), y);
    return;
  }
  // Split the leading unfiltered axes into batches of slices that fit in cache.
  const auto is_filtered = [&](size_t axis) { return !tables[axis].is_identity; };
  const size_t leading_axis_count = std::ranges::find_if(order, is_filtered) - order.begin();
  const Shape slice_shape = SliceShape(SelectByIndex(input_shape, order), leading_axis_count);
  const int64_t slice_count =
      CountElements(SliceShape(SelectByIndex(input_shape, order), 0, leading_axis_count));
  const int64_t slices_per_batch =
      std::max<int64_t>(kElementsPerBatch / std::max<int64_t>(CountElements(slice_shape), 1), 1);
  int64_t output_size = 1;
  for (const size_t axis : std::span(order).subspan(leading_axis_count))
    output_size *= tables[axis].output_count();
  target.ParallelFor(slice_count, [&](int64_t first, int64_t count) {
    std::unique_ptr<T[]> previous_buffer;
    for (int64_t slice_index = first; slice_index < first + count;
         slice_index += slices_per_batch) {
      Shape shape =
          ConcatShapes({std::min(slices_per_batch, first + count - slice_index)}, slice_shape);
      const T* source = x.data() + slice_index * CountElements(slice_shape);
      for (size_t pass = 0; pass < passes.size(); ++pass) {
        const size_t position =
            std::ranges::find(order, passes[pass]) - order.begin() - leading_axis_count + 1;
        const AxisSplit split = SplitAtAxis(shape, position);
        shape[position] = tables[passes[pass]].output_count();
        auto next_buffer = pass + 1 < passes.size()
                               ? std::make_unique_for_overwrite<T[]>(CountElements(shape))
                               : nullptr;
        T* destination = next_buffer ? next_buffer.get() : y + slice_index * output_size;
        filter(std::exchange(source, destination), destination, split, tables[passes[pass]]);
        previous_buffer = std::move(next_buffer);
      }
    }
  });
}

template void FilterAxes(const CpuTarget&, const NodeInvocation&, KernelTable<float>::Filter,
                         const std::vector<AxisTaps>&, const AxisOrder&, float*);
template void FilterAxes(const CpuTarget&, const NodeInvocation&, KernelTable<double>::Filter,
                         const std::vector<AxisTaps>&, const AxisOrder&, double*);

}  // namespace autoscan::x86
