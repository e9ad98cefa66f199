#include <gmock/gmock.h>

#include "ops/json/testing.h"

namespace autoscan {
namespace {

using testing::HasSubstr;

constexpr const char* kConv = R"({"op": "Conv", "opset": 22, "attributes": {"strides": [2]},
 "inputs": [{"dtype": "f32", "shape": [1, 2, 3], "layout": "acb", "data": [1, 2, 3, 4, "nan", "-inf"]},
            {"dtype": "f32", "shape": [4, 2, 1]}],
 "outputs": [{"layout": "acb"}]})";

std::string GetParseError(const std::string& text) {
  return GetInputErrorMessage([&] { ParseCases(text); });
}

std::string MakeReluCase(const std::string& input) {
  return R"({"op": "Relu", "inputs": [)" + input + "]}";
}

TEST(CaseJson, ReadsCaseAndInfersOutputs) {
  EXPECT_EQ(FormatCaseSummary(ParseCase(kConv)),
            "Conv-22 X=f32[1,2,3]:acb W=f32[4,2,1] strides=[2] -> Y=f32[1,4,2]:acb");
}

TEST(CaseJson, TextRoundTripPreservesEveryBit) {
  for (const DtypeInfo& info : kDtypes) {
    for (uint64_t seed = 0; seed < 20; ++seed) {
      const Tensor tensor = GenerateTensor(
          info.dtype, {50}, {seed, seed % 2 == 0 ? FillMode::kWide : FillMode::kSpecial});
      const Json json = ParseJson(SerializeJson(ToJson(tensor)), "text");
      ASSERT_EQ(ReadTensor(JsonCursor(json, "text")), tensor) << json << " with seed " << seed;
    }
  }
}

TEST(CaseJson, RoundTripPreservesGraphAndExecutionSettings) {
  const Json json =
      Json::parse(R"({"opset": 14, "repeats": 3, "placement": {"side": "start", "offset": 2},
    "nodes": [{"op": "Add", "inputs": ["x", "k"], "outputs": ["t0"], "attributes": {}}, {"op": "Relu", "inputs": ["t0"], "outputs": ["t1"], "attributes": {}}],
    "inputs": [{"name": "x", "dtype": "i8", "shape": [2], "strides": [3], "fill": {"seed": 4, "mode": "ties"}},
               {"name": "k", "dtype": "i8", "shape": [], "constant": true, "data": [-128]}],
    "outputs": [{"strides": [3], "in_place": true}],
    "earlier": [{"op": "Relu", "opset": 14, "attributes": {}, "inputs": [{"dtype": "f32", "shape": [0], "data": []}], "outputs": [{}]}]})");
  EXPECT_EQ(ToJson(ParseCase(SerializeJson(json))), json);
}

TEST(CaseJson, AcceptsBomCrlfAndAnyLetterCase) {
  const std::string line =
      R"({"Inputs": [{"Shape": [2.0], "DTYPE": "F32", "data": ["NaN", "-Infinity"]}], "op": "relu"})";
  const Json expected =
      ToJson(ParseCase(MakeReluCase(R"({"dtype": "f32", "shape": [2], "data": ["nan", "-inf"]})")));
  const std::vector<Case> cases = ParseCases("\xEF\xBB\xBF" + line + "\r\n\r\n" + line + "\r\n");
  ASSERT_EQ(cases.size(), 2);
  EXPECT_EQ(ToJson(cases[0]), expected);
  EXPECT_EQ(ToJson(cases[1]), expected);
}

// Returns the input of a Relu case as the case writer serializes it.
std::string NormalizeInput(const std::string& input) {
  return SerializeJson(ToJson(ParseCase(MakeReluCase(input)).inputs[0].data()));
}

TEST(CaseJson, AcceptsPythonLiteralsAndTrailingCommas) {
  EXPECT_EQ(NormalizeInput(R"({"dtype": "f32", "data": [NaN, Infinity,-Infinity, /* ] */ ], # "
                               })"),
            R"({"data":["nan","inf","-inf"],"dtype":"f32","shape":[3]})");
  const std::string text = R"(["NaN,] // \" /* Infinity #"])";
  EXPECT_EQ(SerializeJson(ParseJson(text, "text")), text);
  for (const char* invalid_text : {"[,]", "[1,,]", "{,}", R"({"a":,})", "[1NaN]", "[1] /*", "[1],"})
    EXPECT_THAT(GetParseError(invalid_text), HasSubstr("not valid JSON")) << invalid_text;
}

TEST(CaseJson, ReportsOriginalPositionAfterExtensions) {
  EXPECT_THAT(GetParseError("/*\n*/ [NaN, NaN, -Infinity, [1,], ?]"),
              HasSubstr("line 2, column 32"));
}

