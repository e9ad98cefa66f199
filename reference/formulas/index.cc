// Reference formulas for operators that read or write elements by index.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "reference/formulas/gather.h"
#include "reference/formulas/row_reductions.h"

namespace autoscan {
namespace {

template <typename Real>
int32_t NormalizeIndex(Real index, int64_t size) {
  return static_cast<int32_t>(index < 0 ? index + size : index);
}

template <typename Real>
void Gather(NodeEvaluation<Real>& evaluation) {
  const size_t axis = GetAxisAttribute(evaluation.node, evaluation.x().shape.size());
  AxisOffsets axes = ComputeRowMajorOffsets(evaluation.x().shape);
  Offsets selected_offsets;
  for (const Real index : evaluation.inputs[1]->value)
    selected_offsets.push_back(axes[axis][NormalizeIndex(index, evaluation.x().shape[axis])]);
  axes[axis] = selected_offsets;
  GatherBounded(evaluation.x(), ExpandOffsets(axes), evaluation.y());
}

// Returns the offset in the data input that each index of GatherElements or ScatterElements
// selects.
template <typename Real>
Offsets ComputeElementOffsets(const NodeEvaluation<Real>& evaluation) {
  const BoundedTensor<Real>& indices = *evaluation.inputs[1];
  const size_t axis = GetAxisAttribute(evaluation.node, indices.shape.size());
  const Shape strides = ComputeRowMajorStrides(evaluation.x().shape);
  Offsets offsets =
      ExpandOffsets(ComputeStridedOffsets(indices.shape, ReplaceDimension(strides, axis, 0)));
  for (size_t i = 0; i < offsets.size(); ++i)
    offsets[i] += NormalizeIndex(indices.value[i], evaluation.x().shape[axis]) * strides[axis];
  return offsets;
}

// Returns the offsets in the data input of the slices that the index tuples of GatherND or
// ScatterND select.
template <typename Real>
Offsets ComputeSliceOffsets(const NodeEvaluation<Real>& evaluation) {
  const BoundedTensor<Real>& indices = *evaluation.inputs[1];
  const Shape& shape = evaluation.x().shape;
  const Shape strides = ComputeRowMajorStrides(shape);
  const size_t batch_rank =
      evaluation.node["batch_dims"].is_null() ? 0 : evaluation.node["batch_dims"].integer();
  const size_t depth = indices.shape.back();
  const int64_t indices_per_batch = CountElements(SliceShape(indices.shape, batch_rank));
  Offsets starts(indices.value.size() / depth);
  for (size_t i = 0; i < indices.value.size(); ++i) {
    if (i % depth == 0 && batch_rank > 0)
      starts[i / depth] = i / indices_per_batch * strides[batch_rank - 1];
    starts[i / depth] += NormalizeIndex(indices.value[i], shape[batch_rank + i % depth]) *
                         strides[batch_rank + i % depth];
  }
  return ExpandOffsets(std::array{
      starts, ExpandOffsets(ComputeRowMajorOffsets(SliceShape(shape, batch_rank + depth)))});
}

// Without a reduction, ONNX does not specify which of several updates of one element is kept, so
// such an element is unbounded.
template <typename Real>
void ScatterUpdates(NodeEvaluation<Real>& evaluation, const Offsets& targets) {
  BoundedTensor<Real>& y = evaluation.y();
  const std::vector<Real>& updates = evaluation.inputs[2]->value;
  std::string reduction = evaluation.node["reduction"].string();
  if (y.dtype == Dtype::kBool && reduction != "none")
    reduction = reduction == "add" || reduction == "max" ? "max" : "min";
  if (reduction == "max" || reduction == "min") {
    ExtremumAccumulator<Real> extrema(evaluation, reduction == "max");
    for (size_t i = 0; i < y.value.size(); ++i) extrema.Add(i, evaluation.x().value[i]);
    for (size_t i = 0; i < targets.size(); ++i) extrema.Add(targets[i], updates[i]);
    return extrema.AddNanAlternatives();
  }
  y.value = evaluation.x().value;
  std::vector<size_t> order(targets.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t i) { return targets[i]; });
  Row<Real> row;
  for (auto next = order.begin(); next != order.end();) {
    const int32_t target = targets[*next];
    row.assign(1, {y.value[target], 0, &evaluation.precision});
    for (; next != order.end() && targets[*next] == target; ++next)
      row.emplace_back(updates[*next], 0, &evaluation.precision);
    StoreBounded(reduction == "add"   ? ComputeSum(row, evaluation.precision)
                 : reduction == "mul" ? ComputeProduct(row, evaluation.precision)
                                      : row.back().AddError(row.size() > 2 ? HUGE_VAL : 0),
                 y, target);
  }
}

template <typename Real>
void TensorScatter(NodeEvaluation<Real>& evaluation) {
  const BoundedTensor<Real>& update = *evaluation.inputs[1];
  const size_t axis = GetAxisAttribute(evaluation.node, update.shape.size());
  const AxisSplit update_split = SplitAtAxis(update.shape, axis);
  const int64_t length = evaluation.x().shape[axis];
  evaluation.y().value = evaluation.x().value;
  for (int64_t outer = 0; outer < update_split.outer; ++outer) {
    const int64_t start =
        evaluation.inputs[2] != nullptr
            ? static_cast<int64_t>(
                  evaluation.inputs[2]->value[outer / (update_split.outer / update.shape[0])])
            : 0;
    for (int64_t i = 0; i < update_split.length; ++i) {
      std::copy_n(update.value.begin() + (outer * update_split.length + i) * update_split.inner,
                  update_split.inner,
                  evaluation.y().value.begin() +
                      (outer * length + (start + i) % length) * update_split.inner);
    }
  }
}

template <typename Real>
void ReverseSequence(NodeEvaluation<Real>& evaluation) {
  const Shape& shape = evaluation.x().shape;
  const size_t time_axis = evaluation.node["time_axis"].integer();
  const int64_t inner = SplitAtAxis(shape, 1).inner;
  for (int64_t i = 0; i < shape[0] * shape[1]; ++i) {
    std::array coordinates = {i / shape[1], i % shape[1]};
    const auto length =
        static_cast<int64_t>(evaluation.inputs[1]->value[coordinates[1 - time_axis]]);
    if (coordinates[time_axis] < length)
      coordinates[time_axis] = length - 1 - coordinates[time_axis];
    std::copy_n(evaluation.x().value.begin() + (coordinates[0] * shape[1] + coordinates[1]) * inner,
                inner, evaluation.y().value.begin() + i * inner);
  }
}

// Returns column - row for element `i` of a batch of matrices: 0 on the main diagonal, and positive
// above it.
int64_t GetDiagonalIndex(const Shape& shape, int64_t i) {
  return i % shape.back() - i / shape.back() % shape[shape.size() - 2];
}

template <typename Real>
void Trilu(NodeEvaluation<Real>& evaluation) {
  const Real k = evaluation.inputs[1] != nullptr ? evaluation.inputs[1]->value[0] : 0;
  const Real sign = evaluation.node["upper"].boolean() ? 1 : -1;
  for (int64_t i = 0; i < std::ssize(evaluation.y().value); ++i)
    evaluation.y().value[i] =
        sign * (GetDiagonalIndex(evaluation.y().shape, i) - k) >= 0 ? evaluation.x().value[i] : 0;
}

template <typename Real>
void EyeLike(NodeEvaluation<Real>& evaluation) {
  const int64_t k = evaluation.node["k"].integer();
  for (int64_t i = 0; i < std::ssize(evaluation.y().value); ++i)
    evaluation.y().value[i] = GetDiagonalIndex(evaluation.y().shape, i) == k ? 1 : 0;
}

template <typename Real>
void OneHot(NodeEvaluation<Real>& evaluation) {
  const RowLayout rows(evaluation.y().shape,
                       GetAxisAttribute(evaluation.node, evaluation.y().shape.size()));
  const auto depth = static_cast<Real>(rows.steps.size());
  std::ranges::fill(evaluation.y().value, evaluation.inputs[2]->value[0]);
  for (size_t i = 0; i < rows.starts.size(); ++i) {
    const Real index = std::trunc(evaluation.x().value[i]);
    if (index >= -depth && index < depth)
      evaluation.y()
          .value[rows.starts[i] + rows.steps[NormalizeIndex(index, std::ssize(rows.steps))]] =
          evaluation.inputs[2]->value[1];
    // The cast of an index that is NaN or outside the int64 range is undefined.
    for (size_t k = 0; k < rows.steps.size() && !(std::abs(index) < 0x1p63); ++k)
      evaluation.y().SetUnbounded(rows.starts[i] + rows.steps[k]);
  }
}

}  // namespace

