// Launches the kernels of window.cl.
#include <algorithm>
#include <array>
#include <bit>

#include "backends/lowering/taps.h"
#include "backends/opencl/operators.h"

namespace autoscan::opencl {
namespace {

// Adds the taps of `axis` to `plan`. The second offset of each tap is get_second_offset(tap).
template <typename OffsetFunction>
void AddTaps(IndexPlan& plan, size_t axis, const AxisTaps& table, const Offsets& x_offsets,
             Dtype compute_dtype, const OffsetFunction& get_second_offset) {
  for (int64_t position = 0; position < table.output_count(); ++position) {
    plan.StartTaps(axis, position);
    for (const Tap& tap : table.GetTaps(position)) {
      const auto weight =
          compute_dtype == Dtype::kF64
              ? std::bit_cast<std::array<int32_t, 2>>(tap.weight)
              : std::array{std::bit_cast<int32_t>(static_cast<float>(tap.weight)), 0};
      plan.AddTap({x_offsets[tap.input_index], static_cast<int32_t>(get_second_offset(tap)),
                   weight[0], weight[1]});
    }
    if (!table.is_outside.empty() && table.is_outside[position]) plan.MarkOutside();
  }
}

// The second offset of each tap is its input index multiplied by the axis's element of
// `index_strides`.
IndexPlan MakeWindowPlan(const NodeInvocation& invocation, const std::vector<AxisTaps>& tables,
                         Dtype compute_dtype, const Shape& index_strides = Shape(kMaxRank)) {
  IndexPlan plan(invocation.outputs[0]->shape, {invocation.outputs.front()->ComputeOffsets(),
                                                invocation.outputs.back()->ComputeOffsets()});
  const AxisOffsets x_offsets = invocation.inputs[0]->ComputeOffsets();
  for (size_t axis = 0; axis < tables.size(); ++axis) {
    AddTaps(plan, axis, tables[axis], x_offsets[axis], compute_dtype,
            [&](const Tap& tap) { return tap.input_index * index_strides[axis]; });
  }
  return plan;
}

void LaunchWeightedSum(Device& device, const NodeInvocation& invocation,
                       const std::vector<AxisTaps>& tables, double extrapolation_value) {
  const TensorView& y = *invocation.outputs[0];
  const Dtype compute_dtype = GetFloatComputeDtype(y.dtype);
  KernelLaunch launch(device, invocation, compute_dtype, "weighted_sum");
  launch.AddPlan(MakeWindowPlan(invocation, tables, compute_dtype))
      .AddOutput(y)
      .AddInput(*invocation.inputs[0])
      .AddScalar(extrapolation_value);
  // The maximum of a wide integer dtype rounds up in f32, so use an upper bound that is
  // representable.
  const long double highest =
      std::min(GetDtypeInfo(y.dtype).highest, (GetDtypeInfo(y.dtype).highest + 1) * (1 - 0x1p-24L));
  launch.AddScalar(IsFloat(y.dtype) ? 0 : GetDtypeInfo(y.dtype).lowest)
      .AddScalar(IsFloat(y.dtype) ? 0 : highest);
  launch.Run(y.size());
}

}  // namespace

void RunConv(Device& device, const NodeInvocation& invocation) {
  const TensorView& y = *invocation.outputs[0];
  const TensorView& x = *invocation.inputs[0];
  const TensorView& w = *invocation.inputs[1];
  const TensorView* b = invocation.inputs[2];
  const Dtype compute_dtype = GetFloatComputeDtype(y.dtype);
  const AxisOffsets x_offsets = x.ComputeOffsets();
  const AxisOffsets w_offsets = w.ComputeOffsets();
  const std::vector<AxisTaps> tables = ComputeWindowTaps(invocation);
  IndexPlan plan(y.shape, {y.ComputeOffsets()});
  if (b != nullptr) plan.SetColumn(1, 1, b->ComputeOffsets()[0]);
  for (size_t axis = 0; axis < tables.size(); ++axis) {
    if (axis == 1) continue;
    AddTaps(plan, axis, tables[axis], x_offsets[axis], compute_dtype,
            [&](const Tap& tap) { return axis == 0 ? 0 : w_offsets[axis][tap.kernel_index]; });
  }
  const int64_t filters_per_group = w.shape[0] / invocation.node["group"].integer();
  for (int64_t filter = 0; filter < w.shape[0]; ++filter) {
    plan.StartTaps(1, filter);
    for (int64_t c = 0; c < w.shape[1]; ++c) {
      plan.AddTap({x_offsets[1][filter / filters_per_group * w.shape[1] + c],
                   w_offsets[0][filter] + w_offsets[1][c]});
    }
  }
  KernelLaunch launch(device, invocation, compute_dtype, "conv");
  launch.AddPlan(plan)
      .AddOutput(y)
      .AddInput(x)
      .AddInput(w)
      .AddInput(b ? *b : w)
      .AddInteger(b ? 1 : 0)
      .AddEpilogue()
      .Run(y.size());
}

void RunMaxPool(Device& device, const NodeInvocation& invocation) {
  const TensorView& y = *invocation.outputs[0];
  KernelLaunch launch(device, invocation, GetFloatComputeDtype(y.dtype), "max_pool");
  launch.AddPlan(MakeWindowPlan(invocation, ComputeWindowTaps(invocation),
                                GetFloatComputeDtype(y.dtype),
                                ComputeMaxPoolIndexStrides(invocation)));
  launch.AddOutput(y)
      .AddInput(*invocation.inputs[0])
      .AddOutput(*invocation.outputs.back(), /*is_partial_write=*/invocation.outputs.size() == 1);
  launch.AddInteger(std::ssize(invocation.outputs) - 1).Run(y.size());
}

void RunAveragePool(Device& device, const NodeInvocation& invocation) {
  LaunchWeightedSum(device, invocation, ComputeWindowTaps(invocation), 0);
}

void RunResize(Device& device, const NodeInvocation& invocation) {
  const double extrapolation_value = invocation.node["extrapolation_value"].real();
  if (invocation.node["mode"].string() != "nearest")
    return LaunchWeightedSum(device, invocation, ComputeResizeTaps(invocation),
                             extrapolation_value);
  const TensorView& y = *invocation.outputs[0];
  KernelLaunch launch(device, invocation, GetCopyDtype(invocation), "nearest");
  launch.EnableBitwiseCopy()
      .AddPlan(MakeWindowPlan(invocation, ComputeResizeTaps(invocation), Dtype::kI64))
      .AddOutput(y)
      .AddInput(*invocation.inputs[0])
      .AddOutputElement(extrapolation_value)
      .Run(y.size());
}

}  // namespace autoscan::opencl
