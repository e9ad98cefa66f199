// Reference formulas for Attention and RotaryEmbedding.
#include "ops/definitions/attention.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "reference/formulas/row_reductions.h"

namespace autoscan {
namespace {

// Returns the past keys or values followed by the current ones, with the shape [batch, heads,
// sequence, size].
template <typename Real>
BoundedTensor<Real> ConcatPastAndCurrent(const NodeEvaluation<Real>& evaluation,
                                         size_t current_input_index, size_t past_input_index) {
  const HeadLayout heads = ComputeHeadLayout(evaluation.node, "kv_num_heads",
                                             evaluation.inputs[current_input_index]->shape);
  const std::vector<Real> current_values =
      SelectByIndex(evaluation.inputs[current_input_index]->value,
                    ExpandOffsets(ComputeStridedOffsets(heads.shape, heads.strides)));
  const int64_t past_length = evaluation.inputs[past_input_index] != nullptr
                                  ? evaluation.inputs[past_input_index]->shape[2]
                                  : 0;
  BoundedTensor<Real> present{evaluation.inputs[current_input_index]->dtype,
                              ReplaceDimension(heads.shape, 2, past_length + heads.shape[2])};
  const auto append_head = [&](const std::vector<Real>& source, int64_t head, int64_t length) {
    present.value.insert(present.value.end(), source.begin() + head * length,
                         source.begin() + (head + 1) * length);
  };
  for (int64_t head = 0; head < heads.shape[0] * heads.shape[1]; ++head) {
    if (past_length > 0)
      append_head(evaluation.inputs[past_input_index]->value, head, past_length * heads.shape[3]);
    append_head(current_values, head, heads.shape[2] * heads.shape[3]);
  }
  return present;
}

// Evaluates one Attention node. A kernel may round the result of each stage to the dtype of Q.
template <typename Real>
class AttentionEvaluator {
 public:
  explicit AttentionEvaluator(NodeEvaluation<Real>& evaluation)
      : evaluation_(evaluation),
        dtype_(evaluation.x().dtype),
        precision_(evaluation.inputs[2]->dtype == Dtype::kF64
                       ? evaluation.precision
                       : evaluation.precision.LimitToDtype(Dtype::kF32)),
        query_layout_(ComputeHeadLayout(evaluation.node, "q_num_heads", evaluation.x().shape)),
        keys_(ConcatPastAndCurrent(evaluation, 1, 4)),
        values_(ConcatPastAndCurrent(evaluation, 2, 5)),
        key_count_(keys_.shape[2]) {}

  void ComputeOutputs() {
    const HeadLayout y = ComputeHeadLayout(evaluation_.node, "q_num_heads", evaluation_.y().shape);
    const BoundedInputView values(&values_, precision_, NonFinitePolicy::kNonFinite);
    const Shape row_shape = SliceShape(query_layout_.shape, 0, 3);
    const BoundedTensor<Real>* mask = evaluation_.inputs[3];
    const Offsets mask_row_indices =
        mask != nullptr
            ? ComputeBroadcastIndices(SliceShape(mask->shape, 0, mask->shape.size() - 1), row_shape)
            : Offsets(CountElements(row_shape));
    for (row_index_ = 0; row_index_ < CountElements(row_shape); ++row_index_) {
      const Shape coordinates = UnravelIndex(row_shape, row_index_);
      const int64_t head =
          coordinates[0] * keys_.shape[1] + coordinates[1] / (row_shape[1] / keys_.shape[1]);
      const Row<Real> weights = ComputeWeights(ApplyMaskAndSoftcap(
          ComputeScores(coordinates, head), coordinates, mask_row_indices[row_index_]));
      for (int64_t d = 0; d < y.shape[3]; ++d) {
        BoundedSum<Real> total(precision_);
        for (int64_t k = 0; k < key_count_; ++k)
          total +=
              weights[k] * values[(head * key_count_ + k) * y.shape[3] + d].AddStorageError(dtype_);
        StoreBounded(total.GetResult().AddError(key_count_ == 0 ? HUGE_VAL : 0), evaluation_.y(),
                     ComputeRowOffset(y, coordinates) + d);
      }
    }
    if (evaluation_.outputs.size() > 1) evaluation_.outputs[1] = keys_;
    if (evaluation_.outputs.size() > 2) evaluation_.outputs[2] = values_;
  }

