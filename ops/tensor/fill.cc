#include "ops/tensor/fill.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#include "ops/base/error.h"
#include "ops/base/vectorized.h"

namespace autoscan {
namespace {

// Returns a uniform integer in [0, count), from the high 32 bits of `bits`.
int MapToRange(uint64_t bits, int count) { return static_cast<int>(((bits >> 32) * count) >> 32); }

// Returns a uniform value in [1, 2), from the low 52 bits of `bits`.
double MakeSignificand(uint64_t bits) {
  return std::bit_cast<double>(0x3ff0000000000000 | (bits & 0xfffffffffffff));
}

double MakePowerOfTwo(int exponent) {
  return std::bit_cast<double>(static_cast<uint64_t>(exponent + 1023) << 52);
}

// Generates one tensor. It uses only exact or correctly rounded operations, so that the data is
// identical on every machine.
class TensorGenerator {
 public:
  TensorGenerator(Dtype dtype, const Shape& shape, uint64_t seed)
      : tensor_(MakeZeroTensor(dtype, shape)),
        info_(GetDtypeInfo(dtype)),
        element_count_(CountElements(shape)),
        element_seed_(GenerateRandomBits(seed, 0)),
        parameter_seed_(GenerateRandomBits(seed, 1)) {}

  Tensor Generate(FillMode mode) && {
    if (element_count_ == 0) return std::move(tensor_);
    if (tensor_.dtype == Dtype::kBool && mode != FillMode::kConstant) mode = FillMode::kOrdinary;
    switch (mode) {
      case FillMode::kSmallIntegers: FillUniformIntegers(4); break;
      case FillMode::kTies: FillFromValueSet(3); break;
      case FillMode::kConstant: FillFromValueSet(1); break;
      case FillMode::kOffset: FillAroundLargeMean(); break;
      case FillMode::kWide: IsFloat(tensor_.dtype) ? FillWideFloats() : FillWideIntegers(); break;
      default: FillOrdinary();
    }
    if (mode == FillMode::kSpecial) InsertSpecialValues();
    if (mode == FillMode::kSpecialSlice) FillSpecialSlice();
    return std::move(tensor_);
  }

 private:
  // Draws an integer in [0, count) that applies to the whole tensor.
  int DrawParameter(int64_t count) {
    return MapToRange(GenerateRandomBits(parameter_seed_, parameter_count_++),
                      static_cast<int>(count));
  }
  bool IsSigned() const { return info_.lowest < 0; }
  long double GetMaxMagnitude() const { return info_.has_infinity ? HUGE_VALL : info_.highest; }

  template <typename Real, typename Function>
  void FillElements(const Function& make_value) {
    std::array<Real, 1024> chunk;
    for (size_t first_index = 0; first_index < element_count_; first_index += chunk.size()) {
      const size_t length = std::min(chunk.size(), element_count_ - first_index);
      GenerateVectorized<Real>(chunk.data(), length, [=, element_seed = element_seed_](size_t i) {
        return make_value(GenerateRandomBits(element_seed, first_index + i));
      });
      StoreElements<Real>({chunk.data(), length}, first_index, tensor_);
    }
  }

  void FillUniformIntegers(int max_magnitude) {
    const int max_value = static_cast<int>(std::min<long double>(max_magnitude, info_.highest));
    const int min_value = IsSigned() ? -max_value : 0;
    FillElements<double>(
        [=](uint64_t bits) { return min_value + MapToRange(bits, max_value - min_value + 1); });
  }

  void FillOrdinary() {
    if (!IsFloat(tensor_.dtype)) return FillUniformIntegers(100);
    FillElements<double>([](uint64_t bits) { return (MakeSignificand(bits) - 1.5) * 4; });
  }

  void FillFromValueSet(int count) {
    std::array<double, 3> values{};
    for (double& value : values) {
      value = IsFloat(tensor_.dtype)
                  ? (DrawParameter(61) - 30) / 10.0
                  : DrawParameter(info_.digits == 1 ? 2 : 13) - (IsSigned() ? 6 : 0);
    }
    FillElements<double>([=](uint64_t bits) { return values[MapToRange(bits, count)]; });
  }

