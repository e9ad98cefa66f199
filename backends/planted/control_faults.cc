// Faults in state, threading and size thresholds, and faults that terminate or block the process.
#include <sched.h>
#include <unistd.h>
#include <xmmintrin.h>

#include <cfenv>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "backends/planted/faults.h"

namespace autoscan::planted {
namespace {

[[noreturn]] void BlockForever() {
  while (true) pause();
}

void TruncateIndexTo16Bits(InterceptedCall& call) {
  call.Run();
  if (CountElements(call.output_shape()) <= 1 << 16) return;
  const Values y = call.ReadOutput();
  call.TransformOutput([&](int64_t i, long double) { return y[i & 0xffff]; });
}

// Like a data race, the failure depends neither on the case nor on a fixed call index in the
// process.
void CorruptOneRunInFifty(InterceptedCall& call) {
  call.Run();
  if (GenerateRandomBits(getpid(), call.call_index()) % 50 == 0)
    call.TransformOutput([](int64_t i, long double y) { return i == 0 ? (y == 7 ? 8 : 7) : y; });
}

// Simulates a second pass that reads an input which the first pass has overwritten in place.
void RereadOverwrittenInput(InterceptedCall& call) {
  call.Run();
  if (call.EnsureOutput().memory() == call.input().memory() && call.input().size() > 2)
    call.TransformOutput([](int64_t, long double y) { return y * y; });
}

// Caches a plan by rank only, so a call with a different `perm` uses a stale plan.
void ReuseStalePlan(InterceptedCall& call) {
  std::vector<Shape>& plan = call.persistent_state();
  const Shape perm = call.node()["perm"].integers();
  const bool is_reused = !plan.empty() && plan[0].size() == perm.size();
  if (!is_reused) plan = {perm};
  call.Run();
  if (!is_reused || plan[0] == perm) return;
  call.WriteOutput(SelectByIndex(
      call.ReadInput(0),
      ExpandOffsets(SelectByIndex(ComputeRowMajorOffsets(call.input().shape), plan[0]))));
}

void ReadFourDimensions(InterceptedCall& call) {
  if (call.input().shape.empty()) std::raise(SIGSEGV);
  call.Run();
}

void DivideByEmptyAxis(InterceptedCall& call) {
  if (call.input().shape[NormalizeAxis(call.node()["axis"].integer(), call.input().shape.size())] ==
      0)
    std::raise(SIGFPE);
  call.Run();
}

void WaitForMissingThread(InterceptedCall& call) {
  if (call.input().dtype == Dtype::kF64 && call.input().shape.size() > 3) BlockForever();
  call.Run();
}

void SpinOnEmptyVector(InterceptedCall& call) {
  while (call.input().shape == Shape{0}) sched_yield();
  call.Run();
}

void CrashOnRowMajor(InterceptedCall& call) {
  if (std::ranges::is_sorted(call.input().layout.tag)) std::raise(SIGSEGV);
  call.Run();
}

void FailToCompileVectorSelect(InterceptedCall& call) {
  if (call.input(1).dtype == Dtype::kF16 && CountElements(call.output_shape()) >= 4) {
    return call.SetErrorStatus(AUTOSCAN_BUILD_ERROR,
                               "<source>:12:9: error: no matching function for call to 'select'");
  }
  call.Run();
}

void LeakFloatingPointMode(InterceptedCall& call) {
  call.Run();
  std::fesetround(FE_TOWARDZERO);
  _mm_setcsr(_mm_getcsr() | 0x8040);  // Flush to zero, and denormals are zero.
}

void ExitProcess(InterceptedCall& /*s*/) {
  std::puts("giving up \x1b[31m<now>");
  std::exit(0);
}

}  // namespace

std::vector<Fault> ListControlFaults() {
  return {
      // Threads and size thresholds.
      {"16-bit-index", "Relu", "wrong-value", TruncateIndexTo16Bits},
      {"one-run-in-50", "Mul", "nondeterministic", CorruptOneRunInFifty},
      {"waits-for-missing-thread", "ReduceSum", "hang", WaitForMissingThread},
      // State and aliasing.
      {"two-passes-in-place", "Softmax", "wrong-value", RereadOverwrittenInput},
      {"stale-plan", "Transpose", "wrong-value", ReuseStalePlan},
      // Rank 0 and empty tensors.
      {"reads-four-dimensions", "Sigmoid", "crash", ReadFourDimensions},
      {"divides-by-empty-axis", "Softmax", "crash", DivideByEmptyAxis},
      // Generated code.
      {"select-does-not-compile", "Where", "build-error", FailToCompileVectorSelect},
      // Faults that the harness must recover from.
      {"always-crashes", "", "crash", [](InterceptedCall&) { std::abort(); }},
      {"always-hangs", "", "hang", [](InterceptedCall&) { BlockForever(); }},
      {"spins-on-empty-vector", "", "hang", SpinOnEmptyVector},
      {"crashes-on-row-major", "", "crash", CrashOnRowMajor},
      {"always-exits", "", "crash", ExitProcess},
      {"leaves-floating-point-mode", "", "", LeakFloatingPointMode},
  };
}

}  // namespace autoscan::planted
