// Reference formulas for operators that copy, rearrange or generate elements, or return shapes.
#include "ops/definitions/movement.h"

#include <algorithm>

#include "reference/bounds/bounded.h"
#include "reference/formulas/gather.h"

namespace autoscan {
namespace {

template <typename Real>
void CopyInput(NodeEvaluation<Real>& evaluation) {
  evaluation.y().value = evaluation.x().value;
  evaluation.y().error = evaluation.x().error;
}

template <typename Real>
void Dropout(NodeEvaluation<Real>& evaluation) {
  CopyInput(evaluation);
  if (evaluation.outputs.size() > 1) std::ranges::fill(evaluation.outputs[1].value, 1);
}

template <typename Real>
void PermuteAxes(NodeEvaluation<Real>& evaluation, const Shape& shape, const Shape& perm) {
  GatherBounded(evaluation.x(), ExpandOffsets(SelectByIndex(ComputeRowMajorOffsets(shape), perm)),
                evaluation.y());
}

template <typename Real>
void Transpose(NodeEvaluation<Real>& evaluation) {
  PermuteAxes(evaluation, evaluation.x().shape, evaluation.node["perm"].integers());
}

template <typename Real>
void DepthToSpace(NodeEvaluation<Real>& evaluation) {
  const Shape& input_shape = evaluation.x().shape;
  const int64_t block_size = evaluation.node["blocksize"].integer();
  const int64_t depth = evaluation.y().shape[1];
  if (evaluation.node["mode"].string() == "DCR")
    return PermuteAxes(
        evaluation, {input_shape[0], block_size, block_size, depth, input_shape[2], input_shape[3]},
        {0, 3, 4, 1, 5, 2});
  PermuteAxes(evaluation,
              {input_shape[0], depth, block_size, block_size, input_shape[2], input_shape[3]},
              {0, 1, 4, 2, 5, 3});
}

template <typename Real>
void SpaceToDepth(NodeEvaluation<Real>& evaluation) {
  const Shape& output_shape = evaluation.y().shape;
  const int64_t block_size = evaluation.node["blocksize"].integer();
  PermuteAxes(evaluation,
              {output_shape[0], evaluation.x().shape[1], output_shape[2], block_size,
               output_shape[3], block_size},
              {0, 3, 5, 1, 2, 4});
}

template <typename Real>
void Expand(NodeEvaluation<Real>& evaluation) {
  GatherBounded(evaluation.x(), ComputeBroadcastIndices(evaluation.x().shape, evaluation.y().shape),
                evaluation.y());
}

template <typename Real>
void Tile(NodeEvaluation<Real>& evaluation) {
  GatherBoundedByAxis(
      evaluation.x(), [&](size_t axis, int64_t i) { return i % evaluation.x().shape[axis]; },
      evaluation.y());
}

// Computes Slice, Pad or CenterCropPad.
template <typename Real>
void SliceOrPad(NodeEvaluation<Real>& evaluation) {
  const std::vector<AxisSlice> slices = ComputeAxisSlices(evaluation.node, evaluation.operands);
  const bool is_pad = evaluation.node.op->name == "Pad";
  const std::string mode = is_pad ? evaluation.node["mode"].string() : "constant";
  const auto get_source_position = [&](size_t axis, int64_t i) {
    const int64_t position = slices[axis].start + i * slices[axis].step;
    const int64_t size = evaluation.x().shape[axis];
    if ((position >= 0 && position < size) || mode == "constant") return position;
    if (mode == "edge" || size == 1) return std::clamp<int64_t>(position, 0, size - 1);
    const int64_t period = mode == "wrap" ? size : 2 * (size - 1);
    const int64_t wrapped_position = (position % period + period) % period;
    return wrapped_position < size ? wrapped_position : period - wrapped_position;
  };
  GatherBoundedByAxis(
      evaluation.x(), get_source_position, evaluation.y(),
      is_pad && evaluation.inputs[2] != nullptr ? evaluation.inputs[2]->value[0] : 0);
}

template <typename Real>
void Concat(NodeEvaluation<Real>& evaluation) {
  const size_t axis = GetAxisAttribute(evaluation.node, evaluation.y().shape.size());
  auto destination = evaluation.y().value.begin();
  for (int64_t outer = 0; outer < SplitAtAxis(evaluation.y().shape, axis).outer; ++outer) {
    for (const BoundedTensor<Real>* x : evaluation.inputs) {
      const AxisSplit split = SplitAtAxis(x->shape, axis);
      destination = std::copy_n(x->value.begin() + outer * split.length * split.inner,
                                split.length * split.inner, destination);
    }
  }
}

template <typename Real>
void Split(NodeEvaluation<Real>& evaluation) {
  const size_t split_axis = GetAxisAttribute(evaluation.node, evaluation.x().shape.size());
  int64_t first_position = 0;
  for (BoundedTensor<Real>& part : evaluation.outputs) {
    GatherBoundedByAxis(
        evaluation.x(),
        [&](size_t axis, int64_t i) { return axis == split_axis ? first_position + i : i; }, part);
    first_position += part.shape[split_axis];
  }
}

template <typename Real>
void ComputeShape(NodeEvaluation<Real>& evaluation) {
  const Shape sizes = ComputeShapeOutput(evaluation.node, evaluation.x().shape);
  evaluation.y().value.assign(sizes.begin(), sizes.end());
}

template <typename Real>
void Size(NodeEvaluation<Real>& evaluation) {
  evaluation.y().value[0] = CountElements(evaluation.x().shape);
}

template <typename Real>
void ConstantOfShape(NodeEvaluation<Real>& evaluation) {
  std::ranges::fill(evaluation.y().value,
                    WidenElements<Real>(evaluation.node["value"].tensor())[0]);
}

// A kernel may compute the elements by adding delta repeatedly, which accumulates rounding errors.
template <typename Real>
void Range(NodeEvaluation<Real>& evaluation) {
  BoundedSum<Real> total(evaluation.precision);
  total += evaluation.x().value[0];
  for (size_t i = 0; i < evaluation.y().value.size(); ++i) {
    if (IsFloat(evaluation.y().dtype)) {
      StoreBounded(total.GetResult(), evaluation.y(), i);
    } else {
      evaluation.y().value[i] = total.GetResult().value;
    }
    total += evaluation.inputs[2]->value[0];
  }
}

}  // namespace

template <typename Real>
std::vector<Formula<Real>> MakeMovementFormulas() {
  using enum ErrorPropagation;
  return {
      {"Identity", CopyInput<Real>, kAnalytic},
      {"Reshape", CopyInput<Real>, kAnalytic},
      {"Flatten", CopyInput<Real>, kAnalytic},
      {"Squeeze", CopyInput<Real>, kAnalytic},
      {"Unsqueeze", CopyInput<Real>, kAnalytic},
      {"Dropout", Dropout<Real>, kAnalytic},
      {"Transpose", Transpose<Real>, kAnalytic},
      {"DepthToSpace", DepthToSpace<Real>, kAnalytic},
      {"SpaceToDepth", SpaceToDepth<Real>, kAnalytic},
      {"Expand", Expand<Real>, kAnalytic},
      {"Tile", Tile<Real>, kAnalytic},
      {"Slice", SliceOrPad<Real>, kAnalytic},
      {"Pad", SliceOrPad<Real>, kAnalytic},
      {"CenterCropPad", SliceOrPad<Real>, kAnalytic},
      {"Split", Split<Real>, kAnalytic},
      {"Shape", ComputeShape<Real>, kAnalytic},
      {"Size", Size<Real>, kAnalytic},
      {"Concat", Concat<Real>, kMonotone},
      {"ConstantOfShape", ConstantOfShape<Real>, kUnbounded},
      {"Range", Range<Real>, kUnbounded},
  };
}

template std::vector<Formula<double>> MakeMovementFormulas();
template std::vector<Formula<long double>> MakeMovementFormulas();

}  // namespace autoscan
