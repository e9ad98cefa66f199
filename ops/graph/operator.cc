#include "ops/graph/operator.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "ops/base/error.h"

namespace autoscan {
namespace {

constexpr double kMaxOperationCount = 0x1p34;

Value ConvertAttributeValue(const AttributeInfo& info, const Value& value) {
  switch (info.type) {
    case AttributeType::kInteger: return value.integer();
    case AttributeType::kFlag:
      if (!value.is_bool() && value.integer() != 0 && value.integer() != 1) {
        throw InputError("expected 0 or 1, not {}", value.integer());
      }
      return value.boolean() ? 1 : 0;
    case AttributeType::kReal:
      // ONNX stores real attributes as f32.
      return static_cast<double>(RoundToDtype(Dtype::kF32, value.real()));
    case AttributeType::kString:
      if (info.choices.empty()) return value.string();
      return info.choices[RequireName(info.name, value.string(), info.choices)];
    case AttributeType::kTensor: value.tensor(); return value;
    case AttributeType::kReals:
    case AttributeType::kStrings: {
      AttributeInfo item_info = info;
      item_info.type =
          info.type == AttributeType::kReals ? AttributeType::kReal : AttributeType::kString;
      Value::List items = value.list();
      for (Value& item : items) item = ConvertAttributeValue(item_info, item);
      return items;
    }
    case AttributeType::kIntegers: return value.integers();
  }
  return {};
}

void CheckInput(const Operator& op, Inputs inputs, size_t index, int opset) {
  const InputInfo& info = op.GetInputInfo(index);
  const Operand& input = *inputs[index];
  if (opset < info.first_opset)
    throw InputError("inputs[{}]: input {} of {} requires opset {} or later, not {}", index,
                     info.name, op.name, info.first_opset, opset);
  CheckShape(input.shape);
  RequireDtype(info.types.Contains(input.dtype), input);
  for (size_t i = 0; i < index; ++i) {
    if (inputs[i] == nullptr || op.GetInputInfo(i).types != info.types ||
        inputs[i]->dtype == input.dtype)
      continue;
    throw InputError("inputs: {} is {} and {} is {}, but they must have the same dtype",
                     inputs[i]->name, GetName(inputs[i]->dtype), input.name, GetName(input.dtype));
  }
  if (!info.is_parameter) return;
  if (input.has_generated_data && CountElements(input.shape) != 0) {
    throw InputError("inputs[{}]: {} is a parameter of {}, so it requires \"data\"", index,
                     info.name, op.name);
  }
  RequireRank(input, 0, 1);
}

void CheckInputs(const Operator& op, std::vector<const Operand*>& inputs, int opset) {
  if (inputs.size() > op.max_input_count())
    throw InputError("inputs: {} takes at most {} input(s), not {}", op.name, op.max_input_count(),
                     inputs.size());

  inputs.resize(std::max(inputs.size(), op.inputs.size()));
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i] != nullptr) {
      CheckInput(op, inputs, i, opset);
    } else if (!op.GetInputInfo(i).is_optional) {
      throw InputError("inputs[{}]: {} requires the input {}", i, op.name, op.GetInputName(i));
    }
  }
}

void CheckAttribute(const Node& node, const AttributeInfo& info, int opset) {
  if (node[info.name].is_null()) {
    if (info.is_required)
      throw InputError("attributes: {} requires \"{}\"", node.op->name, info.name);
  } else if (opset < info.first_opset) {
    throw InputError("attributes.{}: this attribute of {} requires opset {} or later, not {}",
                     info.name, node.op->name, info.first_opset, opset);
  } else if (opset > info.last_opset) {
    throw InputError(
        "attributes.{}: this attribute of {} is an input in opset {} and later, and the opset is "
        "{}",
        info.name, node.op->name, info.last_opset + 1, opset);
  }
}

int64_t RequireInRange(std::string_view location, int64_t value, int64_t min_value) {
  if (value < min_value)
    throw InputError("{}: expected at least {}, not {}", location, min_value, value);
  if (value > kMaxElements)
    throw SizeLimitError("{}: {} exceeds the limit of {}", location, value, kMaxElements);
  return value;
}

}  // namespace

std::string Operator::GetInputName(size_t index) const {
  if (GetInputInfo(index).is_variadic || index >= inputs.size())
    return fmt::format("inputs[{}]", index);
  return std::string(inputs[index].name);
}

std::string Operator::GetOutputName(size_t index) const {
  return outputs[0] == "outputs" ? fmt::format("outputs[{}]", index) : std::string(outputs[index]);
}

Attribute MakeAttribute(const Operator& op, std::string_view name, const Value& value) {
  auto info = std::ranges::find(op.attributes, name, &AttributeInfo::name);
  if (info == op.attributes.end()) {
    const size_t index = RequireName("attribute", name, GetNames(op.attributes));
    info = op.attributes.begin() + static_cast<ptrdiff_t>(index);
  }
  return {info->name, ConvertAttributeValue(*info, value)};
}

