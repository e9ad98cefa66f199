#include "reports/model/finding.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "ops/condition/condition.h"

namespace autoscan {
namespace {

struct KindDescription {
  FailureKind kind;
  std::string_view verb_phrase;
};

// In descending order of severity.
constexpr auto kKindDescriptions = std::to_array<KindDescription>({
    {FailureKind::kOutOfBounds, "accesses memory outside a tensor"},
    {FailureKind::kCrash, "crashes"},
    {FailureKind::kInputModified, "modifies an input"},
    {FailureKind::kHang, "hangs"},
    {FailureKind::kUnwritten, "leaves output unwritten"},
    {FailureKind::kWrongValue, "computes a wrong value"},
    {FailureKind::kWrongShape, "returns a wrong shape or dtype"},
    {FailureKind::kNondeterministic, "fails on some runs only"},
    {FailureKind::kBuildError, "does not compile"},
    {FailureKind::kError, "returns an error for a valid case"},
    {FailureKind::kLayoutDependent, "returns a result that depends on the layout"},
    {FailureKind::kInaccurate, "is less accurate than allowed"},
});

const KindDescription* GetKindDescription(FailureKind kind) {
  return std::ranges::find(kKindDescriptions, kind, &KindDescription::kind);
}

constexpr double kMinInsideFailureRate = 0.9;
constexpr double kMaxOutsideFailureRate = 0.01;

// The one-sided 95% Wilson score bound for a rate of `event_count` in `trial_count`.
double ComputeRateUpperBound(int64_t event_count, int64_t trial_count) {
  constexpr double kZ = 1.645;
  const auto events = static_cast<double>(event_count);
  const auto trials = static_cast<double>(trial_count);
  if (trial_count == 0) return 1;
  return (events + kZ * kZ / 2 +
          kZ * std::sqrt(events * (trials - events) / trials + kZ * kZ / 4)) /
         (trials + kZ * kZ);
}

}  // namespace

bool IsPrecise(const ConditionValidation& validation) {
  const int64_t passing_count = validation.inside_count - validation.inside_failure_count;
  return ComputeRateUpperBound(passing_count, validation.inside_count) <= 1 - kMinInsideFailureRate;
}

bool IsValidated(const ConditionValidation& validation, bool is_unconditional) {
  return IsPrecise(validation) &&
         (is_unconditional ||
          ComputeRateUpperBound(validation.outside_failure_count, validation.outside_count) <
              kMaxOutsideFailureRate);
}

bool Finding::Predicts(const Case& test_case, std::string_view other_signature) const {
  return signature == other_signature && validation && IsPrecise(*validation) &&
         Condition(match_condition, id).Matches(test_case);
}

bool Finding::IsSameFault(const Finding& other) const {
  if (kind != other.kind || is_untriaged != other.is_untriaged) return false;
  if (id == other.id || FormatCaseSummary(reproducer) == FormatCaseSummary(other.reproducer))
    return true;
  return !match_condition.empty() && !other.match_condition.empty() &&
         Condition(match_condition, id).Matches(other.reproducer) &&
         Condition(other.match_condition, other.id).Matches(reproducer);
}

void Finding::MergeFinding(const Finding& other) {
  count += other.count;
  max_error = std::max(max_error, other.max_error);
  patterns.insert(other.patterns.begin(), other.patterns.end());
  kernels.insert(other.kernels.begin(), other.kernels.end());
  kinds.insert(other.kinds.begin(), other.kinds.end());
}

std::string Finding::FormatDescription() const {
  constexpr size_t kMaxMessageLength = 300;
  return fmt::format("{} on {} {}: {}", op, backend, GetKindDescription(kind)->verb_phrase,
                     message.substr(0, std::min(message.find('\n'), kMaxMessageLength)));
}

std::string FormatFindingId(std::string_view op, FailureKind kind, uint64_t hash) {
  // Keeps the name of the case file within the limit of file systems.
  constexpr size_t kMaxOperatorNameLength = 100;
  return fmt::format("{}-{}-{:08x}", op.substr(0, kMaxOperatorNameLength), GetName(kind),
                     hash >> 32);
}

std::vector<const Finding*> SortBySeverity(const std::vector<Finding>& findings) {
  std::vector<const Finding*> sorted;
  sorted.reserve(findings.size());
  for (const Finding& finding : findings) sorted.push_back(&finding);
  std::ranges::sort(sorted, {}, [](const Finding* finding) {
    return std::tuple(finding->is_known, GetKindDescription(finding->kind), finding);
  });
  return sorted;
}

}  // namespace autoscan
