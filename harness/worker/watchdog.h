// Detects a hung worker during one request.
#pragma once

#include <optional>

#include "harness/core/clock.h"
#include "harness/worker/process.h"

namespace autoscan {

class Watchdog {
 public:
  // A call that is expected to hang gets a small multiple of `slowest_call`, which is per unit of
  // case weight, in place of `timeout`. With `use_short_timeout`, every call is expected to hang.
  Watchdog(const WorkerProcess& process, Seconds timeout, bool use_short_timeout,
           Seconds slowest_call)
      : process_(process),
        timeout_(timeout),
        use_short_timeout_(use_short_timeout),
        slowest_call_(slowest_call) {}

  // Poll this every few milliseconds. Returns the timeout that has expired, if one has.
  std::optional<Seconds> GetExceededTimeout();
  Seconds GetSlowestCall() const;

 private:
  const WorkerProcess& process_;
  Seconds timeout_;
  bool use_short_timeout_;
  Seconds slowest_call_;
  int64_t last_call_count_ = -1;
  Clock::time_point last_activity_ = Clock::now();
  Seconds cpu_time_at_call_start_{};  // Sampled when the running call was first seen.
};

}  // namespace autoscan
