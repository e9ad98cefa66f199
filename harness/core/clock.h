// The monotonic clock. Its readings are comparable between processes.
#pragma once

#include <chrono>
#include <cstdint>

namespace autoscan {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

inline Seconds GetElapsedTime(Clock::time_point start) { return Clock::now() - start; }

// A clock reading as an integer, for shared memory.
inline int64_t GetMonotonicNanoseconds() {
  return std::chrono::nanoseconds(Clock::now().time_since_epoch()).count();
}

}  // namespace autoscan
