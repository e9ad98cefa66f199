#include "harness/generate/generator.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <set>

#include "harness/spec/spec_registry.h"
#include "ops/json/testing.h"

namespace autoscan {
namespace {

Generator MakeGenerator(const Spec& spec, std::vector<Condition> constraints = {}) {
  return {spec, /*seed=*/4, std::move(constraints), kDefaultLayouts};
}

// Returns the error from generating a case of a Relu spec that has these JSON members.
std::string GetGenerationError(std::string_view members) {
  const SourceFile file = {"Relu.json",
                           fmt::format(R"({{"op": "Relu", "base": "Relu", {}}})", members)};
  const SpecRegistry specs({file});
  return GetInputErrorMessage([&] { MakeGenerator(specs["Relu"]).Generate(0); });
}

TEST(Generator, GeneratesCasesAsPureFunctionOfIndex) {
  const SpecRegistry specs;
  for (const SpecEntry& entry : specs.entries()) {
    Generator generator = MakeGenerator(specs[entry.name]);
    for (int64_t index = 0; index < 40; ++index) {
      const GeneratedCase generated = generator.Generate(index);
      const Json json = ToJson(generated.test_case);
      ASSERT_EQ(json, ToJson(MakeGenerator(specs[entry.name]).Generate(index).test_case));
      ASSERT_EQ(json, ToJson(ParseCase(SerializeJson(json))));
      const std::optional<GeneratedCase> rebuilt = generator.RebuildCase(generated.choices);
      ASSERT_EQ(json, rebuilt ? ToJson(rebuilt->test_case) : Json());
    }
  }
}

TEST(Generator, GeneratesLargestCasesAtLowIndices) {
  const SpecRegistry specs;
  Generator generator = MakeGenerator(specs["Softmax"]);
  const auto get_max_bytes = [&](int64_t first_index, int64_t end_index) {
    size_t max_bytes = 0;
    for (int64_t index = first_index + 63; index < end_index; index += 64) {
      const Operand x = generator.Generate(index).test_case.inputs[0];
      max_bytes = std::max(max_bytes, CountElements(x.shape) * GetDtypeInfo(x.dtype).byte_count);
      EXPECT_LE(x.storage.extent * GetDtypeInfo(x.dtype).byte_count, 12 << 20);
    }
    return max_bytes;
  };
  EXPECT_GT(get_max_bytes(0, 4096), get_max_bytes(4096, 200000));
}

TEST(Generator, CoversBoundaryConditions) {
  const SpecRegistry specs;
  Generator generator = MakeGenerator(specs["Add"]);
  std::vector<Case> cases;
  cases.reserve(2000);
  for (int64_t index = 0; index < 2000; ++index)
    cases.push_back(generator.Generate(index).test_case);
  for (const char* condition_text :
       {"rank(Y) == 0", "rank(Y) == 6", "dim(Y, 1) == 0", "size(Y) > 65536", "size(Y) > 262144",
        "dim(Y, -1) == 15", "dim(Y, -1) == 65", "size(A) < size(Y) and size(B) < size(Y)",
        "in_place", "block(A) == 16 and block(B) == 1", "channels_last(Y)",
        "not dense(B) and block(B) == 1", R"(dense(A) and layout(A) == "strided")", "has_nan(A)",
        "has_subnormal(B)", R"(dtype(A) == "i64" and max_abs(A) > 9007199254740992)",
        "opset == 13"}) {
    const Condition condition(condition_text, "test");
    EXPECT_TRUE(std::ranges::any_of(cases, [&](const Case& test_case) {
      return condition.Matches(test_case);
    })) << condition_text;
  }
}

TEST(Generator, GeneratesDistinctCasesUnderNarrowConstraint) {
  const std::string where =
      R"(dtype(X) == "f16" and dim(X, 1) == 37 and strides == [2, 1] and B != null)";
  const SpecRegistry specs;
  Generator generator = MakeGenerator(specs["Conv"], {Condition(where, "test")});
  ASSERT_TRUE(generator.CanGenerate());
  std::set<std::string> summaries;
  for (int64_t index = 0; index < 200; ++index) {
    const Case test_case = generator.Generate(index).test_case;
    ASSERT_TRUE(Condition(where, "test").Matches(test_case)) << FormatCaseSummary(test_case);
    summaries.insert(FormatCaseSummary(test_case));
  }
  EXPECT_GT(summaries.size(), 180);
}

TEST(Generator, RestrictedGeneratorAddsConstraintAndSeed) {
  const SpecRegistry specs;
  const Condition rank_condition("rank(X) == 2", "test");
  const Condition dtype_condition("dtype(X) == 'f16'", "test");
  const Generator original = MakeGenerator(specs["Relu"], {rank_condition});
  Generator restricted = original.MakeRestricted(dtype_condition, /*seed=*/9);
  Generator expected(specs["Relu"], /*seed=*/9, {rank_condition, dtype_condition}, kDefaultLayouts);
  ASSERT_TRUE(restricted.CanGenerate());
  for (int64_t index = 0; index < 20; ++index)
    EXPECT_EQ(ToJson(restricted.Generate(index).test_case),
              ToJson(expected.Generate(index).test_case));
}

TEST(Generator, RebuildWithoutConstraintsKeepsViolatingCase) {
  const SpecRegistry specs;
  const GeneratedCase generated = MakeGenerator(specs["Relu"]).Generate(0);
  const Generator generator = MakeGenerator(specs["Relu"], {Condition("rank(X) < 0", "test")});
  EXPECT_FALSE(generator.SatisfiesConstraints(generated.test_case));
  EXPECT_FALSE(generator.RebuildCase(generated.choices).has_value());
  const std::optional<GeneratedCase> rebuilt =
      generator.RebuildWithoutConstraints(generated.choices);
  EXPECT_EQ(rebuilt ? ToJson(rebuilt->test_case) : Json(), ToJson(generated.test_case));
}

TEST(Generator, LimitsEvaluationStepsOverAllAttempts) {
  const SpecRegistry specs;
  // A list that a loop variable holds counts as one step for each item, but is cheap to evaluate.
  Generator generator = MakeGenerator(
      specs["Neg"],
      {Condition("sum([sum([len(a) for b in range(900)]) for a in [range(900)]]) < 0", "test")});
  EXPECT_THAT(GetInputErrorMessage([&] { generator.CanGenerate(); }),
              testing::HasSubstr("evaluation steps; simplify the condition"));
}

TEST(Generator, ReportsOnlyLocationOfInnermostFailedExpression) {
  EXPECT_EQ(GetGenerationError(R"j("draw": {"inner": "choice([])", "outer": "[inner]"},
                                   "inputs": [{"dtype": "T", "shape": "outer"}])j"),
            "Relu.json: draw.inner: choice() requires at least 1 option, got 0");
}

TEST(Generator, ReportsLocationOfInvalidValue) {
  EXPECT_EQ(GetGenerationError(R"("inputs": [{"dtype": "T", "shape": "[3]", "value": "[1, 2]"}])"),
            "Relu.json: inputs[0].value: value has 2 element(s), but shape [3] requires 3");
}

TEST(Generator, RejectsOversizedShapeWithoutReportingSpecError) {
  EXPECT_THAT(GetGenerationError(R"("inputs": [{"dtype": "T", "shape": "[65536, 65536]"}])"),
              testing::EndsWith("exceeded the size limits"));
}

}  // namespace
}  // namespace autoscan
