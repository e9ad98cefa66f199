#include "ops/onnx/onnx_model.h"

#include <gmock/gmock.h>
#include <google/protobuf/text_format.h>

#include <fstream>

#include "ops/json/testing.h"
#include "ops/onnx/onnx_proto.h"
#include "ops/onnx/onnx_writer.h"

namespace autoscan {
namespace {

ModelNodes ReadModelFromBytes(const std::string& bytes) {
  const std::string path = fmt::format("{}/model-{}.onnx", testing::TempDir(), getpid());
  std::ofstream(path) << bytes;
  ModelNodes nodes = ReadModel(path, [](const Case&) { return std::vector<Tensor>(); });
  std::filesystem::remove(path);
  return nodes;
}

std::vector<std::string> FormatSummaries(const ModelNodes& nodes) {
  std::vector<std::string> summaries(nodes.cases.size());
  std::ranges::transform(nodes.cases, summaries.begin(), FormatCaseSummary);
  return summaries;
}

TEST(ReadModel, ConvertsLegacyNodesAndSkipsUnknownOperators) {
  onnx::ModelProto model;
  ASSERT_TRUE(google::protobuf::TextFormat::ParseFromString(R"(opset_import {version: 11} graph {
    input {name: "ids" type {tensor_type {elem_type: 7 shape {dim {dim_param: "n"} dim {dim_param: "t"}}}}}
    initializer {name: "table" data_type: 1 dims: [50000, 768]}
    node {op_type: "Gather" input: ["table", "ids"] output: "a"}
    node {op_type: "Unsqueeze" input: "a" output: "b" attribute {name: "axes" type: INTS ints: 1}}
    node {op_type: "Softmax" input: "b" output: "c" attribute {name: "axis" type: INT i: 2}}
    node {op_type: "Mine" domain: "me" input: "c" output: "d"}
    node {op_type: "Relu" input: "c" output: "e"}})",
                                                            &model));
  const ModelNodes nodes = ReadModelFromBytes(model.SerializeAsString());
  using testing::HasSubstr;
  EXPECT_THAT(FormatSummaries(nodes),
              testing::ElementsAre(HasSubstr("data=f32[12500,768]:constant indices=i64[1,64]"),
                                   HasSubstr("f32[1,1,64,768]"), HasSubstr("input=f32[1,1,49152]"),
                                   HasSubstr("X=f32[1,1,64,768]")));
  EXPECT_THAT(nodes.skipped_operators, testing::ElementsAre(testing::Key("Mine")));
}

TEST(SerializeOnnxModel, RoundTripsThroughReadModel) {
  const Case test_case = ParseCase(
      R"({"op": "Resize", "attributes": {"mode": "cubic", "cubic_coeff_a": -0.5, "axes": [1]},
    "inputs": [{"dtype": "f16", "shape": [2, 3]}, null, {"dtype": "f32", "shape": [1], "data": [2], "constant": true}]})");
  EXPECT_THAT(FormatSummaries(ReadModelFromBytes(SerializeOnnxModel(test_case))),
              testing::ElementsAre(FormatCaseSummary(test_case)));
}

}  // namespace
}  // namespace autoscan
