#include "ops/onnx/onnx_writer.h"

#include "ops/graph/operator.h"
#include "ops/onnx/onnx_proto.h"

namespace autoscan {
namespace {

using Proto = onnx::AttributeProto;

// Returns the IR version for `opset`: the oldest that supports it according to ONNX's
// Versioning.md, and at least 8.
int GetIrVersion(int opset) {
  return opset <= 18 ? 8 : opset <= 20 ? 9 : opset <= 22 ? 10 : std::min(opset - 12, 13);
}

void WriteTensor(const Tensor& tensor, const std::string& name, onnx::TensorProto& proto) {
  proto.set_name(name);
  proto.set_data_type(GetDtypeInfo(tensor.dtype).onnx_code);
  for (const int64_t size : tensor.shape) proto.add_dims(size);
  proto.set_raw_data(
      std::string(reinterpret_cast<const char*>(tensor.bytes.data()), tensor.bytes.size()));
}

void WriteAttribute(const Operator& op, const Attribute& attribute, Proto& proto) {
  const Value& value = attribute.value;
  proto.set_name(std::string(attribute.name));
  switch (std::ranges::find(op.attributes, attribute.name, &AttributeInfo::name)->type) {
    case AttributeType::kInteger:
    case AttributeType::kFlag: proto.set_i(value.integer()); return proto.set_type(Proto::INT);
    case AttributeType::kReal:
      proto.set_f(static_cast<float>(value.real()));
      return proto.set_type(Proto::FLOAT);
    case AttributeType::kString: proto.set_s(value.string()); return proto.set_type(Proto::STRING);
    case AttributeType::kIntegers:
      for (const Value& item : value.list()) proto.add_ints(item.integer());
      return proto.set_type(Proto::INTS);
    case AttributeType::kReals:
      for (const Value& item : value.list()) proto.add_floats(static_cast<float>(item.real()));
      return proto.set_type(Proto::FLOATS);
    case AttributeType::kStrings:
      for (const Value& item : value.list()) proto.add_strings(item.string());
      return proto.set_type(Proto::STRINGS);
    case AttributeType::kTensor:
      WriteTensor(value.tensor(), "", *proto.mutable_t());
      return proto.set_type(Proto::TENSOR);
  }
}

void WriteValueInfo(const Operand& operand, size_t value_number, bool has_dynamic_shapes,
                    onnx::ValueInfoProto& info) {
  info.set_name(FormatOnnxValueName(value_number));
  onnx::TypeProto::Tensor& type = *info.mutable_type()->mutable_tensor_type();
  type.set_elem_type(GetDtypeInfo(operand.dtype).onnx_code);
  onnx::TensorShapeProto& shape = *type.mutable_shape();
  for (const int64_t size : operand.shape) {
    onnx::TensorShapeProto::Dimension& axis = *shape.add_dim();
    if (!has_dynamic_shapes) axis.set_dim_value(size);
  }
}

}  // namespace

std::string FormatOnnxValueName(size_t value_number) { return fmt::format("v{}", value_number); }

std::string SerializeOnnxModel(const Case& test_case, bool has_dynamic_shapes) {
  if (test_case.nodes[0].custom_operator)
    throw UnsupportedFeatureError(
        "{} is a custom operator, so it cannot be serialized as an ONNX model", test_case.name());
  onnx::ModelProto model;
  model.set_ir_version(GetIrVersion(test_case.opset));
  model.set_producer_name("autoscan");
  model.add_opset_import()->set_version(test_case.opset);
  onnx::GraphProto& graph = *model.mutable_graph();
  graph.set_name(test_case.name());
  size_t value_number = 0;
  for (const Operand& input : test_case.inputs) {
    if (input.is_present && input.is_constant)
      WriteTensor(input.data(), FormatOnnxValueName(value_number), *graph.add_initializer());
    if (input.is_present && !input.is_constant)
      WriteValueInfo(input, value_number,
                     has_dynamic_shapes && !test_case.IsParameterInput(value_number),
                     *graph.add_input());
    ++value_number;
  }
  for (const Node& node : test_case.nodes) {
    onnx::NodeProto& proto = *graph.add_node();
    proto.set_op_type(std::string(node.op->name));
    for (const int input : node.inputs)
      proto.add_input(test_case.GetValue(input) == nullptr || !test_case.GetValue(input)->is_present
                          ? ""
                          : FormatOnnxValueName(input));
    while (proto.input().rbegin()->empty()) proto.mutable_input()->RemoveLast();
    for (size_t i = 0; i < node.output_count; ++i)
      proto.add_output(FormatOnnxValueName(value_number++));
    for (const Attribute& attribute : node.attributes) {
      if (attribute.is_explicit) WriteAttribute(*node.op, attribute, *proto.add_attribute());
    }
  }
  value_number -= test_case.outputs.size();
  for (const Operand& output : test_case.outputs)
    WriteValueInfo(output, value_number++, has_dynamic_shapes, *graph.add_output());
  return model.SerializeAsString();
}

std::string SerializeOnnxTensor(const Tensor& tensor, const std::string& name) {
  onnx::TensorProto proto;
  WriteTensor(tensor, name, proto);
  return proto.SerializeAsString();
}

}  // namespace autoscan
