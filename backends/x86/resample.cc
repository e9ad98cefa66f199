// Resize, as a gather in nearest mode and as a separable filter in the other modes.
#include <algorithm>
#include <cmath>

#include "backends/x86/filter.h"

namespace autoscan::x86 {
namespace {

// Overwrites the output elements whose tf_crop_and_resize coordinates are outside the input.
void WriteExtrapolationValue(const NodeInvocation& invocation,
                             const std::vector<AxisTaps>& tables) {
  const TensorView& y = *invocation.outputs[0];
  for (size_t axis = 0; axis < tables.size(); ++axis) {
    if (tables[axis].is_outside.empty()) continue;
    const Tensor value = MakeTensor(y.dtype, {}, {invocation.node["extrapolation_value"].real()});
    AxisOffsets axes = y.ComputeOffsets();
    Offsets outside_offsets;
    for (size_t i = 0; i < axes[axis].size(); ++i) {
      if (tables[axis].is_outside[i]) outside_offsets.push_back(axes[axis][i]);
    }
    axes[axis] = outside_offsets;
    for (const size_t offset : ExpandOffsets(axes)) {
      std::ranges::copy(value.bytes, y.memory() + offset * value.bytes.size());
    }
  }
}

void ResizeNearest(const CpuTarget& target, const NodeInvocation& invocation,
                   const std::vector<AxisTaps>& tables) {
  target.ReportKernel(invocation, "gather");
  const TensorView& x = *invocation.inputs[0];
  const AxisOffsets offsets = x.ComputeOffsets();
  AxisOffsets source_offsets(tables.size());
  for (size_t axis = 0; axis < tables.size(); ++axis) {
    for (const Tap& tap : tables[axis].taps)
      source_offsets[axis].push_back(offsets[axis][tap.input_index]);
  }
  Tensor gathered = MakeZeroTensor(x.dtype, invocation.outputs[0]->shape);
  GatherBytes(x.memory(), ExpandOffsets(source_offsets), GetDtypeInfo(x.dtype).byte_count,
              gathered.bytes.data());
  WriteRowMajorBytes(gathered.bytes.data(), *invocation.outputs[0]);
}

void ResizeByInterpolation(const CpuTarget& target, const NodeInvocation& invocation,
                           const std::vector<AxisTaps>& tables) {
  const AxisOrder order = SelectAndReportAxisOrder(target, invocation, "interpolate");
  const TensorView& output = *invocation.outputs[0];
  const bool is_double = GetDtypeInfo(output.dtype).digits > GetDtypeInfo(Dtype::kF32).digits;
  target.DispatchFloat(is_double, [&]<typename T>(const KernelTable<T>& kernels) {
    const DenseOutput<T> y(invocation, output, order);
    FilterAxes(target, invocation, kernels.weighted_sum, tables, order, y.data());
    y.RoundIfInteger();
    y.WriteBack();
  });
}

}  // namespace

void RunResize(const CpuTarget& target, const NodeInvocation& invocation) {
  const std::vector<AxisTaps> tables = ComputeResizeTaps(invocation);
  (invocation.node["mode"].string() == "nearest" ? ResizeNearest : ResizeByInterpolation)(
      target, invocation, tables);
  WriteExtrapolationValue(invocation, tables);
}

}  // namespace autoscan::x86
