#include "ops/graph/case.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "ops/base/error.h"
#include "ops/graph/operator.h"

namespace autoscan {
namespace {

void AssignStorage(std::vector<Operand>& operands, std::string_view path) {
  for (size_t i = 0; i < operands.size(); ++i) {
    Operand& operand = operands[i];
    if (!operand.is_present) continue;
    operand.storage =
        WithErrorContext([&] { return fmt::format("{}[{}]", path, i); },
                         [&] { return ComputeStorage(operand.layout, operand.shape); });
  }
}

bool HasInputRole(bool InputInfo::* role, const std::vector<Node>& nodes, size_t input_index) {
  for (const Node& node : nodes) {
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (std::cmp_equal(node.inputs[i], input_index) && node.op->GetInputInfo(i).*role)
        return true;
    }
  }
  return false;
}

Tensor BroadcastAlongZeroStrides(Tensor tensor, const Shape& strides) {
  if (strides.size() != tensor.shape.size() || !std::ranges::contains(strides, 0)) return tensor;
  Shape source_strides = ComputeRowMajorStrides(tensor.shape);
  for (size_t axis = 0; axis < source_strides.size(); ++axis)
    source_strides[axis] *= strides[axis] == 0 ? 0 : 1;
  const std::vector<std::byte> source = tensor.bytes;
  GatherBytes(source.data(), ExpandOffsets(ComputeStridedOffsets(tensor.shape, source_strides)),
              GetDtypeInfo(tensor.dtype).byte_count, tensor.bytes.data());
  return tensor;
}

std::string FormatOperandSummary(const Operand& operand) {
  std::string text =
      fmt::format("{}={}[{}]", operand.name, GetName(operand.dtype), fmt::join(operand.shape, ","));
  if (!operand.layout.tag.empty()) text += ":" + operand.layout.tag;
  if (!operand.layout.strides.empty()) {
    text += fmt::format(":strides({})", fmt::join(operand.layout.strides, ","));
  }
  if (operand.is_constant) text += ":constant";
  return operand.is_in_place ? text + ":in-place" : text;
}

}  // namespace

const Tensor& Operand::data() const {
  if (!cached_data)
    cached_data = BroadcastAlongZeroStrides(GenerateTensor(dtype, shape, fill), layout.strides);
  return *cached_data;
}

void Operand::SetData(Tensor tensor) {
  dtype = tensor.dtype;
  shape = tensor.shape;
  cached_data = BroadcastAlongZeroStrides(std::move(tensor), layout.strides);
  has_generated_data = false;
}

const Value& Node::operator[](std::string_view name) const {
  static const Value kNull;
  const auto found = std::ranges::find(attributes, name, &Attribute::name);
  return found == attributes.end() ? kNull : found->value;
}

const Operand* Case::GetValue(int value_index) const {
  if (value_index == kOmitted) return nullptr;
  size_t list_index = value_index;
  for (const std::vector<Operand>* operand_list : {&inputs, &intermediates, &outputs}) {
    if (list_index < operand_list->size())
      return (*operand_list)[list_index].is_present ? &(*operand_list)[list_index] : nullptr;
    list_index -= operand_list->size();
  }
  return nullptr;
}

std::vector<const Operand*> Case::GetNodeInputs(const Node& node) const {
  std::vector<const Operand*> operands(std::max(node.inputs.size(), node.op->inputs.size()));
  for (size_t i = 0; i < node.inputs.size(); ++i) operands[i] = GetValue(node.inputs[i]);
  return operands;
}

bool Case::IsShapeOrIndexInput(size_t input_index) const {
  return HasInputRole(&InputInfo::is_shape_or_index, nodes, input_index);
}

bool Case::IsParameterInput(size_t input_index) const {
  return HasInputRole(&InputInfo::is_parameter, nodes, input_index);
}

std::string Case::name() const {
  if (!pattern.empty()) return pattern;
  std::string name;
  for (const Node& node : nodes) name.append(name.empty() ? "" : "+").append(node.op->name);
  return name;
}

