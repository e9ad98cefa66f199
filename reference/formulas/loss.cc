// Reference formulas for loss functions over class labels.

#include "reference/formulas/row_reductions.h"

namespace autoscan {
namespace {

template <typename Real, bool HasSoftmax>
void ComputeLoss(NodeEvaluation<Real>& evaluation) {
  const RowLayout rows(evaluation.x().shape, 1);
  const BoundedInputView weights(evaluation.inputs[2], evaluation.precision,
                                 NonFinitePolicy::kNonFinite, Real{1});
  const std::string& reduction = evaluation.node["reduction"].string();
  const Dtype dtype = evaluation.y().dtype;
  BoundedSum<Real> losses(evaluation.precision);
  BoundedSum<Real> weight_sum(evaluation.precision);
  rows.ForEachRow(
      BoundedInputView(evaluation.inputs[0], evaluation.precision, NonFinitePolicy::kNone),
      [&](size_t i, Row<Real>& row) {
        if (HasSoftmax) row = ComputeLogSoftmax(std::move(row), evaluation.precision);
        for (size_t k = 0; k < row.size() && evaluation.outputs.size() > 1; ++k)
          StoreBounded(row[k], evaluation.outputs[1], rows.starts[i] + rows.steps[k]);
        const auto label = static_cast<int64_t>(evaluation.inputs[1]->value[i]);
        if (evaluation.node["ignore_index"] == Value(label)) return;
        // ONNX's function body rounds each intermediate result to the dtype.
        const Bounded<Real> loss =
            (-row[label].AddStorageError(dtype) * weights[label]).AddStorageError(dtype);
        if (reduction == "none") StoreBounded(loss, evaluation.y(), i);
        losses += loss;
        weight_sum += weights[label];
      });
  if (reduction != "none")
    StoreBounded(reduction == "sum" ? losses.GetResult()
                                    : losses.GetResult().AddStorageError(dtype) /
                                          weight_sum.GetResult().AddStorageError(dtype),
                 evaluation.y(), 0);
}

}  // namespace

template <typename Real>
std::vector<Formula<Real>> MakeLossFormulas() {
  using enum ErrorPropagation;
  return {
      {"NegativeLogLikelihoodLoss", ComputeLoss<Real, false>, kUnbounded},
      {"SoftmaxCrossEntropyLoss", ComputeLoss<Real, true>, kUnbounded},
  };
}

template std::vector<Formula<double>> MakeLossFormulas();
template std::vector<Formula<long double>> MakeLossFormulas();

}  // namespace autoscan
