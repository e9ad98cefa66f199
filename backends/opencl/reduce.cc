// Launches the kernels of reduce.cl and tiled_matmul.cl.
#include "ops/definitions/reduce.h"

#include <algorithm>
#include <functional>

#include "backends/lowering/elementwise_functions.h"
#include "backends/opencl/operators.h"

namespace autoscan::opencl {
namespace {

// Each work item handles one position on the kept axes, and loops over the reduced axes.
// `add_arguments` adds the kernel's remaining arguments.
void LaunchReduction(Device& device, const NodeInvocation& invocation, Dtype compute_dtype,
                     const std::string& kernel,
                     const std::function<void(KernelLaunch&)>& add_arguments) {
  const TensorView& y = *invocation.outputs[0];
  const TensorView& x = *invocation.inputs[0];
  const Reduction reduction = ComputeReduction(invocation.node, invocation.operands);
  const AxisOffsets x_offsets = x.ComputeOffsets();
  const AxisOffsets y_offsets = y.ComputeOffsets();
  const IndexPlan plan(
      SelectByIndex(x.shape, reduction.kept_axes),
      {KeepsReducedAxes(invocation.node) ? SelectByIndex(y_offsets, reduction.kept_axes)
                                         : y_offsets,
       SelectByIndex(x_offsets, reduction.kept_axes)});
  const IndexPlan steps(
      SelectByIndex(x.shape, reduction.reduced_axes),
      {y.shape == x.shape ? SelectByIndex(y_offsets, reduction.reduced_axes) : AxisOffsets(),
       SelectByIndex(x_offsets, reduction.reduced_axes)});
  KernelLaunch launch(device, invocation, compute_dtype, kernel);
  add_arguments(launch.AddPlan(plan).AddPlan(steps).AddOutput(y).AddInput(x));
  launch.Run(plan.item_count());
}

// Returns false if tiled_matmul.cl does not support the case, or if most of a tile would be unused.
bool TryLaunchTiledMatMul(Device& device, const NodeInvocation& invocation) {
  constexpr int64_t kTileSize = 128;
  constexpr size_t kGroupSize = 256;
  const TensorView& a = *invocation.inputs[0];
  const TensorView& b = *invocation.inputs[1];
  const TensorView& y = *invocation.outputs[0];
  const auto is_dense_f32 = [](const TensorView& view) {
    return view.dtype == Dtype::kF32 && view.size() != 0 &&
           IsDenseInOrder(MakeRowMajorOrder(view.shape.size()), view.storage, view.shape);
  };
  if (invocation.node.op->name != "MatMul" || !invocation.epilogues.empty() ||
      b.shape.size() != 2 || !is_dense_f32(a) || !is_dense_f32(b) || !is_dense_f32(y) ||
      device.max_group_size() < kGroupSize)
    return false;
  const int64_t n = b.shape[1];
  const int64_t m = y.size() / n;
  if (std::min(m, n) < 16) return false;
  KernelLaunch launch(device, invocation, Dtype::kF32, "matmul_tiles");
  launch.AddOutput(y).AddInput(a).AddInput(b).AddInteger(m).AddInteger(b.shape[0]).AddInteger(n);
  launch.Run(
      (m + kTileSize - 1) / kTileSize * ((n + kTileSize - 1) / kTileSize) * int64_t{kGroupSize},
      kGroupSize);
  return true;
}

// Returns the compute dtype for functions that have no integer implementation, such as Sqrt and
// Log.
Dtype GetMathComputeDtype(Dtype dtype) {
  return IsFloat(dtype) ? GetFloatComputeDtype(dtype) : Dtype::kF64;
}

}  // namespace

void RunReduce(Device& device, const NodeInvocation& invocation) {
  const ReductionDescriptor& descriptor = GetReductionDescriptors().at(invocation.node.op->name);
  const Dtype dtype = invocation.inputs[0]->dtype;
  LaunchReduction(
      device, invocation,
      descriptor.is_float_only ? GetMathComputeDtype(dtype) : GetComputeDtype(dtype), "fold",
      [&](KernelLaunch& launch) {
        for (const std::string_view name :
             {descriptor.map_function, descriptor.combine_function, descriptor.finalize_function})
          launch.AddInteger(GetFunctionId(name));
        launch.AddScalar(descriptor.GetIdentityElement(dtype));
      });
}

void RunLogSumExp(Device& device, const NodeInvocation& invocation) {
  LaunchReduction(device, invocation, GetMathComputeDtype(invocation.inputs[0]->dtype),
                  "log_sum_exp", [&](KernelLaunch& launch) {
                    launch.AddInteger(invocation.node.op->family == "reduce" ? 1 : 0);
                  });
}

void RunArgReduce(Device& device, const NodeInvocation& invocation) {
  LaunchReduction(device, invocation, GetComputeDtype(invocation.inputs[0]->dtype), "arg",
                  [&](KernelLaunch& launch) {
                    launch.AddInteger(invocation.node.op->name == "ArgMax" ? 1 : 0)
                        .AddInteger(invocation.node["select_last_index"].integer());
                  });
}

void RunSoftmax(Device& device, const NodeInvocation& invocation) {
  LaunchReduction(device, invocation, GetFloatComputeDtype(invocation.inputs[0]->dtype), "softmax",
                  [](KernelLaunch&) {});
}

// Runs MatMul or Gemm.
void RunMatMul(Device& device, const NodeInvocation& invocation) {
  if (TryLaunchTiledMatMul(device, invocation)) return;
  const TensorView& y = *invocation.outputs[0];
  AxisOffsets a = invocation.inputs[0]->ComputeOffsets();
  AxisOffsets b = invocation.inputs[1]->ComputeOffsets();
  if (invocation.node["transA"].boolean()) std::swap(a[0], a[1]);
  if (invocation.node["transB"].boolean()) std::swap(b[0], b[1]);
  const bool has_m = a.size() > 1;
  const bool has_n = b.size() > 1;
  const auto b_k = b.end() - (has_n ? 2 : 1);
  const IndexPlan steps({std::ssize(a.back())}, {{}, {a.back()}, {*b_k}});
  // With axis k removed, `a` broadcasts to the output along axis n, and `b` along axis m.
  a.pop_back();
  if (has_n) a.push_back({0});
  const auto after_k = b.erase(b_k);
  if (has_m) b.insert(after_k, {0});
  const auto broadcast = [&](AxisOffsets axes) {
    axes.erase(axes.begin(), axes.end() - std::min(std::ssize(axes), std::ssize(y.shape)));
    return BroadcastOffsets(axes, y.shape);
  };
  const bool is_gemm = invocation.inputs.size() > 2;
  const TensorView* c = is_gemm ? invocation.inputs[2] : nullptr;
  KernelLaunch launch(device, invocation, GetComputeDtype(y.dtype), "matmul");
  launch
      .AddPlan(IndexPlan(y.shape, {y.ComputeOffsets(), broadcast(a), broadcast(b),
                                   c != nullptr ? broadcast(c->ComputeOffsets()) : AxisOffsets()}))
      .AddPlan(steps)
      .AddOutput(y);
  launch.AddInput(*invocation.inputs[0])
      .AddInput(*invocation.inputs[1])
      .AddInput(c != nullptr ? *c : *invocation.inputs[0]);
  launch.AddScalar(is_gemm ? invocation.node["alpha"].real() : 1)
      .AddScalar(c != nullptr ? invocation.node["beta"].real() : 0)
      .AddEpilogue()
      .Run(y.size());
}

}  // namespace autoscan::opencl
