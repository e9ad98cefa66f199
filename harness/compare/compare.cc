#include "harness/compare/compare.h"

#include <fmt/core.h>

#include <array>
#include <cmath>

#include "ops/base/vectorized.h"

namespace autoscan {
namespace {

// A mismatch is `inaccurate`, and not `wrong-value`, if it is within this fraction of the expected
// values' magnitude, or within this multiple of the allowance.
constexpr double kMaxInaccurateRelativeError = 0x1p-7;
constexpr double kMaxInaccurateAllowanceMultiple = 4;
// The number of distinct values that must be misrounded in one direction to show a bias.
constexpr size_t kMinBiasedValueCount = 12;

template <typename Real>
class ToleranceChecker {
 public:
  ToleranceChecker(const BoundedTensor<Real>& expected, double extra_ulps)
      : expected_(expected),
        is_float_(IsFloat(expected.dtype)),
        compute_ulp_(is_float_ ? expected.dtype : Dtype::kF64),
        rounding_ulps_(is_float_ ? 0.5 + extra_ulps : 0),
        integer_allowance_(expected.is_rounded_integer ? kAdjacentIntegerAllowance : 0) {}

  // Returns the maximum accepted |actual - value|. Rounding to `actual` changed the result by at
  // most half a ULP. Across a power of two, the ULP is that of the smaller of |actual| and the
  // maximum allowed magnitude.
  Real GetAllowance(Real value, Real error, Real actual) const {
    return error + integer_allowance_ +
           rounding_ulps_ * compute_ulp_(std::min(std::abs(actual), std::abs(value) + error));
  }

  Real GetUlp(Real value) const { return std::max(compute_ulp_(std::abs(value)), min_ulp_); }

  // The fast check, which decides finite values and therefore nearly all elements.
  bool IsWithinAllowance(Real value, Real error, Real actual) const {
    return std::abs(actual - value) <= GetAllowance(value, error, actual);
  }

  // Accepts an unbounded element, NaN for NaN, an overflow to infinity, or an alternative result.
  bool IsAcceptedSpecialCase(size_t i, Real actual) const {
    const Real value = expected_.value[i];
    const Real error = expected_.GetError(i);
    if (std::isinf(error) || (std::isnan(actual) && std::isnan(value))) return true;
    const DtypeInfo& info = GetDtypeInfo(expected_.dtype);
    if (info.has_infinity && std::isfinite(value) && std::isinf(actual)) {
      const auto highest = static_cast<Real>(info.highest);
      if ((actual > 0 ? value : -value) + error >=
          highest + (1 - rounding_ulps_) * compute_ulp_(highest))
        return true;
    }
    return expected_.is_alternative_result && expected_.is_alternative_result(i, actual);
  }

