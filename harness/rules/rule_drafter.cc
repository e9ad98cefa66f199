#include "harness/rules/rule_drafter.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "harness/reduce/shrink.h"
#include "harness/rules/rule_draft.h"
#include "harness/triage/failure_analysis.h"
#include "harness/triage/signature.h"
#include "reports/model/text.h"

namespace autoscan {
namespace {

// Shrinking this many failures decides whether the uncovered ones of a signature belong to a draft.
constexpr int kMaxAttributionShrinks = 60;
constexpr int64_t kAttributionSteps = 3000;
constexpr size_t kMaxMaskedFailureChecks = 300;
constexpr int kMaxMaskingDepth = 3;
// The validation sample is this many times smaller than the pool.
constexpr int kValidationDivisor = 8;

// A backend, opened with some rules.
struct OpenedBackend {
  OpenedBackend(const ScanConfig& config, const std::string& label)
      : context(config),
        backend(context, ParseBackendConfigs(label, context.rule_names().backend_aliases).at(0)) {}

  ScanContext context;
  Backend backend;
};

class RuleDrafter {
 public:
  RuleDrafter(const ScanConfig& config, const Finding& example,
              std::span<const Finding* const> declined, const PoolLimits& limits)
      : config_(config),
        op_(example.op),
        declined_(declined),
        limits_(limits),
        opened_(config, example.backend) {}

  DraftedRules Run(std::span<const Finding* const> accepted) && {
    for (const Finding* finding : accepted) AddDraft(*finding);
    pool_ = SampleCasePool(opened_.context, opened_.backend, op_, limits_, GetHangCondition());
    std::erase_if(pool_, [&](const SampledCase& sample) {
      return sample.verdict.failed() && IsLeftOut(sample);
    });
    for (RuleDraft& draft : drafts_) draft.CollectFailures(pool_);
    CoverRelatedFailures();
    std::erase_if(drafts_, [&](const RuleDraft& draft) { return IsRefused(draft); });
    if (drafts_.empty()) return std::move(result_);
    CoverMaskedFailures();
    result_.rules = FormatRules();
    Validate();
    return std::move(result_);
  }

 private:
  void AddDraft(const Finding& finding) {
    if (finding.is_untriaged)
      return Refuse(finding.id,
                    "its failures were not triaged, and may have several causes; accept the other "
                    "findings and scan again");
    const Verdict verdict = RunInNewWorker(finding.reproducer, {.died_outside_backend = true},
                                           opened_.backend.worker(), opened_.backend.checker())
                                .verdict;
    if (!verdict.failed() && finding.kind != FailureKind::kNondeterministic)
      return Refuse(finding.id, "its reproducer no longer fails");
    drafts_.emplace_back(finding, verdict);
  }

  void Refuse(const std::string& id, std::string_view reason) {
    result_.refusals.push_back(fmt::format("{}: {}", id, reason));
  }

  bool IsRefused(const RuleDraft& draft) {
    const std::string reason = draft.FindImprecision(pool_);
    if (!reason.empty()) Refuse(draft.finding().id, reason);
    return !reason.empty();
  }

  std::string GetHangCondition() const {
    std::vector<std::string> conditions;
    for (const RuleDraft& draft : drafts_) {
      if (draft.finding().kind == FailureKind::kHang) conditions.push_back(draft.region());
    }
    return fmt::format("{}", fmt::join(conditions, " or "));
  }

  // Whether the failure is known already, or belongs to a finding that is not being accepted.
  bool IsLeftOut(const SampledCase& sample) const {
    const Case test_case = sample.generated.test_case;
    return opened_.backend.known_rules().FindActiveRule(test_case, sample.verdict) != nullptr ||
           std::ranges::any_of(declined_, [&](const Finding* finding) {
             return HasSymptomOf(*finding, sample.verdict) && !finding->match_condition.empty() &&
                    Condition(finding->match_condition, finding->id).Matches(test_case);
           });
  }

  // A finding's condition comes from a few hundred cases, and can miss some failures of its fault.
  // A failure is that fault's if it shrinks into the condition.
  void CoverRelatedFailures() {
    if (pool_.empty()) return;
    const Generator generator = opened_.context.MakeGenerator(
        op_, opened_.backend.capabilities().operator_constraints.at(op_));
    const AnalysisOptions options{[&](const Case& test_case, const Verdict& verdict) {
                                    return IsLeftOut({{test_case}, verdict});
                                  },
                                  [](const Case&, const Verdict&) {}};
    int shrink_count = 0;
    for (const SampledCase& sample : pool_) {
      if (!sample.verdict.failed() || std::ranges::any_of(drafts_, [&](const RuleDraft& draft) {
            return draft.Covers(sample);
          }))
        continue;
      if (++shrink_count > kMaxAttributionShrinks) return;
      WorkerClient& worker = opened_.backend.worker();
      InterestingnessTest interestingness = MakeInterestingnessTest(
          {.generator = &generator, .slowest_call = worker.GetSlowestCall(op_)}, sample.verdict,
          options, worker);
      interestingness.SetBudget(worker.IsSlow() ? 20 : kAttributionSteps);
      const Case shrunk = ShrinkValues(ShrinkStructure(sample.generated, interestingness).test_case,
                                       interestingness);
      worker.SetShortTimeout(std::nullopt);
      const auto owner = std::ranges::find_if(drafts_, [&](const RuleDraft& draft) {
        return draft.IsReachedBy(shrunk, sample.verdict);
      });
      if (owner != drafts_.end()) owner->ExtendToCover(sample, pool_);
    }
  }

