// Reduction, softmax and normalization operators.
#include <algorithm>
#include <array>
#include <functional>

#include "backends/onednn/operators.h"
#include "ops/definitions/reduce.h"

namespace autoscan::onednn {
namespace {

using Flags = dnnl::normalization_flags;

OperatorTable::mapped_type MakeSoftmaxHandler(Algorithm algorithm) {
  return [=](const PrimitiveFactory& factory, const NodeInvocation& invocation) {
    const MemoryDescriptor x = DescribeView(*invocation.inputs[0]);
    const MemoryDescriptor y = DescribeView(*invocation.outputs[0]);
    ExecutePrimitive(factory, invocation,
                     factory.MakeSoftmax(algorithm, x, y,
                                         static_cast<int>(GetAxisAttribute(
                                             invocation.node, invocation.inputs[0]->shape.size()))),
                     x, y);
  };
}

// The node's attribute "p", if present, overrides the parameter `p`.
OperatorTable::mapped_type MakeReductionHandler(Algorithm algorithm, float p = 0) {
  return [=](const PrimitiveFactory& factory, const NodeInvocation& invocation) {
    const TensorView& input = *invocation.inputs[0];
    const TensorView& output = *invocation.outputs[0];
    const std::vector<size_t> reduced_axes =
        ComputeReduction(invocation.node, invocation.operands).reduced_axes;
    if (std::ranges::all_of(reduced_axes, [&](size_t axis) { return input.shape[axis] == 1; }))
      ThrowUnsupported("the reduction primitive requires a reduced axis whose size is not 1");
    if (p != 0 && !IsFloat(input.dtype))
      ThrowUnsupported("norm reductions require a floating-point dtype");
    if (input.size() == 0) RejectEmptyReduction(invocation);
    const MemoryDescriptor x = DescribeView(input);
    const MemoryDescriptor y = KeepsReducedAxes(invocation.node)
                                   ? DescribeView(output)
                                   : DescribeWithUnitAxes(output, reduced_axes);
    ExecutePrimitive(
        factory, invocation,
        factory.MakeReduction(
            algorithm, x, y,
            invocation.node["p"].is_null() ? p : static_cast<float>(invocation.node["p"].real())),
        x, y);
  };
}

// Executes a normalization whose inputs 1 to 4 are the scale, shift, mean and variance.
void RunNormalize(
    const PrimitiveFactory& factory, const NodeInvocation& invocation, int64_t channel_count,
    const std::function<PrimitiveDescriptor(const MemoryDescriptor& x, const MemoryDescriptor& y,
                                            float epsilon, Flags flags)>& make_descriptor) {
  constexpr std::array kArgumentIds = {DNNL_ARG_SCALE, DNNL_ARG_SHIFT, DNNL_ARG_MEAN,
                                       DNNL_ARG_VARIANCE};
  constexpr std::array kFlags = {Flags::use_scale, Flags::use_shift, Flags::use_global_stats,
                                 Flags::use_global_stats};
  const size_t rank = invocation.inputs[0]->shape.size();
  if (rank < 2 || rank > 5 || invocation.outputs.size() > 1)
    ThrowUnsupported(
        "normalization primitives require rank 2 to 5 and have no statistics outputs in inference");
  std::vector<Argument> arguments = {
      {DNNL_ARG_SRC, DescribeView(*invocation.inputs[0]), invocation.inputs[0]},
      {DNNL_ARG_DST, DescribeView(*invocation.outputs[0]), invocation.outputs[0]}};
  Flags flags = Flags::none;
  for (size_t i = 1; i < invocation.inputs.size(); ++i) {
    if (invocation.inputs[i] == nullptr) continue;
    if (invocation.inputs[i]->shape != Shape{channel_count} ||
        invocation.inputs[i]->dtype == Dtype::kF64)
      ThrowUnsupported(
          "normalization parameters must have one value for each channel and must not be f64");
    flags |= kFlags[i - 1];
    arguments.push_back(
        MakeConstantArgument(invocation, kArgumentIds[i - 1], Dtype::kF32,
                             WidenElements<long double>(invocation.inputs[i]->ReadElements())));
  }
  invocation.AppendKernelName("to_f32");
  ExecutePrimitive(factory, invocation,
                   make_descriptor(arguments[0].descriptor, arguments[1].descriptor,
                                   static_cast<float>(invocation.node["epsilon"].real()), flags),
                   arguments);
}

void RunBatchNormalization(const PrimitiveFactory& factory, const NodeInvocation& invocation) {
  if (invocation.node["training_mode"].boolean())
    ThrowUnsupported("oneDNN does not compute running statistics, so training_mode must be 0");
  RunNormalize(factory, invocation, invocation.inputs[1]->size(), [&](const auto&... arguments) {
    return factory.MakeBatchNormalization(arguments...);
  });
}

void RunLayerNormalization(const PrimitiveFactory& factory, const NodeInvocation& invocation) {
  const Shape& shape = invocation.inputs[0]->shape;
  if (GetAxisAttribute(invocation.node, shape.size()) != shape.size() - 1)
    ThrowUnsupported("layer normalization requires axis to be the last axis");
  RunNormalize(factory, invocation, shape.back(), [&](const auto&... arguments) {
    return factory.MakeLayerNormalization(arguments...);
  });
}

void RunGroupNormalization(const PrimitiveFactory& factory, const NodeInvocation& invocation) {
  const int64_t channel_count = invocation.inputs[1]->size();
  const int64_t group_count = invocation.node["num_groups"].is_null()
                                  ? channel_count
                                  : invocation.node["num_groups"].integer();
  if (group_count == 0) ThrowUnsupported("group normalization requires at least 1 group");
  RunNormalize(
      factory, invocation, channel_count,
      [&](const MemoryDescriptor& x, const MemoryDescriptor& y, float epsilon, Flags flags) {
        return factory.MakeGroupNormalization(x, y, group_count, epsilon, flags);
      });
}

void RunLrn(const PrimitiveFactory& factory, const NodeInvocation& invocation) {
  const int64_t size = invocation.node["size"].integer();
  if (size % 2 == 0 || invocation.inputs[0]->shape.size() > 5)
    ThrowUnsupported("the lrn primitive requires an odd size and rank <= 5");
  const auto get_float_attribute = [&](const char* name) {
    return static_cast<float>(invocation.node[name].real());
  };
  const MemoryDescriptor x = DescribeView(*invocation.inputs[0]);
  const MemoryDescriptor y = DescribeView(*invocation.outputs[0]);
  ExecutePrimitive(factory, invocation,
                   factory.MakeLrn(x, y, size, get_float_attribute("alpha"),
                                   get_float_attribute("beta"), get_float_attribute("bias")),
                   x, y);
}

}  // namespace

OperatorTable MakeNormalizeTable() {
  using enum Algorithm;
  OperatorTable table = {
      {"Softmax", MakeSoftmaxHandler(softmax_accurate)},
      {"LogSoftmax", MakeSoftmaxHandler(softmax_log)},
      {"ReduceSum", MakeReductionHandler(reduction_sum)},
      {"ReduceMean", MakeReductionHandler(reduction_mean)},
      {"ReduceProd", MakeReductionHandler(reduction_mul)},
      {"ReduceMax", MakeReductionHandler(reduction_max)},
      {"ReduceMin", MakeReductionHandler(reduction_min)},
      {"ReduceL1", MakeReductionHandler(reduction_norm_lp_power_p_sum, 1)},
      {"ReduceL2", MakeReductionHandler(reduction_norm_lp_sum, 2)},
      {"ReduceSumSquare", MakeReductionHandler(reduction_norm_lp_power_p_sum, 2)},
      {"GlobalAveragePool", MakeReductionHandler(reduction_mean)},
      {"GlobalMaxPool", MakeReductionHandler(reduction_max)},
      {"GlobalLpPool", MakeReductionHandler(reduction_norm_lp_sum, 2)},
      {"BatchNormalization", RunBatchNormalization},
      {"LayerNormalization", RunLayerNormalization},
      {"LRN", RunLrn},
  };
  if (IsVersionAtLeast(303))
    table["GroupNormalization"] = table["InstanceNormalization"] = RunGroupNormalization;
  return table;
}

}  // namespace autoscan::onednn
