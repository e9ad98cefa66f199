// Reductions and softmax, which iterate in the memory order of the input.
#include "ops/definitions/reduce.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "backends/lowering/elementwise_functions.h"
#include "backends/x86/operators.h"

namespace autoscan::x86 {
namespace {

size_t FindAxisPosition(const AxisOrder& order, size_t axis) {
  return std::ranges::find(order, axis) - order.begin();
}

// The input as `count` rows of `length` elements, with the reduced axes innermost.
struct ReductionRows {
  AxisOrder order;
  int64_t count;
  int64_t length;

  explicit ReductionRows(const NodeInvocation& invocation) {
    const Reduction reduction = ComputeReduction(invocation.node, invocation.operands);
    order = reduction.kept_axes;
    order.insert(order.end(), reduction.reduced_axes.begin(), reduction.reduced_axes.end());
    count = CountElements(SelectByIndex(invocation.inputs[0]->shape, reduction.kept_axes));
    length = CountElements(SelectByIndex(invocation.inputs[0]->shape, reduction.reduced_axes));
  }
};

// Converts an order of the input's axes to the order of the output's axes for keepdims = 0.
AxisOrder RemoveReducedAxes(const AxisOrder& order, const Reduction& reduction) {
  AxisOrder kept_order;
  for (const size_t axis : order) {
    const size_t position = FindAxisPosition(reduction.kept_axes, axis);
    if (position < reduction.kept_axes.size()) kept_order.push_back(position);
  }
  return kept_order;
}

}  // namespace

void RunSoftmax(const CpuTarget& target, const NodeInvocation& invocation) {
  const TensorView& input = *invocation.inputs[0];
  const AxisOrder order = GetAxisOrder(input);
  const size_t axis = NormalizeAxis(invocation.node["axis"].integer(), order.size());
  const AxisSplit split =
      SplitAtAxis(SelectByIndex(input.shape, order), FindAxisPosition(order, axis));
  target.ReportKernel(invocation, split.inner == 1 ? "softmax_rows" : "softmax_columns");
  target.DispatchFloat(input.dtype == Dtype::kF64, [&]<typename T>(const KernelTable<T>& kernels) {
    const DenseInput<T> x(invocation, input, order);
    const DenseOutput<T> y(invocation, *invocation.outputs[0], order);
    target.ParallelFor(split.outer, [&](int64_t first, int64_t count) {
      const int64_t start = first * split.length * split.inner;
      kernels.softmax(x.data() + start, y.data() + start, {count, split.length, split.inner});
    });
    y.WriteBack();
  });
}

void RunReduce(const CpuTarget& target, const NodeInvocation& invocation) {
  target.ReportKernel(invocation, "fold");
  const TensorView& input = *invocation.inputs[0];
  const ReductionDescriptor& descriptor = GetReductionDescriptors().at(invocation.node.op->name);
  const AxisOrder order = GetAxisOrder(input);
  const Reduction reduction = ComputeReduction(invocation.node, invocation.operands);
  target.DispatchByDtype(
      descriptor.is_float_only && !IsFloat(input.dtype) ? Dtype::kF64 : input.dtype,
      [&]<typename T>(const KernelTable<T>& kernels) {
        const DenseInput<T> x(invocation, input, order);
        const DenseOutput<T> y(
            invocation, *invocation.outputs[0],
            KeepsReducedAxes(invocation.node) ? order : RemoveReducedAxes(order, reduction));
        Shape shape = SelectByIndex(input.shape, order);
        const T* source = x.data();
        std::vector<T> partial(descriptor.map_function == "Copy" ? 0 : input.size());
        if (!partial.empty()) {
          kernels.maps.at(descriptor.map_function)({source, false}, {source, false}, partial.data(),
                                                   input.size(), 0, 0);
          source = partial.data();
        }
        for (const size_t axis : reduction.reduced_axes) {
          const AxisSplit split = SplitAtAxis(shape, FindAxisPosition(order, axis));
          std::vector<T> accumulators(split.outer * split.inner);
          target.ParallelFor(split.outer, [&](int64_t first, int64_t count) {
            kernels.folds.at(descriptor.combine_function)(
                source + first * split.length * split.inner,
                accumulators.data() + first * split.inner, {count, split.length, split.inner},
                static_cast<T>(descriptor.GetIdentityElement(input.dtype)));
          });
          shape[FindAxisPosition(order, axis)] = 1;
          partial = std::move(accumulators);
          source = partial.data();
        }
        const auto count =
            static_cast<T>(CountElements(SelectByIndex(input.shape, reduction.reduced_axes)));
        kernels.maps.at(descriptor.finalize_function)({source, false}, {&count, true}, y.data(),
                                                      CountElements(shape), 0, 0);
        y.RoundIfInteger();
        y.WriteBack();
      });
}

// Computes LogSoftmax or ReduceLogSumExp, one row at a time.
void RunLogSumExp(const CpuTarget& target, const NodeInvocation& invocation) {
  target.ReportKernel(invocation, "log_sum_exp");
  const TensorView& input = *invocation.inputs[0];
  const TensorView& output = *invocation.outputs[0];
  const bool is_reduction = invocation.node.op->family == "reduce";
  const ReductionRows rows(invocation);
  target.DispatchFloat(
      !IsFloat(input.dtype) || input.dtype == Dtype::kF64,
      [&]<typename T>(const KernelTable<T>& kernels) {
        const DenseInput<T> x(invocation, input, rows.order);
        const DenseOutput<T> y(invocation, output,
                               is_reduction ? MakeRowMajorOrder(output.shape.size()) : rows.order);
        const auto map = [&](const char* name, const T* a, T b, T* destination) {
          kernels.maps.at(name)({a, false}, {&b, true}, destination, rows.length, 0, 0);
        };
        const auto fold = [&](const char* name, const T* row, T start) {
          kernels.folds.at(name)(row, &start, {1, rows.length, 1}, start);
          return start;
        };
        target.ParallelFor(rows.count, [&](int64_t first, int64_t count) {
          std::vector<T> shifted(rows.length);
          std::vector<T> exponentials(rows.length);
          for (int64_t i = first; i < first + count; ++i) {
            const T* row = x.data() + i * rows.length;
            T maximum = fold("Max", row, -std::numeric_limits<T>::infinity());
            if (std::isinf(maximum)) maximum = 0;
            map("Sub", row, maximum, shifted.data());
            map("Exp", shifted.data(), 0, exponentials.data());
            const T logarithm = std::log(fold("Add", exponentials.data(), 0));
            if (is_reduction) {
              y.data()[i] = maximum + logarithm;
            } else {
              map("Sub", shifted.data(), logarithm, y.data() + i * rows.length);
            }
          }
        });
        y.RoundIfInteger();
        y.WriteBack();
      });
}

// Computes ArgMax or ArgMin: a vector reduction finds the extremum, and a linear search finds its
// index.
void RunArgReduce(const CpuTarget& target, const NodeInvocation& invocation) {
  target.ReportKernel(invocation, "arg");
  const TensorView& input = *invocation.inputs[0];
  const ReductionDescriptor& descriptor = GetReductionDescriptors().at(
      invocation.node.op->name == "ArgMax" ? "ReduceMax" : "ReduceMin");
  const bool is_last_index = invocation.node["select_last_index"].boolean();
  const ReductionRows rows(invocation);
  target.DispatchByDtype(input.dtype, [&]<typename T>(const KernelTable<T>& kernels) {
    const DenseInput<T> x(invocation, input, rows.order);
    const DenseOutput<int64_t> y(invocation, *invocation.outputs[0],
                                 MakeRowMajorOrder(invocation.outputs[0]->shape.size()));
    std::vector<T> extrema(rows.count);
    kernels.folds.at(descriptor.combine_function)(
        x.data(), extrema.data(), {rows.count, rows.length, 1},
        static_cast<T>(descriptor.GetIdentityElement(input.dtype)));
    for (int64_t i = 0; i < rows.count; ++i) {
      const std::span row(x.data() + i * rows.length, rows.length);
      const int64_t index = is_last_index
                                ? row.rend() - std::find(row.rbegin(), row.rend(), extrema[i]) - 1
                                : std::ranges::find(row, extrema[i]) - row.begin();
      y.data()[i] = std::clamp<int64_t>(index, 0, rows.length - 1);
    }
    y.WriteBack();
  });
}

}  // namespace autoscan::x86