  // Once a failure is known, the next check on the same case reports its own. Those failures are
  // consequences of the accepted fault, such as wrong values after a modified input.
  void CoverMaskedFailures() {
    for (int depth = 0; depth < kMaxMaskingDepth; ++depth) {
      OpenedBackend with_drafts(MakeConfigWithDrafts(config_.seed), opened_.backend.config().label);
      bool has_added_kind = false;
      for (RuleDraft& draft : drafts_) {
        for (const SampledCase* sample :
             draft.failures() | std::views::take(kMaxMaskedFailureChecks)) {
          if (sample->verdict.worker_died) continue;
          const SampledCase rerun{sample->generated, with_drafts.backend.worker().CheckCase(
                                                         sample->generated.test_case)};
          if (rerun.verdict.failed() &&
              with_drafts.backend.known_rules().FindActiveRule(rerun.generated.test_case,
                                                               rerun.verdict) == nullptr &&
              !IsLeftOut(rerun))
            has_added_kind |= draft.AddMaskedKind(rerun.verdict.kind);
        }
      }
      if (!has_added_kind) return;
    }
  }

  std::vector<OrderedJson> FormatRules() const {
    std::vector<OrderedJson> rules;
    for (const RuleDraft& draft : drafts_)
      std::ranges::move(draft.FormatRules(opened_.backend, pool_), std::back_inserter(rules));
    for (OrderedJson& rule : rules)
      rule["op"] = FormatScopeOperator(op_, opened_.context.rule_names());
    return rules;
  }

  ScanConfig MakeConfigWithDrafts(uint64_t seed) const {
    OrderedJson rules = FormatRules();
    for (OrderedJson& rule : rules) rule["reason"] = "draft";
    if (!config_.known.name.empty()) {
      const Json existing = ParseJson(config_.known.text, config_.known.name);
      const JsonCursor existing_rules = JsonCursor(existing, config_.known.name)["rules"];
      for (const Json& rule : existing_rules.json()) rules.push_back(OrderedJson(rule));
    }
    ScanConfig config = config_;
    config.seed = seed;
    config.known = {"the draft", OrderedJson{{"rules", rules}}.dump(
                                     -1, ' ', false, OrderedJson::error_handler_t::replace)};
    return config;
  }

  // Measures the drafts on cases that had no part in making them.
  void Validate() {
    OpenedBackend validation(MakeConfigWithDrafts(config_.seed + 1),
                             opened_.backend.config().label);
    const std::vector<SampledCase> pool = SampleCasePool(
        validation.context, validation.backend, op_,
        {limits_.case_count / kValidationDivisor, limits_.duration / kValidationDivisor},
        GetHangCondition());
    for (const RuleDraft& draft : drafts_) result_.notes.push_back(draft.DescribePrecision(pool));
    const KnownRules& rules = validation.backend.known_rules();
    std::vector<const SampledCase*> uncovered;
    for (const SampledCase& sample : pool) {
      const Case test_case = sample.generated.test_case;
      if (sample.verdict.failed() && !IsLeftOut(sample) &&
          rules.FindActiveRule(test_case, sample.verdict) == nullptr &&
          rules.FindIntermittentRule(test_case, sample.verdict) == nullptr)
        uncovered.push_back(&sample);
    }
    if (uncovered.empty()) return;
    result_.notes.push_back(fmt::format(
        "warning: {} of {} new cases of {} still fail the gate, and may show another fault; the "
        "first is {}: {}",
        uncovered.size(), pool.size(), op_, FormatCaseSummary(uncovered[0]->generated.test_case),
        uncovered[0]->verdict.message.substr(0, uncovered[0]->verdict.message.find('\n'))));
  }

  const ScanConfig& config_;
  std::string op_;
  std::span<const Finding* const> declined_;
  PoolLimits limits_;
  OpenedBackend opened_;
  std::vector<RuleDraft> drafts_;
  std::vector<SampledCase> pool_;
  DraftedRules result_;
};

}  // namespace

DraftedRules DraftRules(const ScanConfig& config, std::span<const Finding* const> accepted,
                        std::span<const Finding* const> declined, const PoolLimits& limits) {
  return RuleDrafter(config, *accepted[0], declined, limits).Run(accepted);
}

}  // namespace autoscan
