// What a scan has observed of the cases that one known rule, or one finding, expects to hang.
#pragma once

#include <atomic>

namespace autoscan {

// Thread-safe.
class HangRegion {
 public:
  // A case of the region has exceeded the full timeout.
  void RecordHang() { has_hung_ = true; }
  // A case that exceeded the short timeout has exceeded the full timeout too.
  void RecordRerunHang() { has_rerun_hung_ = true; }
  // A case that exceeded the short timeout was merely slow.
  void RecordSlowCase() { has_slow_case_ = true; }

  bool has_slow_case() const { return has_slow_case_; }
  bool AllowsShortTimeout() const { return has_hung_ && !has_slow_case_; }
  // Whether a case that exceeds the short timeout runs again with the full timeout. Reruns end with
  // the first that hangs, so they add one full timeout per job to a scan.
  bool NeedsRerun() const { return !has_rerun_hung_ || has_slow_case_; }

 private:
  std::atomic<bool> has_hung_ = false;
  std::atomic<bool> has_rerun_hung_ = false;
  std::atomic<bool> has_slow_case_ = false;
};

}  // namespace autoscan
