// Runtime dispatch of element loops to the widest vector ISA of the CPU. The build disables
// contraction into fused multiply-adds, so the results are identical on every CPU.
#pragma once

#include <cstddef>
#include <type_traits>

namespace autoscan {

// The number of doubles in a vector register.
template <int Count>
using Lanes = std::integral_constant<int, Count>;

template <typename Loop>
[[gnu::target("avx512f,avx512dq,avx512bw,avx512vl"), gnu::flatten]] void RunWithAvx512(
    const Loop& loop) {
  loop(Lanes<8>());
}

template <typename Loop>
[[gnu::target("avx2"), gnu::flatten]] void RunWithAvx2(const Loop& loop) {
  loop(Lanes<4>());
}

// Calls loop(Lanes<N>()). x87 arithmetic cannot be vectorized, so long double skips the dispatch.
template <typename Real = double, typename Loop>
void RunVectorized(const Loop& loop) {
  if constexpr (!std::is_same_v<Real, long double>) {
    if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw"))
      return RunWithAvx512(loop);
    if (__builtin_cpu_supports("avx2")) return RunWithAvx2(loop);
  }
  loop(Lanes<2>());
}

// Sets output[i] = compute_value(i) for each i below `count`. The local copies prove to the
// compiler that the stores do not alias the captured variables.
template <typename Real, typename To, typename Function>
void GenerateVectorized(To* output, size_t count, const Function& compute_value) {
  RunVectorized<Real>([=](auto /*lanes*/) {
    const Function local_compute_value = compute_value;
    To* const local_output = output;
    for (size_t i = 0, end = count; i < end; ++i) local_output[i] = local_compute_value(i);
  });
}

}  // namespace autoscan
