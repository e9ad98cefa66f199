// Elementwise operators on the eltwise, binary, sum and PReLU primitives.
#include "backends/onednn/operators.h"
#include "backends/onednn/post_ops.h"

namespace autoscan::onednn {
namespace {

void RunUnary(const PrimitiveFactory& factory, const NodeInvocation& invocation) {
  const auto [algorithm, alpha, beta] = GetEltwiseParameters(invocation.node, invocation.inputs);
  if (!IsFloat(invocation.inputs[0]->dtype) && algorithm != Algorithm::eltwise_relu &&
      algorithm != Algorithm::eltwise_linear)
    ThrowUnsupported("for integer dtypes, oneDNN supports only eltwise_relu and eltwise_linear");
  const MemoryDescriptor x = DescribeView(*invocation.inputs[0]);
  const MemoryDescriptor y = DescribeView(*invocation.outputs[0]);
  ExecutePrimitive(factory, invocation, factory.MakeEltwise(algorithm, x, y, alpha, beta), x, y);
}

void RunBinary(const PrimitiveFactory& factory, const NodeInvocation& invocation) {
  const Algorithm algorithm = GetBinaryAlgorithm(invocation.node, invocation.inputs);
  const size_t rank = invocation.outputs[0]->shape.size();
  const MemoryDescriptor a = DescribeWithRank(*invocation.inputs[0], rank);
  const MemoryDescriptor b = DescribeWithRank(*invocation.inputs[1], rank);
  const MemoryDescriptor y = DescribeView(*invocation.outputs[0]);
  ExecutePrimitive(factory, invocation, factory.MakeBinary(algorithm, a, b, y),
                   {{DNNL_ARG_SRC_0, a, invocation.inputs[0]},
                    {DNNL_ARG_SRC_1, b, invocation.inputs[1]},
                    {DNNL_ARG_DST, y, invocation.outputs[0]}});
}

void RunPRelu(const PrimitiveFactory& factory, const NodeInvocation& invocation) {
  const MemoryDescriptor x = DescribeView(*invocation.inputs[0]);
  const MemoryDescriptor slope =
      DescribeWithRank(*invocation.inputs[1], invocation.inputs[0]->shape.size());
  const MemoryDescriptor y = DescribeView(*invocation.outputs[0]);
  if (invocation.inputs[0]->shape.size() > 5)
    ThrowUnsupported("the prelu primitive requires rank <= 5");
  ExecutePrimitive(factory, invocation, factory.MakePRelu(x, slope, y),
                   {{DNNL_ARG_SRC, x, invocation.inputs[0]},
                    {DNNL_ARG_WEIGHTS, slope, invocation.inputs[1]},
                    {DNNL_ARG_DST, y, invocation.outputs[0]}});
}

void RunSum(const PrimitiveFactory& factory, const NodeInvocation& invocation) {
  const TensorView& output = *invocation.outputs[0];
  std::vector<MemoryDescriptor> sources;
  std::vector<Argument> arguments = {{DNNL_ARG_DST, DescribeView(output), &output}};
  for (const TensorView* input : invocation.inputs) {
    if (input->size() != output.size() || output.size() == 0)
      ThrowUnsupported("the sum primitive requires non-empty inputs of the same shape");
    arguments.push_back({DNNL_ARG_MULTIPLE_SRC + static_cast<int>(sources.size()),
                         DescribeWithRank(*input, output.shape.size()), input});
    sources.push_back(arguments.back().descriptor);
  }
  ExecutePrimitive(
      factory, invocation,
      factory.MakeSum(
          sources,
          invocation.node.op->name == "Mean" ? 1.0F / static_cast<float>(sources.size()) : 1,
          arguments[0].descriptor),
      arguments);
}

void RunWhere(const PrimitiveFactory& factory, const NodeInvocation& invocation) {
  TensorView mask = *invocation.inputs[0];
  mask.dtype = Dtype::kI8;
  const TensorView& output = *invocation.outputs[0];
  if (mask.shape != output.shape || invocation.inputs[1]->shape != mask.shape ||
      invocation.inputs[1]->storage != mask.storage) {
    ThrowUnsupported(
        "binary_select requires condition to have the output's shape and the shape and layout of "
        "X");
  }
  const MemoryDescriptor condition = DescribeView(mask);
  const MemoryDescriptor a = DescribeView(*invocation.inputs[1]);
  const MemoryDescriptor b = DescribeWithRank(*invocation.inputs[2], output.shape.size());
  const MemoryDescriptor y = DescribeView(output);
  ExecutePrimitive(factory, invocation, factory.MakeSelect(condition, a, b, y),
                   {{DNNL_ARG_SRC_0, a, invocation.inputs[1]},
                    {DNNL_ARG_SRC_1, b, invocation.inputs[2]},
                    {DNNL_ARG_SRC_2, condition, &mask},
                    {DNNL_ARG_DST, y, &output}});
}

}  // namespace

OperatorTable MakeElementwiseTable() {
  OperatorTable table = {{"PRelu", RunPRelu}, {"Sum", RunSum}, {"Mean", RunSum}};
  for (const auto& eltwise : GetEltwiseTable()) table[eltwise.first] = RunUnary;
  for (const auto& binary : GetBinaryTable()) table[binary.first] = RunBinary;
  if (IsVersionAtLeast(307)) table["Where"] = RunWhere;
  return table;
}

}  // namespace autoscan::onednn
