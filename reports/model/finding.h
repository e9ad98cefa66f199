// A finding: one fault of one backend, with its reproducer and evidence.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "ops/graph/case.h"
#include "reports/model/evidence.h"
#include "reports/model/failure_kind.h"

namespace autoscan {

// How a condition predicted failures on new cases, which had no part in inferring it.
struct ConditionValidation {
  int64_t inside_count = 0;
  int64_t inside_failure_count = 0;
  int64_t outside_count = 0;
  int64_t outside_failure_count = 0;
  // Failures outside the condition that match another finding. They are not in the counts above.
  int64_t other_finding_count = 0;
};

// Whether at least 90% of the cases inside the condition fail, at 95% confidence.
bool IsPrecise(const ConditionValidation& validation);
// Whether, in addition, under 1% of the cases outside fail. `is_unconditional` says that the
// condition is "true", so that no case is outside.
bool IsValidated(const ConditionValidation& validation, bool is_unconditional);

struct Finding {
  std::string id;
  std::string op;
  std::string backend;
  FailureKind kind = FailureKind::kWrongValue;
  bool is_known = false;
  // For a known finding: the index, reason and link of the rule that matches it.
  std::optional<int64_t> rule;
  std::string reason;
  std::string link;
  Case reproducer;
  std::string message;
  std::string kernel;
  std::string log;  // The output of the worker before it terminated.
  std::optional<Evidence> evidence;
  // The heat map of the first failing case, which is larger than `reproducer` and can show a
  // pattern.
  std::optional<HeatMap> first_heat_map;
  // What two failures must share to be one finding: the kind, the normalized message of a crash or
  // an error, and the fault site.
  std::string signature;
  std::optional<double> max_error;  // The largest finite relative error of a value failure.
  // The condition under which the failure occurs, or empty if none passed validation.
  std::string condition;
  std::optional<ConditionValidation> validation;  // Of `match_condition`.
  // The finding is not one fault: it holds the failures that triage had no budget or time for.
  bool is_untriaged = false;
  std::optional<Case> nearest_pass;
  // For a fused case: "passed" or a failure kind, when each node runs separately.
  std::string unfused_outcome;
  // For a fused case: the node that fails in the same way when it runs separately.
  std::optional<Case> failing_node;
  std::set<std::string> patterns;  // The patterns whose failures were attributed to this finding.
  // Further examples of an untriaged finding.
  std::vector<Case> variants;

  // The failing cases attributed to this finding: their count, the best condition that was found
  // for them, and their kernels and failure kinds.
  int64_t count = 0;
  std::string match_condition;
  std::set<std::string> kernels;
  std::set<FailureKind> kinds;
  int64_t first_index = 0;
  // The outcome of `reproducer` on each other backend: "passed", "unsupported" or a failure kind.
  std::map<std::string, std::string> other_backends;

  // Whether `test_case`, failing with `other_signature`, would have been attributed to this finding
  // by a precise condition.
  bool Predicts(const Case& test_case, std::string_view other_signature) const;
  // Whether `other`, from another scan or shard of the same operator, reports this fault.
  bool IsSameFault(const Finding& other) const;
  // Adds the count, kernels and kinds of the failing cases of `other`.
  void MergeFinding(const Finding& other);
  // Returns a one-sentence description of the failure.
  std::string FormatDescription() const;
};

// Returns "{op}-{kind}-{hash}", with `op` truncated to 100 characters and the upper 32 bits of
// `hash` as 8 hexadecimal digits. The id is also the stem of the finding's case file.
std::string FormatFindingId(std::string_view op, FailureKind kind, uint64_t hash);

// Returns pointers into `findings`: new before known, and then by descending severity.
std::vector<const Finding*> SortBySeverity(const std::vector<Finding>& findings);

}  // namespace autoscan
