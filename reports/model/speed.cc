#include "reports/model/speed.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace autoscan {
namespace {

// Student's t for a 99% confidence interval, with kRoundCount - 1 degrees of freedom.
constexpr double kStudentT = 3.499;
static_assert(kRoundCount == 8);

// The smallest multiple of the median time per operation that counts as a performance cliff.
constexpr double kMinCliffFactor = 4;
// Below this time, the fixed overhead of a call dominates the cost of its operations.
constexpr double kMinCliffSeconds = 2e-5;

}  // namespace

Ratio EstimateRatio(const RoundValues& log_ratios) {
  const double mean = std::accumulate(log_ratios.begin(), log_ratios.end(), 0.0) / kRoundCount;
  double squared_deviation_sum = 0;
  for (const double value : log_ratios) squared_deviation_sum += (value - mean) * (value - mean);
  const double margin =
      kStudentT * std::sqrt(squared_deviation_sum / (kRoundCount - 1) / kRoundCount);
  return {std::exp(mean), std::exp(mean - margin), std::exp(mean + margin)};
}

void MarkCliffs(std::span<Timing> neighbors) {
  for (size_t backend_index = 0; backend_index < 2 && neighbors.size() >= 3; ++backend_index) {
    const auto get_cost = [backend_index](const Timing& timing) {
      return timing.seconds[backend_index] / timing.operation_count;
    };
    std::vector<double> costs(neighbors.size());
    std::ranges::transform(neighbors, costs.begin(), get_cost);
    std::ranges::sort(costs);
    for (Timing& timing : neighbors) {
      const double factor = get_cost(timing) / costs[(costs.size() - 1) / 2];
      if (factor >= kMinCliffFactor && timing.seconds[backend_index] >= kMinCliffSeconds)
        timing.cliffs[backend_index] = factor;
    }
  }
}

}  // namespace autoscan
