// Reference formulas for matrix products.
#include <algorithm>
#include <cmath>

#include "ops/definitions/einsum.h"
#include "reference/bounds/bounded.h"

namespace autoscan {
namespace {

template <typename Real>
void MatMul(NodeEvaluation<Real>& evaluation) {
  const BoundedTensor<Real>& a = *evaluation.inputs[0];
  const BoundedTensor<Real>& b = *evaluation.inputs[1];
  evaluation.y().value = MultiplyMatrices(a.shape, a.value, b.shape, b.value);
  BoundSums(evaluation,
            ComputeTermMagnitudes(evaluation,
                                  [&](const auto& left, const auto& right) {
                                    return MultiplyMatrices(a.shape, left, b.shape, right);
                                  }),
            {a.shape.back()});
}

template <typename Real>
BoundedTensor<Real> TransposeIf(bool is_transposed, const BoundedTensor<Real>& x) {
  if (!is_transposed) return x;
  const std::vector<int> permutation = {1, 0};
  return {x.dtype, SelectByIndex(x.shape, permutation),
          SelectByIndex(
              x.value, ExpandOffsets(SelectByIndex(ComputeRowMajorOffsets(x.shape), permutation)))};
}

template <typename Real>
void Gemm(NodeEvaluation<Real>& evaluation) {
  const BoundedTensor<Real> a =
      TransposeIf(evaluation.node["transA"].boolean(), *evaluation.inputs[0]);
  const BoundedTensor<Real> b =
      TransposeIf(evaluation.node["transB"].boolean(), *evaluation.inputs[1]);
  const BoundedTensor<Real>* c = evaluation.inputs[2];
  BoundedTensor<Real>& y = evaluation.y();
  const Real alpha = evaluation.GetRealAttribute("alpha");
  const Real beta = c != nullptr ? evaluation.GetRealAttribute("beta") : 0;
  const bool has_integral_coefficients = alpha == std::trunc(alpha) && beta == std::trunc(beta);
  y.value = MultiplyMatrices(a.shape, a.value, b.shape, b.value);
  std::vector<Real> magnitudes =
      MultiplyMatrices(a.shape, ComputeMagnitudes(a.value), b.shape, ComputeMagnitudes(b.value));
  const Offsets c_indices = c != nullptr ? ComputeBroadcastIndices(c->shape, y.shape) : Offsets();
  // A kernel may multiply an operand by alpha first, which may overflow or underflow.
  const auto get_max_magnitude = [](const std::vector<Real>& x) {
    return x.empty() ? 0 : std::ranges::max(ComputeMagnitudes(x));
  };
  const Real max_operand_magnitude =
      std::abs(alpha) == 1 ? 0 : std::max(get_max_magnitude(a.value), get_max_magnitude(b.value));
  for (size_t i = 0; i < y.value.size(); ++i) {
    const Real addend = c != nullptr ? c->value[c_indices[i]] : 0;
    // If alpha or beta is 0, a kernel may skip the corresponding term.
    const bool may_skip_term =
        (beta == 0 && !std::isfinite(addend)) || (alpha == 0 && !std::isfinite(y.value[i]));
    const bool may_overflow =
        std::abs(alpha) != 1 && std::max(magnitudes[i], std::abs(alpha) * max_operand_magnitude) >
                                    evaluation.precision.highest;
    if (may_skip_term || may_overflow ||
        (!IsFloat(y.dtype) && (!has_integral_coefficients ||
                               (GetDtypeInfo(y.dtype).category == DtypeCategory::kUnsignedInteger &&
                                std::min(alpha, beta) < 0))))
      y.SetUnbounded(i);
    y.value[i] = alpha * y.value[i] + beta * addend;
    magnitudes[i] =
        std::abs(alpha) * magnitudes[i] + (std::isfinite(addend) ? std::abs(beta * addend) : 0);
  }
  BoundSums(evaluation, std::move(magnitudes), {a.shape[1] + 3, has_integral_coefficients});
  for (size_t i = 0; i < y.error.size() && IsFloat(y.dtype) && !has_integral_coefficients; ++i)
    y.error[i] += a.shape[1] * evaluation.precision.underflow_error *
                  (max_operand_magnitude + std::abs(alpha));
}

template <typename Real>
void Einsum(NodeEvaluation<Real>& evaluation) {
  const Contraction contraction =
      ParseContraction(evaluation.node["equation"].string(), evaluation.operands);
  std::vector<Offsets> starts;
  std::vector<Offsets> steps;
  for (const Shape& strides : contraction.strides) {
    const AxisOffsets axes = ComputeStridedOffsets(contraction.sizes, strides);
    starts.push_back(ExpandOffsets(std::span(axes).first(contraction.output_rank)));
    steps.push_back(ExpandOffsets(std::span(axes).subspan(contraction.output_rank)));
  }
  const bool has_single_operand_sum =
      std::ranges::any_of(contraction.strides, [&](const Shape& strides) {
        return std::ranges::contains(SliceShape(strides, contraction.output_rank, strides.size()),
                                     0);
      });
  std::vector<Real> magnitudes(evaluation.y().value.size());
  for (size_t i = 0; i < magnitudes.size(); ++i) {
    for (size_t k = 0; k < steps[0].size(); ++k) {
      Real term = 1;
      Real max_partial_product = 1;  // An upper bound on the product of any subset of the factors.
      for (size_t input_index = 0; input_index < steps.size(); ++input_index) {
        const Real factor =
            evaluation.inputs[input_index]->value[starts[input_index][i] + steps[input_index][k]];
        term *= factor;
        max_partial_product *= std::max<Real>(std::abs(factor), 1);
      }
      evaluation.y().value[i] += term;
      magnitudes[i] += std::isfinite(term) ? std::abs(term) : 0;
      // A kernel contracts three or more operands pairwise, in any order.
      if (steps.size() > 2 &&
          !(max_partial_product * steps[0].size() < std::sqrt(evaluation.precision.highest)))
        evaluation.y().SetUnbounded(i);
      // A kernel may first sum over an index that only one operand has, and that sum may overflow.
      if (has_single_operand_sum &&
          !(max_partial_product * steps[0].size() < evaluation.precision.highest))
        evaluation.y().SetUnbounded(i);
    }
  }
  BoundSums(evaluation, std::move(magnitudes), {std::ssize(steps[0]) + std::ssize(steps)});
  for (Real& error : evaluation.y().error)
    error += steps.size() > 2 && IsFloat(evaluation.y().dtype)
                 ? evaluation.precision.underflow_error * std::sqrt(evaluation.precision.highest)
                 : 0;
}

}  // namespace

template <typename Real>
std::vector<Formula<Real>> MakeLinearFormulas() {
  using enum ErrorPropagation;
  return {
      {"MatMul", MatMul<Real>, kAnalytic, {.fusion_role = FusionRole::kSumOfProducts}},
      {"Gemm", Gemm<Real>, kUnbounded, {.fusion_role = FusionRole::kSumOfProducts}},
      {"Einsum", Einsum<Real>, kUnbounded, {.fusion_role = FusionRole::kSumOfProducts}},
  };
}

template std::vector<Formula<double>> MakeLinearFormulas();
template std::vector<Formula<long double>> MakeLinearFormulas();

}  // namespace autoscan
