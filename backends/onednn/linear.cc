// Matrix products on the matmul primitive.
#include <algorithm>

#include "backends/onednn/operators.h"
#include "backends/onednn/product_operands.h"

namespace autoscan::onednn {
namespace {

void RunMatMul(const PrimitiveFactory& factory, const NodeInvocation& invocation) {
  const TensorView& output = *invocation.outputs[0];
  const ProductOperands operands =
      GetProductOperands(invocation, 1 << (std::max<size_t>(output.shape.size(), 2) - 1));
  const size_t a_rank = operands.x->shape.size();
  const size_t b_rank = operands.w->shape.size();
  if (b_rank > 1 && output.storage.strides.back() != 1)
    ThrowUnsupported("the matmul primitive requires stride 1 on the last axis of the output");
  const auto is_scaled_by = [&](const char* name) {
    return !invocation.node[name].is_null() && invocation.node[name].real() != 1;
  };
  if (is_scaled_by("alpha") || (operands.bias != nullptr && is_scaled_by("beta")))
    ThrowUnsupported("the matmul primitive requires alpha == 1 and beta == 1");
  const size_t rank = std::max({a_rank, b_rank, size_t{2}});
  std::vector<size_t> b_unit_axes = MakeRowMajorOrder(rank - std::max<size_t>(b_rank, 2));
  std::vector<size_t> y_unit_axes;
  if (a_rank == 1) y_unit_axes.push_back(rank - 2);
  if (b_rank == 1) {
    b_unit_axes.push_back(rank - 1);
    y_unit_axes.push_back(rank - 1);
  }
  const auto transpose_if = [&](const char* attribute, const MemoryDescriptor& matrix) {
    return invocation.node[attribute].boolean() ? SwapAdjacentAxes(matrix, 0) : matrix;
  };
  const MemoryDescriptor a = transpose_if("transA", DescribeWithRank(*operands.x, rank));
  const MemoryDescriptor b = transpose_if("transB", DescribeWithUnitAxes(*operands.w, b_unit_axes));
  const MemoryDescriptor bias =
      operands.bias != nullptr ? DescribeWithRank(*operands.bias, rank) : MemoryDescriptor();
  const MemoryDescriptor y = DescribeWithUnitAxes(output, y_unit_axes);
  operands.Run(
      factory, invocation, a, b, bias, y,
      [&](const PrimitiveFactory& configured_factory, const MemoryDescriptor& requested_weights) {
        return configured_factory.MakeMatMul(a, requested_weights, bias, y);
      });
}

}  // namespace

OperatorTable MakeLinearTable() {
  return {{"MatMul", RunMatMul},
          {"Gemm", RunMatMul},
          {"MatMulInteger", RunMatMul},
          {"QLinearMatMul", RunMatMul}};
}

}  // namespace autoscan::onednn
