#include "harness/triage/failure_analysis.h"

#include <algorithm>
#include <utility>

#include "harness/core/single_node_cases.h"
#include "harness/reduce/shrink.h"
#include "harness/triage/signature.h"

namespace autoscan {
namespace {

// Budgets, in the steps of InterestingnessTest.
constexpr int64_t kStructureSteps = 8000;
constexpr int64_t kValueSteps = 1000;
constexpr int64_t kGeneralizationSteps = 16000;
// The budgets are divided by these where a step is expensive or a shrunk case is worth less.
constexpr int64_t kSlowBackendDivisor = 200;
constexpr int64_t kKnownFailureDivisor = 40;
constexpr int64_t kRestartDivisor = 10;
constexpr size_t kMaxShrunkPrecedingCases = 4;

class FailureAnalyzer {
 public:
  FailureAnalyzer(const FailingCase& failing_case, const AnalysisOptions& options,
                  CaseRunner& runner, const ResultChecker& checker)
      : failing_case_(failing_case), options_(options), runner_(runner), checker_(checker) {}

  FailureAnalysis Run() && {
    const Case& test_case = failing_case_.generated.test_case;
    const Verdict& observed = failing_case_.verdict;
    const bool can_shrink = failing_case_.generator != nullptr;
    const bool is_hang = observed.kind == FailureKind::kHang;
    // A rule expects this failure, so it needs no proof, and new processes and timeouts are what
    // costs time.
    if (options_.is_known && is_hang) return DescribeWithoutAnalysis(test_case, observed);
    if (options_.is_known && can_shrink && !observed.worker_died &&
        Shrink({test_case, {}, observed}, /*restarts_worker=*/false))
      return std::move(result_);

    // The scan has seen the full timeout expire, and Confirm waits for it again.
    runner_.SetShortTimeout(is_hang && can_shrink ? std::optional(failing_case_.slowest_call)
                                                  : std::nullopt);
    const auto reproduction =
        ReproduceFailure(test_case, observed, failing_case_.history, runner_, checker_);
    if (!reproduction) return DescribeUnreproduced();
    const bool is_isolated = reproduction->preceding_cases.empty();
    // A worker that has run many candidates may fail where a new one does not, so the second
    // attempt restarts it each time.
    const bool is_shrunk =
        can_shrink && ((is_isolated && Shrink(*reproduction, /*restarts_worker=*/false)) ||
                       Shrink(*reproduction, /*restarts_worker=*/true));
    if (!is_shrunk && !Confirm(reproduction->test_case, reproduction->verdict.kind)) {
      if (reproduction->verdict.kind == FailureKind::kHang) return DescribeUnreproduced();
      result_ = DescribeWithoutAnalysis(reproduction->test_case, reproduction->verdict);
    }
    result_.is_deterministic = IsDeterministic(*reproduction);
    const auto evidence =
        is_shrunk && !options_.is_known
            ? checker_.CollectEvidence(reproduction->test_case, reproduction->runs)
            : std::nullopt;
    if (evidence && evidence->heat_map.mismatch_count != 0)
      result_.finding.first_heat_map = evidence->heat_map;
    return std::move(result_);
  }

 private:
  static bool IsDeterministic(const Reproduction& reproduction) {
    return reproduction.preceding_cases.empty() && reproduction.test_case.repeat_count <= 2;
  }

  FailureAnalysis DescribeUnreproduced() const {
    Verdict verdict = failing_case_.verdict;
    verdict.message = fmt::format("failed once and did not recur; it was {}: {}",
                                  GetName(verdict.kind), verdict.message);
    verdict.kind = FailureKind::kNondeterministic;
    Case test_case = failing_case_.generated.test_case;
    test_case.repeat_count = ChooseRepeatCount(test_case);
    FailureAnalysis analysis = DescribeWithoutAnalysis(test_case, verdict);
    analysis.is_deterministic = false;
    return analysis;
  }

