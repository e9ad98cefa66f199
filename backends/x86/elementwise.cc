// Elementwise operators, which iterate in the memory order of the output.
#include <algorithm>
#include <cmath>
#include <deque>

#include "backends/lowering/elementwise_functions.h"
#include "backends/x86/operators.h"

namespace autoscan::x86 {
namespace {

// An input that is passed as a scalar if it has one element, and is broadcast to the output shape
// otherwise.
template <typename T>
class BroadcastInput {
 public:
  BroadcastInput(const NodeInvocation& invocation, const TensorView& view, const AxisOrder& order)
      : is_scalar_(view.size() == 1),
        dense_input_(invocation, view, is_scalar_ ? view.shape : invocation.outputs[0]->shape,
                     is_scalar_ ? MakeRowMajorOrder(view.shape.size()) : order) {}

  KernelOperand<T> GetOperandAt(int64_t first) const {
    return {dense_input_.data() + (is_scalar_ ? 0 : first), is_scalar_};
  }

 private:
  bool is_scalar_;
  DenseInput<T> dense_input_;
};

// Fills the output by calling compute_range(y + first, first, count) on disjoint ranges.
template <typename T, typename RangeFunction>
void ComputeOutput(const CpuTarget& target, const NodeInvocation& invocation,
                   const AxisOrder& order, const RangeFunction& compute_range) {
  const DenseOutput<T> y(invocation, *invocation.outputs[0], order);
  target.ParallelFor(invocation.outputs[0]->size(), [&](int64_t first, int64_t count) {
    compute_range(y.data() + first, first, count);
  });
  y.WriteBack();
}

// An elementwise node as a sequence of map kernel calls. A variadic operator is a left fold, and
// Clip is Max followed by Min.
template <typename T>
class ElementwiseProgram {
 public:
  // The input at `result_input_index`, if there is one, is read from the output buffer.
  ElementwiseProgram(const KernelTable<T>& kernels, const NodeInvocation& invocation,
                     const Node& node, const std::vector<const TensorView*>& inputs,
                     const AxisOrder& order, size_t result_input_index = SIZE_MAX)
      : kernels_(kernels),
        function_(GetElementwiseFunction(node)),
        is_mean_(node.op->name == "Mean") {
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i] == nullptr) continue;
      i == result_input_index
          ? operands_.emplace_back()
          : operands_.emplace_back(std::in_place, invocation, *inputs[i], order);
      if (i > 0)
        steps_.push_back(node.op->name != "Clip" ? function_.name : i == 1 ? "Max" : "Min");
    }
    if (steps_.empty()) steps_ = {node.op->max_input_count() > 1 ? "Copy" : function_.name};
  }

  void Run(T* y, int64_t first, int64_t count) const {
    const auto get_operand = [&](size_t i) {
      return operands_[i] ? operands_[i]->GetOperandAt(first) : KernelOperand<T>{y, false};
    };
    for (size_t i = 0; i < steps_.size(); ++i) {
      kernels_.maps.at(steps_[i])(i == 0 ? get_operand(0) : KernelOperand<T>{y, false},
                                  get_operand(std::min(i + 1, operands_.size() - 1)), y, count,
                                  ConvertCoefficient<T>(function_.alpha),
                                  ConvertCoefficient<T>(function_.beta));
    }
    const auto input_count = static_cast<T>(operands_.size());
    if (is_mean_) kernels_.maps.at("Div")({y, false}, {&input_count, true}, y, count, 0, 0);
  }

 private:
  const KernelTable<T>& kernels_;
  ElementwiseFunction function_;
  bool is_mean_;
  std::deque<std::optional<BroadcastInput<T>>> operands_;
  Names steps_;
};

bool IsMapOperator(const Node& node) {
  return node.op->family == "elementwise" &&
         !FindName(node.op->name, Names{"Where", "Cast", "CastLike"});
}

}  // namespace

