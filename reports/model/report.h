// The result of a scan, which is the only input of the report writers.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "reports/model/coverage.h"
#include "reports/model/finding.h"
#include "reports/model/speed.h"

namespace autoscan {

struct Counts {
  int64_t passed = 0;
  int64_t failed = 0;
  int64_t known = 0;
  int64_t unsupported = 0;
  int64_t undecided = 0;
  // Not run, because --seconds expired or the backend kept crashing or hanging.
  int64_t skipped = 0;
  int64_t nonempty = 0;        // The passed cases whose output has elements.
  int64_t empty_failures = 0;  // The failed and known cases whose output has no elements.

  // The cases that passed or failed, with or without output elements.
  int64_t decided() const { return passed + failed + known; }
  // The decided cases whose output has elements.
  int64_t compared() const { return nonempty + failed + known - empty_failures; }
  int64_t executed() const { return decided() + unsupported + undecided; }
  Counts& operator+=(const Counts& other);
};

// Histograms of the passed nonempty cases, each counted by its element with the largest error.
struct Accuracy {
  // The buckets are: no error; up to 1/2, 1, 2, 4 ... 256 ULP; and more than 256 ULP.
  std::array<int64_t, 12> ulps{};
  // The buckets are tenths of the error that is allowed in addition to the output's rounding error.
  std::array<int64_t, 10> tolerance_fractions{};
  double worst_ulps = 0;
  double worst_tolerance_fraction = 0;

  void Add(double case_ulps, double tolerance_fraction);
  Accuracy& operator+=(const Accuracy& other);
};

struct TargetResult {
  std::string op;
  std::string backend;
  Counts counts;
  std::string accepts;  // The condition that the backend declares for the cases that it accepts.
  std::map<std::string, int64_t> kernels;  // The number of compared cases for each kernel.
  // The number of unsupported cases for each reason that the backend reported.
  std::map<std::string, int64_t> unsupported_reasons;
  Coverage coverage;
  std::map<std::string, std::map<std::string, Counts>> cells;  // By dtype, and then by layout.
  Accuracy accuracy;
  // Maps the summary of each corpus case that the backend does not support to the reason.
  std::map<std::string, std::string> unsupported_corpus_cases;
};

struct WaiverUsage {
  std::string name;
  std::string when;
  std::string source;
  // The number of cases that the waiver decided, by operator.
  std::map<std::string, int64_t> cases;
};

struct BackendInfo {
  std::string label;
  std::string description;
  std::string version;  // The version of the library under test.
  // True if --backends named this backend explicitly. It must then compare at least one case.
  bool is_requested = false;
  std::vector<WaiverUsage> waivers;
};

struct SkippedItem {
  std::string name;  // The name of a backend or an operator.
  std::string reason;

  bool operator==(const SkippedItem&) const = default;
};

// A tolerance that the user's config file changed.
struct ToleranceOverride {
  std::string scope;
  std::string tolerance;
};

// A known-divergence rule that applies to the scan, with the counts of the cases that it matched.
struct RuleUsage {
  int64_t index = 0;  // Zero-based, in the rule file.
  std::string when;
  std::string reason;
  std::string link;
  std::string expires;
  bool is_expired = false;
  int64_t failing_count = 0;
  int64_t passing_count = 0;

  // Returns "expired", "stale", "broad" or "unreached", or "" if the rule needs no attention.
  std::string_view GetRuleWarning() const;
};

// A probe of the stored support matrix that a backend no longer runs as the matrix records.
struct SupportRegression {
  std::string backend;
  std::string op;
  std::string dtype;
  std::string layout;
  std::string cause;
};

struct Report {
  uint64_t seed = 0;
  bool is_generated = true;  // False for a replay, whose cases do not depend on the seed.
  std::optional<int64_t> cases;
  std::array<int64_t, 2> shard = {0, 1};  // The shard index and the shard count.
  bool is_empty_shard = false;            // True if no case was assigned to this shard.
  std::string where;
  bool strict = false;
  std::string reference;  // The backend that replaced the built-in reference.
  std::string version = AUTOSCAN_VERSION;
  // The other inputs that determine the cases and verdicts, some as hashes. All shards of a scan
  // must have the same values.
  std::map<std::string, std::string> inputs;
  double seconds = 0;
  bool is_partial = false;
  std::string stop_reason;  // Set if `is_partial`.
  std::vector<BackendInfo> backends;
  std::vector<SkippedItem> skipped_items;
  std::vector<ToleranceOverride> overrides;
  std::vector<TargetResult> results;
  std::vector<Finding> findings;
  std::vector<RuleUsage> rules;
  int64_t probe_count = 0;
  std::vector<SupportRegression> support_regressions;
  std::optional<SpeedReport> speed;
  // A replay command is `program`, "replay", the case file, the backend and `replay_options`.
  std::string program;
  std::vector<std::string> replay_options;
  // The operators that --ops names individually. Some backend must compare a case of each.
  std::set<std::string> required_ops;
  // The operators for which the spec, --where or the case files allow only empty outputs. Their
  // empty cases satisfy the gate.
  std::set<std::string> empty_only_ops;

  // Adds the counts of `usage` to the rule with the same index, or inserts `usage`.
  void AddRuleUsage(const RuleUsage& usage);
  // Sums the results of `backend`, or of all backends if `backend` is empty.
  Counts SumCounts(std::string_view backend = {}) const;
  int64_t CountNewFindings() const;
  // Returns null if the report has no result for this operator and backend.
  const TargetResult* FindResult(std::string_view op, std::string_view backend) const;
};

}  // namespace autoscan