  // Makes `test_case` the reproducer, if it fails in a new worker with the full timeout.
  bool Confirm(const Case& test_case, FailureKind kind) {
    runner_.SetShortTimeout(std::nullopt);
    const bool reuses_worker = options_.is_known && test_case.preceding_cases.empty() &&
                               !failing_case_.verdict.died_outside_backend;
    const Confirmation confirmation =
        reuses_worker ? ConfirmFailure(test_case, runner_, checker_)
                      : RunInNewWorker(test_case, failing_case_.verdict, runner_, checker_);
    options_.observe(test_case, confirmation.verdict);
    if (!confirmation.verdict.failed() || !IsSameFailureClass(confirmation.verdict.kind, kind))
      return false;
    result_ = DescribeWithoutAnalysis(test_case, confirmation.verdict);
    result_.finding.evidence = checker_.CollectEvidence(test_case, confirmation.runs);
    if (test_case.nodes.size() > 1 && !options_.is_known) RunNodesSeparately(result_.finding);
    return true;
  }

  // Distinguishes a fault of the fusion from a fault of one of the operators.
  void RunNodesSeparately(Finding& finding) {
    finding.unfused_outcome = "passed";
    for (Case& node_case : SplitIntoSingleNodeCases(finding.reproducer)) {
      const Verdict verdict = runner_.CheckCase(node_case);
      if (verdict.outcome == Outcome::kUnsupported)
        finding.unfused_outcome =
            fmt::format("passed, except for {}, which is unsupported alone", node_case.name());
      if (!verdict.failed()) continue;
      finding.unfused_outcome =
          fmt::format("{} fails alone too: {}", node_case.name(), GetName(verdict.kind));
      if (!IsSameFailureClass(verdict.kind, finding.kind)) continue;
      finding.failing_node = std::move(node_case);
      return;
    }
  }

  // A fault that is grossly wrong on ordinary data can be slightly wrong on the data that found it.
  Verdict FindLargerError(Case& test_case, const Verdict& observed) {
    if (observed.kind != FailureKind::kInaccurate || options_.is_known) return observed;
    InterestingnessTest larger_error = MakeInterestingnessTest(
        failing_case_, MakeFailure(FailureKind::kWrongValue, ""), options_, runner_);
    larger_error.SetBudget(kValueSteps);
    Case candidate = test_case;
    if (!larger_error.TryBaselineData(candidate)) return observed;
    Verdict verdict = larger_error.last_verdict();
    if (larger_error.IsDataSensitive(candidate)) return observed;
    test_case = std::move(candidate);
    return verdict;
  }

  void ShrinkPrecedingCases(const Reproduction& reproduction, Case& test_case) {
    if (reproduction.preceding_cases.size() > kMaxShrunkPrecedingCases) return;
    const auto run_alone = [&](const Case& candidate) {
      runner_.Restart();
      return runner_.CheckCase(candidate);
    };
    for (size_t i = 0; i < reproduction.preceding_cases.size(); ++i) {
      const PrecedingCase& preceding = reproduction.preceding_cases[i];
      if (preceding.generator == nullptr) continue;
      const auto run = [&](const Case& candidate) {
        Case sequence = test_case;
        sequence.preceding_cases[i] = candidate;
        const Verdict verdict = run_alone(sequence);
        // The preceding case must cause the failure, not fail by itself.
        return verdict.worker_died && run_alone(candidate).worker_died ? Verdict() : verdict;
      };
      InterestingnessTest interestingness(
          *preceding.generator,
          {run, reproduction.verdict.kind, [](const Case&, const Verdict&) { return true; }},
          options_.deadline);
      interestingness.SetBudget(kStructureSteps / 20);
      test_case.preceding_cases[i] =
          ShrinkStructure({test_case.preceding_cases[i], preceding.generated.choices},
                          interestingness)
              .test_case;
    }
  }

