#include "ops/onnx/onnx_suite.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "ops/onnx/onnx_proto.h"

namespace autoscan {
namespace {

namespace fs = std::filesystem;

Tensor ReadTensorFile(const fs::path& path, const onnx::ValueInfoProto& value_info) {
  if (!value_info.type().has_tensor_type())
    throw UnsupportedFeatureError("{} does not have a tensor type", value_info.name());
  // Throws for an unsupported dtype before the file is parsed.
  ConvertOnnxDtype(value_info.type().tensor_type().elem_type());
  onnx::TensorProto proto;
  ReadMessage(path, proto);
  return ConvertOnnxTensor(proto);
}

std::map<std::string, Tensor> ReadInputs(const onnx::GraphProto& graph,
                                         const fs::path& data_directory) {
  std::map<std::string, Tensor> tensors;
  for (const onnx::TensorProto& constant : graph.initializer())
    tensors[constant.name()] = ConvertOnnxTensor(constant);
  int file_index = 0;
  for (const onnx::ValueInfoProto& input : graph.input()) {
    if (tensors.contains(input.name())) continue;
    Tensor& tensor = tensors[input.name()] =
        ReadTensorFile(data_directory / fmt::format("input_{}.pb", file_index++), input);
    // Older ONNX releases store the bf16 test data as u16.
    const Dtype declared_dtype = ConvertOnnxDtype(input.type().tensor_type().elem_type());
    if (GetDtypeInfo(declared_dtype).byte_count == GetDtypeInfo(tensor.dtype).byte_count)
      tensor.dtype = declared_dtype;
  }
  return tensors;
}

void ReadDataSet(const onnx::ModelProto& model, const fs::path& data_directory, OnnxTest& test) {
  const onnx::GraphProto& graph = model.graph();
  if (graph.node_size() != 1)
    throw UnsupportedFeatureError("the model has {} nodes; only single-node tests are supported",
                                  graph.node_size());
  const onnx::NodeProto& proto = graph.node(0);
  test.op = proto.op_type();
  Case& test_case = test.test_case = {.opset = GetModelOpset(model),
                                      .nodes = {ConvertOnnxNode(proto, GetModelOpset(model))}};
  Node& node = test_case.nodes[0];
  const std::map<std::string, Tensor> inputs = ReadInputs(graph, data_directory);
  for (const std::string& name : proto.input()) {
    node.inputs.push_back(static_cast<int>(test_case.inputs.size()));
    Operand& input = test_case.inputs.emplace_back(Operand{
        .name = node.op->GetInputName(test_case.inputs.size()), .is_present = !name.empty()});
    if (input.is_present && !inputs.contains(name))
      throw InputError("node input {} is neither a graph input nor an initializer", name);
    if (input.is_present) input.SetData(inputs.at(name));
  }
  test.expected_outputs.resize(node.output_count);
  for (int i = 0; i < graph.output_size(); ++i) {
    const size_t output_index =
        std::ranges::find(proto.output(), graph.output(i).name()) - proto.output().begin();
    if (output_index >= node.output_count)
      throw InputError("graph output {} is not an output of the node", graph.output(i).name());
    test.expected_outputs[output_index] =
        ReadTensorFile(data_directory / fmt::format("output_{}.pb", i), graph.output(i));
  }
  ResolveCase(test_case);
}

std::vector<fs::path> ListDataSetDirectories(const fs::path& directory) {
  std::vector<fs::path> directories;
  std::error_code error;
  for (const auto& entry : fs::recursive_directory_iterator(directory, error)) {
    if (entry.path().filename().string().starts_with("test_data_set_") &&
        exists(entry.path().parent_path() / "model.onnx")) {
      directories.push_back(entry.path());
    }
  }
  if (error) throw InputError("{}: {}", directory.string(), error.message());
  if (directories.empty())
    throw InputError("{}: no subdirectory contains model.onnx and test_data_set_0",
                     directory.string());
  std::ranges::sort(directories);
  return directories;
}

}  // namespace

std::vector<OnnxTest> ReadOnnxTests(const fs::path& directory) {
  std::vector<OnnxTest> tests;
  for (const fs::path& data_directory : ListDataSetDirectories(directory)) {
    onnx::ModelProto model;
    ReadMessage(data_directory.parent_path() / "model.onnx", model);
    OnnxTest& test = tests.emplace_back(OnnxTest{data_directory.parent_path().filename()});
    try {
      ReadDataSet(model, data_directory, test);
    } catch (const UnsupportedFeatureError& error) {
      test.skip_reason = error.what();
    } catch (const SizeLimitError& error) {
      test.skip_reason = error.what();
    } catch (const InputError& error) {
      throw InputError("{}: {}", data_directory.string(), error.what());
    }
  }
  return tests;
}

std::string DescribeOnnxMismatch(const OnnxTest& test, const std::vector<Tensor>& outputs) {
  for (size_t i = 0; i < test.expected_outputs.size(); ++i) {
    const std::optional<Tensor>& expected = test.expected_outputs[i];
    if (!expected) continue;
    Tensor actual = outputs[i];
    if (actual.dtype == Dtype::kBf16 && expected->dtype == Dtype::kU16) actual.dtype = Dtype::kU16;
    const std::string& name = test.test_case.outputs[i].name;
    if (actual.dtype != expected->dtype || actual.shape != expected->shape) {
      return fmt::format("{} is {}{}, expected {}{}", name, GetName(actual.dtype),
                         ToString(actual.shape), GetName(expected->dtype),
                         ToString(expected->shape));
    }
    const std::vector<long double> actual_values = WidenElements<long double>(actual);
    const std::vector<long double> expected_values = WidenElements<long double>(*expected);
    // The ONNX runner allows bf16 an error of 2 ULPs.
    const long double relative_tolerance = actual.dtype == Dtype::kBf16 ? 0x1p-6 : 1e-3;
    for (size_t j = 0; j < actual_values.size(); ++j) {
      const bool is_close = std::abs(actual_values[j] - expected_values[j]) <=
                                1e-7 + relative_tolerance * std::abs(expected_values[j]) &&
                            std::isfinite(expected_values[j]);
      if (is_close || actual_values[j] == expected_values[j] ||
          (std::isnan(actual_values[j]) && std::isnan(expected_values[j])))
        continue;
      return fmt::format("{}{} is {}, expected {}", name,
                         ToString(UnravelIndex(actual.shape, static_cast<int64_t>(j))),
                         FormatElement(actual.dtype, actual_values[j]),
                         FormatElement(actual.dtype, expected_values[j]));
    }
  }
  return "";
}

}  // namespace autoscan