 private:
  const BoundedTensor<Real>& expected_;
  bool is_float_;
  UlpCalculator<Real> compute_ulp_;
  Real rounding_ulps_;
  Real integer_allowance_;
  Real min_ulp_ = is_float_ ? 0 : 1;
};

template <typename Real>
Real ComputeRootMeanSquare(const std::vector<Real>& values) {
  long double sum = 0;
  for (const long double value : values) sum += std::isfinite(value) ? value * value : 0;
  return static_cast<Real>(std::sqrt(sum / values.size()));
}

// Computes Verdict::relative_error over the elements at `indices`.
template <typename Real>
double ComputeRelativeError(const BoundedTensor<Real>& expected, const std::vector<Real>& actual,
                            const std::vector<size_t>& indices, Real root_mean_square) {
  const Real min_magnitude =
      std::max<Real>(root_mean_square, IsFloat(expected.dtype) ? GetMinNormal(expected.dtype) : 1);
  Real max_error = 0;
  for (const size_t i : indices) {
    if (!std::isfinite(actual[i]) || !std::isfinite(expected.value[i])) return HUGE_VAL;
    max_error = std::max(max_error, std::abs(actual[i] - expected.value[i]) /
                                        std::max(std::abs(expected.value[i]), min_magnitude));
  }
  return static_cast<double>(max_error);
}

template <typename Real>
std::string FormatElementName(const std::string& name, const BoundedTensor<Real>& expected,
                              size_t index) {
  return expected.shape.empty()
             ? name
             : name + ToString(UnravelIndex(expected.shape, static_cast<int64_t>(index)));
}

template <typename Real>
bool IsNearestInteger(const BoundedTensor<Real>& expected, size_t i, Real actual) {
  return std::abs(actual - expected.value[i]) <= Real{0.5} + expected.GetError(i) ||
         std::isinf(expected.GetError(i)) ||
         (expected.is_alternative_result && expected.is_alternative_result(i, actual));
}

}  // namespace

template <typename Real>
std::vector<size_t> FindMismatches(const BoundedTensor<Real>& expected,
                                   const std::vector<Real>& actual, double extra_ulps) {
  const ToleranceChecker<Real> checker(expected, extra_ulps);
  std::vector<size_t> mismatch_indices;
  for (size_t i = 0; i < actual.size(); ++i) {
    if (actual[i] == expected.value[i] ||
        checker.IsWithinAllowance(expected.value[i], expected.GetError(i), actual[i]))
      continue;
    if (!checker.IsAcceptedSpecialCase(i, actual[i])) mismatch_indices.push_back(i);
  }
  return mismatch_indices;
}

template <typename Real>
bool MeasureAccuracy(const BoundedTensor<Real>& expected, const std::vector<Real>& actual,
                     Verdict& verdict) {
  // The maxima are kept as bit patterns: non-negative doubles have the same order as their bits,
  // and an integer maximum can be vectorized.
  struct Statistics {
    int64_t max_ulps_bits = 0;
    int64_t max_fraction_bits = 0;
    int64_t has_outlier = 0;
  } statistics;
  const auto measure_errors = [&, checker =
                                      ToleranceChecker<Real>(expected, 0)](const auto& get_error) {
    RunVectorized<Real>([&](auto /*lanes*/) {
      const ToleranceChecker<Real> local_checker = checker;
      const Real* values = expected.value.data();
      const Real* actual_values = actual.data();
      auto [max_ulps_bits, max_fraction_bits, has_outlier] = statistics;
      for (size_t i = 0, end = actual.size(); i < end; ++i) {
        const Real value = values[i];
        const Real actual_value = actual_values[i];
        if (sizeof(Real) > sizeof(double) && actual_value == value) continue;
        const Real error = get_error(i);
        const Real absolute_error = std::abs(actual_value - value);
        const Real margin = local_checker.GetAllowance(value, error, actual_value) - absolute_error;
        const int64_t inclusion_mask = -static_cast<int64_t>((margin >= 0) & (margin < HUGE_VAL));
        has_outlier |= static_cast<int64_t>(!(margin >= 0) & (actual_value != value));
        max_ulps_bits = std::max(
            max_ulps_bits, inclusion_mask & std::bit_cast<int64_t>(static_cast<double>(
                                                absolute_error / local_checker.GetUlp(value))));
        max_fraction_bits = std::max(
            max_fraction_bits, inclusion_mask & -static_cast<int64_t>(error > margin) &
                                   std::bit_cast<int64_t>(static_cast<double>(1 - margin / error)));
      }
      statistics = {max_ulps_bits, max_fraction_bits, has_outlier};
    });
  };
  expected.error.empty()
      ? measure_errors([](size_t /*index*/) { return Real{0}; })
      : measure_errors([errors = expected.error.data()](size_t i) { return errors[i]; });
  verdict.ulps =
      std::max(verdict.ulps,
               static_cast<float>(std::min(std::bit_cast<double>(statistics.max_ulps_bits), 1e30)));
  verdict.tolerance_fraction =
      std::max(verdict.tolerance_fraction,
               static_cast<float>(std::bit_cast<double>(statistics.max_fraction_bits)));
  return statistics.has_outlier == 0;
}

template <typename Real>
size_t CountUnboundedElements(const BoundedTensor<Real>& expected) {
  size_t count = 0;
  RunVectorized<Real>([&](auto /*lanes*/) {
    count = std::ranges::count(expected.error, std::numeric_limits<Real>::infinity());
  });
  return count;
}

template <typename Real>
Verdict DescribeMismatch(const std::string& name, const BoundedTensor<Real>& expected,
                         const std::vector<Real>& actual,
                         const std::vector<size_t>& mismatch_indices) {
  const ToleranceChecker<Real> checker(expected, 0);
  const Real typical_magnitude = ComputeRootMeanSquare(expected.value);
  const auto get_allowance = [&](size_t i) {
    return checker.GetAllowance(expected.value[i], expected.GetError(i), actual[i]);
  };
  const auto is_small_error = [&](size_t i) {
    const Real relative_limit =
        IsFloat(expected.dtype)
            ? kMaxInaccurateRelativeError * std::max(std::abs(expected.value[i]), typical_magnitude)
            : 0;
    const Real absolute_error = std::abs(actual[i] - expected.value[i]);
    // Among the smallest subnormal numbers a few rounding errors equal the whole value, so the
    // allowance does not make a result of 0 a small error.
    const bool is_flushed_to_zero = IsFloat(expected.dtype) && actual[i] == 0;
    return std::isfinite(absolute_error) &&
           absolute_error <=
               std::max<Real>(
                   relative_limit,
                   is_flushed_to_zero ? 0 : kMaxInaccurateAllowanceMultiple * get_allowance(i));
  };
  const auto large_error = std::ranges::find_if_not(mismatch_indices, is_small_error);
  const size_t reported_index =
      large_error == mismatch_indices.end() ? mismatch_indices[0] : *large_error;
  std::string expected_text =
      expected.is_rounded_integer
          ? fmt::format("{:.3f}", expected.value[reported_index])
          : FormatElement(expected.dtype,
                          RoundToDtype(expected.dtype, expected.value[reported_index]));
  if (expected.GetError(reported_index) > 0) {
    expected_text +=
        fmt::format(" within {:.2g}", checker.GetAllowance(expected.value[reported_index],
                                                           expected.GetError(reported_index),
                                                           expected.value[reported_index]));
  }
  Verdict failure = MakeFailure(
      large_error == mismatch_indices.end() ? FailureKind::kInaccurate : FailureKind::kWrongValue,
      fmt::format("{} is {}, expected {} ({} of {} elements are wrong)",
                  FormatElementName(name, expected, reported_index),
                  FormatElement(expected.dtype, actual[reported_index]), expected_text,
                  mismatch_indices.size(), actual.size()));
  failure.relative_error =
      ComputeRelativeError(expected, actual, mismatch_indices, typical_magnitude);
  return failure;
}

// A kernel that rounds to nearest has no misrounded element, and a kernel with unbiased noise
// misrounds in both directions.
template <typename Real>
std::optional<Verdict> CheckBias(const std::string& name, const BoundedTensor<Real>& expected,
                                 const std::vector<Real>& actual) {
  constexpr std::array<std::string_view, 4> kDirections = {"down", "up", "toward zero",
                                                           "away from zero"};
  std::array<size_t, kDirections.size()> direction_counts{};
  std::vector<Real> misrounded_values;
  std::vector<size_t> misrounded_indices;
  size_t fractional_count = 0;
  for (size_t i = 0; i < actual.size(); ++i) {
    const Real fraction = expected.value[i] - std::floor(expected.value[i]);
    if (std::min(fraction, 1 - fraction) > expected.GetError(i)) ++fractional_count;
    if (IsNearestInteger(expected, i, actual[i])) continue;
    ++direction_counts[actual[i] < expected.value[i] ? 0 : 1];
    ++direction_counts[std::abs(actual[i]) < std::abs(expected.value[i]) ? 2 : 3];
    misrounded_values.push_back(expected.value[i]);
    misrounded_indices.push_back(i);
  }
  // Equal values have the same rounding error, so they count once.
  const size_t misrounded_count = misrounded_values.size();
  std::ranges::sort(misrounded_values);
  const size_t distinct_count =
      std::unique(misrounded_values.begin(), misrounded_values.end()) - misrounded_values.begin();
  const auto direction = std::ranges::find(direction_counts, misrounded_count);
  if (distinct_count < kMinBiasedValueCount || direction == direction_counts.end() ||
      8 * misrounded_count < fractional_count)
    return std::nullopt;
  Verdict failure = MakeFailure(
      FailureKind::kInaccurate,
      fmt::format("{} of {} elements of {} are not the nearest integer, and all are rounded {}",
                  misrounded_count, actual.size(), name,
                  kDirections[direction - direction_counts.begin()]));
  failure.relative_error = ComputeRelativeError(expected, actual, misrounded_indices,
                                                ComputeRootMeanSquare(expected.value));
  return failure;
}

template <typename Real>
std::optional<Verdict> CheckSameAsRowMajor(const std::string& name,
                                           const BoundedTensor<Real>& expected,
                                           const std::vector<Real>& actual,
                                           const std::vector<Real>& row_major) {
  for (size_t i = 0; i < actual.size(); ++i) {
    if (actual[i] == row_major[i] ||
        (IsNearestInteger(expected, i, actual[i]) && IsNearestInteger(expected, i, row_major[i])))
      continue;
    return MakeFailure(
        FailureKind::kLayoutDependent,
        fmt::format("{} is {}, but {} when every tensor is row-major",
                    FormatElementName(name, expected, i), FormatElement(expected.dtype, actual[i]),
                    FormatElement(expected.dtype, row_major[i])));
  }
  return std::nullopt;
}

#define AUTOSCAN_INSTANTIATE(Real)                                                               \
  template std::vector<size_t> FindMismatches(const BoundedTensor<Real>&,                        \
                                              const std::vector<Real>&, double);                 \
  template bool MeasureAccuracy(const BoundedTensor<Real>&, const std::vector<Real>&, Verdict&); \
  template size_t CountUnboundedElements(const BoundedTensor<Real>&);                            \
  template Verdict DescribeMismatch(const std::string&, const BoundedTensor<Real>&,              \
                                    const std::vector<Real>&, const std::vector<size_t>&);       \
  template std::optional<Verdict> CheckBias(const std::string&, const BoundedTensor<Real>&,      \
                                            const std::vector<Real>&);                           \
  template std::optional<Verdict> CheckSameAsRowMajor(                                           \
      const std::string&, const BoundedTensor<Real>&, const std::vector<Real>&,                  \
      const std::vector<Real>&);
AUTOSCAN_INSTANTIATE(double)
AUTOSCAN_INSTANTIATE(long double)

}  // namespace autoscan
