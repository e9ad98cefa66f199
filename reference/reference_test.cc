#include "reference/reference.h"

#include <gmock/gmock.h>

#include <cmath>
#include <type_traits>

#include "ops/definitions/registry.h"
#include "ops/graph/operator.h"
#include "ops/json/testing.h"
#include "reference/bounds/exponential.h"
#include "reference/bounds/sums.h"
#include "reference/formulas/formula_registry.h"

namespace autoscan {
namespace {

using testing::ElementsAre;

std::vector<double> ComputeOutputValues(const std::string& case_json) {
  return WidenElements<double>(ComputeReferenceOutputs(ParseCase(case_json))[0]);
}

BoundedTensor<double> ComputeBoundedOutput(const Case& test_case) {
  const Tolerance accumulate{ToleranceRule::kAccumulate};
  const Tolerance exact;
  return std::get<0>(
      ComputeReference(test_case, [&](const Operator& op, Dtype) -> const Tolerance& {
        return op.name == "MatMul" ? accumulate : exact;
      }))[0];
}

// The expected values in the next three tests are derived from the ONNX specification's text. At
// least one library computes each of them incorrectly.
TEST(Reference, ComputesPoolingEdgeCases) {
  EXPECT_THAT(
      ComputeOutputValues(
          R"({"op": "AveragePool", "opset": 18, "attributes": {"kernel_shape": [2], "strides": [2], "ceil_mode": 1, "count_include_pad": 1},
    "inputs": [{"dtype": "f32", "shape": [1, 1, 3], "data": [1, 2, 3]}]})"),
      ElementsAre(1.5, 3));
  EXPECT_THAT(
      ComputeOutputValues(
          R"({"op": "MaxPool", "attributes": {"kernel_shape": [2], "dilations": [2], "auto_pad": "SAME_UPPER"},
    "inputs": [{"dtype": "f32", "shape": [1, 1, 5], "data": [1, 2, 3, 4, 5]}]})"),
      ElementsAre(2, 3, 4, 5, 4));
  EXPECT_THAT(ComputeOutputValues(R"({"op": "MaxPool", "attributes": {"kernel_shape": [2]},
    "inputs": [{"dtype": "f32", "shape": [1, 1, 2], "data": ["-inf", "-inf"]}]})"),
              ElementsAre(-HUGE_VAL));
}

TEST(Reference, HandlesEmptyTensorsAndNegativeAxes) {
  EXPECT_THAT(ComputeOutputValues(R"({"op": "ReduceSum", "attributes": {"keepdims": 0},
    "inputs": [{"dtype": "f32", "shape": [2, 0]}, {"dtype": "i64", "shape": [1], "data": [-1]}]})"),
              ElementsAre(0, 0));
  EXPECT_THAT(ComputeOutputValues(R"({"op": "Resize", "attributes": {"axes": [-1]},
    "inputs": [{"dtype": "f32", "shape": [1, 1, 1, 2], "data": [1, 2]}, null, {"dtype": "f32", "shape": [1], "data": [2]}]})"),
              ElementsAre(1, 1, 2, 2));
}

TEST(Reference, ComputesGemmPadNormalizationAndReductionEdgeCases) {
  EXPECT_THAT(
      ComputeOutputValues(
          R"({"op": "Gemm", "attributes": {"beta": 2}, "inputs": [{"dtype": "f32", "shape": [1, 0]},
    {"dtype": "f32", "shape": [0, 2]}, {"dtype": "f32", "shape": [2], "data": [1, 2]}]})"),
      ElementsAre(2, 4));
  EXPECT_THAT(ComputeOutputValues(R"({"op": "Pad", "attributes": {"mode": "wrap"},
    "inputs": [{"dtype": "f32", "shape": [3], "data": [1, 2, 3]}, {"dtype": "i64", "shape": [2], "data": [4, 0]}]})"),
              ElementsAre(3, 1, 2, 3, 1, 2, 3));
  EXPECT_NEAR(
      ComputeOutputValues(
          R"({"op": "LayerNormalization", "inputs": [{"dtype": "f32", "shape": [4], "data": [40000, 40001, 40002, 40003]},
    {"dtype": "f32", "shape": [4], "data": [1, 1, 1, 1]}]})")[0],
      -1.3416, 1e-4);
  EXPECT_THAT(
      ComputeOutputValues(
          R"({"op": "ReduceLogSumExp", "inputs": [{"dtype": "f32", "shape": [2], "data": ["-inf", "-inf"]}]})"),
      ElementsAre(-HUGE_VAL));
}

TEST(Reference, IsExactFor64BitIntegers) {
  const Case test_case = ParseCase(
      R"({"op": "Add", "inputs": [{"dtype": "i64", "shape": [], "data": [9007199254740992]}, {"dtype": "i64", "shape": [], "data": [1]}]})");
  EXPECT_THAT(GetIntegerElements(ComputeReferenceOutputs(test_case)[0]),
              ElementsAre(9007199254740993));
}

