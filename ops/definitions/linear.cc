#include "ops/definitions/linear.h"

#include "ops/base/error.h"
#include "ops/definitions/einsum.h"
#include "ops/definitions/registry.h"
#include "ops/graph/operator.h"

namespace autoscan {
namespace {

Shape GetBatchShape(const Shape& shape) {
  return shape.size() > 2 ? Shape(shape.begin(), shape.end() - 2) : Shape();
}

InferenceResult InferMatMul(Node& /*node*/, Inputs inputs, int /*opset*/) {
  const Shape shape = ComputeMatMulShape(inputs[0]->shape, inputs[1]->shape);
  return {{{inputs[0]->dtype, shape}},
          CountElementsIgnoringZeroAxes(shape) * static_cast<double>(inputs[0]->shape.back())};
}

InferenceResult InferGemm(Node& node, Inputs inputs, int /*opset*/) {
  const auto get_matrix_shape = [&](const Operand& operand, const char* transpose_attribute) {
    RequireRank(operand, 2, 2);
    return node[transpose_attribute].boolean() ? Shape{operand.shape[1], operand.shape[0]}
                                               : operand.shape;
  };
  const Shape a = get_matrix_shape(*inputs[0], "transA");
  const Shape shape = ComputeMatMulShape(a, get_matrix_shape(*inputs[1], "transB"));
  RequireBroadcastTo(inputs[2], shape);
  return {{{inputs[0]->dtype, shape}},
          CountElementsIgnoringZeroAxes(shape) * static_cast<double>(a[1])};
}

InferenceResult InferEinsum(Node& node, Inputs inputs, int /*opset*/) {
  const Contraction contraction = ParseContraction(node["equation"].string(), inputs);
  const Shape summed_shape = {
      contraction.sizes.begin() + static_cast<ptrdiff_t>(contraction.output_rank),
      contraction.sizes.end()};
  CheckShape(summed_shape);
  if (contraction.output_rank > kMaxRank)
    throw SizeLimitError("output rank {} exceeds the limit of {}", contraction.output_rank,
                         kMaxRank);
  return {{{inputs[0]->dtype, SliceShape(contraction.sizes, 0, contraction.output_rank)}},
          4 * CountElementsIgnoringZeroAxes(contraction.sizes)};
}

}  // namespace

MatMulDimensions ComputeMatMulDimensions(const Shape& a, const Shape& b) {
  if (a.empty() || b.empty() || a.back() != b[b.size() > 1 ? b.size() - 2 : 0]) {
    throw InputError(
        "inputs: shapes {} and {} cannot be multiplied; expected rank 1 or more and equal inner "
        "dimensions",
        ToString(a), ToString(b));
  }
  MatMulDimensions dimensions{.a_batch = GetBatchShape(a),
                              .b_batch = GetBatchShape(b),
                              .m = a.size() > 1 ? a[a.size() - 2] : 1,
                              .k = a.back(),
                              .n = b.size() > 1 ? b.back() : 1};
  dimensions.batch = BroadcastShapes(dimensions.a_batch, dimensions.b_batch);
  return dimensions;
}

Shape ComputeMatMulShape(const Shape& a, const Shape& b) {
  const MatMulDimensions dimensions = ComputeMatMulDimensions(a, b);
  Shape shape = dimensions.batch;
  if (a.size() > 1) shape.push_back(dimensions.m);
  if (b.size() > 1) shape.push_back(dimensions.n);
  return shape;
}

std::vector<Operator> MakeLinearOperators() {
  return {
      {"MatMul",
       1,
       {{"A", kFloatAndWideIntegerTypes}, {"B", kFloatAndWideIntegerTypes}},
       {"Y"},
       {},
       InferMatMul},
      {"Gemm",
       7,
       {{"A", kFloatAndWideIntegerTypes},
        {"B", kFloatAndWideIntegerTypes},
        MakeOptionalInput("C", kFloatAndWideIntegerTypes)},
       {"Y"},
       {MakeFloatAttribute("alpha", 1), MakeFloatAttribute("beta", 1), MakeFlagAttribute("transA"),
        MakeFlagAttribute("transB")},
       InferGemm},
      {"Einsum",
       12,
       {MakeVariadicInput(kNumericTypes)},
       {"Output"},
       {AttributeInfo{"equation", AttributeType::kString}.MakeRequired()},
       InferEinsum},
  };
}

}  // namespace autoscan
