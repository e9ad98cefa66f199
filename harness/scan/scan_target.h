// One operator on one backend: passes the results of its blocks to the statistics and to triage.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include "harness/scan/abort_policy.h"
#include "harness/scan/block_runner.h"
#include "harness/triage/triage.h"

namespace autoscan {

class ScanTarget {
 public:
  ScanTarget(const ScanContext& context, const Backend& backend, const std::string& op,
             const CaseSources& sources);

  const Backend& backend() const { return backend_; }
  const std::string& op() const { return op_; }
  CaseSource& source() { return source_; }

  // Thread-safe. See RunCaseBlock and BlockRequest.
  BlockResult RunBlock(BlockResult block, int64_t end_index, Clock::time_point deadline,
                       bool is_minimal, WorkerSession& session);

  // One thread at a time calls the functions of this group, and records the blocks in order.
  void RecordBlockResult(const BlockResult& block, bool triage_failures);
  // Counts a crash in close() as one more failed case. The last case of its history, which must be
  // a case of this target, becomes the reproducer.
  void RecordCloseFailure(const CloseFailure& failure);
  void SetTriageDeadline(Clock::time_point deadline) { triage_.SetDeadline(deadline); }
  const AbortPolicy& abort_policy() const { return abort_policy_; }
  const Counts& counts() const { return statistics_.counts(); }
  // The first recorded case that did not end its worker.
  std::optional<int64_t> first_completed_index() const { return first_completed_index_; }

  // These are thread-safe. `planned_count` is the number of cases that the target should have run,
  // if that is fixed. While `is_running`, the findings are those at the last new finding.
  void AddToReport(Report& report, std::optional<int64_t> planned_count, bool is_running) const;
  int64_t new_finding_count() const { return new_finding_count_; }
  int revision() const { return revision_; }

 private:
  std::string GetHangCondition() const;
  FailingCase MakeFailingCase(const BlockResult& block, size_t item_index);
  // Returns true if the failure is known.
  bool TriageFailure(const FailingCase& failing_case, Triage& triage);

  const Backend& backend_;
  std::string op_;
  CaseSource source_;
  Triage triage_;
  Triage close_triage_;  // Its reruns close the backend after each case.
  bool has_close_failure_ = false;
  AbortPolicy abort_policy_;
  HangRegion finding_region_;  // Of `hang_condition_`.
  std::optional<int64_t> first_completed_index_;
  std::atomic<int64_t> new_finding_count_ = 0;
  std::atomic<int> revision_ = 0;

  mutable std::mutex mutex_;  // Guards the members below, which AddToReport reads during the scan.
  ScanStatistics statistics_;
  std::vector<Finding> published_findings_;
  std::string hang_condition_;
};

}  // namespace autoscan