  void FillAroundLargeMean() {
    const int sign = IsSigned() && DrawParameter(4) == 0 ? -1 : 1;
    if (IsFloat(tensor_.dtype)) {
      const double mean =
          sign * 1.25 * MakePowerOfTwo(3 + DrawParameter(std::min(info_.digits - 5, 27)));
      return FillElements<double>(
          [=](uint64_t bits) { return mean + (MakeSignificand(bits) - 1.5) * 4; });
    }
    // The mean is a power of two, where narrower integers overflow and floats lose precision.
    const auto mean =
        static_cast<long double>(uint64_t{1} << (4 + DrawParameter(info_.digits - 4)));
    const auto fill_around = [this]<typename Real>(Real center) {
      FillElements<Real>([=](uint64_t bits) { return center + (MapToRange(bits, 9) - 4); });
    };
    info_.digits > 53 ? fill_around(sign * mean) : fill_around(static_cast<double>(sign * mean));
  }

  void FillWideFloats() {
    const int max_exponent = std::ilogb(info_.highest);
    const std::array exponent_limits = {3, 6, 10, max_exponent / 3, max_exponent};
    const int high = exponent_limits[DrawParameter(exponent_limits.size())];
    const int low = high == max_exponent ? info_.min_exponent - info_.digits + 1 : -high;
    const auto max_magnitude = static_cast<double>(GetMaxMagnitude());
    FillElements<double>([=](uint64_t bits) {
      const int exponent = low + MapToRange(bits * 0x9e3779b97f4a7c15, high - low + 1);
      // Two factors, because MakePowerOfTwo cannot return a subnormal value.
      const double value = std::min(MakeSignificand(bits) * MakePowerOfTwo(exponent / 2) *
                                        MakePowerOfTwo(exponent - exponent / 2),
                                    max_magnitude);
      return std::bit_cast<double>(std::bit_cast<uint64_t>(value) | (bits >> 63 << 63));
    });
  }

  void FillWideIntegers() {
    // Half the width keeps products in range; the full width reaches the limits of the dtype.
    const std::array widths = {info_.digits / 2, info_.digits - 2, info_.digits};
    const int max_width = widths[DrawParameter(widths.size())];
    const bool is_signed = IsSigned();
    const auto fill = [=, this]<typename Real>(Real /*type*/) {
      FillElements<Real>([=](uint64_t bits) {
        const int width = 1 + MapToRange(bits * 0x9e3779b97f4a7c15, max_width);
        const auto magnitude = static_cast<Real>(bits >> (64 - width));
        return is_signed && (bits & 1) != 0 ? -magnitude : magnitude;
      });
    };
    max_width > 53 ? fill(0.0L) : fill(0.0);
  }

  long double DrawSpecialValue() {
    if (IsFloat(tensor_.dtype)) {
      // A dtype without NaN or infinity gets its extreme values instead.
      const long double infinity = GetMaxMagnitude();
      const long double nan = info_.nan_encoding == NanEncoding::kNone ? infinity : NAN;
      const auto values = std::to_array<long double>(
          {nan, nan, infinity, infinity, -infinity, -infinity, 0.0, -0.0, info_.highest,
           info_.lowest, GetMinNormal(tensor_.dtype), GetMinSubnormal(tensor_.dtype)});
      return values[DrawParameter(values.size())];
    }
    const auto values = std::to_array<long double>({info_.lowest, info_.lowest, info_.highest,
                                                    info_.highest, 0, -1, 0x1p15L, 0x1p24L + 1,
                                                    0x1p31L, 0x1p32L + 1, 0x1p53L + 1, 0x1p63L});
    return std::clamp(values[DrawParameter(values.size())], info_.lowest, info_.highest);
  }

  void StoreElement(size_t index, long double value) {
    StoreElements<long double>({&value, 1}, index, tensor_);
  }

  // Inserts so few special values that most sums stay finite. The last element is selected more
  // often, because it is in the tail of a vectorized loop.
  void InsertSpecialValues() {
    const auto count = static_cast<int64_t>(element_count_);
    for (int remaining_count = 1 + DrawParameter(std::min<int64_t>(2 + count / 16, 16));
         remaining_count > 0; --remaining_count) {
      const size_t index = DrawParameter(4) == 0 ? count - 1 : DrawParameter(count);
      StoreElement(index, DrawSpecialValue());
    }
  }

