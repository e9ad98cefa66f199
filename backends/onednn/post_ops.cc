#include "backends/onednn/post_ops.h"

#include <cmath>
#include <cstring>
#include <utility>

#include "ops/definitions/reduce.h"

namespace autoscan::onednn {
namespace {

// The sum post-op accumulates into the destination, so `addend` must have the destination's shape
// and layout.
bool CanUseSumPostOp(const NodeInvocation& invocation, const TensorView& addend) {
  const TensorView& y = *invocation.outputs[0];
  const auto is_overwritten = [&](const TensorView* input) {
    return input != nullptr && input->tensor == y.tensor;
  };
  // According to the manual, eltwise, normalization and pooling primitives support binary post-ops
  // but not sum.
  const bool supports_sum = !GetEltwiseTable().contains(invocation.node.op->name) &&
                            invocation.node.op->family != "normalize" &&
                            !invocation.node.op->name.ends_with("Pool");
  return supports_sum && addend.shape == y.shape && addend.storage == y.storage &&
         std::ranges::none_of(invocation.inputs, is_overwritten);
}

}  // namespace

const std::map<std::string_view, EltwiseParameters>& GetEltwiseTable() {
  static const std::map<std::string_view, EltwiseParameters> kTable = [] {
    using enum Algorithm;
    std::map<std::string_view, EltwiseParameters> table = {
        {"Relu", {eltwise_relu}},
        {"LeakyRelu", {eltwise_relu}},
        {"Elu", {eltwise_elu}},
        {"Exp", {eltwise_exp}},
        {"Log", {eltwise_log}},
        {"Sqrt", {eltwise_sqrt}},
        {"Abs", {eltwise_abs}},
        {"Round", {eltwise_round}},
        {"Sigmoid", {eltwise_logistic}},
        {"Tanh", {eltwise_tanh}},
        {"Softplus", {eltwise_soft_relu, 1}},
        {"Mish", {eltwise_mish}},
        {"Swish", {eltwise_swish}},
        {"HardSwish", {eltwise_hardswish, 1.0F / 6, 0.5}},
        {"Neg", {eltwise_linear, -1}},
        {"Not", {eltwise_linear, -1, 1}},
        {"Reciprocal", {eltwise_pow, 1, -1}},
        {"Gelu", {eltwise_gelu_erf}},
        {"Clip", {eltwise_clip, -HUGE_VALF, HUGE_VALF}}};
    if (IsVersionAtLeast(300)) table["HardSigmoid"] = {GetHardSigmoidAlgorithm()};
    return table;
  }();
  return kTable;
}

const std::map<std::string_view, Algorithm>& GetBinaryTable() {
  using enum Algorithm;
  static const std::map<std::string_view, Algorithm> kTable = {
      {"Add", binary_add},  {"Sub", binary_sub},        {"Mul", binary_mul},
      {"Div", binary_div},  {"Max", binary_max},        {"Min", binary_min},
      {"Equal", binary_eq}, {"Greater", binary_gt},     {"GreaterOrEqual", binary_ge},
      {"Less", binary_lt},  {"LessOrEqual", binary_le}, {"And", binary_min},
      {"Or", binary_max},   {"Xor", binary_ne}};
  return kTable;
}

EltwiseParameters GetEltwiseParameters(const Node& node,
                                       const std::vector<const TensorView*>& inputs) {
  EltwiseParameters eltwise = GetEltwiseTable().at(node.op->name);
  if (node["approximate"] == Value("tanh")) eltwise.algorithm = Algorithm::eltwise_gelu_tanh;
  size_t input_index = 1;
  for (const auto& [name, coefficient] :
       {std::pair{"alpha", &eltwise.alpha}, {"beta", &eltwise.beta}}) {
    if (!node[name].is_null()) *coefficient = static_cast<float>(node[name].real());
    if (input_index < inputs.size() && inputs[input_index] != nullptr)
      *coefficient =
          static_cast<float>(WidenElements<double>(inputs[input_index]->ReadElements())[0]);
    ++input_index;
  }
  const Dtype dtype = inputs[0]->dtype;
  if (eltwise.algorithm == Algorithm::eltwise_clip && !(eltwise.alpha <= eltwise.beta))
    ThrowUnsupported("eltwise_clip requires min <= max");
  if (eltwise.algorithm == Algorithm::eltwise_round && dtype != Dtype::kF32)
    ThrowUnsupported("eltwise_round requires dtype f32");
  return eltwise;
}

Algorithm GetBinaryAlgorithm(const Node& node, const std::vector<const TensorView*>& inputs) {
  if (inputs.size() != 2) ThrowUnsupported("the binary primitive requires exactly 2 inputs");
  if (node.op->name == "Div" && !IsFloat(inputs[0]->dtype))
    ThrowUnsupported("the binary primitive rounds an integer quotient, and Div truncates it");
  return node.op->name == "Sum" ? Algorithm::binary_add : GetBinaryTable().at(node.op->name);
}

bool CanFuseAsPostOp(const NodeInvocation& invocation, const Epilogue& epilogue) {
  const std::string_view base_op = invocation.node.op->name;
  const std::string_view op = epilogue.node.op->name;
  // If the adapter inserts axes into the destination, the axes of a post-op operand would not match
  // them.
  const bool has_inserted_axes =
      (base_op == "MatMul" &&
       std::min(invocation.inputs[0]->shape.size(), invocation.inputs[1]->shape.size()) < 2) ||
      (invocation.node.op->family == "reduce" && !KeepsReducedAxes(invocation.node));
  if (has_inserted_axes || invocation.node.op->family == "movement" ||
      FindName(base_op,
               Names{"Sum", "Mean", "Cast", "CastLike", "QuantizeLinear", "DequantizeLinear"}))
    return false;
  // According to the manual, an eltwise primitive supports only binary post-ops.
  if (GetEltwiseTable().contains(op))
    return epilogue.result_input_index == 0 && !GetEltwiseTable().contains(base_op);
  return (GetBinaryTable().contains(op) || op == "Sum") && epilogue.inputs.size() == 2 &&
         (epilogue.result_input_index == 0 ||
          FindName(op, Names{"Add", "Sum", "Mul", "Max", "Min"}));
}

PrimitiveFactory AddEpiloguePostOps(const PrimitiveFactory& factory,
                                    const NodeInvocation& invocation) {
  PostOps post_ops;
  bool has_sum = false;
  for (const Epilogue& epilogue : invocation.epilogues) {
    if (GetEltwiseTable().contains(epilogue.node.op->name)) {
      const EltwiseParameters eltwise = GetEltwiseParameters(epilogue.node, epilogue.inputs);
      AppendEltwise(eltwise.algorithm, eltwise.alpha, eltwise.beta, post_ops.chain);
      continue;
    }
    const TensorView& operand = *epilogue.inputs[1 - epilogue.result_input_index];
    if (epilogue.node.op->name == "Sum" && CanUseSumPostOp(invocation, operand) &&
        !std::exchange(has_sum, true)) {
      invocation.AppendKernelName("copy");
      std::copy_n(operand.memory(), operand.byte_count(), invocation.outputs[0]->memory());
      post_ops.chain.append_sum();
      continue;
    }
    const MemoryDescriptor source = DescribeWithRank(operand, invocation.outputs[0]->shape.size());
    post_ops.arguments.push_back(
        {DNNL_ARG_ATTR_MULTIPLE_POST_OP(post_ops.chain.len()) | DNNL_ARG_SRC_1, source, &operand});
    post_ops.chain.append_binary(GetBinaryAlgorithm(epilogue.node, epilogue.inputs), source);
  }
  return factory.WithPostOpChain(post_ops);
}

}  // namespace autoscan::onednn
