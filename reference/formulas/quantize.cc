// Reference formulas for operators on quantized tensors.
#include "ops/definitions/quantize.h"

#include <algorithm>
#include <cmath>

#include "ops/definitions/linear.h"
#include "reference/bounds/bounded.h"
#include "reference/formulas/windows.h"

namespace autoscan {
namespace {

// Stores saturate(round(x) + zero_point) in y[i], rounding ties to even. The bound covers every
// integer that the errors of `x` and `zero_point` allow.
template <typename Real>
void StoreQuantized(Bounded<Real> x, Bounded<Real> zero_point, BoundedTensor<Real>& y, size_t i) {
  const auto quantize_endpoint = [&](Real sign) {
    const Real level =
        std::rint(x.value + sign * x.error) + zero_point.value + sign * zero_point.error;
    return std::clamp<Real>(level, GetDtypeInfo(y.dtype).lowest, GetDtypeInfo(y.dtype).highest);
  };
  y.error.resize(y.value.size());
  if (x.IsUnbounded() || zero_point.IsUnbounded() || std::isnan(x.value)) return y.SetUnbounded(i);
  y.value[i] = (quantize_endpoint(-1) + quantize_endpoint(1)) / 2;
  y.error[i] = (quantize_endpoint(1) - quantize_endpoint(-1)) / 2;
}

// Returns x / scale. Division by a power of two is exact in every kernel, so that quotient has no
// error and a tie must round to even.
template <typename Real>
Bounded<Real> DivideByScale(Bounded<Real> x, Bounded<Real> scale) {
  const Bounded<Real> quotient = x / scale;
  int exponent = 0;
  const bool is_exact = !quotient.IsUnbounded() && x.error + scale.error == 0 &&
                        std::frexp(scale.value, &exponent) == 0.5;
  return is_exact ? quotient.value : quotient;
}

template <typename Real>
Offsets ComputeScaleIndices(const NodeEvaluation<Real>& evaluation) {
  return ExpandOffsets(
      ComputeLinearScaleOffsets(evaluation.node, evaluation.x().shape, *evaluation.operands[1]));
}

template <typename Real>
void QuantizeLinear(NodeEvaluation<Real>& evaluation) {
  const Dtype division_dtype = evaluation.node["precision"].boolean()
                                   ? GetDtypeAttribute(evaluation.node, "precision")
                                   : evaluation.inputs[1]->dtype;
  const Precision precision = evaluation.precision.LimitToDtype(
      IsFloat(division_dtype) && division_dtype != Dtype::kF64 ? division_dtype : Dtype::kF32);
  const BoundedInputView x(evaluation.inputs[0], precision, NonFinitePolicy::kNone);
  const BoundedInputView scales(evaluation.inputs[1], precision);
  const Offsets scale_indices = ComputeScaleIndices(evaluation);
  for (size_t i = 0; i < scale_indices.size(); ++i) {
    Bounded<Real> quotient = DivideByScale(x[i], scales[scale_indices[i]]);
    // A quotient this large saturates, whether or not the division overflows.
    const Real exact_quotient =
        evaluation.x().value[i] / evaluation.inputs[1]->value[scale_indices[i]];
    if (quotient.IsUnbounded() &&
        evaluation.x().GetError(i) < std::abs(evaluation.x().value[i]) / 2 &&
        std::abs(exact_quotient) > 0x1p18 &&
        std::abs(scales[scale_indices[i]].value) >= GetMinNormal(precision.dtype) &&
        !scales[scale_indices[i]].IsUnbounded())
      quotient = exact_quotient;
    const Real zero_point =
        evaluation.inputs[2] != nullptr ? evaluation.inputs[2]->value[scale_indices[i]] : 0;
    // A kernel may add the zero point before it rounds.
    if (quotient.error > 0)
      quotient.error += std::abs(zero_point) * evaluation.precision.unit_roundoff;
    StoreQuantized<Real>(quotient, zero_point, evaluation.y(), i);
  }
}

// ONNX specifies the multiplication in the output's dtype.
template <typename Real>
void DequantizeLinear(NodeEvaluation<Real>& evaluation) {
  const Precision precision = evaluation.precision.LimitToDtype(evaluation.y().dtype);
  const BoundedInputView x(evaluation.inputs[0], precision);
  const BoundedInputView scales(evaluation.inputs[1], precision);
  const BoundedInputView zero_points(evaluation.inputs[2], precision);
  const Offsets scale_indices = ComputeScaleIndices(evaluation);
  for (size_t i = 0; i < scale_indices.size(); ++i)
    StoreBounded((x[i] - zero_points[scale_indices[i]]) * scales[scale_indices[i]], evaluation.y(),
                 i);
}

// ONNX specifies the steps of DynamicQuantizeLinear in f32, and that rounding decides ties.
template <typename Real>
Bounded<Real> RoundToF32(Bounded<Real> x) {
  x = x.AddRoundingError(1);
  x.value = RoundToDtype(Dtype::kF32, x.value);
  return x;
}

template <typename Real>
void DynamicQuantizeLinear(NodeEvaluation<Real>& evaluation) {
  const Precision precision = evaluation.precision.LimitToDtype(Dtype::kF32);
  const BoundedInputView x(evaluation.inputs[0], precision, NonFinitePolicy::kNonFinite);
  Bounded<Real> low(0, 0, &precision);
  Bounded<Real> high = low;
  for (size_t i = 0; i < evaluation.x().value.size(); ++i) {
    low = {std::min(low.value, x[i].value), low.error + x[i].error, &precision};
    high.value = std::max(high.value, x[i].value);
  }
  Bounded<Real> scale = RoundToF32((high - low) / 255);
  if (scale.MayBeZero()) scale.error = HUGE_VAL;
  BoundedTensor<Real> zero_point{Dtype::kU8, {}, {0}};
  StoreQuantized<Real>(-low / scale, 0, zero_point, 0);
  for (size_t i = 0; i < evaluation.x().value.size(); ++i)
    StoreQuantized<Real>(RoundToF32(x[i] / scale), {zero_point.value[0], zero_point.error[0]},
                         evaluation.y(), i);
  if (evaluation.outputs.size() > 1) StoreBounded(scale, evaluation.outputs[1], 0);
  if (evaluation.outputs.size() > 2) evaluation.outputs[2] = zero_point;
}

// Returns input `input_index` minus its zero point, which may vary along `axis`.
template <typename Real>
std::vector<Real> SubtractZeroPoint(const NodeEvaluation<Real>& evaluation, size_t input_index,
                                    size_t zero_point_index, size_t axis) {
  std::vector<Real> values = evaluation.inputs[input_index]->value;
  if (evaluation.inputs[zero_point_index] == nullptr) return values;
  const Offsets zero_point_offsets = ExpandOffsets(ComputeAxisScaleOffsets(
      axis, evaluation.inputs[input_index]->shape, *evaluation.operands[zero_point_index]));
  for (size_t i = 0; i < values.size(); ++i)
    values[i] -= evaluation.inputs[zero_point_index]->value[zero_point_offsets[i]];
  return values;
}

// The indices, among the node's inputs, of a quantized operand and of its zero point.
struct QuantizedOperand {
  size_t input_index;
  size_t zero_point_index;
};

template <typename Real>
std::vector<Real> ComputeIntegerProduct(const NodeEvaluation<Real>& evaluation, QuantizedOperand a,
                                        QuantizedOperand b) {
  const Shape& a_shape = evaluation.inputs[a.input_index]->shape;
  const Shape& b_shape = evaluation.inputs[b.input_index]->shape;
  return MultiplyMatrices(
      a_shape,
      SubtractZeroPoint(evaluation, a.input_index, a.zero_point_index,
                        std::max<size_t>(a_shape.size(), 2) - 2),
      b_shape,
      SubtractZeroPoint(evaluation, b.input_index, b.zero_point_index, b_shape.size() - 1));
}

template <typename Real>
std::vector<Real> ComputeIntegerConvolution(const NodeEvaluation<Real>& evaluation,
                                            QuantizedOperand x, QuantizedOperand w) {
  std::vector<Real> sums(evaluation.y().value.size());
  AddConvolution(Windows(ComputeWindowAxes(evaluation.node, evaluation.x().shape)),
                 evaluation.x().shape,
                 SubtractZeroPoint(evaluation, x.input_index, x.zero_point_index, 0),
                 evaluation.inputs[w.input_index]->shape,
                 SubtractZeroPoint(evaluation, w.input_index, w.zero_point_index, 0), sums);
  return sums;
}

template <typename Real>
void StoreSums(const std::vector<Real>& sums, BoundedTensor<Real>& y) {
  for (size_t i = 0; i < sums.size(); ++i) StoreBounded<Real>(sums[i], y, i);
}

// Scales `sums` and stores them quantized. The scales are inputs 1, 4 and 6. For each element,
// `a_scale_indices` indexes input 1 and `b_scale_indices` indexes input 4.
template <typename Real>
void Requantize(NodeEvaluation<Real>& evaluation, const std::vector<Real>& sums,
                const Offsets& a_scale_indices, const Offsets& b_scale_indices) {
  const Precision precision = evaluation.precision.LimitToDtype(evaluation.inputs[1]->dtype);
  const Precision f32_precision = evaluation.precision.LimitToDtype(Dtype::kF32);
  const auto get_scale = [&](size_t input_index, int32_t index) {
    return BoundedInputView(evaluation.inputs[input_index], precision)[index];
  };
  for (size_t i = 0; i < sums.size(); ++i) {
    const Bounded<Real> factor =
        get_scale(1, a_scale_indices[i]) * get_scale(4, b_scale_indices[i]) / get_scale(6, 0);
    const Bounded<Real> sum(sums[i], std::abs(sums[i]) < 0x1p31 ? 0 : HUGE_VAL, &f32_precision);
    // A kernel may add the zero point before it rounds.
    StoreQuantized<Real>(
        (sum.AddRoundingError(1) * factor).AddError(256 * f32_precision.unit_roundoff),
        evaluation.inputs[7]->value[0], evaluation.y(), i);
  }
}

template <typename Real>
void QLinearMatMul(NodeEvaluation<Real>& evaluation) {
  const MatMulDimensions dimensions =
      ComputeMatMulDimensions(evaluation.inputs[0]->shape, evaluation.inputs[3]->shape);
  const Shape shape = ConcatShapes(dimensions.batch, {dimensions.m, dimensions.n});
  Requantize(
      evaluation, ComputeIntegerProduct(evaluation, {0, 2}, {3, 5}),
      ExpandOffsets(ComputeAxisScaleOffsets(shape.size() - 2, shape, *evaluation.operands[1])),
      ExpandOffsets(ComputeAxisScaleOffsets(shape.size() - 1, shape, *evaluation.operands[4])));
}

template <typename Real>
void QLinearConv(NodeEvaluation<Real>& evaluation) {
  std::vector<Real> sums = ComputeIntegerConvolution(evaluation, {0, 2}, {3, 5});
  const auto compute_channel_indices = [&](size_t input_index) {
    return ExpandOffsets(
        ComputeAxisScaleOffsets(1, evaluation.y().shape, *evaluation.operands[input_index]));
  };
  const Offsets bias_indices =
      evaluation.inputs[8] != nullptr ? compute_channel_indices(8) : Offsets();
  for (size_t i = 0; i < bias_indices.size(); ++i)
    sums[i] += evaluation.inputs[8]->value[bias_indices[i]];
  Requantize(evaluation, sums, compute_channel_indices(1), compute_channel_indices(4));
}

}  // namespace

template <typename Real>
std::vector<Formula<Real>> MakeQuantizeFormulas() {
  using enum ErrorPropagation;
  return {
      {"QuantizeLinear", QuantizeLinear<Real>, kAnalytic},
      {"DequantizeLinear", DequantizeLinear<Real>, kAnalytic},
      {"DynamicQuantizeLinear", DynamicQuantizeLinear<Real>, kUnbounded},
      {"QLinearMatMul", QLinearMatMul<Real>, kUnbounded},
      {"QLinearConv", QLinearConv<Real>, kUnbounded},
      {"MatMulInteger",
       [](auto& evaluation) {
         StoreSums(ComputeIntegerProduct(evaluation, {0, 2}, {1, 3}), evaluation.y());
       },
       kUnbounded},
      {"ConvInteger",
       [](auto& evaluation) {
         StoreSums(ComputeIntegerConvolution(evaluation, {0, 2}, {1, 3}), evaluation.y());
       },
       kUnbounded,
       {.fusion_role = FusionRole::kSumOfProducts}},
  };
}

template std::vector<Formula<double>> MakeQuantizeFormulas();
template std::vector<Formula<long double>> MakeQuantizeFormulas();

}  // namespace autoscan
