#include "ops/definitions/attention.h"

#include <algorithm>

#include "ops/base/error.h"
#include "ops/definitions/registry.h"

namespace autoscan {
namespace {

void CheckMask(const Operand* mask, const Shape& scores_shape) {
  if (mask == nullptr) return;
  RequireRank(*mask, 1, 4);
  RequireBroadcastTo(
      mask, ReplaceDimension(scores_shape, 3,
                             std::min(mask->shape.back(), std::max<int64_t>(scores_shape[3], 1))));
}

InferenceResult InferAttention(Node& node, Inputs inputs, int /*opset*/) {
  const size_t rank = inputs[0]->shape.size();
  for (const Operand* input : inputs.subspan(1, 2)) RequireRank(*input, rank, rank);
  const Shape q = ComputeHeadLayout(node, "q_num_heads", inputs[0]->shape).shape;
  const Shape k = ComputeHeadLayout(node, "kv_num_heads", inputs[1]->shape).shape;
  const Shape v = ComputeHeadLayout(node, "kv_num_heads", inputs[2]->shape).shape;
  if (k[0] != q[0] || k[3] != q[3] || SliceShape(v, 0, 3) != SliceShape(k, 0, 3) || k[1] == 0 ||
      q[1] % k[1] != 0) {
    throw InputError(
        "inputs: Q {}, K {} and V {}, as [batch, heads, sequence, size], are incompatible; "
        "expected Q [B, n * H, L, E], K [B, H, S, E] and V [B, H, S, Ev] with H > 0",
        ToString(q), ToString(k), ToString(v));
  }
  if ((inputs[4] == nullptr) != (inputs[5] == nullptr))
    throw InputError("inputs: past_key and past_value must be both present or both omitted");
  if (inputs[4] != nullptr) RequireRank(*inputs[4], 4, 4);
  const int64_t past_length = inputs[4] != nullptr ? inputs[4]->shape[2] : 0;
  RequireShape(inputs[4], ReplaceDimension(k, 2, past_length));
  RequireShape(inputs[5], ReplaceDimension(v, 2, past_length));
  const Shape scores_shape = ReplaceDimension(q, 3, past_length + k[2]);
  CheckMask(inputs[3], scores_shape);
  RequireShape(inputs[6], {q[0]});
  RequireElementsInRange(inputs[6], 0, scores_shape[3]);
  if (GetCheckedInteger(node, "qk_matmul_output_mode", 0) > 3)
    throw InputError("attributes.qk_matmul_output_mode: expected 0 to 3, got {}",
                     node["qk_matmul_output_mode"].integer());
  if (!node["softmax_precision"].is_null())
    GetDtypeAttribute(node, "softmax_precision", kFloatTypes);
  const Dtype dtype = inputs[0]->dtype;
  return {{{dtype, rank == 4 ? ReplaceDimension(q, 3, v[3]) : Shape{q[0], q[2], q[1] * v[3]}},
           {dtype, ReplaceDimension(k, 2, scores_shape[3])},
           {inputs[2]->dtype, ReplaceDimension(v, 2, scores_shape[3])},
           {dtype, scores_shape}},
          8 * CountElementsIgnoringZeroAxes(scores_shape) * static_cast<double>(q[3] + v[3] + 8)};
}

InferenceResult InferRotaryEmbedding(Node& node, Inputs inputs, int opset) {
  const Shape x = ComputeHeadLayout(node, "num_heads", inputs[0]->shape).shape;
  const int64_t attribute_dim = GetCheckedInteger(node, "rotary_embedding_dim", 0);
  const int64_t rotary_dim = attribute_dim == 0 ? x[3] : attribute_dim;
  if (rotary_dim > x[3] || rotary_dim % 2 != 0)
    throw InputError(
        "inputs[0]: the rotary dimension is {}; expected an even number of at most the head size "
        "{}",
        rotary_dim, x[3]);
  RequireRank(*inputs[1], 2, 3);
  const int64_t position_count = inputs[1]->shape[0];
  for (const Operand* cache : inputs.subspan(1, 2))
    RequireShape(cache, inputs[3] != nullptr ? Shape{position_count, rotary_dim / 2}
                                             : Shape{x[0], x[2], rotary_dim / 2});
  RequireShape(inputs[3], {x[0], x[2]});
  RequireElementsInRange(inputs[3], 0, position_count - 1);
  return InferSameAsInput(node, inputs, opset);
}

}  // namespace

HeadLayout ComputeHeadLayout(const Node& node, std::string_view head_count_attribute,
                             const Shape& shape) {
  if (shape.size() == 4) return {shape, ComputeRowMajorStrides(shape)};
  if (shape.size() != 3)
    throw InputError("inputs: expected rank 3 or 4, got shape {}", ToString(shape));
  const int64_t head_count = GetCheckedInteger(node, head_count_attribute, 1);
  if (shape[2] % head_count != 0)
    throw InputError("attributes.{}: {} does not divide the hidden size {}", head_count_attribute,
                     head_count, shape[2]);
  return {{shape[0], head_count, shape[1], shape[2] / head_count},
          {shape[1] * shape[2], shape[2] / head_count, shape[2], 1}};
}

std::vector<Operator> MakeAttentionOperators() {
  return {
      {"Attention",
       23,
       {{"Q", kFloatTypes},
        {"K", kFloatTypes},
        {"V", kFloatTypes.WithTypeVariable()},
        MakeOptionalInput("attn_mask"),
        MakeOptionalInput("past_key", kFloatTypes),
        MakeOptionalInput("past_value", kFloatTypes.WithTypeVariable()),
        MakeIndexInput("nonpad_kv_seqlen", kInt64Type).MakeOptional(24)},
       {"Y", "present_key", "present_value", "qk_matmul_output"},
       {MakeFlagAttribute("is_causal"),
        MakeIntAttribute("q_num_heads"),
        MakeIntAttribute("kv_num_heads"),
        MakeIntAttribute("qk_matmul_output_mode", 0),
        {"scale", AttributeType::kReal},
        MakeFloatAttribute("softcap", 0),
        MakeIntAttribute("softmax_precision")},
       InferAttention},
      {"RotaryEmbedding",
       23,
       {{"X", kFloatTypesUpTo32Bits},
        {"cos_cache", kFloatTypesUpTo32Bits},
        {"sin_cache", kFloatTypesUpTo32Bits},
        MakeIndexInput("position_ids", kInt64Type).MakeOptional()},
       {"Y"},
       {MakeFlagAttribute("interleaved"), MakeIntAttribute("num_heads"),
        MakeIntAttribute("rotary_embedding_dim", 0)},
       InferRotaryEmbedding},
  };
}

}  // namespace autoscan
