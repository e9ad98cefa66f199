// The filters of linear and cubic interpolation.
#pragma once

#include <cmath>

namespace autoscan {

// Maps the distance `t` from the source point to an interpolation weight.
struct InterpolationFilter {
  bool is_cubic;
  double a;  // The cubic filter's coefficient, cubic_coeff_a in ONNX.
  bool exclude_outside;
  double unit_roundoff;  // The unit roundoff of the weights.

  double radius() const { return is_cubic ? 2 : 1; }
  double max_slope() const { return is_cubic ? 1.5 + std::abs(a) : 1; }
  // The terms of the cubic reach 20a and cancel, so their rounding errors far exceed the rounding
  // error of the resulting weight.
  double weight_error() const { return (is_cubic ? 4 + 128 * std::abs(a) : 4) * unit_roundoff; }

  long double operator()(long double t) const {
    if (t >= radius()) return 0;
    if (!is_cubic) return 1 - t;
    return t <= 1 ? ((a + 2) * t - (a + 3)) * t * t + 1 : a * (((t - 5) * t + 8) * t - 4);
  }
};

}  // namespace autoscan
