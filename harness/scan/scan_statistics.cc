#include "harness/scan/scan_statistics.h"

#include <algorithm>
#include <bit>

namespace autoscan {
namespace {

// A backend's kernel names and reasons may contain shapes, so their number is unbounded.
constexpr size_t kMaxDistinctNames = 100;

void IncrementCount(std::map<std::string, int64_t>& counts, const std::string& name) {
  if (name.empty()) return;
  const auto found = counts.find(name);
  ++(found != counts.end() ? found->second
                           : counts[counts.size() < kMaxDistinctNames ? name : "(others)"]);
}

int64_t Counts::* SelectCounter(Outcome outcome, bool is_known) {
  switch (outcome) {
    case Outcome::kPassed: return &Counts::passed;
    case Outcome::kUndecided: return &Counts::undecided;
    case Outcome::kUnsupported: return &Counts::unsupported;
    case Outcome::kFailed: return is_known ? &Counts::known : &Counts::failed;
  }
  std::unreachable();
}

}  // namespace

ScanStatistics::ScanStatistics(const Backend& backend, const std::string& op,
                               const std::string& accepts)
    : operator_rules_(backend.known_rules().SelectForOperator(op)),
      result_{.op = op, .backend = backend.config().label, .accepts = accepts},
      waiver_use_counts_(backend.capabilities().waivers.size()) {
  for (const KnownRule* rule : operator_rules_) rule_usages_[rule->info.index] = rule->info;
}

void ScanStatistics::RecordCase(const CaseResult& result, bool is_known) {
  const Verdict& verdict = result.verdict;
  const bool has_passed = verdict.outcome == Outcome::kPassed;
  const bool was_compared = has_passed || verdict.failed();
  int64_t Counts::* const counter = SelectCounter(verdict.outcome, is_known);
  ++(result_.counts.*counter);
  if (!result.coverage_features.empty()) {
    const auto [dtype, layout] = GetDtypeAndLayout(result.coverage_features);
    ++(result_.cells[std::string(dtype)][std::string(layout)].*counter);
  }
  result_.coverage.Add(result.coverage_features, was_compared);
  if (was_compared) IncrementCount(result_.kernels, verdict.kernel);
  if (verdict.outcome == Outcome::kUnsupported)
    IncrementCount(result_.unsupported_reasons, verdict.message);
  for (size_t index = 0; index < waiver_use_counts_.size(); ++index)
    waiver_use_counts_[index] += verdict.waiver_mask >> index & 1;
  for (size_t index = 0;
       index < std::min<size_t>(operator_rules_.size(), std::bit_width(result.rule_mask));
       ++index) {
    if ((result.rule_mask >> index & 1) != 0)
      ++rule_usages_[operator_rules_[index]->info.index].passing_count;
  }
  if (!has_passed || !result.is_nonempty) return;
  ++result_.counts.nonempty;
  result_.accuracy.Add(verdict.ulps, verdict.tolerance_fraction);
}

void ScanStatistics::RecordFailedCase(const Case& test_case) {
  if (!HasOutputElements(test_case)) ++result_.counts.empty_failures;
}

void ScanStatistics::RecordCorpusCase(const Case& test_case, const Verdict& verdict) {
  if (verdict.outcome == Outcome::kUnsupported)
    result_.unsupported_corpus_cases.emplace(FormatCaseSummary(test_case), verdict.message);
}

void ScanStatistics::RecordRuleMatches(std::span<const KnownRule* const> rules) {
  for (const KnownRule* rule : rules)
    ++rule_usages_.try_emplace(rule->info.index, rule->info).first->second.failing_count;
}

TargetResult& ScanStatistics::AddToReport(Report& report) const {
  BackendInfo& backend = *std::ranges::find(report.backends, result_.backend, &BackendInfo::label);
  for (size_t index = 0; index < waiver_use_counts_.size(); ++index) {
    if (waiver_use_counts_[index] != 0)
      backend.waivers[index].cases[result_.op] = waiver_use_counts_[index];
  }
  for (const auto& [index, usage] : rule_usages_) report.AddRuleUsage(usage);
  return report.results.emplace_back(result_);
}

}  // namespace autoscan
