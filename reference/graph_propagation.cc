#include "reference/graph_propagation.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "reference/formulas/formula_registry.h"

namespace autoscan {
namespace {

template <typename Real>
bool IsScaling(const Formula<Real>& formula) {
  return formula.graph_properties.fusion_role == FusionRole::kScaling;
}

template <typename Real>
bool IsAffine(const Formula<Real>& formula) {
  return IsScaling(formula) || formula.graph_properties.fusion_role == FusionRole::kAddition;
}

// Small integers sum exactly in any order and in every dtype.
bool HasOnlySmallIntegers(const Operand& input) {
  constexpr double kMaxSmallInteger = 16;
  return !input.is_present ||
         std::ranges::all_of(WidenElements<double>(input.data()), [](double x) {
           return std::abs(x) <= kMaxSmallInteger && x == std::trunc(x);
         });
}

// Evaluates the node again with `inputs` in place of evaluation.inputs, without the allowances for
// fusion, and returns its first output. `evaluation` is not modified.
template <typename Real>
BoundedTensor<Real> RecomputeOutput(const Formula<Real>& formula,
                                    const NodeEvaluation<Real>& evaluation,
                                    std::vector<const BoundedTensor<Real>*> inputs) {
  const BoundedTensor<Real>& y = evaluation.y();
  BoundedTensor<Real> output{y.dtype, y.shape, std::vector<Real>(y.value.size())};
  NodeEvaluation<Real> reevaluation{
      evaluation.node, evaluation.operands, std::move(inputs), {&output, 1}, evaluation.precision};
  formula.compute(reevaluation);
  return output;
}

}  // namespace

template <typename Real>
void AllowFusion(const Case& test_case, const Formula<Real>& formula,
                 NodeEvaluation<Real>& evaluation) {
  if (formula.graph_properties.fusion_role != FusionRole::kSumOfProducts) return;
  const auto is_scaling = [](const Node& node) { return IsScaling(GetFormula<Real>(*node.op)); };
  // Without a scaling, a product of small integers stays exact however it is fused.
  if (&evaluation.node == test_case.nodes.data() &&
      std::ranges::none_of(test_case.nodes, is_scaling) &&
      std::ranges::all_of(test_case.inputs, HasOnlySmallIntegers))
    return;
  const auto is_constant = [&](int value_index) {
    const Operand* operand = test_case.GetValue(value_index);
    return operand != nullptr && operand->is_constant;
  };
  for (const Node& node : test_case.nodes) {
    if (!IsAffine(GetFormula<Real>(*node.op))) continue;
    evaluation.may_reassociate = true;
    evaluation.may_fold_constants |= std::ranges::any_of(node.inputs, is_constant);
  }
}

template <typename Real>
void PropagateMonotoneError(const Formula<Real>& formula, const NodeEvaluation<Real>& evaluation) {
  BoundedTensor<Real>& y = evaluation.y();
  std::vector<Real> max_errors(y.value.size());
  for (const Real sign : {-1, 1}) {
    std::vector<const BoundedTensor<Real>*> inputs = evaluation.inputs;
    std::vector<BoundedTensor<Real>> endpoints(inputs.size());
    for (size_t k = 0; k < inputs.size(); ++k) {
      const BoundedTensor<Real>* input = evaluation.inputs[k];
      if (input == nullptr || input->error.empty()) continue;
      endpoints[k] = {input->dtype, input->shape, input->value};
      inputs[k] = &endpoints[k];
      // An unbounded element may also be NaN, which propagates to every output that depends on it.
      for (size_t i = 0; i < input->value.size(); ++i)
        endpoints[k].value[i] += std::isinf(input->error[i]) ? NAN : sign * input->error[i];
    }
    const BoundedTensor<Real> output = RecomputeOutput(formula, evaluation, std::move(inputs));
    for (size_t i = 0; i < max_errors.size(); ++i) {
      const Real distance =
          output.value[i] == y.value[i] ? 0 : std::abs(output.value[i] - y.value[i]);
      max_errors[i] = std::max<Real>(
          max_errors[i], std::isnan(distance) ? HUGE_VAL : distance + output.GetError(i));
    }
  }
  y.error.resize(max_errors.size());
  for (size_t i = 0; i < max_errors.size(); ++i) y.error[i] = std::max(y.error[i], max_errors[i]);
}

template <typename Real>
void AddReassociationError(const Formula<Real>& formula, const NodeEvaluation<Real>& evaluation) {
  if (!IsAffine(formula)) return;
  BoundedTensor<Real>& y = evaluation.y();
  for (const BoundedTensor<Real>* input : evaluation.inputs) {
    if (input != nullptr)
      y.reassociation_error = std::max(y.reassociation_error, input->reassociation_error);
  }
  if (y.reassociation_error == 0) return;
  y.error.resize(y.value.size());
  for (size_t i = 0; i < y.value.size(); ++i) {
    const Real magnitude = std::abs(y.value[i]);
    if (std::isfinite(magnitude))
      y.error[i] += 4 * magnitude > evaluation.precision.highest
                        ? HUGE_VAL
                        : y.reassociation_error * magnitude;
  }
}

template <typename Real>
void AllowEitherZeroSign(const Case& test_case, const Formula<Real>& formula,
                         const NodeEvaluation<Real>& evaluation) {
  const std::optional<size_t> divisor_index = formula.graph_properties.divisor_input_index;
  if (!divisor_index) return;
  BoundedTensor<Real>& y = evaluation.y();
  const bool is_case_input = evaluation.node.inputs[*divisor_index] < std::ssize(test_case.inputs);
  if (is_case_input || AreAllFinite(y.value)) return;
  BoundedTensor<Real> divisor = *evaluation.inputs[*divisor_index];
  for (Real& value : divisor.value) value = value == 0 ? -value : value;
  std::vector<const BoundedTensor<Real>*> inputs = evaluation.inputs;
  inputs[*divisor_index] = &divisor;
  std::vector<Real> alternatives = RecomputeOutput(formula, evaluation, std::move(inputs)).value;
  if (&evaluation.node == &test_case.nodes.back()) {
    y.is_alternative_result = [values = std::move(alternatives)](size_t i, Real actual) {
      return actual == values[i];
    };
    return;
  }
  // Later nodes require an interval, and no bounded interval contains both infinities.
  for (size_t i = 0; i < y.value.size(); ++i) {
    if (std::isinf(y.value[i]) && alternatives[i] != y.value[i]) y.SetUnbounded(i);
  }
}

template <typename Real>
void AddIntermediateRoundingError(BoundedTensor<Real>& y) {
  if (y.is_alternative_result) {
    for (size_t i = 0; i < y.value.size(); ++i) y.SetUnbounded(i);
    y.is_alternative_result = nullptr;
  }
  std::vector<Real> errors(y.value.size());
  for (size_t i = 0; i < y.value.size(); ++i) {
    const Real max_magnitude = std::abs(y.value[i]) + y.GetError(i);
    errors[i] = y.GetError(i);
    if (!IsFloat(y.dtype)) {
      if (y.is_rounded_integer) errors[i] = std::floor(errors[i] + Real{1.5});
      const Real rounded_value = RoundToDtype(y.dtype, y.value[i]);
      if (!y.is_rounded_integer && errors[i] > 0) errors[i] += std::abs(rounded_value - y.value[i]);
      y.value[i] = rounded_value;
    } else if (std::isfinite(y.value[i]) && max_magnitude > GetDtypeInfo(y.dtype).highest) {
      errors[i] = HUGE_VAL;
    } else if (std::isfinite(max_magnitude) &&
               (errors[i] > 0 || RoundToDtype(y.dtype, max_magnitude) != max_magnitude)) {
      errors[i] += UlpCalculator<Real>(y.dtype)(max_magnitude) / 2;
    }
  }
  if (std::ranges::all_of(errors, [](Real error) { return error == 0; })) errors.clear();
  y.error = std::move(errors);
  y.is_rounded_integer = false;
}

#define AUTOSCAN_INSTANTIATE(Real)                                                         \
  template void AllowFusion(const Case&, const Formula<Real>&, NodeEvaluation<Real>&);     \
  template void PropagateMonotoneError(const Formula<Real>&, const NodeEvaluation<Real>&); \
  template void AddReassociationError(const Formula<Real>&, const NodeEvaluation<Real>&);  \
  template void AllowEitherZeroSign(const Case&, const Formula<Real>&,                     \
                                    const NodeEvaluation<Real>&);                          \
  template void AddIntermediateRoundingError(BoundedTensor<Real>&);
AUTOSCAN_INSTANTIATE(double)
AUTOSCAN_INSTANTIATE(long double)

}  // namespace autoscan
