// The memory that a worker shares with its parent. However the worker dies, the parent can read
// which cases it had finished and what it was doing.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "harness/core/verdict.h"

namespace autoscan {

// Cases are scheduled, and divided among shards, in blocks of this many.
inline constexpr int64_t kBlockSize = 64;
// Enough to reach the backend's frames from inside abort() or std::terminate().
inline constexpr size_t kMaxStackFrames = 24;

// Truncates to `Capacity` - 1 bytes.
template <size_t Capacity>
struct FixedString {
  std::array<char, Capacity> characters;

  void Set(std::string_view text) {
    const size_t size = text.copy(characters.data(), Capacity - 1);
    characters[size] = '\0';
  }
  std::string_view view() const {
    return {characters.data(), strnlen(characters.data(), Capacity)};
  }
};

// The fields of a Verdict that a worker computes, in a trivially copyable form. Every verdict
// crosses the process boundary in this form, so a scan and a shrinker see the same message.
struct PackedVerdict {
  Outcome outcome;
  FailureKind kind;
  bool is_padding_failure;
  uint32_t waiver_mask;
  float ulps;
  float tolerance_fraction;
  double relative_error;
  FixedString<128> kernel;
  FixedString<16> fault_site;
  FixedString<8192> message;  // Long enough for a compiler's diagnostics.

  void Pack(const Verdict& verdict) {
    outcome = verdict.outcome;
    kind = verdict.kind;
    is_padding_failure = verdict.is_padding_failure;
    waiver_mask = verdict.waiver_mask;
    ulps = verdict.ulps;
    tolerance_fraction = verdict.tolerance_fraction;
    relative_error = verdict.relative_error;
    kernel.Set(verdict.kernel);
    fault_site.Set(verdict.fault_site);
    message.Set(verdict.message);
  }

  Verdict Unpack() const {
    return {.outcome = outcome,
            .kind = kind,
            .message = std::string(message.view()),
            .kernel = std::string(kernel.view()),
            .fault_site = std::string(fault_site.view()),
            .relative_error = relative_error,
            .is_padding_failure = is_padding_failure,
            .waiver_mask = waiver_mask,
            .ulps = ulps,
            .tolerance_fraction = tolerance_fraction};
  }
};

struct SharedWorkerState {
  struct CaseRecord {
    bool is_nonempty;
    uint64_t rule_mask;  // Bit i is set if the case passed and matches the operator's known rule i.
    FixedString<640> coverage_features;
    PackedVerdict verdict;
  };

  // A tensor or a workspace, and the accessible range [begin, end) between its guard pages.
  struct Region {
    FixedString<32> name;
    uintptr_t begin;
    uintptr_t end;
    uintptr_t data;
    size_t byte_count;
  };

  struct StackFrame {
    FixedString<128> module;  // The base name of a shared library; empty for the executable.
    // Of the function's start, from the load address. 0 if it has no unwind information.
    uintptr_t function_offset;
  };

  // GetMonotonicNanoseconds() at the start of the running backend call; 0 outside a call.
  std::atomic<int64_t> call_start;
  bool expects_hang;        // The running case is in a region where a hang has been confirmed.
  bool is_closing;          // The backend's close() is running.
  bool is_row_major_rerun;  // The running call is for the row-major variant of the case.
  int64_t call_count;
  double case_weight;   // The cost of the running case, where a small case costs 1.
  double slowest_call;  // In this request, in seconds per unit of weight.
  FixedString<128> kernel;
  size_t region_count;
  std::array<Region, 128> regions;

  // Set by a process that the backend forked, if it returns from run().
  std::atomic<bool> has_child_returned;

  // Set by the handler of a fatal signal.
  int signal;
  uintptr_t fault_address;
  bool is_write_fault;
  size_t frame_count;
  std::array<StackFrame, kMaxStackFrames> frames;  // Innermost first, without JIT code.

  std::atomic<int64_t> finished_count;
  std::array<CaseRecord, kBlockSize> records;
};

}  // namespace autoscan
