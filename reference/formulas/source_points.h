// Maps each position of a resized axis to a coordinate on the input axis.
#pragma once

#include <string_view>
#include <vector>

#include "ops/definitions/resample.h"

namespace autoscan {

struct SourcePoint {
  long double coordinate;
  // The maximum error of a kernel that computes the coordinate in f32, the type of ONNX's scales.
  double coordinate_error;
  bool is_exact;  // Every f32 formula computes the coordinate without rounding.
  // For tf_crop_and_resize only: whether the coordinate is outside the input, and whether it is so
  // close to the edge that a rounding error may put it on either side.
  bool is_outside;
  bool is_on_edge;
};

std::vector<SourcePoint> ComputeSourcePoints(const ResizeAxis& axis,
                                             std::string_view transformation);

}  // namespace autoscan
