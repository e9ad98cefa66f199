// Decides when to skip the remaining cases of an operator, because each failure costs a process or
// a timeout.
#pragma once

#include <cstdint>

#include "harness/core/verdict.h"
#include "harness/execute/shared_worker_state.h"

namespace autoscan {

// Counts only the failures that match no known rule.
class AbortPolicy {
 public:
  // Whether a block should end early, after `hang_count` of its first `case_count` cases hung.
  static bool HasTooManyHangs(int64_t hang_count, int64_t case_count) {
    return hang_count >= kMaxHangsPerBlock || (hang_count > 1 && hang_count == case_count);
  }

  // `is_explained` says that the failure matches the condition of an existing finding.
  void RecordFailure(const Verdict& failure, bool is_explained) {
    block_death_count_ += failure.worker_died ? 1 : 0;
    if (failure.kind != FailureKind::kHang) return;
    ++block_hang_count_;
    unexplained_hang_count_ += is_explained ? 0 : 1;
  }

  void FinishBlock(int64_t case_count) {
    should_abort_ = unexplained_hang_count_ >= kMaxUnexplainedHangs ||
                    HasTooManyHangs(block_hang_count_, case_count) ||
                    2 * block_death_count_ > kBlockSize;
    block_death_count_ = block_hang_count_ = 0;
  }

  bool should_abort() const { return should_abort_; }
  bool has_hung() const { return unexplained_hang_count_ > 0; }

 private:
  // Each unexplained hang takes the full timeout.
  static constexpr int kMaxUnexplainedHangs = 3;
  static constexpr int kMaxHangsPerBlock = 4;

  int block_death_count_ = 0;
  int block_hang_count_ = 0;
  int unexplained_hang_count_ = 0;
  bool should_abort_ = false;
};

}  // namespace autoscan
