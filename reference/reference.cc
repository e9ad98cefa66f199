#include "reference/reference.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "reference/bounds/node_evaluation.h"
#include "reference/bounds/wide_type.h"
#include "reference/formulas/formula_registry.h"
#include "reference/graph_propagation.h"

namespace autoscan {
namespace {

Precision MakePrecision(const Tolerance& tolerance, Dtype dtype) {
  const Dtype accumulator = tolerance.GetAccumulator(dtype);
  Precision precision{
      .ulps = tolerance.ulps, .dtype = accumulator, .highest = GetDtypeInfo(accumulator).highest};
  if (tolerance.rule == ToleranceRule::kAccumulate || tolerance.rule == ToleranceRule::kUlp) {
    // An inexact result of an integer dtype comes from interpolation, which a kernel may do in f32.
    const Dtype float_dtype = IsFloat(accumulator) ? accumulator : Dtype::kF32;
    precision.unit_roundoff = GetEpsilon(float_dtype) / 2;
    precision.underflow_error =
        tolerance.flush ? GetMinNormal(float_dtype) : GetMinSubnormal(float_dtype);
  }
  return precision;
}

// Adds to `y` the part of the error that depends only on `tolerance`, and not on the operator.
template <typename Real>
void AddToleranceError(const Tolerance& tolerance, BoundedTensor<Real>& y) {
  const Dtype accumulator = tolerance.GetAccumulator(y.dtype);
  const bool is_allclose = tolerance.rule == ToleranceRule::kAllclose;
  if (!is_allclose && !IsFloat(y.dtype)) return;
  Real ulps = 0;
  Real absolute_error = tolerance.atol;
  if (!is_allclose) {
    // A result computed in the accumulator is rounded twice: to the accumulator, then to the dtype.
    ulps = std::max(tolerance.rule == ToleranceRule::kUlp ? tolerance.ulps : 0,
                    accumulator == y.dtype ? 0 : 0.5);
    absolute_error = tolerance.floor * GetEpsilon(accumulator) +
                     (tolerance.flush ? GetMinNormal(accumulator) : 0);
    if (ulps == 0 && absolute_error == 0) return;
  }
  const bool is_rounding_only = !is_allclose && tolerance.rule != ToleranceRule::kUlp &&
                                absolute_error == 0 && accumulator == Dtype::kF32;
  const Real relative_error = is_allclose ? tolerance.rtol : 0;
  const UlpCalculator<Real> compute_ulp(IsFloat(accumulator) ? accumulator : Dtype::kF64);
  y.error.resize(y.value.size());
  GenerateVectorized<Real>(
      y.error.data(), y.error.size(),
      [=, values = y.value.data(), errors = y.error.data()](size_t i) {
        const Real magnitude = std::abs(values[i]);
        const Real error = errors[i];
        // A value that the accumulator represents exactly has no rounding error there.
        const bool is_exact =
            is_rounding_only & (error == 0) & (static_cast<float>(magnitude) == magnitude);
        const Real added_error =
            ulps * compute_ulp(magnitude + error) + relative_error * magnitude + absolute_error;
        return error + ((!is_exact & (magnitude < HUGE_VAL)) ? added_error : 0);
      });
}

// Evaluates the nodes in order, and returns the outputs of the case.
template <typename Real>
std::vector<BoundedTensor<Real>> EvaluateGraph(const Case& test_case,
                                               const ToleranceProvider& get_tolerance) {
  std::vector<BoundedTensor<Real>> values(test_case.inputs.size() + test_case.intermediates.size() +
                                          test_case.outputs.size());
  size_t next_value_index = test_case.inputs.size();
  for (const Node& node : test_case.nodes) {
    const std::vector<const Operand*> operands = test_case.GetNodeInputs(node);
    NodeEvaluation<Real> evaluation{node, operands,
                                    std::vector<const BoundedTensor<Real>*>(operands.size()),
                                    std::span(values).subspan(next_value_index, node.output_count)};
    const Formula<Real>& formula = GetFormula<Real>(*node.op);
    if (test_case.nodes.size() > 1) AllowFusion(test_case, formula, evaluation);
    bool has_input_error = false;
    for (size_t i = 0; i < operands.size(); ++i) {
      const Operand* operand = operands[i];
      if (operand == nullptr) continue;
      BoundedTensor<Real>& input = values[node.inputs[i]];
      if (node.inputs[i] < std::ssize(test_case.inputs) && input.value.empty()) {
        input = {operand->dtype, operand->shape, WidenElements<Real>(operand->data())};
      }
      evaluation.inputs[i] = &input;
      has_input_error |= !input.error.empty();
    }
    for (BoundedTensor<Real>& output : evaluation.outputs) {
      const Operand& output_operand = *test_case.GetValue(static_cast<int>(next_value_index++));
      output = {output_operand.dtype, output_operand.shape,
                std::vector<Real>(CountElements(output_operand.shape))};
    }
    const Tolerance& tolerance = get_tolerance(*node.op, evaluation.outputs[0].dtype);
    evaluation.precision = MakePrecision(tolerance, evaluation.outputs[0].dtype);
    const auto has_elements = [](const BoundedTensor<Real>& output) {
      return !output.value.empty();
    };
    if (std::ranges::any_of(evaluation.outputs, has_elements)) formula.compute(evaluation);
    const bool is_monotone =
        formula.error_propagation == ErrorPropagation::kMonotone && evaluation.outputs.size() == 1;
    if (has_input_error && is_monotone && has_elements(evaluation.y()))
      PropagateMonotoneError(formula, evaluation);
    if (test_case.nodes.size() > 1) {
      AddReassociationError(formula, evaluation);
      AllowEitherZeroSign(test_case, formula, evaluation);
    }
    for (BoundedTensor<Real>& output : evaluation.outputs) {
      if (&output == &evaluation.y() || IsFloat(output.dtype)) AddToleranceError(tolerance, output);
      if (has_input_error && !is_monotone &&
          formula.error_propagation != ErrorPropagation::kAnalytic) {
        output.error.assign(output.value.size(), HUGE_VAL);
      }
      if (&node != &test_case.nodes.back()) AddIntermediateRoundingError(output);
    }
  }
  values.erase(values.begin(), values.end() - static_cast<ptrdiff_t>(test_case.outputs.size()));
  return values;
}

template <typename Real>
std::vector<BoundedTensor<Real>> ComputeCenteredBounds(const std::vector<Tensor>& outputs,
                                                       const Case& test_case,
                                                       const ToleranceProvider& get_tolerance) {
  const Node& node = test_case.nodes[0];
  std::vector<BoundedTensor<Real>> bounded_outputs =
      node.custom_operator ? std::vector<BoundedTensor<Real>>(outputs.size())
                           : EvaluateGraph<Real>(test_case, get_tolerance);
  for (size_t i = 0; i < outputs.size(); ++i) {
    BoundedTensor<Real>& y = bounded_outputs[i];
    const std::vector<Real> reference_values =
        std::exchange(y.value, WidenElements<Real>(outputs[i]));
    y.dtype = outputs[i].dtype;
    y.shape = outputs[i].shape;
    if (node.custom_operator) {
      AddToleranceError(get_tolerance(*node.op, y.dtype), y);
      continue;
    }
    y.error.resize(y.value.size());
    for (size_t k = 0; k < y.value.size(); ++k) {
      const Real rounding_error = IsFloat(y.dtype) && y.error[k] > 0
                                      ? UlpCalculator<Real>(y.dtype)(std::abs(y.value[k])) / 2
                                  : y.is_rounded_integer ? 1
                                                         : 0;
      y.error[k] = 2 * y.error[k] + rounding_error;
      // If the reference backend returned an alternative result, such as an overflow, a kernel may
      // return either result.
      const bool is_alternative = y.is_alternative_result &&
                                  y.is_alternative_result(k, y.value[k]) &&
                                  y.value[k] != reference_values[k];
      if (is_alternative ||
          (std::isinf(y.value[k]) && std::isfinite(reference_values[k]) && y.error[k] > 0))
        y.SetUnbounded(k);
    }
    y.is_rounded_integer = false;
  }
  return bounded_outputs;
}

}  // namespace

ReferenceResult ComputeReference(const Case& test_case, const ToleranceProvider& get_tolerance) {
  if (RequiresLongDouble(test_case)) return EvaluateGraph<long double>(test_case, get_tolerance);
  return EvaluateGraph<double>(test_case, get_tolerance);
}

ReferenceResult MakeBoundsAroundOutputs(const std::vector<Tensor>& outputs, const Case& test_case,
                                        const ToleranceProvider& get_tolerance) {
  if (RequiresLongDouble(test_case))
    return ComputeCenteredBounds<long double>(outputs, test_case, get_tolerance);
  return ComputeCenteredBounds<double>(outputs, test_case, get_tolerance);
}

std::vector<Tensor> ComputeReferenceOutputs(const Case& test_case) {
  const Tolerance exact_tolerance;
  std::vector<Tensor> tensors;
  std::visit(
      [&](const auto& outputs) {
        for (const auto& y : outputs) {
          tensors.push_back(MakeTensor(y.dtype, y.shape, {y.value.begin(), y.value.end()}));
        }
      },
      ComputeReference(
          test_case, [&](const Operator&, Dtype) -> const Tolerance& { return exact_tolerance; }));
  return tensors;
}

}  // namespace autoscan
