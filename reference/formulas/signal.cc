// Reference formulas for Fourier transforms and window functions.
#include "ops/definitions/signal.h"

#include <array>
#include <cmath>
#include <complex>
#include <numbers>

#include "reference/bounds/bounded.h"

namespace autoscan {
namespace {

template <typename Real>
class FourierTransform {
 public:
  FourierTransform(int64_t length, bool is_inverse, const Precision& precision)
      : signal(length), precision_(precision), scale_(is_inverse ? Real{1} / length : 1) {
    for (int64_t i = 0; i < length; ++i)
      roots_of_unity_.push_back(
          std::polar<Real>(1, (is_inverse ? 2 : -2) * std::numbers::pi_v<Real> * i / length));
  }

  // Transforms `signal` and writes the first `bin_count` bins to `y`, `stride` apart.
  // `component_count` is 1 for the real part only, or 2. In a direct summation a term has up to
  // `length` roundings, and the angle, which is at most 2 pi * length, has one.
  void WriteBins(BoundedTensor<Real>& y, int64_t first_index, int64_t stride, int64_t bin_count,
                 int64_t component_count) const {
    const auto length = std::ssize(signal);
    Real magnitude = 0;
    for (const std::complex<Real>& x : signal) magnitude += std::abs(x.real()) + std::abs(x.imag());
    const Real rounding_count = 14 * length + 32;
    const Real error = magnitude * length < precision_.highest
                           ? rounding_count * (precision_.unit_roundoff * magnitude * scale_ +
                                               precision_.underflow_error)
                           : HUGE_VAL;
    for (int64_t k = 0; k < bin_count; ++k) {
      std::array<Real, 2> sum{};
      for (int64_t i = 0, root_index = 0; i < length;
           ++i, root_index += root_index + k < length ? k : k - length) {
        sum[0] += signal[i].real() * roots_of_unity_[root_index].real() -
                  signal[i].imag() * roots_of_unity_[root_index].imag();
        sum[1] += signal[i].real() * roots_of_unity_[root_index].imag() +
                  signal[i].imag() * roots_of_unity_[root_index].real();
      }
      for (int64_t component = 0; component < component_count; ++component)
        StoreBounded<Real>({sum[component] * scale_, error}, y,
                           first_index + k * stride + component);
    }
  }

  std::vector<std::complex<Real>> signal;

 private:
  const Precision& precision_;
  Real scale_;
  std::vector<std::complex<Real>> roots_of_unity_;
};

template <typename Real>
std::complex<Real> GetComplexElement(const BoundedTensor<Real>& x, int64_t offset) {
  return {x.value[offset], x.shape.back() == 2 ? x.value[offset + 1] : 0};
}

template <typename Real>
void Dft(NodeEvaluation<Real>& evaluation) {
  const auto [axis, length] = ComputeDftDimensions(evaluation.node, evaluation.operands);
  const AxisSplit input_split = SplitAtAxis(evaluation.x().shape, axis);
  const AxisSplit output_split = SplitAtAxis(evaluation.y().shape, axis);
  const int64_t component_count = evaluation.y().shape.back();
  FourierTransform<Real> transform(length, evaluation.node["inverse"].boolean(),
                                   evaluation.precision);
  for (int64_t outer = 0; outer < output_split.outer; ++outer) {
    for (int64_t inner = 0; inner < output_split.inner / component_count; ++inner) {
      for (int64_t i = 0; i < length; ++i) {
        // A real output is computed from a one-sided spectrum, whose upper half is omitted.
        const int64_t k = component_count == 1 && i > length / 2 ? length - i : i;
        transform.signal[i] =
            k < input_split.length
                ? GetComplexElement(evaluation.x(),
                                    (outer * input_split.length + k) * input_split.inner +
                                        inner * evaluation.x().shape.back())
                : 0;
        if (k != i) transform.signal[i] = std::conj(transform.signal[i]);
      }
      transform.WriteBins(
          evaluation.y(),
          outer * output_split.length * output_split.inner + inner * component_count,
          output_split.inner, output_split.length, component_count);
    }
  }
}

template <typename Real>
void Stft(NodeEvaluation<Real>& evaluation) {
  const int64_t length = ComputeDftDimensions(evaluation.node, evaluation.operands).length;
  const Shape& input_shape = evaluation.x().shape;
  const Shape& output_shape = evaluation.y().shape;
  FourierTransform<Real> transform(length, false, evaluation.precision);
  for (int64_t frame = 0; frame < output_shape[0] * output_shape[1]; ++frame) {
    const int64_t start =
        frame / output_shape[1] * input_shape[1] +
        frame % output_shape[1] * static_cast<int64_t>(evaluation.inputs[1]->value[0]);
    for (int64_t i = 0; i < length; ++i)
      transform.signal[i] = GetComplexElement(evaluation.x(), (start + i) * input_shape[2]) *
                            (evaluation.inputs[2] != nullptr ? evaluation.inputs[2]->value[i] : 1);
    transform.WriteBins(evaluation.y(), frame * output_shape[2] * 2, 2, output_shape[2], 2);
  }
}

// Computes a0 - a1 cos(t) + a2 cos(2t). ONNX's function body evaluates it in f32, with angles up to
// 4 pi.
template <typename Real>
void ComputeCosineWindow(NodeEvaluation<Real>& evaluation, Real a0, Real a1, Real a2) {
  const int64_t size = evaluation.y().shape[0];
  const int64_t period = evaluation.node["periodic"].boolean() ? size : size - 1;
  for (int64_t i = 0; i < size; ++i) {
    const Real angle = 2 * std::numbers::pi_v<Real> * i / period;
    StoreBounded<Real>({a0 - a1 * std::cos(angle) + a2 * std::cos(2 * angle),
                        period == 0                               ? HUGE_VAL
                        : evaluation.precision.unit_roundoff == 0 ? 0
                                                                  : 0x1p-19},
                       evaluation.y(), i);
  }
}

}  // namespace

template <typename Real>
std::vector<Formula<Real>> MakeSignalFormulas() {
  using enum ErrorPropagation;
  return {
      {"DFT", Dft<Real>, kUnbounded},
      {"STFT", Stft<Real>, kUnbounded},
      {"HannWindow", [](auto& evaluation) { ComputeCosineWindow<Real>(evaluation, 0.5, 0.5, 0); },
       kUnbounded},
      {"HammingWindow",
       [](auto& evaluation) { ComputeCosineWindow<Real>(evaluation, 25.0 / 46, 21.0 / 46, 0); },
       kUnbounded},
      {"BlackmanWindow",
       [](auto& evaluation) { ComputeCosineWindow<Real>(evaluation, 0.42, 0.5, 0.08); },
       kUnbounded},
  };
}

template std::vector<Formula<double>> MakeSignalFormulas();
template std::vector<Formula<long double>> MakeSignalFormulas();

}  // namespace autoscan