InferenceResult InferNode(Node& node, std::vector<const Operand*>& inputs, int opset) {
  const Operator& op = *node.op;
  if (opset < op.first_opset || opset > kNewestOpset) {
    throw InputError("opset: {} is supported in opsets {} to {}, not {}", op.name, op.first_opset,
                     kNewestOpset, opset);
  }
  if (node.output_count < 1 || node.output_count > op.max_output_count()) {
    throw InputError("outputs: {} has 1 to {} output(s), not {}", op.name, op.max_output_count(),
                     node.output_count);
  }
  CheckInputs(op, inputs, opset);
  std::erase_if(node.attributes, [](const Attribute& attribute) { return !attribute.is_explicit; });
  node.attributes.reserve(op.attributes.size());
  for (const AttributeInfo& info : op.attributes) {
    CheckAttribute(node, info, opset);
    if (opset <= info.last_opset) SetDefaultAttribute(node, info.name, info.default_value);
  }
  if (node.custom_operator) return {};
  InferenceResult inferred = op.infer(node, inputs, opset);
  if (inferred.outputs.size() < node.output_count)
    throw InputError("outputs: this {} node has {} output(s), not {}", op.name,
                     inferred.outputs.size(), node.output_count);
  for (const OutputType& output : inferred.outputs) CheckShape(output.shape);
  if (inferred.operation_count > kMaxOperationCount) {
    throw SizeLimitError("operation count {:.3g} exceeds the limit of 2^34",
                         inferred.operation_count);
  }
  return inferred;
}

void SetDefaultAttribute(Node& node, std::string_view name, Value value) {
  if (!value.is_null() && node[name].is_null()) {
    node.attributes.push_back({name, std::move(value), false});
  }
}

void RequireDtype(bool is_allowed, const Operand& operand) {
  if (!is_allowed)
    throw InputError("inputs: {} cannot be {} for this operator", operand.name,
                     GetName(operand.dtype));
}

void RequireShape(const Operand* operand, const Shape& shape) {
  if (operand == nullptr || operand->shape == shape) return;
  throw InputError("inputs: {} must have shape {}, not {}", operand->name, ToString(shape),
                   ToString(operand->shape));
}

void RequireSingleElement(const Operand* operand) {
  if (operand != nullptr && CountElements(operand->shape) != 1)
    throw InputError("inputs: {} must have exactly 1 element, but has shape {}", operand->name,
                     ToString(operand->shape));
}

void RequireRank(const Operand& operand, size_t min_rank, size_t max_rank) {
  if (operand.shape.size() >= min_rank && operand.shape.size() <= max_rank) return;
  throw InputError("inputs: {} must have rank {}{}, but has shape {}", operand.name, min_rank,
                   min_rank == max_rank ? "" : fmt::format(" to {}", max_rank),
                   ToString(operand.shape));
}

void RequireBroadcastTo(const Operand* operand, const Shape& shape) {
  if (operand == nullptr || BroadcastShapes(operand->shape, shape) == shape) return;
  throw InputError("inputs: {} must broadcast to {}, but has shape {}", operand->name,
                   ToString(shape), ToString(operand->shape));
}

void RequireElementsInRange(const Operand* operand, int64_t min_value, int64_t max_value) {
  if (operand == nullptr) return;
  for (const int64_t value : GetIntegerElements(operand->data())) {
    if (value < min_value || value > max_value)
      throw InputError("inputs: {} must contain values from {} to {}, not {}", operand->name,
                       min_value, max_value, value);
  }
}

int64_t GetCheckedInteger(const Node& node, std::string_view name, int64_t min_value) {
  if (node[name].is_null())
    throw InputError("attributes: this {} node requires \"{}\"", node.op->name, name);
  return RequireInRange(name, node[name].integer(), min_value);
}

int64_t GetCheckedInteger(const Operand& parameter, int64_t min_value) {
  RequireSingleElement(&parameter);
  return GetCheckedIntegers(parameter, min_value)[0];
}

Shape GetCheckedIntegers(const Operand& parameter, int64_t min_value) {
  Shape values = GetIntegerElements(parameter.data());
  for (const int64_t value : values) RequireInRange(parameter.name, value, min_value);
  return values;
}

Dtype GetDtypeAttribute(const Node& node, std::string_view name, TypeConstraint allowed_types) {
  const auto dtype = FindDtypeByOnnxCode(node[name].integer());
  if (dtype && allowed_types.Contains(*dtype)) return *dtype;
  std::vector<std::string> allowed_codes;
  for (const DtypeInfo& info : kDtypes) {
    if (allowed_types.Contains(info.dtype))
      allowed_codes.push_back(fmt::format("{} ({})", info.onnx_code, info.name));
  }
  throw UnsupportedFeatureError(
      "attributes.{}: ONNX dtype code {} is unsupported for {}; expected one of {}", name,
      node[name].integer(), node.op->name, fmt::join(allowed_codes, ", "));
}

size_t GetAxisAttribute(const Node& node, size_t rank) {
  return NormalizeAxis(node["axis"].integer(), rank);
}

InferenceResult InferSameAsInput(Node& /*node*/, Inputs inputs, int /*opset*/) {
  return {{{inputs[0]->dtype, inputs[0]->shape}}};
}

}  // namespace autoscan