bool CanFuseEpilogue(const NodeInvocation& invocation, const Epilogue& epilogue) {
  const bool supports_epilogues =
      IsMapOperator(invocation.node) ||
      FindName(invocation.node.op->name, Names{"Conv", "MatMul", "Gemm"});
  const Dtype dtype = epilogue.inputs[epilogue.result_input_index]->dtype;
  return supports_epilogues && IsMapOperator(epilogue.node) && IsFloat(dtype) &&
         invocation.inputs[0]->dtype == dtype &&
         epilogue.result_input_index < (epilogue.node.op->name == "Clip" ? 1 : 2);
}

template <typename T>
void ApplyEpilogues(const KernelTable<T>& kernels, const NodeInvocation& invocation,
                    const AxisOrder& order, T* y) {
  for (const Epilogue& epilogue : invocation.epilogues) {
    invocation.AppendKernelName("epilogue");
    ElementwiseProgram<T>(kernels, invocation, epilogue.node, epilogue.inputs, order,
                          epilogue.result_input_index)
        .Run(y, 0, invocation.outputs[0]->size());
  }
}

template void ApplyEpilogues(const KernelTable<float>&, const NodeInvocation&, const AxisOrder&,
                             float*);
template void ApplyEpilogues(const KernelTable<double>&, const NodeInvocation&, const AxisOrder&,
                             double*);
template void ApplyEpilogues(const KernelTable<int64_t>&, const NodeInvocation&, const AxisOrder&,
                             int64_t*);
template void ApplyEpilogues(const KernelTable<uint64_t>&, const NodeInvocation&, const AxisOrder&,
                             uint64_t*);

void RunElementwise(const CpuTarget& target, const NodeInvocation& invocation) {
  target.ReportKernel(invocation, invocation.inputs.size() == 1 ? "unary" : "binary");
  target.DispatchByDtype(
      invocation.inputs[0]->dtype, [&]<typename T>(const KernelTable<T>& kernels) {
        const AxisOrder order = GetAxisOrder(*invocation.outputs[0]);
        const ElementwiseProgram<T> program(kernels, invocation, invocation.node, invocation.inputs,
                                            order);
        const DenseOutput<T> y(invocation, *invocation.outputs[0], order);
        target.ParallelFor(invocation.outputs[0]->size(), [&](int64_t first, int64_t count) {
          program.Run(y.data() + first, first, count);
        });
        ApplyEpilogues(kernels, invocation, order, y.data());
        y.WriteBack();
      });
}

void RunWhere(const CpuTarget& target, const NodeInvocation& invocation) {
  target.ReportKernel(invocation, "select");
  target.DispatchByDtype(
      invocation.inputs[1]->dtype, [&]<typename T>(const KernelTable<T>& kernels) {
        const AxisOrder order = GetAxisOrder(*invocation.outputs[0]);
        const DenseInput<T> condition(invocation, *invocation.inputs[0],
                                      invocation.outputs[0]->shape, order);
        const BroadcastInput<T> a(invocation, *invocation.inputs[1], order);
        const BroadcastInput<T> b(invocation, *invocation.inputs[2], order);
        ComputeOutput<T>(target, invocation, order, [&](T* y, int64_t first, int64_t count) {
          kernels.select(condition.data() + first, a.GetOperandAt(first), b.GetOperandAt(first), y,
                         count);
        });
      });
}

// DenseInput and DenseOutput perform the dtype conversion.
void RunCast(const CpuTarget& target, const NodeInvocation& invocation) {
  target.ReportKernel(invocation, "cast");
  const TensorView& input = *invocation.inputs[0];
  target.DispatchByDtype(input.dtype, [&]<typename T>(const KernelTable<T>&) {
    const AxisOrder order = GetAxisOrder(*invocation.outputs[0]);
    const DenseInput<T> x(invocation, input, order);
    ComputeOutput<T>(target, invocation, order, [&](T* y, int64_t first, int64_t count) {
      if (y != x.data() + first) std::copy_n(x.data() + first, count, y);
    });
  });
}

}  // namespace autoscan::x86
