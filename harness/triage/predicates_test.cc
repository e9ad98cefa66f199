#include "harness/triage/predicates.h"

#include <gtest/gtest.h>

#include "harness/config/scan_context.h"

namespace autoscan {
namespace {

void ExpectPredicatesToAgreeWithTheirText(const Feature& feature, const std::vector<Case>& cases) {
  Value::List values;
  for (const Case& test_case : cases) values.push_back(feature.expression.Evaluate(test_case));
  for (const Predicate& predicate : ListCandidatePredicates(0, feature, values[0], values)) {
    const Condition condition(predicate.Format(feature), "test");
    ASSERT_TRUE(predicate.Matches(values[0])) << condition.text();
    for (size_t i = 0; i < cases.size(); ++i)
      ASSERT_EQ(condition.Matches(cases[i]), predicate.Matches(values[i]))
          << condition.text() << " on " << FormatCaseSummary(cases[i]);
  }
}

// The learner evaluates predicates and users evaluate their text. A feature that throws would end a
// scan at its first finding.
TEST(Predicates, AgreeWithTheirTextForEveryOperator) {
  const ScanContext context({.seed = 6});
  for (const SpecEntry& entry : context.spec_entries()) {
    Generator generator = context.MakeGenerator(entry.name);
    std::vector<Case> cases;
    for (int64_t index = 0; cases.size() < 10; ++index) {
      Case test_case = generator.Generate(index).test_case;
      if (GetMaxElementCount(test_case) < 500) cases.push_back(std::move(test_case));
    }
    for (const auto& features : {ListStructureFeatures(cases[0]), ListDataFeatures(cases[0])}) {
      for (const Feature& feature : features)
        EXPECT_NO_THROW(ExpectPredicatesToAgreeWithTheirText(feature, cases))
            << entry.name << ": " << feature.expression.text();
    }
  }
}

TEST(Predicates, StayShortHoweverManyValuesFail) {
  const Feature feature{Condition("equation", "test")};
  Value::List values;
  for (int space_count = 0; space_count < 200; ++space_count)
    values.emplace_back("i" + std::string(space_count, ' ') + "->i");
  const std::vector<Predicate> predicates = ListCandidatePredicates(0, feature, values[0], values);
  ASSERT_FALSE(predicates.empty());
  for (const Predicate& predicate : predicates) EXPECT_LT(predicate.Format(feature).size(), 200);
}

}  // namespace
}  // namespace autoscan