template <typename Real>
std::vector<Formula<Real>> MakeIndexFormulas() {
  using enum ErrorPropagation;
  return {
      {"Gather", Gather<Real>, kAnalytic},
      {"GatherElements",
       [](auto& evaluation) {
         GatherBounded(evaluation.x(), ComputeElementOffsets(evaluation), evaluation.y());
       },
       kAnalytic},
      {"GatherND",
       [](auto& evaluation) {
         GatherBounded(evaluation.x(), ComputeSliceOffsets(evaluation), evaluation.y());
       },
       kAnalytic},
      {"ScatterElements",
       [](auto& evaluation) { ScatterUpdates(evaluation, ComputeElementOffsets(evaluation)); },
       kUnbounded},
      {"ScatterND",
       [](auto& evaluation) { ScatterUpdates(evaluation, ComputeSliceOffsets(evaluation)); },
       kUnbounded},
      {"TensorScatter", TensorScatter<Real>, kUnbounded},
      {"ReverseSequence", ReverseSequence<Real>, kUnbounded},
      {"Trilu", Trilu<Real>, kUnbounded},
      {"EyeLike", EyeLike<Real>, kUnbounded},
      {"OneHot", OneHot<Real>, kUnbounded},
  };
}

template std::vector<Formula<double>> MakeIndexFormulas();
template std::vector<Formula<long double>> MakeIndexFormulas();

}  // namespace autoscan