 private:
  static int64_t ComputeRowOffset(const HeadLayout& heads, const Shape& coordinates) {
    return std::inner_product(coordinates.begin(), coordinates.end(), heads.strides.begin(),
                              int64_t{0});
  }

  // Stores `row` in the output qk_matmul_output if qk_matmul_output_mode selects `stage`.
  void StoreStageOutput(int64_t stage, const Row<Real>& row) const {
    if (evaluation_.outputs.size() < 4 ||
        evaluation_.node["qk_matmul_output_mode"].integer() != stage)
      return;
    for (int64_t k = 0; k < key_count_; ++k)
      StoreBounded(row[k], evaluation_.outputs[3], row_index_ * key_count_ + k);
  }

  Row<Real> ComputeScores(const Shape& coordinates, int64_t head) const {
    const int64_t head_size = query_layout_.shape[3];
    const Value& scale = evaluation_.node["scale"];
    // The scale is an f32, and a kernel may also compute its square root in f32.
    const Real exact_root =
        std::sqrt(scale.is_null() ? 1 / std::sqrt(static_cast<Real>(head_size)) : scale.real());
    const Bounded<Real> scale_root =
        Bounded<Real>(exact_root, precision_.unit_roundoff == 0 ? 0 : exact_root * 0x1p-20,
                      &precision_)
            .AddStorageError(dtype_);
    const BoundedInputView queries(evaluation_.inputs[0], precision_, NonFinitePolicy::kNonFinite);
    const BoundedInputView keys(&keys_, precision_, NonFinitePolicy::kNonFinite);
    Row<Real> query(head_size);
    for (int64_t d = 0; d < head_size; ++d)
      query[d] = (queries[ComputeRowOffset(query_layout_, coordinates) + d] * scale_root)
                     .AddStorageError(dtype_);
    Row<Real> scores(key_count_);
    for (int64_t k = 0; k < key_count_; ++k) {
      BoundedSum<Real> total(precision_);
      for (int64_t d = 0; d < head_size; ++d)
        total +=
            query[d] *
            (keys[(head * key_count_ + k) * head_size + d] * scale_root).AddStorageError(dtype_);
      // In a kernel that scales after the product, the unscaled sum may overflow.
      scores[k] =
          total.GetResult()
              .AddError((total.GetResult() / (exact_root * exact_root)).IsUnbounded() ? HUGE_VAL
                                                                                      : 0)
              .AddStorageError(dtype_);
    }
    StoreStageOutput(0, scores);
    return scores;
  }

  Row<Real> ApplyMaskAndSoftcap(Row<Real> scores, const Shape& coordinates,
                                int64_t mask_row) const {
    const BoundedTensor<Real>* mask = evaluation_.inputs[3];
    int64_t end = mask != nullptr ? mask->shape.back() : key_count_;
    // ONNX is ambiguous about a mask whose last axis has size 1: it may be broadcast, or be padded
    // like any mask shorter than the sequence.
    const bool is_ambiguous = end == 1 && key_count_ > 1;
    if (evaluation_.node["is_causal"].boolean())
      end = std::min(end,
                     coordinates[2] + 1 +
                         (evaluation_.inputs[4] != nullptr ? evaluation_.inputs[4]->shape[2] : 0));
    if (evaluation_.inputs[6] != nullptr)
      end = std::min(end, static_cast<int64_t>(evaluation_.inputs[6]->value[coordinates[0]]));
    for (int64_t k = 0; k < key_count_; ++k) {
      Bounded<Real> bias = k < end ? 0 : -HUGE_VAL;
      if (mask != nullptr && k < end)
        bias = BoundedInputView(mask, precision_,
                                NonFinitePolicy::kNone)[mask_row * mask->shape.back() + k];
      if (mask != nullptr && k < end && mask->dtype == Dtype::kBool)
        bias = bias.value != 0 ? 0 : -HUGE_VAL;
      scores[k] = (scores[k] + bias.AddStorageError(dtype_))
                      .AddStorageError(dtype_)
                      .AddError(is_ambiguous ? HUGE_VAL : 0);
    }
    StoreStageOutput(1, scores);
    const Real softcap = evaluation_.GetRealAttribute("softcap");
    for (size_t k = 0; k < scores.size() && softcap > 0; ++k)
      scores[k] =
          (Tanh((scores[k] / softcap).AddStorageError(dtype_)).AddStorageError(dtype_) * softcap)
              .AddStorageError(dtype_);
    StoreStageOutput(2, scores);
    return scores;
  }

