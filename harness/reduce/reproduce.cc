#include "harness/reduce/reproduce.h"

#include "harness/core/cost.h"

namespace autoscan {
namespace {

constexpr size_t kMaxPrecedingCases = 1024;
constexpr double kMaxPruningCost = 10000 * kFixedCost;
constexpr double kProcessStartCost = 50 * kFixedCost;

Case AddPrecedingCases(Case test_case, const std::vector<PrecedingCase>& preceding_cases) {
  for (const PrecedingCase& other : preceding_cases)
    test_case.preceding_cases.emplace_back(other.generated.test_case).preceding_cases.clear();
  return test_case;
}

// Delta debugging: removes ever shorter runs of preceding cases while the failure remains.
void PrunePrecedingCases(Reproduction& reproduction, const Case& test_case,
                         const std::function<Verdict(const Case&)>& run) {
  double cost = 0;
  for (size_t length = reproduction.preceding_cases.size() / 2; length > 0;
       length = std::min(length, reproduction.preceding_cases.size()) / 2) {
    for (size_t first = 0; first < reproduction.preceding_cases.size() && cost < kMaxPruningCost;) {
      std::vector<PrecedingCase> remaining = reproduction.preceding_cases;
      const auto start = remaining.begin() + static_cast<ptrdiff_t>(first);
      remaining.erase(start,
                      start + static_cast<ptrdiff_t>(std::min(length, remaining.size() - first)));
      Case candidate = AddPrecedingCases(test_case, remaining);
      cost += kProcessStartCost + EstimateCost(candidate);
      const Verdict verdict = remaining.empty() ? Verdict() : run(candidate);
      if (verdict.failed() && IsSameFailureClass(verdict.kind, reproduction.verdict.kind)) {
        reproduction = {std::move(candidate), remaining, verdict};
      } else {
        first += length;
      }
    }
  }
}

}  // namespace

Confirmation ConfirmFailure(const Case& test_case, CaseRunner& runner,
                            const ResultChecker& checker) {
  Confirmation confirmation;
  confirmation.verdict = checker.CheckCase(test_case, [&](const Case& other) {
    return &other == &test_case ? confirmation.runs = runner.ExecuteCase(other)
                                : runner.ExecuteCase(other);
  });
  return confirmation;
}

Confirmation RunInNewWorker(const Case& test_case, const Verdict& observed, CaseRunner& runner,
                            const ResultChecker& checker) {
  runner.Restart();
  Confirmation confirmation = ConfirmFailure(test_case, runner, checker);
  if (confirmation.verdict.failed() || !observed.died_outside_backend) return confirmation;
  // The corruption surfaced only when autoscan's own code ran in the backend's process.
  runner.Restart();
  return {runner.CheckCase(test_case)};
}

int ChooseRepeatCount(const Case& test_case) {
  return std::max(test_case.repeat_count,
                  static_cast<int>(std::clamp(3e7 / (EstimateCost(test_case) + 1), 50.0, 600.0)));
}

std::optional<Reproduction> ReproduceFailure(const Case& test_case, const Verdict& observed,
                                             const History& history, CaseRunner& runner,
                                             const ResultChecker& checker) {
  const auto run = [&](const Case& other) {
    return RunInNewWorker(other, observed, runner, checker).verdict;
  };
  // Runs twice, so that a rare failure that recurs by chance is not taken for a deterministic one.
  if (auto [first, runs] = RunInNewWorker(test_case, observed, runner, checker);
      first.failed() && first.kind != FailureKind::kNondeterministic) {
    if (first.kind == FailureKind::kHang || run(test_case).failed())
      return Reproduction{test_case, {}, first, std::move(runs)};
  }
  Case repeated = test_case;
  repeated.repeat_count = ChooseRepeatCount(test_case);
  if (const Verdict verdict = run(repeated); verdict.failed())
    return Reproduction{repeated, {}, verdict};

  for (size_t count = 1; count <= kMaxPrecedingCases; count *= 4) {
    const std::vector<PrecedingCase> preceding_cases = history(count);
    Reproduction reproduction{AddPrecedingCases(test_case, preceding_cases), preceding_cases};
    reproduction.verdict = preceding_cases.empty() ? Verdict() : run(reproduction.test_case);
    if (reproduction.verdict.failed()) {
      PrunePrecedingCases(reproduction, test_case, run);
      return reproduction;
    }
    if (preceding_cases.size() < count) break;
  }
  return std::nullopt;
}

}  // namespace autoscan
