// Launches the kernels of elementwise.cl and image.cl.
#include <algorithm>

#include "backends/lowering/copy_operations.h"
#include "backends/lowering/elementwise_functions.h"
#include "backends/opencl/operators.h"

namespace autoscan::opencl {
namespace {

// Returns a plan whose columns are the offsets in `y` and then in each input, broadcast to the
// shape of `y`.
IndexPlan MakeBroadcastPlan(const TensorView& y, const std::vector<const TensorView*>& inputs) {
  std::vector<AxisOffsets> tensors = {y.ComputeOffsets()};
  for (const TensorView* input : inputs)
    tensors.push_back(BroadcastOffsets(input->ComputeOffsets(), y.shape));
  return {y.shape, tensors};
}

void LaunchMap(Device& device, const NodeInvocation& invocation, Dtype compute_dtype,
               const TensorView& b, const ElementwiseFunction& function) {
  const TensorView& y = *invocation.outputs[0];
  const TensorView& a = *invocation.inputs[0];
  const auto all_tensors = [&](const auto& predicate) {
    return predicate(y) && predicate(a) && predicate(b);
  };
  const auto add_function = [&](KernelLaunch& launch) -> KernelLaunch& {
    return launch.AddInteger(GetFunctionId(function.name))
        .AddScalar(function.alpha)
        .AddScalar(function.beta);
  };
  if (all_tensors(
          [&](const TensorView& view) { return IsImage(&view) && view.shape == y.shape; })) {
    add_function(KernelLaunch(device, invocation, compute_dtype, "map_texels")
                     .AddImage(y, /*is_output=*/true)
                     .AddImage(a)
                     .AddImage(b))
        .AddInteger(y.shape[1])
        .AddInteger(y.shape[3])
        .Run(y.storage.extent / 4);
  } else if (all_tensors([&](const TensorView& view) {
               return view.dtype == compute_dtype && view.shape == y.shape &&
                      view.storage == y.storage && view.storage.extent == view.size() &&
                      !IsImage(&view);
             })) {
    add_function(KernelLaunch(device, invocation, compute_dtype, "map_vectors")
                     .AddOutput(y)
                     .AddInput(a)
                     .AddInput(b))
        .AddInteger(y.size())
        .Run((y.size() + 3) / 4);
  } else {
    add_function(KernelLaunch(device, invocation, compute_dtype, "map")
                     .AddPlan(MakeBroadcastPlan(y, {&a, &b}))
                     .AddOutput(y)
                     .AddInput(a)
                     .AddInput(b))
        .Run(y.size());
  }
}

}  // namespace

void RunElementwise(Device& device, const NodeInvocation& invocation) {
  LaunchMap(device, invocation, GetComputeDtype(invocation.inputs[0]->dtype),
            *invocation.inputs.back(), GetElementwiseFunction(invocation.node));
}

// Runs a variadic operator as a left fold, and Clip as Max followed by Min.
void RunVariadic(Device& device, const NodeInvocation& invocation) {
  const TensorView& y = *invocation.outputs[0];
  std::vector<const TensorView*> inputs = invocation.inputs;
  std::erase(inputs, nullptr);
  const int64_t input_count = std::ssize(inputs);
  if (inputs.size() > 4) ThrowUnsupported("the join kernel supports at most 4 inputs");
  inputs.resize(4, inputs[0]);
  const bool is_clip = invocation.node.op->name == "Clip";
  const std::string_view later_function =
      is_clip ? "Min" : GetElementwiseFunction(invocation.node).name;
  KernelLaunch launch(device, invocation, GetComputeDtype(y.dtype), "join");
  launch.AddPlan(MakeBroadcastPlan(y, {inputs.begin(), inputs.end() - 1}))
      .AddPlan(IndexPlan(y.shape, {BroadcastOffsets(inputs[3]->ComputeOffsets(), y.shape)}))
      .AddOutput(y);
  for (const TensorView* input : inputs) launch.AddInput(*input);
  launch.AddInteger(input_count)
      .AddInteger(
          GetFunctionId(is_clip && invocation.inputs[1] != nullptr ? "Max" : later_function))
      .AddInteger(GetFunctionId(later_function));
  launch.AddScalar(invocation.node.op->name == "Mean" ? input_count : 1).Run(y.size());
}

void RunCast(Device& device, const NodeInvocation& invocation) {
  const Dtype input_dtype = invocation.inputs[0]->dtype;
  const Dtype output_dtype = invocation.outputs[0]->dtype;
  // The kernel's load converts an integer directly to the floating-point type, so it is rounded
  // only once.
  LaunchMap(device, invocation,
            output_dtype == Dtype::kF64
                ? output_dtype
                : GetComputeDtype(IsFloat(input_dtype) ? input_dtype : output_dtype),
            *invocation.inputs[0], {"Copy"});
}

void RunWhere(Device& device, const NodeInvocation& invocation) {
  const TensorView& y = *invocation.outputs[0];
  KernelLaunch launch(device, invocation, GetCopyDtype(invocation), "where");
  launch.EnableBitwiseCopy().AddPlan(MakeBroadcastPlan(y, invocation.inputs)).AddOutput(y);
  for (const TensorView* input : invocation.inputs) launch.AddInput(*input);
  launch.Run(y.size());
}

void RunCopies(Device& device, const NodeInvocation& invocation) {
  for (const CopyOperation& copy : LowerToCopies(invocation)) {
    Shape shape;
    for (const Offsets& axis : copy.destination_offsets) shape.push_back(std::ssize(axis));
    const IndexPlan plan(shape, {copy.destination_offsets, copy.source_offsets});
    KernelLaunch launch(device, invocation, GetCopyDtype(invocation),
                        copy.source != nullptr ? "copy" : "constants");
    launch.EnableBitwiseCopy().AddPlan(plan).AddOutput(*copy.destination,
                                                       /*is_partial_write=*/true);
    if (copy.source != nullptr) launch.AddInput(*copy.source);
    launch.Run(plan.item_count());
  }
}

void RunShapeOrSize(Device& device, const NodeInvocation& invocation) {
  const TensorView& y = *invocation.outputs[0];
  KernelLaunch(device, invocation, Dtype::kI64, "constants")
      .AddPlan(IndexPlan({y.size()},
                         {{ExpandOffsets(y.ComputeOffsets())}, {ComputeShapeOrSize(invocation)}}))
      .AddOutput(y)
      .Run(y.size());
}

}  // namespace autoscan::opencl
