#include "backends/adapter/tensor_view.h"

#include <fmt/core.h>

#include "ops/base/error.h"
#include "ops/definitions/registry.h"
#include "ops/graph/custom_operator.h"

namespace autoscan {
namespace {

Value ConvertAttributeValue(const autoscan_attribute& attribute) {
  switch (attribute.type) {
    case AUTOSCAN_INTEGER: return attribute.integer;
    case AUTOSCAN_REAL: return attribute.real;
    case AUTOSCAN_STRING: return attribute.string;
    case AUTOSCAN_REALS: return Value::List(attribute.reals, attribute.reals + attribute.count);
    case AUTOSCAN_STRINGS:
      return Value::List(attribute.strings, attribute.strings + attribute.count);
    case AUTOSCAN_TENSOR:
      return std::make_shared<const Tensor>(MakeTensorView(*attribute.tensor).ReadElements());
    default: return Shape(attribute.integers, attribute.integers + attribute.count);
  }
}

// Returns the operator's name for an input of the first node, and "inputs[N]" for any other input.
std::string GetCaseInputName(const Case& test_case, size_t input_index) {
  const Node& first_node = test_case.nodes[0];
  const auto found = std::ranges::find(first_node.inputs, static_cast<int>(input_index));
  return found != first_node.inputs.end()
             ? first_node.op->GetInputName(found - first_node.inputs.begin())
             : fmt::format("inputs[{}]", input_index);
}

Dtype ConvertAbiDtype(autoscan_dtype abi_dtype) {
  const std::optional<Dtype> dtype = FindDtypeByAbiCode(abi_dtype);
  if (!dtype) {
    throw InputError("autoscan_tensor.dtype is {}, which is not a known autoscan_dtype",
                     static_cast<int>(abi_dtype));
  }
  return *dtype;
}

}  // namespace

TensorView MakeTensorView(const autoscan_tensor& tensor) {
  TensorView view;
  view.tensor = &tensor;
  view.dtype = ConvertAbiDtype(tensor.dtype);
  view.shape.assign(tensor.shape, tensor.shape + tensor.rank);
  view.layout.tag = tensor.layout;
  view.storage.strides.assign(tensor.strides, tensor.strides + tensor.rank);
  for (const autoscan_block& block : std::span(tensor.blocks, tensor.block_count)) {
    view.storage.blocks.push_back({static_cast<size_t>(block.axis), block.size});
  }
  view.storage.extent = static_cast<int64_t>(tensor.bytes / GetDtypeInfo(view.dtype).byte_count);
  return view;
}

Operand ConvertToOperand(const TensorView& view, std::string name) {
  Operand operand = static_cast<const Operand&>(view);
  operand.name = std::move(name);
  if (operand.layout.tag == "strided") operand.layout = {.strides = operand.storage.strides};
  return operand;
}

Node ConvertAbiNode(const autoscan_node& abi_node) {
  Node node{.op = &FindOperator(abi_node.op), .output_count = abi_node.output_count};
  for (const autoscan_attribute& attribute :
       std::span(abi_node.attributes, abi_node.attribute_count)) {
    if (attribute.is_default != 0) continue;
    node.attributes.push_back(
        MakeAttribute(*node.op, attribute.name, ConvertAttributeValue(attribute)));
  }
  return node;
}

Case ConvertAbiCall(const autoscan_call& call, bool include_data) {
  Case test_case{.opset = call.opset};
  for (const autoscan_node& abi_node : std::span(call.nodes, call.node_count)) {
    if (std::ranges::contains(GetOperators(), abi_node.op, &Operator::name)) {
      test_case.nodes.push_back(ConvertAbiNode(abi_node));
      test_case.nodes.back().inputs.assign(abi_node.inputs, abi_node.inputs + abi_node.input_count);
      continue;
    }
    std::vector<std::pair<std::string, Value>> attributes;
    for (const autoscan_attribute& attribute :
         std::span(abi_node.attributes, abi_node.attribute_count))
      attributes.emplace_back(attribute.name, ConvertAttributeValue(attribute));
    test_case.nodes.push_back(
        MakeCustomNode(abi_node.op, abi_node.input_count, abi_node.output_count, attributes));
  }
  if (test_case.name() != call.name) test_case.pattern = call.name;
  for (size_t i = 0; i < call.input_count; ++i) {
    Operand& input = test_case.inputs.emplace_back(Operand{.is_present = false});
    if (call.inputs[i] == nullptr) continue;
    const TensorView view = MakeTensorView(*call.inputs[i]);
    input = ConvertToOperand(view, GetCaseInputName(test_case, i));
    input.is_constant = call.inputs[i]->constant != 0;
    if (include_data || input.is_constant || test_case.IsShapeOrIndexInput(i))
      input.SetData(view.ReadElements());
  }
  InferTypes(test_case);
  return test_case;
}

void TensorView::WriteElements(const std::byte* row_major_data) const {
  ScatterBytes(row_major_data, ExpandOffsets(ComputeOffsets()), GetDtypeInfo(dtype).byte_count,
               memory());
}

Tensor TensorView::ReadElements() const {
  Tensor elements = MakeZeroTensor(dtype, shape);
  GatherBytes(memory(), ExpandOffsets(ComputeOffsets()), GetDtypeInfo(dtype).byte_count,
              elements.bytes.data());
  return elements;
}

}  // namespace autoscan
