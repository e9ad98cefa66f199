#include "harness/rules/rule_evidence.h"

#include <algorithm>
#include <cmath>

#include "ops/json/case_json.h"

namespace autoscan {
namespace {

// The largest of fewer errors says little about the largest that a scan will see.
constexpr size_t kMinFailuresForErrorLimit = 10;
constexpr double kErrorMargin = 8;
// An output of zeros has a relative error of 1, and must exceed every limit.
constexpr double kMaxErrorLimit = 0.5;
// Larger cases hold explicit index tensors.
constexpr size_t kMaxStoredCaseBytes = 1500;

}  // namespace

std::optional<double> RuleEvidence::ChooseErrorLimit() const {
  double max_error = 0;
  for (const SampledCase* sample : failures)
    max_error = std::max(max_error, sample->verdict.relative_error);
  if (failures.size() < kMinFailuresForErrorLimit || !(max_error > 0) ||
      max_error * kErrorMargin > kMaxErrorLimit)
    return std::nullopt;
  return std::min(std::pow(10.0, std::ceil(std::log10(max_error * kErrorMargin))), kMaxErrorLimit);
}

Json RuleEvidence::SelectPassingCases(size_t max_count) const {
  Json items = Json::array();
  const size_t stride = std::max<size_t>(passes.size() / max_count, 1);
  for (size_t i = 0; i < passes.size() && items.size() < max_count;) {
    const SampledCase& sample = *passes[i];
    Json item = {{"case", ToJson(sample.generated.test_case)}};
    if (!sample.verdict.kernel.empty()) item["kernel"] = sample.verdict.kernel;
    // A kernel name that is not UTF-8 would not read back.
    const bool is_storable = SerializeJson(item).size() <= kMaxStoredCaseBytes &&
                             Json::parse(SerializeJson(item)) == item;
    if (is_storable) items.push_back(std::move(item));
    i += is_storable ? stride : 1;
  }
  return items;
}

bool IsInRegion(const std::optional<Condition>& when, const SampledCase& sample) {
  return !when || when->Matches(Case(sample.generated.test_case), sample.verdict.kernel);
}

RuleEvidence CollectRuleEvidence(std::span<const SampledCase> pool, const KnownRule& rule) {
  RuleEvidence evidence;
  for (const SampledCase& sample : pool) {
    const bool has_failed = sample.verdict.failed();
    if ((!has_failed || rule.MatchesSymptom(sample.verdict)) && IsInRegion(rule.when, sample))
      (has_failed ? evidence.failures : evidence.passes).push_back(&sample);
  }
  return evidence;
}

}  // namespace autoscan