// Returns the graph Cast(MatMul(a, b) + c, f32), for f16 vectors a and b of length k and an f16
// scalar c.
Case MakeMatMulAddCastCase(int k, uint64_t seed, std::string_view fill_mode) {
  Json json = Json::parse(R"({"nodes": [{"op": "MatMul", "inputs": ["a", "b"], "outputs": ["p"]},
    {"op": "Add", "inputs": ["p", "c"], "outputs": ["s"]}, {"op": "Cast", "inputs": ["s"], "outputs": ["y"], "attributes": {"to": 1}}]})");
  for (const char* name : {"a", "b", "c"}) {
    json["inputs"].push_back({{"name", name},
                              {"dtype", "f16"},
                              {"shape", *name == 'c' ? Shape{} : Shape{k}},
                              {"fill", {{"seed", 3 * seed + *name}, {"mode", fill_mode}}}});
  }
  return ParseCase(SerializeJson(json));
}

// Evaluates a case of MakeMatMulAddCastCase as a kernel would, with f32 arithmetic.
double EvaluateInF32(const Case& test_case, bool is_reversed, bool has_f16_intermediates,
                     size_t dropped_term_count) {
  const std::vector<double> a = WidenElements<double>(test_case.inputs[0].data());
  const std::vector<double> b = WidenElements<double>(test_case.inputs[1].data());
  float sum = 0;
  for (size_t i = dropped_term_count; i < a.size(); ++i) {
    const size_t index = is_reversed ? a.size() - 1 - i : i;
    sum += static_cast<float>(a[index]) * static_cast<float>(b[index]);
  }
  const auto round_intermediate = [&](float x) {
    return has_f16_intermediates ? static_cast<float>(RoundToDtype(Dtype::kF16, x)) : x;
  };
  return round_intermediate(round_intermediate(sum) + static_cast<float>(WidenElements<double>(
                                                          test_case.inputs[2].data())[0]));
}

TEST(Reference, PropagatesBoundsThroughMatMulAddAndCast) {
  int detected_count = 0;
  for (uint64_t seed = 0; seed < 200; ++seed) {
    const Case test_case = MakeMatMulAddCastCase(static_cast<int>(1 + seed), seed, "ordinary");
    const BoundedTensor<double> y = ComputeBoundedOutput(test_case);
    for (const bool is_reversed : {false, true}) {
      for (const bool has_f16_intermediates : {false, true}) {
        ASSERT_NEAR(EvaluateInF32(test_case, is_reversed, has_f16_intermediates, 0), y.value[0],
                    y.GetError(0))
            << "seed " << seed;
      }
    }
    detected_count +=
        std::abs(EvaluateInF32(test_case, false, true, 1) - y.value[0]) > y.GetError(0) ? 1 : 0;
  }
  EXPECT_GE(detected_count, 180);
}

TEST(Reference, IsUnboundedAfterAnUndefinedIntegerCast) {
  for (const char* op : {R"("Div")", R"("Mod")", R"("Add")", R"("BitwiseOr")",
                         R"("BitShift", "attributes": {"direction": "LEFT"})"}) {
    const BoundedTensor<double> y = ComputeBoundedOutput(ParseCase(R"({"inputs": [
        {"name": "a", "dtype": "u32", "shape": [3], "data": [7, 7, 7]},
        {"name": "x", "dtype": "f32", "shape": [3], "data": ["inf", "nan", -1e30]}],
      "nodes": [{"op": "Cast", "inputs": ["x"], "outputs": ["b"], "attributes": {"to": 12}},
                {"inputs": ["a", "b"], "outputs": ["y"], "op": )" + std::string(op) +
                                                                   "}]}"));
    EXPECT_THAT(y.error, ElementsAre(HUGE_VAL, HUGE_VAL, HUGE_VAL)) << op;
  }
}

TEST(Reference, AllowsNoErrorOnSmallIntegers) {
  EXPECT_EQ(ComputeBoundedOutput(MakeMatMulAddCastCase(1000, 1, "small-integers")).GetError(0), 0);
}

// A formula without an ErrorPropagation must not compile.
static_assert(
    !std::is_constructible_v<Formula<double>, std::string_view, Formula<double>::ComputeFunction>);
static_assert(std::is_constructible_v<Formula<double>, std::string_view,
                                      Formula<double>::ComputeFunction, ErrorPropagation>);

TEST(Reference, HasAFormulaForEveryOperator) {
  for (const Operator& op : GetOperators()) EXPECT_EQ(GetFormula<double>(op).name, op.name);
}

