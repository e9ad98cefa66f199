// The counts of one operator on one backend, as the report shows them.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "harness/worker/backend.h"
#include "reports/model/report.h"

namespace autoscan {

// What a worker reported for one case.
struct CaseResult {
  Verdict verdict;
  bool is_nonempty = false;
  std::string coverage_features;
  uint64_t rule_mask = 0;  // See SharedWorkerState::CaseRecord.
};

// The definition of CaseResult::is_nonempty.
inline bool HasOutputElements(const Case& test_case) {
  return CountElements(test_case.outputs[0].shape) != 0;
}

// Not thread-safe.
class ScanStatistics {
 public:
  ScanStatistics(const Backend& backend, const std::string& op, const std::string& accepts);

  void RecordCase(const CaseResult& result, bool is_known);
  // In addition to RecordCase, for a case that failed and for a case of the corpus.
  void RecordFailedCase(const Case& test_case);
  void RecordCorpusCase(const Case& test_case, const Verdict& verdict);
  void RecordRuleMatches(std::span<const KnownRule* const> rules);

  const Counts& counts() const { return result_.counts; }
  // Adds the result, and the usage of waivers and rules. Returns the added result.
  TargetResult& AddToReport(Report& report) const;

 private:
  std::vector<const KnownRule*> operator_rules_;
  TargetResult result_;
  std::vector<int64_t> waiver_use_counts_;
  std::map<int64_t, RuleUsage> rule_usages_;  // By the rule's index in its file.
};

}  // namespace autoscan
