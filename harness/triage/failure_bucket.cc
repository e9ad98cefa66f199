#include "harness/triage/failure_bucket.h"

#include <bit>
#include <cmath>
#include <utility>

#include "harness/triage/signature.h"
#include "ops/json/case_json.h"

namespace autoscan {
namespace {

constexpr size_t kMaxKernels = 64;
constexpr size_t kMaxUntriagedExamples = 4;
constexpr int64_t kAlwaysSampledCount = 4;

bool HasOrdinaryData(const Case& test_case) {
  for (size_t i = 0; i < test_case.inputs.size(); ++i) {
    const Operand& input = test_case.inputs[i];
    if (!input.is_present || !HasFreeData(test_case, i)) continue;
    if (!input.has_generated_data ||
        (input.fill.mode != FillMode::kOrdinary && input.fill.mode != FillMode::kSmallIntegers))
      return false;
  }
  return true;
}

}  // namespace

FailureBucket::FailureBucket(FailureAnalysis analysis, const FailingCase& first_failure,
                             const KnownRule* rule)
    : analysis_(std::move(analysis)),
      rule_(rule),
      observed_signature_(ComputeSignature(first_failure.verdict)) {
  Finding& finding = analysis_.finding;
  finding.signature = ComputeSignature(analysis_.verdict);
  finding.first_index = first_failure.index;
  finding.kinds = {finding.kind};
  finding.kernels = {finding.kernel};
  if (std::isfinite(analysis_.verdict.relative_error))
    finding.max_error = analysis_.verdict.relative_error;
  if (analysis_.generalization) condition_ = analysis_.generalization->condition.Parse();
}

bool FailureBucket::MatchesSymptom(const Verdict& failure) const {
  return HasSymptomOf(analysis_.finding, failure);
}

bool FailureBucket::Matches(const Case& test_case, const Verdict& failure) const {
  // The condition of a data-dependent fault may be too wide, but ordinary data never causes that
  // fault.
  return condition_ && MatchesSymptom(failure) &&
         !(analysis_.generalization->depends_on_data && !is_precise() &&
           HasOrdinaryData(test_case)) &&
         condition_->Matches(test_case);
}

bool FailureBucket::HasOptionsOf(const FailureBucket& other) const {
  const auto is_set = [](const Choice& choice) {
    return choice.kind == ChoiceKind::kOption && choice.value != choice.simplest;
  };
  return std::ranges::all_of(
      other.analysis_.generalization->shrunk.choices, [&](const Choice& option) {
        return !is_set(option) ||
               std::ranges::any_of(analysis_.generalization->shrunk.choices,
                                   [&](const Choice& choice) {
                                     return choice.name == option.name && is_set(choice);
                                   });
      });
}

void FailureBucket::BecomeVariantOf(FailureBucket& owner) {
  owner_ = &owner;
  owner.analysis_.finding.variants.push_back(analysis_.finding.reproducer);
}

void FailureBucket::AddFailure(const FailingCase& failing_case) {
  if (owner_ != nullptr) owner_->AddFailure(failing_case);
  Finding& finding = analysis_.finding;
  const Verdict& failure = failing_case.verdict;
  ++finding.count;
  finding.kinds.insert(failure.kind);
  if (finding.kernels.size() < kMaxKernels) finding.kernels.insert(failure.kernel);
  if (std::isfinite(failure.relative_error))
    finding.max_error = std::max(finding.max_error.value_or(0), failure.relative_error);
  if (finding.is_untriaged && finding.count > 1 && finding.variants.size() < kMaxUntriagedExamples)
    finding.variants.push_back(failing_case.generated.test_case);
}

bool FailureBucket::IsNextFailureSampled() const {
  const int64_t count = analysis_.finding.count;
  return count < kAlwaysSampledCount || std::has_single_bit(static_cast<uint64_t>(count));
}

Finding FailureBucket::MakeFinding(
    const std::function<bool(const Case&, const Verdict&)>& is_explained_elsewhere) const {
  Finding finding = analysis_.finding;
  if (rule_ != nullptr) {
    finding.is_known = true;
    finding.rule = rule_->info.index;
    finding.reason = rule_->info.reason;
    finding.link = rule_->info.link;
  }
  if (!condition_) return finding;
  const Generalization& generalization = *analysis_.generalization;
  ConditionValidation validation = generalization.validation;
  for (const auto& [test_case, failure] : generalization.outside_failures) {
    if (!is_explained_elsewhere(test_case, failure)) continue;
    --validation.outside_count;
    --validation.outside_failure_count;
    ++validation.other_finding_count;
  }
  finding.match_condition = condition_->text();
  finding.validation = validation;
  if (IsValidated(validation, generalization.condition.terms.empty()))
    finding.condition = finding.match_condition;
  return finding;
}

std::string FailureBucket::GetIdentity() const {
  // The fault site is left out, since it changes whenever the backend is rebuilt.
  const Finding& finding = analysis_.finding;
  const std::string symptom = finding.signature.substr(finding.signature.rfind('|'));
  if (rule_ != nullptr) return rule_->info.reason;
  if (condition_) return symptom + analysis_.generalization->condition.signature;
  if (finding.is_untriaged) return symptom + "untriaged";
  return symptom +
         (analysis_.is_deterministic ? SerializeJson(ToJson(finding.reproducer)) : "intermittent");
}

}  // namespace autoscan
