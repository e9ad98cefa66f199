#include "harness/reduce/interestingness.h"

#include <gtest/gtest.h>

#include "harness/config/scan_context.h"
#include "harness/reduce/shrink.h"
#include "ops/json/testing.h"

namespace autoscan {
namespace {

// The number of cases that run while a large input is shrunk, if each call takes `seconds`.
int CountRuns(int64_t budget, double seconds) {
  const ScanContext context({});
  const Generator generator = context.MakeGenerator("Relu");
  Case test_case = ParseCase(R"({"op": "Relu", "inputs": [{"dtype": "f32", "shape": [3000]}]})");
  test_case.inputs[0].SetData(test_case.inputs[0].data());
  int run_count = 0;
  const auto run = [&](const Case&) {
    ++run_count;
    return Verdict{.call_duration = Seconds(seconds)};
  };
  InterestingnessTest interestingness(
      generator, {run, FailureKind::kWrongValue, [](auto&, auto&) { return true; }});
  interestingness.SetBudget(budget);
  ShrinkValues(test_case, interestingness);
  return run_count;
}

TEST(InterestingnessTest, CountsStepsForFastCalls) {
  EXPECT_EQ(CountRuns(100, 0), 100);
  EXPECT_EQ(CountRuns(100, 0.4), 100);
}

TEST(InterestingnessTest, StopsWhenSlowCallBudgetIsExhausted) { EXPECT_EQ(CountRuns(100, 3), 5); }

}  // namespace
}  // namespace autoscan
