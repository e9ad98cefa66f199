#include "ops/expression/expression.h"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <bit>
#include <cmath>

#include "ops/json/testing.h"

namespace autoscan {
namespace {

using testing::HasSubstr;

// Defines one name, `sizes`.
class SizesScope : public Scope {
 public:
  Value LookupName(size_t /*name*/) override { return Shape{2, 3, 5}; }
  Value CallFunction(size_t /*function*/, std::span<const Value> /*arguments*/,
                     CallSite /*site*/) override {
    return {};
  }
};

std::string EvaluateToString(const std::string& text) {
  SizesScope scope;
  return Expression(text, {{"sizes"}, {}}).Evaluate(scope).ToString();
}

std::string GetEvaluationError(const std::string& text) {
  return GetInputErrorMessage([&] { EvaluateToString(text); });
}

TEST(Expression, FollowsPythonArithmetic) {
  EXPECT_EQ(EvaluateToString("1 + 2 * 3 - -4"), "11");
  EXPECT_EQ(EvaluateToString("[-7 // 2, -7 % 2, 7 % -2, 7 / 2]"), "[-4, 1, -1, 3.5]");
  EXPECT_EQ(EvaluateToString("1 if 2 < 1 else 2 if not false and 3 in sizes else 3"), "2");
}

TEST(Expression, EvaluatesSubscriptsAndComprehensions) {
  EXPECT_EQ(EvaluateToString("[sizes[-1], sizes[1:], sizes[:-2], sizes[7]]"),
            "[5, [3, 5], [2], null]");
  EXPECT_EQ(EvaluateToString("[n * i for n, i in zip(sizes, range(9)) if n != 3]"), "[0, 10]");
  EXPECT_EQ(EvaluateToString("[product(sizes), max(sizes), sum(1, 2), len(sizes + [1])]"),
            "[30, 5, 3, 4]");
}

TEST(Expression, PropagatesNullAndOrdersItAsFalse) {
  EXPECT_EQ(EvaluateToString("[null + 1, null < 1, null >= 1, null == null, null != 1]"),
            "[null, false, false, true, true]");
}

TEST(Expression, ReportsErrorColumnAndCause) {
  EXPECT_EQ(GetEvaluationError("1 + size"),
            R"(column 5: unknown name "size"; did you mean "sizes"?)");
  EXPECT_EQ(GetEvaluationError("sizes = 1"), "column 7: write == to compare");
  EXPECT_THAT(GetEvaluationError("1 < 2 < 3"), HasSubstr("do not chain"));
  EXPECT_THAT(GetEvaluationError("len()"), HasSubstr("len takes 1 argument(s), not 0"));
  EXPECT_THAT(GetEvaluationError("sizes[0] == 'two'"), HasSubstr("cannot be compared"));
  EXPECT_THAT(GetEvaluationError("1 % 0"), HasSubstr("division by zero"));
  EXPECT_THAT(GetEvaluationError("9223372036854775807 + 1"), HasSubstr("overflows"));
}

// Evaluates the text of `value` after a round trip through a JSON document.
Value ReparseValue(const Value& value) {
  SizesScope scope;
  const Json text = ParseJson(SerializeJson(value.ToString()), "rule.json");
  return Expression(text.get<std::string>(), {}).Evaluate(scope);
}

TEST(Expression, ParsesTextOfAnyStringToSameValue) {
  for (const char* text : {"", "a\"b", "a'b\"", "a\\", "a\\nb\n", "\x1b\x7f", "\xff\xc3", "é"})
    EXPECT_EQ(ReparseValue(text).string(), text);
  EXPECT_TRUE(rc::check([](const std::vector<uint8_t>& bytes) {
    const std::string text(bytes.begin(), bytes.end());
    RC_ASSERT(ReparseValue(Value::List{text}).list().at(0).string() == text);
  }));
}

TEST(Expression, ParsesTextOfAnyRealToSameValue) {
  const auto is_preserved = [](double real) {
    const double reparsed = ReparseValue(real).real();
    return std::isnan(real) ? std::isnan(reparsed)
                            : reparsed == real && std::signbit(reparsed) == std::signbit(real);
  };
  for (const double real :
       {1e-45, 3e38, -0.0, 0.0, 5e-324, -0x1p63, 0x1p53 + 2, HUGE_VAL, -HUGE_VAL, std::nan("")})
    EXPECT_TRUE(is_preserved(real)) << real;
  EXPECT_TRUE(rc::check([&] {
    const uint64_t bits = *rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<uint64_t>());
    RC_ASSERT(is_preserved(std::bit_cast<double>(bits)));
  }));
}

TEST(Expression, InterpretsEscapeSequencesOnlyAfterPrefix) {
  EXPECT_EQ(EvaluateToString(R"('a\n' == b"a\\n" and "\" == b'\x5c' and b'\'\t' == b"'\x09")"),
            "true");
  EXPECT_THAT(GetEvaluationError(R"(b"a\q")"), HasSubstr("column 4: invalid escape sequence"));
  EXPECT_THAT(GetEvaluationError(R"(b"a\x4")"), HasSubstr("invalid escape sequence"));
  EXPECT_EQ(GetEvaluationError(R"(1 + b"a\")"), "column 5: unterminated string literal");
}

TEST(Expression, VariableShadowsNonFiniteConstant) {
  EXPECT_EQ(EvaluateToString("[inf for inf in sizes] + [-inf]"), "[2, 3, 5, -inf]");
}

TEST(Expression, RejectsInputThatExceedsLimits) {
  EXPECT_THAT(GetEvaluationError(std::string(5000, '(')), HasSubstr("32 levels"));
  EXPECT_THAT(GetEvaluationError(std::string(10001, ' ')), HasSubstr("10000 characters"));
  EXPECT_THAT(GetEvaluationError("range(1000000000000)"), HasSubstr("exceeds the limit"));
  EXPECT_THAT(
      GetEvaluationError("[sum([sum(range(9999)) for a in range(9999)]) for b in range(9999)]"),
      HasSubstr("steps"));
}

}  // namespace
}  // namespace autoscan