  // A slice at one index of one axis contains whole rows and windows along every other axis.
  void FillSpecialSlice() {
    const long double value = DrawSpecialValue();
    const size_t axis = DrawParameter(std::ssize(tensor_.shape) + 1);
    AxisOffsets axes = ComputeRowMajorOffsets(tensor_.shape);
    if (axis < axes.size()) axes[axis] = {axes[axis][DrawParameter(tensor_.shape[axis])]};
    const Offsets slice = ExpandOffsets(axes);
    Tensor values = MakeZeroTensor(tensor_.dtype, {std::ssize(slice)});
    StoreElements<long double>(std::vector(slice.size(), value), 0, values);
    ScatterBytes(values.bytes.data(), slice, info_.byte_count, tensor_.bytes.data());
  }

  Tensor tensor_;
  const DtypeInfo& info_;
  size_t element_count_;
  uint64_t element_seed_;
  uint64_t parameter_seed_;
  uint64_t parameter_count_ = 0;
};

// Returns the largest finite value of `dtype` that is at most `x`.
long double RoundDown(Dtype dtype, long double x) {
  x = std::min(x, GetDtypeInfo(dtype).highest);
  if (!IsFloat(dtype)) return std::floor(x);
  if (x == 0) return x;
  const int ulp_exponent =
      std::max(std::ilogb(x), GetDtypeInfo(dtype).min_exponent) - GetDtypeInfo(dtype).digits + 1;
  return std::ldexp(std::floor(std::ldexp(x, -ulp_exponent)), ulp_exponent);
}

// Returns the minimum and the maximum value of `dtype` in `domain`.
std::pair<long double, long double> ComputeDomainBounds(Dtype dtype, const Domain& domain) {
  const DtypeInfo& info = GetDtypeInfo(dtype);
  const long double high = RoundDown(dtype, domain.high);
  const long double low = domain.low <= info.lowest || domain.low > info.highest
                              ? std::max<long double>(info.lowest, domain.low)
                          : IsFloat(dtype) ? -RoundDown(dtype, -domain.low)
                                           : std::ceil(domain.low);
  if (!(low <= high))
    throw InputError("domain [{}, {}] contains no {} value", domain.low, domain.high, info.name);
  return {low, high};
}

template <typename Real>
void RestrictToInterval(Tensor& tensor, Real low, Real high) {
  std::vector<Real> values = WidenElements<Real>(tensor);
  if (IsInteger(tensor.dtype) && high - low < 0x1p31) {
    const auto count = static_cast<int64_t>(high - low) + 1;
    for (Real& value : values) {
      if (value >= low && value <= high) continue;
      value = low + (static_cast<int64_t>(std::clamp<Real>(value - low, -0x1p62, 0x1p62)) % count +
                     count) %
                        count;
    }
  } else {
    for (Real& value : values) {
      const bool is_negation_in_range =
          !(value >= low && value <= high) && -value >= low && -value <= high;
      value = std::clamp<Real>(std::isnan(value)      ? 0
                               : is_negation_in_range ? -value
                                                      : value,
                               low, high);
    }
  }
  StoreElements<Real>(values, 0, tensor);
}

}  // namespace

Tensor GenerateTensor(Dtype dtype, const Shape& shape, const Fill& fill) {
  Tensor tensor = TensorGenerator(dtype, shape, fill.seed).Generate(fill.mode);
  if (fill.domain) RestrictToDomain(tensor, *fill.domain);
  return tensor;
}

void CheckDomain(Dtype dtype, const Domain& domain) { ComputeDomainBounds(dtype, domain); }

void RestrictToDomain(Tensor& tensor, const Domain& domain) {
  const auto [low, high] = ComputeDomainBounds(tensor.dtype, domain);
  GetDtypeInfo(tensor.dtype).digits > 53
      ? RestrictToInterval(tensor, low, high)
      : RestrictToInterval(tensor, static_cast<double>(low), static_cast<double>(high));
}

}  // namespace autoscan
