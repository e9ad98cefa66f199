#include "reference/bounds/sums.h"

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "ops/definitions/linear.h"

namespace autoscan {
namespace {

// Valid for |x| up to 2^52. Larger values exceed every limit on exact summation anyway.
template <typename Real>
bool IsIntegral(Real x) {
  const auto double_value = static_cast<double>(x);
  return std::abs(double_value) + 0x1p52 - 0x1p52 == std::abs(double_value);
}

template <typename Real>
bool AreAllInputsIntegral(const NodeEvaluation<Real>& evaluation) {
  return std::ranges::all_of(evaluation.inputs, [](const BoundedTensor<Real>* input) {
    return input == nullptr || std::ranges::all_of(input->value, IsIntegral<Real>);
  });
}

// Implements AddProduct with tiles that stay in registers. Eigen's kernels are compiled only for
// the vector width of the baseline CPU.
template <int LaneCount>
void AddTiledProduct(const double* a, const double* b, double* c, int64_t m, int64_t k, int64_t n,
                     int64_t c_stride) {
  using Vector [[gnu::vector_size(8 * LaneCount)]] = double;
  constexpr int64_t kTileRowCount = 4;
  constexpr int64_t kTileColumnCount = 2 * LaneCount;
  constexpr int64_t kPanelDepth = 192;
  alignas(64) std::array<double, kPanelDepth * kTileColumnCount> panel;
  for (int64_t first_k = 0; first_k < k; first_k += kPanelDepth) {
    const int64_t depth = std::min(kPanelDepth, k - first_k);
    for (int64_t column = 0; column < n; column += kTileColumnCount) {
      const int64_t width = std::min(kTileColumnCount, n - column);
      for (int64_t i = 0; i < depth; ++i) {
        for (int64_t j = 0; j < kTileColumnCount; ++j)
          panel[i * kTileColumnCount + j] = j < width ? b[(first_k + i) * n + column + j] : 0;
      }
      for (int64_t row = 0; row < m; row += kTileRowCount) {
        Vector sums[kTileRowCount][2] = {};
        for (int64_t i = 0; i < depth; ++i) {
          Vector right[2];
          std::memcpy(&right[0], &panel[i * kTileColumnCount], sizeof(Vector));
          std::memcpy(&right[1], &panel[i * kTileColumnCount + LaneCount], sizeof(Vector));
          for (int64_t r = 0; r < kTileRowCount; ++r) {
            const double left = a[std::min(row + r, m - 1) * k + first_k + i];
            sums[r][0] += left * right[0];
            sums[r][1] += left * right[1];
          }
        }
        std::array<double, kTileRowCount * kTileColumnCount> tile;
        std::memcpy(tile.data(), sums, sizeof sums);
        for (int64_t r = 0; r < std::min(kTileRowCount, m - row); ++r) {
          for (int64_t j = 0; j < width; ++j)
            c[(row + r) * c_stride + column + j] += tile[r * kTileColumnCount + j];
        }
      }
    }
  }
}

// The roundings that fusion adds: a square root, a division and the multiplications by a scale.
constexpr int kFoldingRoundings = 16;

// Returns the absolute error of one term when a constant of magnitude up to kMaxConstant is folded
// into one of its factors, or infinity if the folding may overflow.
template <typename Real>
Real ComputeFoldingUnderflowError(const NodeEvaluation<Real>& evaluation,
                                  const std::vector<Real>& magnitudes) {
  constexpr Real kMaxConstant = 128;
  Real max_magnitude = 1;
  for (const BoundedTensor<Real>* input : evaluation.inputs) {
    for (size_t i = 0; input != nullptr && i < input->value.size(); ++i)
      max_magnitude = std::isfinite(input->value[i])
                          ? std::max(max_magnitude, std::abs(input->value[i]))
                          : HUGE_VAL;
  }
  const bool has_overflow =
      kMaxConstant * max_magnitude > GetDtypeInfo(evaluation.y().dtype).highest ||
      std::ranges::any_of(magnitudes, [&](Real magnitude_sum) {
        return kMaxConstant * magnitude_sum > evaluation.precision.highest;
      });
  return has_overflow ? HUGE_VAL
                      : kMaxConstant * max_magnitude * GetMinSubnormal(evaluation.y().dtype);
}

}  // namespace

double ComputeGamma(double rounding_count, double unit_roundoff) {
  // The second-order series is much faster, and overestimates by less than 0.1%.
  const double first_order_error = rounding_count * unit_roundoff;
  return first_order_error < 0x1p-10 ? first_order_error * (1 + first_order_error)
                                     : std::expm1(rounding_count * std::log1p(unit_roundoff));
}

template <typename Real>
std::vector<Real> ComputeMagnitudes(const std::vector<Real>& values) {
  std::vector<Real> magnitudes(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    const Real magnitude = std::abs(values[i]);
    magnitudes[i] = magnitude <= std::numeric_limits<Real>::max() ? magnitude : 0;
  }
  return magnitudes;
}

template <typename Real>
void BoundSums(NodeEvaluation<Real>& evaluation, std::vector<Real> magnitudes,
               Summation summation) {
  BoundedTensor<Real>& y = evaluation.outputs[0];
  const Precision& precision = evaluation.precision;
  const auto highest = static_cast<Real>(precision.highest);
  if (!IsFloat(y.dtype)) {
    // ONNX does not specify the result of an integer overflow.
    for (size_t i = 0; i < magnitudes.size(); ++i) {
      if (magnitudes[i] > highest) y.SetUnbounded(i);
    }
    return;
  }
  const auto rounding_count = static_cast<double>(
      summation.rounding_count + (evaluation.may_reassociate ? kFoldingRoundings : 0));
  // The bound includes the reference's own rounding errors.
  const auto reference_unit_roundoff =
      static_cast<double>(std::numeric_limits<Real>::epsilon() / 2);
  Real gamma =
      precision.unit_roundoff == 0
          ? 0
          : ComputeGamma(rounding_count, precision.unit_roundoff + reference_unit_roundoff);
  Real underflow_error = static_cast<Real>(rounding_count) * precision.underflow_error;
  if (evaluation.may_fold_constants && precision.unit_roundoff != 0) {
    gamma += 2 * GetEpsilon(y.dtype);
    underflow_error += ComputeFoldingUnderflowError(evaluation, magnitudes) * rounding_count;
  }
  if (evaluation.may_reassociate) {
    // The magnitude of a fused addend is at most that of the final result plus those of the terms.
    // Doubling gamma covers the terms, and reassociation_error covers the result.
    y.reassociation_error = gamma;
    gamma *= 2;
  }
  const Real max_exact_magnitude =
      summation.is_direct && !evaluation.may_reassociate && AreAllInputsIntegral(evaluation)
          ? std::ldexp(1.0, GetDtypeInfo(precision.dtype).digits)
          : -1;
  bool may_overflow = false;
  y.error.resize(y.value.size());
  for (size_t i = 0; i < magnitudes.size(); ++i) {
    const Real error =
        magnitudes[i] <= max_exact_magnitude ? 0 : gamma * magnitudes[i] + underflow_error;
    y.error[i] += std::isfinite(y.value[i]) || underflow_error == HUGE_VAL ? error : 0;
    may_overflow |= magnitudes[i] + error > highest;
  }
  if (!may_overflow) return;
  // In some order of summation a partial sum overflows, and two opposite infinities may add to NaN.
  // A sum with an infinite term can change only to NaN.
  y.is_alternative_result = [magnitudes = std::move(magnitudes), values = y.value,
                             limit = highest / (1 + gamma)](size_t i, Real actual) {
    return magnitudes[i] >= limit &&
           (std::isnan(actual) || (std::isinf(actual) && std::isfinite(values[i])));
  };
}

template <typename Real>
void AddProduct(const Real* a, const Real* b, Real* c, int64_t m, int64_t k, int64_t n,
                int64_t c_stride) {
  if constexpr (std::is_same_v<Real, double>) {
    if (m >= 4 && n >= 8)
      return RunVectorized(
          [=](auto lanes) { AddTiledProduct<decltype(lanes)::value>(a, b, c, m, k, n, c_stride); });
  }
  using Matrix = Eigen::Matrix<Real, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  using View = Eigen::Map<const Matrix>;
  Eigen::Map<Matrix, 0, Eigen::OuterStride<>>(c, m, n, Eigen::OuterStride<>(c_stride)).noalias() +=
      View(a, m, k) * View(b, k, n);
}

template <typename Real>
std::vector<Real> MultiplyMatrices(const Shape& a_shape, const std::vector<Real>& a,
                                   const Shape& b_shape, const std::vector<Real>& b) {
  const MatMulDimensions dimensions = ComputeMatMulDimensions(a_shape, b_shape);
  const Offsets a_indices = ComputeBroadcastIndices(dimensions.a_batch, dimensions.batch);
  const Offsets b_indices = ComputeBroadcastIndices(dimensions.b_batch, dimensions.batch);
  std::vector<Real> result(a_indices.size() * dimensions.m * dimensions.n);
  for (int64_t i = 0; i < std::ssize(a_indices); ++i) {
    AddProduct(a.data() + a_indices[i] * dimensions.m * dimensions.k,
               b.data() + b_indices[i] * dimensions.k * dimensions.n,
               result.data() + i * dimensions.m * dimensions.n, dimensions.m, dimensions.k,
               dimensions.n, dimensions.n);
  }
  return result;
}

template std::vector<double> MultiplyMatrices(const Shape&, const std::vector<double>&,
                                              const Shape&, const std::vector<double>&);
template std::vector<long double> MultiplyMatrices(const Shape&, const std::vector<long double>&,
                                                   const Shape&, const std::vector<long double>&);
template std::vector<double> ComputeMagnitudes(const std::vector<double>&);
template std::vector<long double> ComputeMagnitudes(const std::vector<long double>&);
template void BoundSums(NodeEvaluation<double>&, std::vector<double>, Summation);
template void BoundSums(NodeEvaluation<long double>&, std::vector<long double>, Summation);
template void AddProduct(const double*, const double*, double*, int64_t, int64_t, int64_t, int64_t);
template void AddProduct(const long double*, const long double*, long double*, int64_t, int64_t,
                         int64_t, int64_t);

}  // namespace autoscan