TEST(CaseJson, SkipsCommentsInJsonLines) {
  const std::string line = MakeReluCase(R"({"dtype": "f32", "data": [NaN,]})");
  const std::string text = "// {exported}\n" + line + "\n/* a\nb */\n# c\n" + line + " // d\n";
  for (const char* source : {"cases.jsonl", "standard input"}) {
    EXPECT_EQ(ParseCases(text, source).size(), 2);
    EXPECT_THAT(GetInputErrorMessage([&] { ParseCases(text + "{}", source); }), HasSubstr(":7: "));
  }
}

TEST(CaseJson, AcceptsNestedAndScalarData) {
  const std::string matrix = R"({"data":[1,2,3,4,5,6],"dtype":"i32","shape":[2,3]})";
  EXPECT_EQ(NormalizeInput(R"({"dtype": "int32", "data": [[1, 2, 3], [4, 5, 6]]})"), matrix);
  EXPECT_EQ(NormalizeInput(R"({"dtype": "i32", "shape": [2, 3], "data": [[1, 2, 3], [4, 5, 6]]})"),
            matrix);
  EXPECT_EQ(NormalizeInput(R"({"dtype": "i32", "data": 7})"),
            R"({"data":[7],"dtype":"i32","shape":[]})");
  EXPECT_EQ(NormalizeInput(R"({"dtype": "i32", "shape": [2, 0, 3], "data": [[], []]})"),
            R"({"data":[],"dtype":"i32","shape":[2,0,3]})");
}

TEST(CaseJson, RejectsRaggedOrInconsistentData) {
  for (const auto& [members, message] : std::initializer_list<std::pair<const char*, const char*>>{
           {R"("data": [[1, 2], [3]])",
            "data[1]: expected a list of 2 item(s) for axis 1 of shape [2, 2], not 1"},
           {R"("data": [[1], 2])", "data[1]: expected a list of 1 item(s)"},
           {R"("data": [1, [2]])", "data[1]: expected a number"},
           {R"("data": [[1, "x"]])", "data[0][1]: expected a number"},
           {R"("shape": [3, 2], "data": [[1, 2, 3], [4, 5, 6]])",
            "for axis 0 of shape [3, 2], not 2"},
           {R"("shape": [2], "data": 1)", "expected a list of 2 elements"}}) {
    EXPECT_THAT(GetParseError(MakeReluCase(fmt::format(R"({{"dtype": "f32", {}}})", members))),
                HasSubstr(message));
  }
}

TEST(CaseJson, ReadsListThatSpansSeveralChunks) {
  const Tensor tensor = GenerateTensor(Dtype::kI16, {3, 3000}, {.seed = 1});
  const Json json = ToJson(tensor);
  EXPECT_EQ(ReadTensor(JsonCursor(json, "text")), tensor);
}

TEST(CaseJson, ReportsFileJsonPathAndCause) {
  EXPECT_EQ(GetParseError(MakeReluCase(R"({"dtype": "f33", "shape": []})")),
            R"(case.json: inputs[0].dtype: unknown dtype "f33"; did you mean "f32"?)");
  EXPECT_EQ(GetParseError(MakeReluCase(R"({"dtype": "i8", "shape": [2], "data": [1, 200]})")),
            "case.json: inputs[0].data[1]: expected a value that i8 can represent, not 200");
  EXPECT_THAT(GetParseError(MakeReluCase(R"({"dtype": "f32", "shape": [2], "data": [1]})")),
              HasSubstr("has 2 element(s), but the flat list has 1"));
  EXPECT_THAT(GetParseError(MakeReluCase(R"({"dtype": "f32", "shape": [], "shape": [1]})")),
              HasSubstr("duplicate key"));
  EXPECT_THAT(GetParseError(MakeReluCase(R"({"dtype": "u8", "shape": []})")),
              HasSubstr("X cannot be u8"));
  EXPECT_THAT(GetParseError("{\"op\": \n"), HasSubstr("line 2"));
  EXPECT_THAT(GetParseError(" \n"), HasSubstr("contains no case"));
}

TEST(CaseJson, RejectsInputThatExceedsLimits) {
  EXPECT_THAT(GetParseError(std::string(100000, '[')), HasSubstr("32 levels"));
  EXPECT_THAT(GetParseError(MakeReluCase(R"({"dtype": "f32", "shape": [4294967296, 4294967296]})")),
              HasSubstr("exceeds the limit"));
  EXPECT_THAT(GetParseError(MakeReluCase(R"({"dtype": "f32", "shape": [0, 4294967296]})")),
              HasSubstr("exceeds the limit"));
}

TEST(CaseJson, ErrorContextPreservesExceptionType) {
  const std::string text =
      MakeReluCase(R"({"dtype": "f32", "shape": [2], "strides": [4294967296]})");
  EXPECT_THAT([&] { ParseCases(text); },
              testing::ThrowsMessage<SizeLimitError>(testing::StartsWith(
                  "case.json: inputs[0]: stride 4294967296 exceeds the limit")));
}

}  // namespace
}  // namespace autoscan
