// Property tests: the bounds contain every f32 evaluation, and are tight enough to detect a fault.
#include "reference/bounds/bounded.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

namespace autoscan {
namespace {

constexpr Precision kF32Precision{.unit_roundoff = 0x1p-24,
                                  .underflow_error = std::numeric_limits<float>::denorm_min(),
                                  .dtype = Dtype::kF32,
                                  .highest = std::numeric_limits<float>::max()};

// An f32 result, and the reference's value and bound for the same expression.
struct Evaluation {
  float actual;
  Bounded<double> expected;
};

// Generates integers in [min, max]. rc::gen::inRange alone narrows its range in the early tests.
rc::Gen<int> MakeIntegerGenerator(int min, int max) {
  return rc::gen::resize(rc::kNominalSize, rc::gen::inRange(min, max + 1));
}

size_t GenerateIndex(size_t size) { return *MakeIntegerGenerator(0, static_cast<int>(size) - 1); }

// Generates floats of either sign, with 24 random significand bits and an exponent in the range.
rc::Gen<float> MakeFloatGenerator(int min_exponent, int max_exponent) {
  return rc::gen::apply(
      [](int is_negative, int significand, int exponent) {
        return std::ldexp(static_cast<float>(is_negative ? -significand : significand),
                          exponent - 23);
      },
      MakeIntegerGenerator(0, 1), MakeIntegerGenerator(1 << 23, (1 << 24) - 1),
      MakeIntegerGenerator(min_exponent, max_exponent));
}

// A few operations on these values can neither overflow nor underflow.
rc::Gen<float> MakeModerateGenerator() { return MakeFloatGenerator(-10, 10); }

// Generates a nonempty vector from one range of exponents: similar magnitudes (which cancel),
// moderate ones, ones that underflow alone or in products, ones near overflow, or the whole range.
std::vector<float> GenerateValues() {
  const auto [min_exponent, max_exponent] = *rc::gen::element<std::pair<int, int>>(
      std::pair(0, 0), std::pair(-10, 10), std::pair(-149, -120), std::pair(-80, -60),
      std::pair(120, 127), std::pair(-149, 127));
  return *rc::gen::nonEmpty(
      rc::gen::container<std::vector<float>>(MakeFloatGenerator(min_exponent, max_exponent)));
}

Bounded<double> MakeInput(float value) { return {value, 0, &kF32Precision}; }

Bounded<double> ComputeBoundedSum(const std::vector<float>& terms) {
  BoundedSum<double> sum(kF32Precision);
  for (const float term : terms) sum += MakeInput(term);
  return sum.GetResult();
}

void AssertWithinBound(float actual, const Bounded<double>& expected) {
  if (!expected.IsUnbounded()) RC_ASSERT(std::abs(actual - expected.value) <= expected.error);
}

// Fisher-Yates with generated indices, so that RapidCheck can shrink and print the permutation.
std::vector<float> GeneratePermutation(std::vector<float> terms) {
  for (size_t size = terms.size(); size > 1; --size)
    std::swap(terms[size - 1], terms[GenerateIndex(size)]);
  return terms;
}

float SumPairwise(std::span<const float> terms) {
  if (terms.size() == 1) return terms[0];
  return SumPairwise(terms.first(terms.size() / 2)) + SumPairwise(terms.subspan(terms.size() / 2));
}

// Adds two random partial sums until one remains, which can produce every summation tree.
float SumInRandomTree(std::vector<float> partial_sums) {
  while (partial_sums.size() > 1) {
    std::swap(partial_sums.back(), partial_sums[GenerateIndex(partial_sums.size())]);
    const float addend = partial_sums.back();
    partial_sums.pop_back();
    partial_sums[GenerateIndex(partial_sums.size())] += addend;
  }
  return partial_sums[0];
}

void AssertSumsWithinBound(const std::vector<float>& terms, const Bounded<double>& expected) {
  const std::vector<float> permuted_terms = GeneratePermutation(terms);
  AssertWithinBound(std::accumulate(permuted_terms.begin(), permuted_terms.end(), 0.0F), expected);
  AssertWithinBound(SumPairwise(permuted_terms), expected);
  AssertWithinBound(SumInRandomTree(terms), expected);
}

Evaluation ApplyRandomOperation(const Evaluation& a, const Evaluation& b) {
  switch (*MakeIntegerGenerator(0, 4)) {
    case 0: return {a.actual + b.actual, a.expected + b.expected};
    case 1: return {a.actual - b.actual, a.expected - b.expected};
    case 2: return {a.actual * b.actual, a.expected * b.expected};
    case 3: return {a.actual / b.actual, a.expected / b.expected};
    default: return {a.actual * (1 / b.actual), a.expected / b.expected};
  }
}

RC_GTEST_PROP(BoundedSum, ContainsTheF32SumInAnyOrder, ()) {
  const std::vector<float> terms = GenerateValues();
  const Bounded<double> expected = ComputeBoundedSum(terms);
  RC_PRE(!expected.IsUnbounded());
  AssertSumsWithinBound(terms, expected);
}

RC_GTEST_PROP(BoundedSum, ContainsTheF32DotProductInAnyOrderAndWithFma, ()) {
  const std::vector<float> a = GenerateValues();
  const std::vector<float> b = GeneratePermutation(a);
  BoundedSum<double> sum(kF32Precision);
  std::vector<float> products;
  float fma_result = 0;
  for (size_t i = 0; i < a.size(); ++i) {
    sum += MakeInput(a[i]) * MakeInput(b[i]);
    products.push_back(a[i] * b[i]);
    fma_result = std::fma(a[i], b[i], fma_result);
  }
  RC_PRE(!sum.GetResult().IsUnbounded());
  AssertSumsWithinBound(products, sum.GetResult());
  AssertWithinBound(fma_result, sum.GetResult());
}

RC_GTEST_PROP(BoundedSum, IsFiniteAndExcludesADroppedTermForModerateInputs, ()) {
  std::vector<float> terms =
      *rc::gen::nonEmpty(rc::gen::container<std::vector<float>>(MakeModerateGenerator()));
  const Bounded<double> expected = ComputeBoundedSum(terms);
  double magnitude_sum = 0;
  for (const float term : terms) magnitude_sum += std::abs(term);
  RC_ASSERT(expected.error <= 1.1 * terms.size() * kF32Precision.unit_roundoff * magnitude_sum);

  *std::ranges::max_element(terms, {}, [](float term) { return std::abs(term); }) = 0;
  RC_ASSERT(std::abs(SumPairwise(terms) - expected.value) > expected.error);
}

// Each operation takes its operands from the inputs and the earlier results, so errors propagate.
RC_GTEST_PROP(Bounded, ContainsTheF32ValueOfAnyExpression, ()) {
  constexpr size_t kMaxInputCount = 4;
  constexpr int kOperationCount = 16;
  std::vector<Evaluation> evaluations;
  for (const float value : GenerateValues()) {
    if (evaluations.size() < kMaxInputCount) evaluations.push_back({value, MakeInput(value)});
  }
  for (int i = 0; i < kOperationCount; ++i) {
    const Evaluation a = evaluations[GenerateIndex(evaluations.size())];
    const Evaluation b = evaluations[GenerateIndex(evaluations.size())];
    const Evaluation result = ApplyRandomOperation(a, b);
    AssertWithinBound(result.actual, result.expected);
    if (!result.expected.IsUnbounded()) evaluations.push_back(result);
  }
}

RC_GTEST_PROP(Bounded, IsFiniteAndTightForModerateInputs, ()) {
  const float a = *MakeModerateGenerator();
  const float b = *MakeModerateGenerator();
  const float c = *MakeModerateGenerator();
  const float d = *MakeModerateGenerator();
  const Bounded<double> expected = (MakeInput(a) * MakeInput(b) + MakeInput(c)) / MakeInput(d);
  // One rounding each for the product and the sum, and one more to cover the higher-order terms.
  constexpr double kMaxRoundingCount = kDivisionRoundings + 3;
  const double magnitude = (std::abs(a * b) + std::abs(c)) / std::abs(d);
  RC_ASSERT(expected.error <= kMaxRoundingCount * kF32Precision.unit_roundoff * magnitude);
  AssertWithinBound((a * b + c) / d, expected);
}

}  // namespace
}  // namespace autoscan