void InferTypes(Case& test_case) {
  test_case.intermediates.clear();
  test_case.operation_count = 0;
  test_case.outputs.resize(test_case.nodes.back().output_count);
  for (Node& node : test_case.nodes) {
    std::vector<const Operand*> inputs = test_case.GetNodeInputs(node);
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.op->GetInputInfo(i).is_shape_or_index &&
          node.inputs[i] >= std::ssize(test_case.inputs))
        throw InputError("nodes: {} of {} must be an input of the case", node.op->GetInputName(i),
                         node.op->name);
    }
    InferenceResult inferred = InferNode(node, inputs, test_case.opset);
    for (size_t i = 0; node.custom_operator && i < test_case.outputs.size(); ++i)
      inferred.outputs.push_back({test_case.outputs[i].dtype, test_case.outputs[i].shape});
    test_case.operation_count += inferred.operation_count;
    for (size_t i = 0; i < node.output_count; ++i) {
      Operand& output = &node == &test_case.nodes.back() ? test_case.outputs[i]
                                                         : test_case.intermediates.emplace_back();
      output.dtype = inferred.outputs[i].dtype;
      output.shape = std::move(inferred.outputs[i].shape);
      if (output.name.empty())
        output.name = test_case.nodes.size() > 1 && i == 0 ? "Y" : node.op->GetOutputName(i);
    }
  }
}

void ComputeOperandStorage(Case& test_case) {
  for (size_t i = 0; i < test_case.outputs.size(); ++i) {
    Operand& output = test_case.outputs[i];
    if (!output.is_in_place) continue;
    const Operand& first_input = test_case.inputs[0];
    if (output.layout == Layout{}) output.layout = first_input.layout;
    if (i != 0 || output.dtype != first_input.dtype || output.shape != first_input.shape ||
        ComputeStorage(output.layout, output.shape) !=
            ComputeStorage(first_input.layout, first_input.shape)) {
      throw InputError(
          "outputs[{}].in_place: only the first output can be in place, and only with the dtype, "
          "shape and layout of the first input",
          i);
    }
  }
  AssignStorage(test_case.inputs, "inputs");
  AssignStorage(test_case.intermediates, "nodes");
  AssignStorage(test_case.outputs, "outputs");
  for (const Operand& output : test_case.outputs) {
    if (!output.layout.strides.empty() &&
        ClassifyLayout(output.layout, output.storage, output.shape) == kZeroStrides)
      throw InputError(
          "outputs[{}]: strides {} contain 0, which is valid only for a read-only input",
          &output - test_case.outputs.data(), ToString(output.layout.strides));
  }
}

void ResolveCase(Case& test_case) {
  InferTypes(test_case);
  ComputeOperandStorage(test_case);
}

bool HasSupportedLayout(LayoutKinds layouts, const Operand& operand) {
  const LayoutKind kind = ClassifyLayout(operand.layout, operand.storage, operand.shape);
  if (!operand.is_present || layouts[kind] || (layouts[kGapped] && kind <= kPermuted)) return true;
  if (kind == kChannelsLast) return layouts[kPermuted];
  // The generator falls back to row-major if none of `layouts` applies to the rank.
  const size_t rank = operand.shape.size();
  const bool has_applicable_layout = (layouts[kChannelsLast] && rank >= 3) ||
                                     (layouts[kBlocked] && rank >= 2) ||
                                     (layouts[kImage] && rank == 4);
  return (kind == kRowMajor || kind == kAny) &&
         (layouts[kRowMajor] || layouts[kPermuted] || !has_applicable_layout);
}

int64_t GetMaxElementCount(const Case& test_case) {
  int64_t max_element_count = 0;
  for (const std::vector<Operand>* operand_list :
       {&test_case.inputs, &test_case.intermediates, &test_case.outputs}) {
    for (const Operand& operand : *operand_list) {
      if (operand.is_present)
        max_element_count = std::max(max_element_count, CountElements(operand.shape));
    }
  }
  return max_element_count;
}

std::string FormatCaseSummary(const Case& test_case) {
  std::string ops;
  for (const Node& node : test_case.nodes) ops.append(ops.empty() ? "" : "+").append(node.op->name);
  std::vector<std::string> parts = {
      test_case.nodes[0].custom_operator ? ops : fmt::format("{}-{}", ops, test_case.opset)};
  for (const Operand& input : test_case.inputs) {
    if (input.is_present) parts.push_back(FormatOperandSummary(input));
  }
  for (const Node& node : test_case.nodes) {
    for (const Attribute& attribute : node.attributes) {
      if (!attribute.is_explicit) continue;
      std::string value =
          attribute.value.is_string() ? attribute.value.string() : attribute.value.ToString();
      std::erase_if(value, [](char character) { return character == ' ' || character == '"'; });
      parts.push_back(fmt::format("{}={}", attribute.name, value));
    }
  }
  parts.emplace_back("->");
  for (const Operand& output : test_case.outputs) parts.push_back(FormatOperandSummary(output));
  if (test_case.repeat_count > 1) parts.push_back(fmt::format("({} runs)", test_case.repeat_count));
  if (!test_case.preceding_cases.empty())
    parts.push_back(fmt::format("(after {} earlier)", test_case.preceding_cases.size()));
  return fmt::format("{}", fmt::join(parts, " "));
}

}  // namespace autoscan