  // Computes the softmax of `row`. It is undefined, and so unbounded, for a fully masked row.
  Row<Real> ComputeWeights(Row<Real> row) const {
    const Dtype softmax_dtype = evaluation_.node["softmax_precision"].is_null()
                                    ? dtype_
                                    : GetDtypeAttribute(evaluation_.node, "softmax_precision");
    const Precision precision = precision_.LimitToDtype(softmax_dtype);
    for (Bounded<Real>& x : row) x = {x.value, x.AddStorageError(softmax_dtype).error, &precision};
    row = ComputeLogSoftmax(std::move(row), precision);
    for (Bounded<Real>& x : row) {
      const Bounded<Real> weight = Exp(x);
      x = Bounded<Real>(weight.value, std::isnan(weight.value) ? HUGE_VAL : weight.error,
                        &precision_)
              .AddStorageError(dtype_);
    }
    StoreStageOutput(3, row);
    return row;
  }

  NodeEvaluation<Real>& evaluation_;
  Dtype dtype_;
  Precision precision_;
  HeadLayout query_layout_;
  BoundedTensor<Real> keys_;
  BoundedTensor<Real> values_;
  int64_t key_count_;
  int64_t row_index_ = 0;
};

// ONNX's function body rounds each product to the dtype.
template <typename Real>
void RotaryEmbedding(NodeEvaluation<Real>& evaluation) {
  const HeadLayout heads = ComputeHeadLayout(evaluation.node, "num_heads", evaluation.x().shape);
  const auto get_input = [&](size_t i) {
    return BoundedInputView(evaluation.inputs[i], evaluation.precision, NonFinitePolicy::kNone);
  };
  const int64_t half_size = evaluation.inputs[1]->shape.back();
  const bool is_interleaved = evaluation.node["interleaved"].boolean();
  const Dtype dtype = evaluation.y().dtype;
  const Offsets starts =
      ExpandOffsets(ComputeStridedOffsets(SliceShape(heads.shape, 0, 3), heads.strides));
  const Offsets token_indices =
      ComputeBroadcastIndices({heads.shape[0], 1, heads.shape[2]}, SliceShape(heads.shape, 0, 3));
  evaluation.y().value = evaluation.x().value;
  for (size_t i = 0; i < starts.size(); ++i) {
    const int64_t position =
        evaluation.inputs[3] != nullptr
            ? static_cast<int64_t>(evaluation.inputs[3]->value[token_indices[i]])
            : token_indices[i];
    for (int64_t k = 0; k < half_size; ++k) {
      const int64_t first_index = starts[i] + (is_interleaved ? 2 * k : k);
      const int64_t second_index = first_index + (is_interleaved ? 1 : half_size);
      const auto compute_term = [&](size_t cache_input_index, int64_t x_index) {
        return (get_input(cache_input_index)[position * half_size + k] * get_input(0)[x_index])
            .AddStorageError(dtype);
      };
      StoreBounded(compute_term(1, first_index) - compute_term(2, second_index), evaluation.y(),
                   first_index);
      StoreBounded(compute_term(2, first_index) + compute_term(1, second_index), evaluation.y(),
                   second_index);
    }
  }
}

}  // namespace

template <typename Real>
std::vector<Formula<Real>> MakeAttentionFormulas() {
  using enum ErrorPropagation;
  return {
      {"Attention", [](auto& evaluation) { AttentionEvaluator<Real>(evaluation).ComputeOutputs(); },
       kUnbounded},
      {"RotaryEmbedding", RotaryEmbedding<Real>, kUnbounded},
  };
}

template std::vector<Formula<double>> MakeAttentionFormulas();
template std::vector<Formula<long double>> MakeAttentionFormulas();

}  // namespace autoscan