  // Returns false if the shrunk case does not fail in a new worker.
  bool Shrink(const Reproduction& reproduction, bool restarts_worker) {
    GeneratedCase shrunk = {reproduction.test_case, failing_case_.generated.choices};
    const Verdict failure = IsDeterministic(reproduction)
                                ? FindLargerError(shrunk.test_case, reproduction.verdict)
                                : reproduction.verdict;
    InterestingnessTest interestingness =
        MakeInterestingnessTest(failing_case_, failure, options_, runner_, restarts_worker);
    const int64_t divisor = runner_.IsSlow()    ? kSlowBackendDivisor
                            : options_.is_known ? kKnownFailureDivisor
                            : restarts_worker && reproduction.preceding_cases.empty()
                                ? kRestartDivisor
                                : 1;
    interestingness.SetBudget(kStructureSteps / divisor);
    shrunk = ShrinkStructure(std::move(shrunk), interestingness);
    if (!reproduction.preceding_cases.empty()) {
      ShrinkPrecedingCases(reproduction, shrunk.test_case);
      interestingness.SetBudget(kStructureSteps / 4);
      shrunk = ShrinkStructure(std::move(shrunk), interestingness);
    }
    if (options_.is_known || !IsDeterministic(reproduction)) {
      interestingness.SetBudget(2 * kValueSteps / divisor);
      return Confirm(ShrinkValues(shrunk.test_case, interestingness), failure.kind);
    }

    const bool fails_on_baseline_data = interestingness.fails_on_baseline_data();
    if (fails_on_baseline_data && interestingness.IsDataSensitive(shrunk.test_case)) {
      // Either the failure needs a rare value, or it is merely easier to see on more elements. The
      // first explanation is kept only if its condition predicts the failure.
      interestingness.SetBudget(kStructureSteps / divisor);
      const GeneratedCase cropped = ShrinkStructureKeepingData(shrunk, interestingness);
      if (GetMaxElementCount(cropped.test_case) < GetMaxElementCount(shrunk.test_case) &&
          FinishAnalysis(cropped, interestingness, divisor) &&
          IsValidated(result_.generalization->validation,
                      result_.generalization->condition.terms.empty()))
        return true;
      interestingness.set_fails_on_baseline_data(true);
    }
    return FinishAnalysis(shrunk, interestingness, divisor);
  }

  bool FinishAnalysis(const GeneratedCase& shrunk, InterestingnessTest& interestingness,
                      int64_t divisor) {
    interestingness.SetBudget(2 * kValueSteps / divisor);
    const Case reproducer = ShrinkValues(shrunk.test_case, interestingness);
    if (!Confirm(reproducer, interestingness.kind())) return false;
    interestingness.SetBudget(kGeneralizationSteps / divisor);
    result_.generalization = GeneralizeFailure(shrunk, reproducer, interestingness);
    result_.finding.nearest_pass = result_.generalization->nearest_pass;
    return true;
  }

  const FailingCase& failing_case_;
  const AnalysisOptions& options_;
  CaseRunner& runner_;
  const ResultChecker& checker_;
  FailureAnalysis result_;
};

}  // namespace

FailureAnalysis DescribeWithoutAnalysis(const Case& test_case, const Verdict& verdict) {
  return {.finding = {.kind = verdict.kind,
                      .reproducer = test_case,
                      .message = verdict.message,
                      .kernel = verdict.kernel,
                      .log = verdict.log},
          .verdict = verdict};
}

InterestingnessTest MakeInterestingnessTest(const FailingCase& failing_case, const Verdict& failure,
                                            const AnalysisOptions& options, CaseRunner& runner,
                                            bool restarts_worker) {
  const auto run = [&options, &runner, restarts_worker,
                    slowest_call = failing_case.slowest_call](const Case& test_case) {
    if (restarts_worker) runner.Restart();
    runner.SetShortTimeout(slowest_call);
    Verdict verdict = runner.CheckCase(test_case);
    options.observe(test_case, verdict);
    return verdict;
  };
  const auto is_same_failure = [&options, signature = ComputeSignature(failure)](
                                   const Case& test_case, const Verdict& verdict) {
    return ComputeSignature(verdict) == signature && !options.is_excluded(test_case, verdict);
  };
  return {*failing_case.generator, {run, failure.kind, is_same_failure}, options.deadline};
}

FailureAnalysis AnalyzeFailure(const FailingCase& failing_case, const AnalysisOptions& options,
                               CaseRunner& runner, const ResultChecker& checker) {
  return FailureAnalyzer(failing_case, options, runner, checker).Run();
}

}  // namespace autoscan
