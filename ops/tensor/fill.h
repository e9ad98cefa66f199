// Tensor data as a pure function of a seed and a mode, from a counter-based random generator.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "ops/tensor/tensor.h"

namespace autoscan {

// Ordered by complexity: the shrinker moves toward the first enumerator.
enum class FillMode : uint8_t {
  kOrdinary,       // Uniform in [-2, 2); integers up to 100 in magnitude.
  kSmallIntegers,  // Magnitudes up to 4, so that sums are exact in every order.
  kTies,           // Three values.
  kConstant,       // One value.
  kOffset,         // A large mean with a small spread.
  kWide,           // Exponents from a randomly selected range.
  kSpecial,        // kOrdinary, with isolated NaNs, infinities, zeros and dtype limits.
  kSpecialSlice,   // kOrdinary, with one special value in a whole slice.
};

inline constexpr std::array<std::string_view, 8> kFillModeNames = {
    "ordinary", "small-integers", "ties", "constant", "offset", "wide", "special", "special-slice"};

// The closed interval that contains every element. A domain excludes NaN.
struct Domain {
  double low;
  double high;

  bool operator==(const Domain&) const = default;
};

struct Fill {
  uint64_t seed = 0;
  FillMode mode = FillMode::kOrdinary;
  std::optional<Domain> domain;

  bool operator==(const Fill&) const = default;
};

Tensor GenerateTensor(Dtype dtype, const Shape& shape, const Fill& fill);

// Throws InputError if `domain` contains no value of `dtype`.
void CheckDomain(Dtype dtype, const Domain& domain);

// Maps each element into `domain`. Integers wrap around if the domain is narrower than 2^31.
// Otherwise an element is negated if that suffices, and clamped if not. Throws InputError if
// `domain` contains no value of the tensor's dtype.
void RestrictToDomain(Tensor& tensor, const Domain& domain);

// Returns output number `index` of the SplitMix64 stream with the initial state `seed`.
constexpr uint64_t GenerateRandomBits(uint64_t seed, uint64_t index) {
  uint64_t bits = seed + (index + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

}  // namespace autoscan
