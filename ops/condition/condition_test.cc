#include "ops/condition/condition.h"

#include <gmock/gmock.h>

#include "ops/json/testing.h"

namespace autoscan {
namespace {

using testing::HasSubstr;

TEST(Condition, EvaluatesTensorsAttributesAndDerivedAttributes) {
  const Case test_case = ParseCase(
      R"({"op": "MaxPool", "attributes": {"kernel_shape": [2], "strides": [2], "ceil_mode": 1},
    "inputs": [{"dtype": "f16", "shape": [1, 2, 3], "layout": "nwc", "data": [1, -65504, 3, "nan", 5, 6]}]})");
  for (const char* text :
       {R"(op == "MaxPool" and dtype(X) == "f16" and kernel == "jit")",
        R"(layout(X) == "acb" and channels_last(X) and dense(X) and row_major(Y))",
        "shape(Y) == [1, 2, 2] and dim(X, -1) == 3 and stride(X, 2) == 2 and dim(X, 3) == null",
        "strides(X) == [6, 1, 2] and moving_strides(X) == [1, 2] and bytes(X) == 12",
        "has_nan(X) and has_lowest(X) and not has_inf(X) and max_abs(X) == 65504",
        "dilations == [1] and pad_end == [0] and overhang == [1] and Indices == null"}) {
    EXPECT_TRUE(Condition(text, "test").Matches(test_case, "jit")) << text;
    EXPECT_FALSE(Condition(fmt::format("not ({})", text), "test").Matches(test_case, "jit"))
        << text;
  }
}

TEST(Condition, HasValueInTestsClosedRange) {
  const Case floats =
      ParseCase(R"({"op": "Clip", "inputs": [{"dtype": "f32", "data": [0.25, 2, NaN]}]})");
  const auto evaluate = [](const char* text, const Case& test_case) {
    return Condition(text, "test").Evaluate(test_case).ToString();
  };
  EXPECT_EQ(evaluate("[has_value_in(X, 0, 0.25), has_value_in(X, 2, inf), has_value_in(X, 0.26, "
                     "1.9), has_value_in(X, 2, 0), has_value_in(min, 0, 1)]",
                     floats),
            "[true, true, false, false, null]");
  const Case integers =
      ParseCase(R"({"op": "Abs", "inputs": [{"dtype": "i64", "data": 9007199254740993}]})");
  EXPECT_EQ(evaluate("[has_value_in(X, 0, 9007199254740992), has_value_in(X, 0, 9007199254740993)]",
                     integers),
            "[false, true]");
}

// Returns the error from parsing `text` in a scan that has the operators Relu, Add and Mine.
std::string GetConditionError(const std::string& text) {
  return GetInputErrorMessage(
      [&] { Condition(text, "test").CheckOperatorNames({"Relu", "Add", "Mine"}); });
}

TEST(Condition, RejectsLiteralThatNeverMatches) {
  EXPECT_EQ(GetConditionError("dtype(X) != 'f33'"),
            R"(test: column 13: unknown dtype "f33"; did you mean "f32"?)");
  for (const auto& [text, suggestion] : std::initializer_list<std::pair<const char*, const char*>>{
           {"dtype(X) not in ['f32', 'bf61']", "bf16"},
           {"'f33' in [dtype(t) for t in inputs]", "f32"},
           {"'nhwc' == layout(X)", "acdb"},
           {"layout(X) == 'abcd8b'", "aBcd8b"},
           {"layout(X) == 'strded'", "strided"},
           {"auto_pad == 'same_upper'", "SAME_UPPER"},
           {"'VALLID' in auto_pad", "VALID"},
           {"activations[0] == 'Sigmod'", "Sigmoid"},
           {"op in ['Add', 'relu']", "Relu"},
           {"op == 'Add+Rleu'", "Relu"},
           {"'Mien' in ops", "Mine"}}) {
    EXPECT_THAT(GetConditionError(text), HasSubstr(fmt::format("did you mean \"{}\"?", suggestion)))
        << text;
  }
}

TEST(Condition, AcceptsLiteralThatCanMatch) {
  for (const char* text :
       {"layout(X) in ['', 'a', 'acdb', 'ABcd16b16a', 'strided', 'any', 'image2d']",
        "'SAME' in auto_pad and '16b' in layout(X) and 'Re' in op and 'f' in dtype(X)",
        "dtype(X) in 'f16 f32'", "op in ['Mine', 'Add+Relu']", "mode in ['cubic', 'reflect']",
        "equation == 'ij->ji' and kernel == 'x' and attribute('mode') == 'mine'"}) {
    EXPECT_EQ(GetConditionError(text), "");
  }
}

TEST(Condition, CanonicalizesDtypeLiteral) {
  const Case test_case = ParseCase(R"({"op": "Relu", "inputs": [{"dtype": "f32", "shape": []}]})");
  EXPECT_FALSE(Condition("dtype(X) != 'float32'", "test").Matches(test_case));
  EXPECT_TRUE(Condition("dtype(X) in ['half', 'F32']", "test").Matches(test_case));
}

TEST(Condition, DistanceDecreasesAsCaseApproachesCondition) {
  const Condition condition("dim(X, 0) == 64", "test");
  const auto compute_distance = [&](int size) {
    return condition.ComputeDistance(ParseCase(
        fmt::format(R"({{"op": "Relu", "inputs": [{{"dtype": "f32", "shape": [{}]}}]}})", size)));
  };
  EXPECT_EQ(compute_distance(64), 0);
  EXPECT_LT(compute_distance(60), compute_distance(2));
}

}  // namespace
}  // namespace autoscan
