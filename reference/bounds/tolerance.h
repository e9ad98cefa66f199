// The rules that limit a result's distance from the exact value. docs/tolerances.md derives them.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "ops/tensor/dtype.h"

namespace autoscan {

enum class ToleranceRule : uint8_t { kExact, kUlp, kAccumulate, kAllclose };

inline constexpr std::array<std::string_view, 4> kToleranceRuleNames = {"exact", "ulp",
                                                                        "accumulate", "allclose"};

// Floats narrower than f32 accumulate in f32, and every other dtype accumulates in itself.
inline constexpr std::array<Dtype, kDtypes.size()> kDefaultAccumulators = [] {
  std::array<Dtype, kDtypes.size()> accumulators{};
  for (const DtypeInfo& info : kDtypes) {
    const bool is_narrow_float =
        IsFloat(info.dtype) && info.bit_width < GetDtypeInfo(Dtype::kF32).bit_width;
    accumulators[std::to_underlying(info.dtype)] = is_narrow_float ? Dtype::kF32 : info.dtype;
  }
  return accumulators;
}();

struct Tolerance {
  ToleranceRule rule = ToleranceRule::kExact;
  // The dtype in which a kernel may do its arithmetic, indexed by std::to_underlying(dtype).
  std::array<Dtype, kDtypes.size()> accumulators = kDefaultAccumulators;
  // Allowed error in ULPs of the accumulator. Under kAccumulate, it applies to each summed term.
  double ulps = 0;
  double floor = 0;    // Allowed absolute error, in epsilons of the accumulator.
  bool flush = false;  // Results below the accumulator's smallest normal number may become 0.
  double atol = 0;
  double rtol = 0;
  std::string rationale;

  Dtype GetAccumulator(Dtype dtype) const { return accumulators[std::to_underlying(dtype)]; }
};

}  // namespace autoscan
