// The measurements of `bench`. A ratio is the second backend's time divided by the first's.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace autoscan {

// A ratio with its 99% confidence interval.
struct Ratio {
  double value = 1;
  double low = 1;
  double high = 1;
};

struct Timing {
  std::string op;
  std::string summary;
  std::string dtype;
  std::string layout;
  // The larger of the arithmetic operation count and the element count.
  double operation_count = 0;
  std::array<double, 2> seconds{};
  std::array<std::string, 2> kernels;
  Ratio ratio;
  // For each backend: its time per operation divided by the median of the neighboring cases, if
  // that is a performance cliff, and otherwise 0.
  std::array<double, 2> cliffs{};
};

struct OperatorSpeed {
  std::string op;
  int64_t cases = 0;
  Ratio ratio;
  bool is_slower = false;  // True if the whole confidence interval exceeds the threshold.
};

struct SpeedReport {
  std::array<std::string, 2> backends;
  double threshold = 0;
  std::vector<OperatorSpeed> operators;
  std::vector<Timing> timings;
};

// Each round starts new worker processes, because the memory layout of a process affects its speed.
inline constexpr int kRoundCount = 8;
using RoundValues = std::array<double, kRoundCount>;

// Returns the geometric mean and its confidence interval, from the logarithm of each round's ratio.
Ratio EstimateRatio(const RoundValues& log_ratios);

// Sets Timing::cliffs for the timings whose time per operation is far above the median of
// `neighbors`.
void MarkCliffs(std::span<Timing> neighbors);

}  // namespace autoscan
