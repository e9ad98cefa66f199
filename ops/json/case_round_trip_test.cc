// Property tests: a case is unchanged by serialization to JSON text and to the binary encoding.
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <ranges>

#include "ops/definitions/registry.h"
#include "ops/graph/custom_operator.h"
#include "ops/graph/operator.h"
#include "ops/json/testing.h"
#include "ops/tensor/property_generators.h"

namespace autoscan {
namespace {

// The Draw functions may be called only while a RapidCheck property runs.
Operand DrawInput() {
  Operand input{.dtype = *MakeDtypeGenerator(), .shape = *MakeShapeGenerator()};
  input.layout = *MakeLayoutGenerator(input.shape);
  input.is_constant = *rc::gen::arbitrary<bool>();
  if (*MakeIntegerGenerator(0, 3) != 0) {
    input.SetData(*MakeTensorGenerator(input.dtype, input.shape));
    return input;
  }
  // The binary encoding omits an ordinary fill whose seed equals the input index.
  input.fill.seed =
      *rc::gen::oneOf(MakeIntegerGenerator<uint64_t>(0, 2),
                      rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<uint64_t>()));
  if (*rc::gen::arbitrary<bool>()) {
    input.fill.mode =
        static_cast<FillMode>(*MakeIntegerGenerator<size_t>(0, kFillModeNames.size() - 1));
    if (*rc::gen::arbitrary<bool>())
      input.fill.domain = Domain{-0.1, *MakeIntegerGenerator(1, 1000) / 3.0};
  }
  return input;
}

// Draws an Identity node, a chain of two, or a custom operator, which accepts any operands. The
// three have different JSON forms.
void DrawGraph(Case& test_case) {
  const int identity_count = *MakeIntegerGenerator(0, 2);
  const int input_count = identity_count == 0 ? *MakeIntegerGenerator(1, 3) : 1;
  for (int i = 0; i < input_count; ++i) test_case.inputs.push_back(DrawInput());
  for (int i = 0; i < identity_count; ++i)
    test_case.nodes.push_back({.op = &FindOperator("Identity"), .inputs = {i}});
  if (identity_count == 0) {
    test_case.nodes = {MakeCustomNode("Custom", input_count, 1, {})};
    test_case.outputs = {{.dtype = *MakeDtypeGenerator(), .shape = *MakeShapeGenerator()}};
  }
  for (auto [index, input] : std::views::enumerate(test_case.inputs))
    input.name = test_case.nodes[0].op->GetInputName(index);
}

Case DrawCase() {
  Case test_case{.opset = *MakeIntegerGenerator(kNewestOpset - 2, kNewestOpset)};
  DrawGraph(test_case);
  InferTypes(test_case);
  Operand& output = test_case.outputs[0];
  output.layout = *MakeLayoutGenerator(output.shape, /*is_read_only=*/false);
  ComputeOperandStorage(test_case);
  test_case.placement = {*rc::gen::arbitrary<bool>(), *MakeIntegerGenerator<int64_t>(0, 3)};
  test_case.repeat_count = *MakeIntegerGenerator(1, 3);
  RC_LOG() << FormatCaseSummary(test_case) << '\n';
  return test_case;
}

// Compares members, since a comparison of the JSON would miss a member that ToJson omits.
void AssertEqualOperands(const std::vector<Operand>& actual_operands,
                         const std::vector<Operand>& expected_operands) {
  RC_ASSERT(actual_operands.size() == expected_operands.size());
  for (const auto& [actual, expected] : std::views::zip(actual_operands, expected_operands)) {
    RC_ASSERT(actual.name == expected.name);
    RC_ASSERT(actual.dtype == expected.dtype);
    RC_ASSERT(actual.shape == expected.shape);
    RC_ASSERT(actual.layout == expected.layout);
    RC_ASSERT(actual.storage == expected.storage);
    RC_ASSERT(actual.is_constant == expected.is_constant);
  }
}

void AssertEqualCases(const Case& actual, const Case& expected) {
  RC_ASSERT(actual.name() == expected.name());
  RC_ASSERT(actual.opset == expected.opset);
  RC_ASSERT(actual.placement == expected.placement);
  RC_ASSERT(actual.repeat_count == expected.repeat_count);
  AssertEqualOperands(actual.inputs, expected.inputs);
  AssertEqualOperands(actual.outputs, expected.outputs);
  for (const auto& [actual_node, expected_node] : std::views::zip(actual.nodes, expected.nodes)) {
    RC_ASSERT(actual_node.inputs == expected_node.inputs);
  }
  for (const auto& [actual_input, expected_input] :
       std::views::zip(actual.inputs, expected.inputs)) {
    RC_ASSERT(actual_input.has_generated_data == expected_input.has_generated_data);
    if (expected_input.has_generated_data) RC_ASSERT(actual_input.fill == expected_input.fill);
    // Tensors are compared bytewise, so NaN equals NaN, and -0.0 differs from 0.0.
    RC_ASSERT(actual_input.data() == expected_input.data());
  }
}

RC_GTEST_PROP(CaseRoundTrip, JsonTextPreservesCase, ()) {
  const Case expected = DrawCase();
  AssertEqualCases(ParseCase(SerializeJson(ToJson(expected))), expected);
}

RC_GTEST_PROP(CaseRoundTrip, BinaryEncodingPreservesCase, ()) {
  const Case expected = DrawCase();
  const Json json = Json::from_cbor(Json::to_cbor(ToJson(expected, DataEncoding::kBinary)));
  AssertEqualCases(ReadCase(JsonCursor(json, "message")), expected);
}

// Unlike JSON text, the binary encoding also preserves the sign and the payload of a NaN.
RC_GTEST_PROP(CaseRoundTrip, BinaryEncodingPreservesArbitraryBytes, ()) {
  const Dtype dtype = *MakeDtypeGenerator();
  Tensor expected = MakeZeroTensor(dtype, *MakeShapeGenerator());
  const auto bytes =
      *rc::gen::container<std::vector<int>>(expected.bytes.size(), MakeIntegerGenerator(0, 255));
  std::ranges::transform(bytes, expected.bytes.begin(),
                         [](int byte) { return static_cast<std::byte>(byte); });
  const Json json = Json::from_cbor(Json::to_cbor(ToJson(expected, DataEncoding::kBinary)));
  RC_ASSERT(ReadTensor(JsonCursor(json, "message")) == expected);
}

}  // namespace
}  // namespace autoscan
