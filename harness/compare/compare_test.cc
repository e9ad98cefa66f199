#include "harness/compare/compare.h"

#include <gmock/gmock.h>

#include <cmath>

namespace autoscan {
namespace {

bool IsAccepted(Dtype dtype, double value, double error, double actual) {
  return FindMismatches<double>({dtype, {}, {value}, {error}}, {actual}).empty();
}

TEST(Compare, AcceptsTheNearestValueAndBothSidesOfATie) {
  EXPECT_TRUE(IsAccepted(Dtype::kF16, 2048.9, 0, 2048));
  EXPECT_FALSE(IsAccepted(Dtype::kF16, 2048.9, 0, 2050));
  EXPECT_TRUE(IsAccepted(Dtype::kF16, 2049, 0, 2050));
  EXPECT_TRUE(IsAccepted(Dtype::kF16, 2048.9, 0.1, 2050));
  // The ULP below a power of two is half of the ULP above it.
  EXPECT_FALSE(IsAccepted(Dtype::kF16, 2047.2, 0, 2048));
}

TEST(Compare, DistinguishesNanInfinityAndFiniteValues) {
  EXPECT_TRUE(IsAccepted(Dtype::kF32, NAN, 0, NAN));
  EXPECT_FALSE(IsAccepted(Dtype::kF32, NAN, 0, 0));
  EXPECT_FALSE(IsAccepted(Dtype::kF32, 1, 100, NAN));
  EXPECT_FALSE(IsAccepted(Dtype::kF16, -HUGE_VAL, 0, -65504));
  EXPECT_TRUE(IsAccepted(Dtype::kF16, 65520, 0, HUGE_VAL));
  EXPECT_FALSE(IsAccepted(Dtype::kF16, 65519, 0, HUGE_VAL));
}

TEST(Compare, DetectsBiasedIntegerRounding) {
  BoundedTensor<double> expected{.dtype = Dtype::kU8, .shape = {100}, .is_rounded_integer = true};
  std::vector<double> rounded_to_nearest;
  std::vector<double> rounded_down;
  for (int i = 0; i < 100; ++i) {
    expected.value.push_back(i * 1.37);
    rounded_to_nearest.push_back(std::rint(i * 1.37));
    rounded_down.push_back(std::floor(i * 1.37));
  }
  EXPECT_TRUE(FindMismatches(expected, rounded_down).empty());
  EXPECT_TRUE(CheckBias("Y", expected, rounded_down).has_value());
  EXPECT_LT(CheckBias("Y", expected, rounded_down).value_or(Verdict()).relative_error, 0.02);
  EXPECT_FALSE(CheckBias("Y", expected, rounded_to_nearest).has_value());
}

TEST(Compare, ReportsTheActualAndExpectedValuesOfAMismatch) {
  const BoundedTensor<double> expected{.dtype = Dtype::kF32, .shape = {2}, .value = {1, 2}};
  const std::vector<double> actual = {1, 5};
  const Verdict verdict = DescribeMismatch("Y", expected, actual, FindMismatches(expected, actual));
  EXPECT_EQ(verdict.message, "Y[1] is 5, expected 2 (1 of 2 elements are wrong)");
}

double MeasureRelativeError(Dtype dtype, std::vector<double> values,
                            const std::vector<double>& actual) {
  const BoundedTensor<double> expected{dtype, {std::ssize(actual)}, std::move(values)};
  return DescribeMismatch("Y", expected, actual, FindMismatches(expected, actual)).relative_error;
}

TEST(Compare, RelativeErrorUsesLargerOfElementAndRootMeanSquare) {
  EXPECT_DOUBLE_EQ(MeasureRelativeError(Dtype::kF32, {1, 7}, {2, 7}), 0.2);
  EXPECT_DOUBLE_EQ(MeasureRelativeError(Dtype::kF32, {1, 7}, {2, 14}), 1);
  EXPECT_EQ(MeasureRelativeError(Dtype::kF32, {1, 7}, {2, NAN}), HUGE_VAL);
}

TEST(Compare, RelativeErrorIsFiniteIfZeroIsExpected) {
  EXPECT_EQ(MeasureRelativeError(Dtype::kF16, {0}, {1}), 0x1p14);
  EXPECT_EQ(MeasureRelativeError(Dtype::kI32, {0}, {3}), 3);
}

}  // namespace

}  // namespace autoscan
