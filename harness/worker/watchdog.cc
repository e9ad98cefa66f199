#include "harness/worker/watchdog.h"

#include <algorithm>
#include <utility>

namespace autoscan {
namespace {

// autoscan's own code does not hang, but it can block on a lock that a backend left held.
constexpr Seconds kHarnessTimeout{600};
constexpr Seconds kMinShortCpuTimeout{0.008};
// Wider than the CPU limit, because a busy machine may not schedule the worker.
constexpr Seconds kMinShortWallTimeout{0.1};

}  // namespace

Seconds Watchdog::GetSlowestCall() const {
  return std::max(slowest_call_, Seconds(process_.shared_state().slowest_call));
}

std::optional<Seconds> Watchdog::GetExceededTimeout() {
  const SharedWorkerState& shared_state = process_.shared_state();
  const int64_t call_start = shared_state.call_start;
  const bool expects_hang = use_short_timeout_ || shared_state.expects_hang;
  const int64_t call_count = shared_state.call_count;
  const bool is_new_call = std::exchange(last_call_count_, call_count) != call_count;
  if (is_new_call || call_start != 0) last_activity_ = Clock::now();
  if (call_start == 0)
    return GetElapsedTime(last_activity_) > kHarnessTimeout ? std::optional(timeout_)
                                                            : std::nullopt;
  if (is_new_call) cpu_time_at_call_start_ = Seconds(process_.GetCpuSeconds());

  const Seconds wall_time = std::chrono::nanoseconds(GetMonotonicNanoseconds() - call_start);
  if (wall_time > timeout_) return timeout_;
  if (!expects_hang) return std::nullopt;
  const Seconds expected_duration = GetSlowestCall() * shared_state.case_weight;
  const Seconds cpu_time =
      std::min(wall_time, Seconds(process_.GetCpuSeconds()) - cpu_time_at_call_start_);
  if (const Seconds limit = kMinShortCpuTimeout + 2 * expected_duration; cpu_time > limit)
    return limit;
  if (const Seconds limit = kMinShortWallTimeout + 5 * expected_duration; wall_time > limit)
    return limit;
  return std::nullopt;
}

}  // namespace autoscan
