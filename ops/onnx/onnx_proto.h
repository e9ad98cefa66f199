// Converts ONNX protobuf messages to autoscan's types. The protobuf headers are slow to compile, so
// few files include this header.
#pragma once

#include <onnx/onnx_pb.h>

#include <filesystem>

#include "ops/base/error.h"
#include "ops/graph/operator.h"

namespace autoscan {

// These functions throw InputError for malformed input, and UnsupportedFeatureError for valid ONNX
// that autoscan does not support.
void ReadMessage(const std::filesystem::path& path, google::protobuf::Message& message);
Dtype ConvertOnnxDtype(int onnx_code);
Tensor ConvertOnnxTensor(const onnx::TensorProto& proto);
int GetModelOpset(const onnx::ModelProto& model);
Value ConvertOnnxAttribute(const onnx::AttributeProto& attribute);
// Sets the operator, the attributes and the output count, but not the inputs.
Node ConvertOnnxNode(const onnx::NodeProto& proto, int opset);

}  // namespace autoscan
