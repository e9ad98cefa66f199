// The ONNX declaration of an operator: its inputs, its attributes and the types of its outputs.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "ops/graph/case.h"
#include "ops/graph/signature.h"

namespace autoscan {

inline constexpr int kNewestOpset = 26;
inline constexpr size_t kMaxOperands = 64;

struct OutputType {
  Dtype dtype;
  Shape shape;
};

struct InferenceResult {
  std::vector<OutputType> outputs;
  double operation_count = 0;
};

// One entry for each input of the operator. An omitted input is null.
using Inputs = std::span<const Operand* const>;

// A quantity computed from a node's attributes and shapes. Conditions refer to it by `name`.
struct DerivedAttribute {
  std::string_view name;
  Value (*compute)(const Node& node, Inputs inputs);
};

struct Operator {
  std::string_view name;
  int first_opset;  // The first opset with the semantics that autoscan implements.
  std::vector<InputInfo> inputs;
  Names outputs;  // The single name "outputs" declares variadic outputs.
  std::vector<AttributeInfo> attributes;
  // Throws InputError for an invalid node. Adds the defaults that depend on the inputs.
  InferenceResult (*infer)(Node& node, Inputs inputs, int opset);
  std::vector<DerivedAttribute> derived_attributes;
  std::string_view family;

  // The last entry of `inputs` also describes every later index.
  const InputInfo& GetInputInfo(size_t index) const {
    return inputs[std::min(index, inputs.size() - 1)];
  }
  // These return the name that conditions use: "X", or "inputs[2]" for a variadic operand.
  std::string GetInputName(size_t index) const;
  std::string GetOutputName(size_t index) const;
  size_t max_input_count() const {
    return inputs.back().is_variadic ? kMaxOperands : inputs.size();
  }
  size_t max_output_count() const {
    return outputs[0] == "outputs" ? kMaxOperands : outputs.size();
  }
};

// Returns the attribute `name` with the type and spelling that `op` declares. Throws InputError.
Attribute MakeAttribute(const Operator& op, std::string_view name, const Value& value);

// Applies the checks common to all operators, adds default attributes, and calls the operator's
// `infer`. Pads `inputs` with nulls to the operator's input count.
InferenceResult InferNode(Node& node, std::vector<const Operand*>& inputs, int opset);

// The remaining functions are helpers for `infer` functions.
void SetDefaultAttribute(Node& node, std::string_view name, Value value);

// These throw InputError if the requirement is violated. A null `operand` is an omitted input,
// which satisfies every requirement.
void RequireDtype(bool is_allowed, const Operand& operand);
void RequireShape(const Operand* operand, const Shape& shape);
void RequireSingleElement(const Operand* operand);
void RequireRank(const Operand& operand, size_t min_rank, size_t max_rank = kMaxRank);
void RequireBroadcastTo(const Operand* operand, const Shape& shape);
// `operand` has an integer dtype.
void RequireElementsInRange(const Operand* operand, int64_t min_value, int64_t max_value);

// These throw InputError for a value below `min_value`, and SizeLimitError above kMaxElements.
int64_t GetCheckedInteger(const Node& node, std::string_view name, int64_t min_value);
int64_t GetCheckedInteger(const Operand& parameter, int64_t min_value);
Shape GetCheckedIntegers(const Operand& parameter, int64_t min_value = -kMaxElements);

// Throws UnsupportedFeatureError unless the attribute is the ONNX code of one of `allowed_types`.
Dtype GetDtypeAttribute(const Node& node, std::string_view name,
                        TypeConstraint allowed_types = kAllTypes);
// Returns the attribute "axis", normalized to [0, rank).
size_t GetAxisAttribute(const Node& node, size_t rank);
// Infers one output with the dtype and shape of the first input.
InferenceResult InferSameAsInput(Node& node, Inputs inputs, int opset);

}  // namespace autoscan
