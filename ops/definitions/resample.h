// The per-axis geometry of Resize, resolved from axes, scales, sizes and keep_aspect_ratio_policy.
#pragma once

#include <vector>

#include "ops/graph/operator.h"

namespace autoscan {

struct ResizeAxis {
  int64_t input;
  int64_t output;
  // The scale is stored as a fraction, so it is exact when it is derived from sizes.
  double scale_numerator = 1;
  double scale_denominator = 1;
  double roi_start = 0;
  double roi_end = 1;

  bool is_identity() const {
    return input == output && scale_numerator == scale_denominator && roi_start == 0 &&
           roi_end == 1;
  }
};

// Returns one entry per axis of the input.
std::vector<ResizeAxis> ComputeResizeAxes(const Node& node, Inputs inputs);

}  // namespace autoscan
