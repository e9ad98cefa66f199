// Reference formulas for operators whose output shapes depend on the input values.
#include "ops/definitions/selection.h"

#include <array>

#include "reference/formulas/gather.h"

namespace autoscan {
namespace {

template <typename Real>
void StoreIntegers(const Shape& integers, BoundedTensor<Real>& y) {
  y.value.assign(integers.begin(), integers.end());
}

// Copies the slices at `positions` along the node's axis, or the elements at `positions` if the
// node has no axis attribute.
template <typename Real>
void GatherSlices(NodeEvaluation<Real>& evaluation, const Shape& positions) {
  if (evaluation.node["axis"].is_null())
    return GatherBounded(evaluation.x(), {positions.begin(), positions.end()}, evaluation.y());
  const size_t selected_axis = GetAxisAttribute(evaluation.node, evaluation.x().shape.size());
  GatherBoundedByAxis(
      evaluation.x(),
      [&](size_t axis, int64_t i) { return axis == selected_axis ? positions[i] : i; },
      evaluation.y());
}

template <typename Real>
void Compress(NodeEvaluation<Real>& evaluation) {
  GatherSlices(evaluation, FindNonZeroIndices(*evaluation.operands[1]));
}

template <typename Real>
void NonZero(NodeEvaluation<Real>& evaluation) {
  const Shape positions = FindNonZeroIndices(*evaluation.operands[0]);
  for (size_t i = 0; i < positions.size(); ++i) {
    const Shape coordinates = UnravelIndex(evaluation.x().shape, positions[i]);
    for (size_t axis = 0; axis < coordinates.size(); ++axis)
      evaluation.y().value[axis * positions.size() + i] = coordinates[axis];
  }
}

template <typename Real>
void Unique(NodeEvaluation<Real>& evaluation) {
  const UniqueResult unique = ComputeUnique(evaluation.node, *evaluation.operands[0]);
  GatherSlices(evaluation, unique.first_indices);
  const std::array index_outputs = {&unique.first_indices, &unique.inverse, &unique.counts};
  for (size_t i = 1; i < evaluation.outputs.size(); ++i)
    StoreIntegers(*index_outputs[i - 1], evaluation.outputs[i]);
}

template <typename Real>
void NonMaxSuppression(NodeEvaluation<Real>& evaluation) {
  StoreIntegers(SelectBoxes(evaluation.node, evaluation.operands), evaluation.y());
}

}  // namespace

template <typename Real>
std::vector<Formula<Real>> MakeSelectionFormulas() {
  using enum ErrorPropagation;
  return {
      {"Compress", Compress<Real>, kUnbounded},
      {"NonZero", NonZero<Real>, kUnbounded},
      {"Unique", Unique<Real>, kUnbounded},
      {"NonMaxSuppression", NonMaxSuppression<Real>, kUnbounded},
  };
}

template std::vector<Formula<double>> MakeSelectionFormulas();
template std::vector<Formula<long double>> MakeSelectionFormulas();

}  // namespace autoscan
