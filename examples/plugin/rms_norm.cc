// RMSNormalization over the last axis, with a sum that is unrolled by four.
// The kernel has an intentional bug. Define MENDED to build the corrected version.
#include <autoscan_plugin.h>

#include <array>
#include <cmath>

namespace {

float ComputeSumOfSquares(const float* row, int64_t length) {
  std::array<float, 4> partial_sums{};
  int64_t i = 0;
  for (; i + 4 <= length; i += 4) {
    for (int lane = 0; lane < 4; ++lane) partial_sums[lane] += row[i + lane] * row[i + lane];
  }
#ifdef MENDED
  for (; i < length; ++i) partial_sums[0] += row[i] * row[i];
#else
  // The bug: the remainder loop overwrites the partial sums. The result is wrong only if `length`
  // is greater than 4 and not a multiple of 4.
  for (; i < length; ++i) partial_sums[i % 4] = row[i] * row[i];
#endif
  return (partial_sums[0] + partial_sums[1]) + (partial_sums[2] + partial_sums[3]);
}

void RunRmsNorm(autoscan::plugin::Call& call) {
  const auto x = call.input<float>(0);
  const auto scale = call.input<float>(1);
  const auto y = call.output<float>(0, x.shape());
  const int64_t length = x.dim(-1);
  const auto epsilon = static_cast<float>(call.real("epsilon"));
  for (int64_t row_offset = 0; row_offset < x.size(); row_offset += length) {
    const float mean_square =
        ComputeSumOfSquares(&x[row_offset], length) / static_cast<float>(length);
    const float root_mean_square = std::sqrt(mean_square + epsilon);
    for (int64_t i = 0; i < length; ++i)
      y[row_offset + i] = x[row_offset + i] / root_mean_square * scale[i];
  }
}

}  // namespace

AUTOSCAN_PLUGIN({"RMSNormalization", RunRmsNorm,
                 "dtype(X) == 'f32' and dtype(scale) == 'f32' and axis == -1 and "
                 "shape(scale) == [dim(X, -1)]"})