TEST(Reference, WidensTheBoundOfAProductOnlyForFusableOperators) {
  // MatMul gives 0.75, which none of these operators changes.
  const auto compute_error_bound = [](const std::string& op, const std::string& operand) {
    return ComputeBoundedOutput(ParseCase(R"({"inputs": [
        {"name": "a", "dtype": "f32", "shape": [2], "data": [0.5, 0.25]},
        {"name": "b", "dtype": "f32", "shape": [2], "data": [1, 1]},
        {"name": "c", "dtype": "f32", "shape": [], "data": [)" +
                                          operand + R"(]}],
      "nodes": [{"op": "MatMul", "inputs": ["a", "b"], "outputs": ["p"]},
                {"inputs": ["p", "c"], "outputs": ["y"], "op": ")" +
                                          op + R"("}]})"))
        .GetError(0);
  };
  const double unfused_bound = compute_error_bound("Max", "0");
  EXPECT_LT(unfused_bound, 4 * 0x1p-24);
  EXPECT_GT(compute_error_bound("Add", "0"), 8 * unfused_bound);
  EXPECT_GT(compute_error_bound("Mul", "1"), 8 * unfused_bound);
}

TEST(Reference, ExpOfNegativeMatchesStdExp) {
  for (int i = 0; i <= 100000; ++i) {
    const double x = -708 * std::pow(i / 1e5, 3);
    ASSERT_NEAR(ExpOfNegative(x) / std::exp(x), 1, 1e-14) << x;
  }
  EXPECT_EQ(ExpOfNegative(-HUGE_VAL), 0);
  EXPECT_TRUE(std::isnan(ExpOfNegative(std::nan(""))));
}

TEST(Reference, AcceptsAnyRowElementAsTheMaximumOfARowWithNan) {
  const BoundedTensor<double> y = ComputeBoundedOutput(ParseCase(R"({"op": "ReduceMax", "inputs": [
      {"dtype": "f32", "shape": [2, 3], "data": [2, "nan", 1, 5, 6, 7]},
      {"dtype": "i64", "shape": [1], "data": [1]}]})"));
  EXPECT_TRUE(y.is_alternative_result(0, 1) && y.is_alternative_result(0, 2));
  EXPECT_FALSE(y.is_alternative_result(0, 0) || y.is_alternative_result(0, 5) ||
               y.is_alternative_result(1, 6));
}

TEST(Reference, AcceptsEitherSignOfAComputedZeroDivisor) {
  const BoundedTensor<double> y = ComputeBoundedOutput(ParseCase(R"({"nodes": [
      {"op": "Relu", "inputs": ["x"], "outputs": ["r"]},
      {"op": "Reciprocal", "inputs": ["r"], "outputs": ["y"]}],
      "inputs": [{"name": "x", "dtype": "f32", "shape": [2], "data": [-1, 2]}]})"));
  EXPECT_EQ(y.GetError(0), 0);
  EXPECT_TRUE(y.is_alternative_result(0, -HUGE_VAL));
  EXPECT_FALSE(y.is_alternative_result(0, 7) || y.is_alternative_result(1, -0.5) ||
               y.is_alternative_result(1, HUGE_VAL));
}

TEST(Reference, AllowsEinsumToReduceOneOperandFirst) {
  const auto compute_error_bound = [](const std::string& equation) {
    return ComputeBoundedOutput(
               ParseCase(R"({"op": "Einsum", "attributes": {"equation": ")" + equation + R"("},
        "inputs": [{"dtype": "f32", "shape": [2], "data": [1, -2]},
                   {"dtype": "f32", "shape": [2], "data": ["inf", "inf"]}]})"))
        .GetError(0);
  };
  EXPECT_EQ(compute_error_bound("i,j->j"), HUGE_VAL);
  EXPECT_EQ(compute_error_bound("i,i"), 0);
}

TEST(Reference, TiledMatrixProductMatchesNaiveProduct) {
  for (const auto& [m, k, n] :
       {std::array<int64_t, 3>{4, 1, 8}, {7, 193, 17}, {9, 400, 33}, {5, 0, 9}}) {
    const std::vector<double> a =
        WidenElements<double>(GenerateTensor(Dtype::kI8, {m, k}, {.seed = 1}));
    const std::vector<double> b =
        WidenElements<double>(GenerateTensor(Dtype::kI8, {k, n}, {.seed = 2}));
    std::vector<double> expected(m * n);
    for (int64_t i = 0; i < m * n * k; ++i)
      expected[i / k] += a[i / k / n * k + i % k] * b[i % k * n + i / k % n];
    EXPECT_EQ(MultiplyMatrices({m, k}, a, {k, n}, b), expected) << m << "x" << k << "x" << n;
  }
}

}  // namespace
}  // namespace autoscan
