#include "ops/onnx/onnx_proto.h"

#include <algorithm>
#include <cstring>

#include "ops/base/file.h"
#include "ops/definitions/registry.h"
#include "ops/json/json_cursor.h"

namespace autoscan {
namespace {

bool IsOnnxDomain(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

// TensorProto's typed fields store each element in the low bytes of an entry. This includes the bit
// patterns of f16 and bf16.
template <typename Elements>
void CopyLowBytes(const Elements& elements, Tensor& tensor) {
  const size_t element_size = GetDtypeInfo(tensor.dtype).byte_count;
  if (elements.size() != CountElements(tensor.shape)) {
    throw InputError("a tensor of shape {} requires {} elements, got {}", ToString(tensor.shape),
                     CountElements(tensor.shape), elements.size());
  }
  for (int i = 0; i < elements.size(); ++i)
    std::memcpy(&tensor.bytes[i * element_size], &elements[i], element_size);
}

}  // namespace

void ReadMessage(const std::filesystem::path& path, google::protobuf::Message& message) {
  if (!message.ParseFromString(ReadFile(path))) {
    throw InputError("{}: not a serialized {}", path.string(), message.GetTypeName());
  }
}

Dtype ConvertOnnxDtype(int onnx_code) {
  if (const auto dtype = FindDtypeByOnnxCode(onnx_code)) return *dtype;
  throw UnsupportedFeatureError("ONNX data type {} is not one of the {} supported dtypes",
                                onnx_code, kDtypes.size());
}

Tensor ConvertOnnxTensor(const onnx::TensorProto& proto) {
  if (proto.data_location() == onnx::TensorProto::EXTERNAL)
    throw UnsupportedFeatureError("tensor \"{}\" uses external data, which is not supported",
                                  proto.name());
  const Shape shape(proto.dims().begin(), proto.dims().end());
  CheckShape(shape);
  Tensor tensor = MakeZeroTensor(ConvertOnnxDtype(proto.data_type()), shape);
  if (proto.has_raw_data()) {
    if (proto.raw_data().size() != tensor.bytes.size()) {
      throw InputError("a tensor of shape {} requires {} bytes of raw_data, got {}",
                       ToString(shape), tensor.bytes.size(), proto.raw_data().size());
    }
    std::ranges::copy(std::as_bytes(std::span(proto.raw_data())), tensor.bytes.begin());
    return tensor;
  }
  switch (tensor.dtype) {
    case Dtype::kF32: CopyLowBytes(proto.float_data(), tensor); break;
    case Dtype::kF64: CopyLowBytes(proto.double_data(), tensor); break;
    case Dtype::kI64: CopyLowBytes(proto.int64_data(), tensor); break;
    case Dtype::kU32:
    case Dtype::kU64: CopyLowBytes(proto.uint64_data(), tensor); break;
    default: CopyLowBytes(proto.int32_data(), tensor);
  }
  return tensor;
}

int GetModelOpset(const onnx::ModelProto& model) {
  for (const onnx::OperatorSetIdProto& opset : model.opset_import()) {
    if (IsOnnxDomain(opset.domain()))
      return static_cast<int>(std::clamp<int64_t>(opset.version(), 0, 1000));
  }
  throw UnsupportedFeatureError("the model's opset_import has no entry for the domain ai.onnx");
}

Value ConvertOnnxAttribute(const onnx::AttributeProto& attribute) {
  switch (attribute.type()) {
    case onnx::AttributeProto::INT: return attribute.i();
    case onnx::AttributeProto::FLOAT: return static_cast<double>(attribute.f());
    case onnx::AttributeProto::STRING: return attribute.s();
    case onnx::AttributeProto::INTS: return Shape(attribute.ints().begin(), attribute.ints().end());
    case onnx::AttributeProto::FLOATS:
      return Value::List(attribute.floats().begin(), attribute.floats().end());
    case onnx::AttributeProto::STRINGS:
      return Value::List(attribute.strings().begin(), attribute.strings().end());
    case onnx::AttributeProto::TENSOR:
      return std::make_shared<const Tensor>(ConvertOnnxTensor(attribute.t()));
    default:
      throw UnsupportedFeatureError("attribute {} has the unsupported type {}", attribute.name(),
                                    onnx::AttributeProto::AttributeType_Name(attribute.type()));
  }
}

Node ConvertOnnxNode(const onnx::NodeProto& proto, int opset) {
  const auto op = std::ranges::find(GetOperators(), proto.op_type(), &Operator::name);
  if (op == GetOperators().end() || !IsOnnxDomain(proto.domain()))
    throw UnsupportedFeatureError("there is no spec for {}", proto.op_type());
  if (opset < op->first_opset || opset > kNewestOpset)
    throw UnsupportedFeatureError("{} is supported in opsets {} to {}, not {}", op->name,
                                  op->first_opset, kNewestOpset, opset);
  Node node{.op = &*op, .output_count = static_cast<size_t>(proto.output_size())};
  while (node.output_count > 1 && proto.output(static_cast<int>(node.output_count) - 1).empty())
    --node.output_count;
  for (const onnx::AttributeProto& attribute : proto.attribute()) {
    node.attributes.push_back(
        MakeAttribute(*op, attribute.name(), ConvertOnnxAttribute(attribute)));
  }
  return node;
}

}  // namespace autoscan
