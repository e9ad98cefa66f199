// An exponential function without branches or calls, so that a loop over it can be vectorized.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>

namespace autoscan {

// Returns exp(x) for x <= 0 or NaN, with a relative error below 1e-14. Returns 0 for x < -708.
inline double ExpOfNegative(double x) {
  constexpr double kRoundingShift = 0x1.8p52;
  constexpr double kLn2High = 0x1.62e42fee00000p-1;
  constexpr double kLn2Low = 0x1.a39ef35793c76p-33;
  const double shifted = x * std::numbers::log2e + kRoundingShift;
  const double power = shifted - kRoundingShift;
  const double remainder = x - power * kLn2High - power * kLn2Low;
  // The even and the odd terms of the Taylor series form two independent dependency chains, which
  // the CPU evaluates in parallel.
  const double square = remainder * remainder;
  double even_terms = 1.0 / 479001600;
  double odd_terms = 0;
  double factorial = 479001600;
#pragma GCC unroll 6
  for (int term = 12; term > 0; term -= 2) {
    factorial /= term;
    odd_terms = (term == 12 ? 0 : odd_terms * square) + 1 / factorial;
    factorial /= term - 1;
    even_terms = even_terms * square + 1 / factorial;
  }
  const double series = even_terms + odd_terms * remainder;
  const auto scale = std::bit_cast<double>((std::bit_cast<uint64_t>(shifted) + 1023) << 52);
  return x < -708 ? 0 : series * scale;
}

inline long double ExpOfNegative(long double x) { return std::exp(x); }

}  // namespace autoscan
