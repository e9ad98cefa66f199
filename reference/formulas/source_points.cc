#include "reference/formulas/source_points.h"

#include <cmath>
#include <functional>

namespace autoscan {
namespace {

// The roundings in a coordinate: the scale, a division of 2.5 ULP, and the additions before and
// after the division.
constexpr double kCoordinateRoundings = 8;

bool IsPowerOfTwo(long double x) {
  int exponent = 0;
  return std::frexp(x, &exponent) == 0.5;
}

// x_original = (x_resized + shift) * numerator / denominator + offset
struct AffineMap {
  long double shift = 0;
  long double numerator = 0;
  long double denominator = 1;
  long double offset = 0;
  // The magnitude of any other intermediate value that is rounded.
  long double intermediate_magnitude = 0;
};

AffineMap MakeCoordinateMap(const ResizeAxis& axis, std::string_view transformation) {
  const auto input_length = static_cast<long double>(axis.input);
  const long double scale_numerator = axis.scale_numerator;
  const long double scale_denominator = axis.scale_denominator;
  // ONNX's tests use length_resized before it is rounded to an integer.
  const long double resized_length = input_length * scale_numerator / scale_denominator;
  if (transformation == "asymmetric") return {0, scale_denominator, scale_numerator};
  if (transformation == "tf_half_pixel_for_nn") return {0.5, scale_denominator, scale_numerator};
  if (transformation == "align_corners") {
    return axis.output > 1 ? AffineMap{0, input_length - 1, resized_length - 1} : AffineMap{};
  }
  if (transformation == "tf_crop_and_resize") {
    const long double start = axis.roi_start * (input_length - 1);
    const long double end = axis.roi_end * (input_length - 1);
    const long double intermediate_magnitude = std::abs(start) + std::abs(end);
    if (axis.output > 1) return {0, end - start, resized_length - 1, start, intermediate_magnitude};
    return {.offset = (start + end) / 2, .intermediate_magnitude = intermediate_magnitude};
  }
  if (transformation == "pytorch_half_pixel" && axis.output <= 1) return {};
  if (transformation != "half_pixel_symmetric")
    return {0.5, scale_denominator, scale_numerator, -0.5};
  const long double adjustment = static_cast<long double>(axis.output) / resized_length;
  return {0.5, scale_denominator, scale_numerator, input_length / 2 * (1 - adjustment) - 0.5,
          input_length};
}

}  // namespace

std::vector<SourcePoint> ComputeSourcePoints(const ResizeAxis& axis,
                                             std::string_view transformation) {
  const AffineMap map =
      axis.is_identity() ? AffineMap{0, 1} : MakeCoordinateMap(axis, transformation);
  const bool is_cropped = transformation == "tf_crop_and_resize" && !axis.is_identity();
  const bool is_exact_map = map.intermediate_magnitude == 0 &&
                            axis.input * axis.output < (1 << 22) &&
                            (map.numerator == 0 || IsPowerOfTwo(map.numerator / map.denominator));
  const auto last_position = static_cast<long double>(axis.input - 1);
  std::vector<SourcePoint> points(axis.output);
  long double resized_position = 0;
  for (SourcePoint& point : points) {
    point.coordinate =
        (resized_position + map.shift) * map.numerator / map.denominator + map.offset;
    point.coordinate_error =
        kCoordinateRoundings * 0x1p-24 *
        static_cast<double>(std::abs(point.coordinate) + map.intermediate_magnitude + 1);
    point.is_exact = is_exact_map || (resized_position + map.shift == 0 && map.offset == 0);
    const long double margin = std::min(point.coordinate, last_position - point.coordinate);
    point.is_on_edge = is_cropped && !point.is_exact && std::abs(margin) <= point.coordinate_error;
    point.is_outside = is_cropped && margin < 0 && !point.is_on_edge;
    ++resized_position;
  }
  return points;
}

}  // namespace autoscan
