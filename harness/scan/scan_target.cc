#include "harness/scan/scan_target.h"

#include <algorithm>
#include <utility>

namespace autoscan {
namespace {

// --where filters these as it filters the corpus.
std::vector<Case> SelectPassingCases(const ScanContext& context, const Backend& backend,
                                     const std::string& op) {
  std::vector<Case> cases = backend.known_rules().ListPassingCases(op);
  if (cases.empty() || context.config().where.empty()) return cases;
  const Condition where(context.config().where, "--where");
  std::erase_if(cases, [&](const Case& test_case) { return !where.Matches(test_case); });
  return cases;
}

}  // namespace

ScanTarget::ScanTarget(const ScanContext& context, const Backend& backend, const std::string& op,
                       const CaseSources& sources)
    : backend_(backend),
      op_(op),
      source_(
          sources,
          sources.uses_generator ? std::optional(context.MakeGenerator(
                                       op, backend.capabilities().operator_constraints.at(op)))
                                 : std::nullopt,
          sources.uses_generator ? SelectPassingCases(context, backend, op) : std::vector<Case>()),
      triage_(backend.known_rules(), backend.checker(), backend.config().label,
              [&backend] { return std::make_unique<WorkerClient>(backend.MakeWorker()); }),
      close_triage_(backend.known_rules(), backend.checker(), backend.config().label,
                    [&backend] { return backend.MakeClosingRunner(); }),
      statistics_(backend, op,
                  sources.uses_generator
                      ? backend.capabilities().operator_constraints.at(op).accepts
                      : "") {}

std::string ScanTarget::GetHangCondition() const {
  const std::scoped_lock lock(mutex_);
  return hang_condition_;
}

BlockResult ScanTarget::RunBlock(BlockResult block, int64_t end_index, Clock::time_point deadline,
                                 bool is_minimal, WorkerSession& session) {
  return RunCaseBlock({op_, end_index, deadline, is_minimal, GetHangCondition(), &finding_region_},
                      std::move(block), source_, backend_, session);
}

FailingCase ScanTarget::MakeFailingCase(const BlockResult& block, size_t item_index) {
  const BlockResult::Item& item = block.items[item_index];
  const int64_t index = block.first_index + static_cast<int64_t>(item_index);
  PrecedingCase failing = source_.GetCase(index);
  const History history = [&item](size_t count) {
    std::vector<PrecedingCase> preceding_cases;
    for (const ExecutedCase& executed : std::span(*item.history)
                                            .first(item.preceding_count)
                                            .last(std::min(count, item.preceding_count)))
      preceding_cases.push_back(executed.source->GetCase(executed.index));
    return preceding_cases;
  };
  return {index,
          std::move(failing.generated),
          failing.generator,
          item.result.verdict,
          history,
          block.slowest_call};
}

bool ScanTarget::TriageFailure(const FailingCase& failing_case, Triage& triage) {
  std::vector<const KnownRule*> rules = backend_.known_rules().FindMatchingRules(
      failing_case.generated.test_case, failing_case.verdict);
  const KnownRule* rule = triage.AddFailure(failing_case);
  if (rule != nullptr && !std::ranges::contains(rules, rule)) rules.push_back(rule);
  const std::scoped_lock lock(mutex_);
  statistics_.RecordRuleMatches(rules);
  if (revision_ != triage_.revision()) {
    published_findings_ = triage_.MakeFindings(op_);
    hang_condition_ = triage_.GetHangCondition();
    new_finding_count_ = triage_.CountNewFindings();
    revision_ = triage_.revision();
  }
  return rule != nullptr;
}

void ScanTarget::RecordBlockResult(const BlockResult& block, bool triage_failures) {
  for (size_t i = 0; i < block.items.size(); ++i) {
    const CaseResult& result = block.items[i].result;
    if (!first_completed_index_ && !result.verdict.worker_died &&
        result.verdict.outcome != Outcome::kUndecided)
      first_completed_index_ = block.first_index + static_cast<int64_t>(i);
    bool is_known = false;
    if (result.verdict.failed()) {
      const FailingCase failing_case = MakeFailingCase(block, i);
      const bool is_hang = result.verdict.kind == FailureKind::kHang;
      // Without the short timeout, a hang that a finding predicts costs as much as any other.
      const bool is_explained = is_hang && !finding_region_.has_slow_case() &&
                                triage_.MatchesExistingBucket(failing_case);
      is_known = triage_failures && TriageFailure(failing_case, triage_);
      if (is_hang && !is_known) finding_region_.RecordHang();
      if (!is_known && source_.IsGenerated(block.first_index))
        abort_policy_.RecordFailure(result.verdict, is_explained);
      const std::scoped_lock lock(mutex_);
      statistics_.RecordFailedCase(failing_case.generated.test_case);
    }
    const std::scoped_lock lock(mutex_);
    statistics_.RecordCase(result, is_known);
    if (block.first_index < 0)
      statistics_.RecordCorpusCase(source_.GetStoredCases(block.first_index)[i], result.verdict);
  }
  if (triage_.error()) std::rethrow_exception(triage_.error());
  abort_policy_.FinishBlock(std::ssize(block.items));
}

void ScanTarget::RecordCloseFailure(const CloseFailure& failure) {
  const BlockResult block{failure.history.back().index,
                          {{{failure.verdict},
                            std::make_shared<const std::vector<ExecutedCase>>(failure.history),
                            failure.history.size() - 1}}};
  FailingCase failing_case = MakeFailingCase(block, 0);
  failing_case.generator = nullptr;  // Each step of shrinking would open the backend again.
  const bool is_known = TriageFailure(failing_case, close_triage_);
  const std::scoped_lock lock(mutex_);
  has_close_failure_ = true;
  statistics_.RecordCase(block.items[0].result, is_known);
}

void ScanTarget::AddToReport(Report& report, std::optional<int64_t> planned_count,
                             bool is_running) const {
  const std::scoped_lock lock(mutex_);
  Counts& counts = statistics_.AddToReport(report).counts;
  if (planned_count)
    (source_.has_cases() ? counts.skipped : counts.unsupported) +=
        *planned_count + (has_close_failure_ ? 1 : 0) - counts.executed();
  std::vector<Finding> findings = is_running ? published_findings_ : triage_.MakeFindings(op_);
  std::ranges::move(findings, std::back_inserter(report.findings));
  if (has_close_failure_)
    std::ranges::move(close_triage_.MakeFindings(op_), std::back_inserter(report.findings));
}

}  // namespace autoscan
