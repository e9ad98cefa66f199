// The interestingness test of reduction and generalization: does a candidate case still show the
// failure?
#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>

#include "harness/core/verdict.h"
#include "harness/generate/generator.h"

namespace autoscan {

enum class TestOutcome : uint8_t {
  kFails,
  kPasses,
  kUnresolved,  // Invalid, unsupported, a different failure, or the budget is exhausted.
};

class InterestingnessTest {
 public:
  struct FailureSpec {
    std::function<Verdict(const Case&)> run;
    FailureKind kind;
    // Guards against slippage: false for a failure of `kind` that has another signature, or that
    // belongs to another finding or rule.
    std::function<bool(const Case&, const Verdict&)> is_same_failure;
  };

  struct Trial {
    TestOutcome outcome = TestOutcome::kUnresolved;
    GeneratedCase candidate;
  };

  // After `deadline` the budget counts as exhausted.
  InterestingnessTest(const Generator& generator, FailureSpec failure,
                      Clock::time_point deadline = Clock::time_point::max())
      : generator_(generator), failure_(std::move(failure)), deadline_(deadline) {}

  const Generator& generator() const { return generator_; }

  // The budget counts steps, weighted by their cost, so that results do not depend on the machine's
  // load. Only nearly hanging calls are timed, as they would take hours.
  void SetBudget(int64_t steps) {
    budget_ = steps;
    seconds_left_ = kMaxSlowCallSeconds;
  }
  bool IsBudgetExhausted() const {
    return budget_ <= 0 || seconds_left_ <= 0 || Clock::now() > deadline_;
  }

  // A case outside the generator's constraints, such as --where, is unresolved.
  TestOutcome TestCandidate(const Case& test_case);
  // The verdict of the last candidate that ran.
  const Verdict& last_verdict() const { return last_verdict_; }
  FailureKind kind() const { return failure_.kind; }

  // Tests a mutation of `original` on several data sets, since one may pass by chance: baseline
  // data if the failure shows on it, and otherwise the data of `original`, cropped or repeated to
  // fit.
  Trial TestMutation(GeneratedCase mutated, const Case& original);
  std::optional<GeneratedCase> RebuildCase(const ChoiceSequence& choices) const {
    return generator_.RebuildWithoutConstraints(choices);
  }

  // Tests whether the failure shows on baseline data, and if so gives `test_case` that data.
  bool TryBaselineData(Case& test_case);
  // Whether an inaccurate result counts as the wrong value that is being tested for. By default it
  // counts as a pass, so that shrinking cannot slip from a large error to a small one.
  void AcceptSmallErrors(bool accepts) {
    accepts_small_errors_ = accepts;
    baseline_outcomes_.clear();
  }
  // With false, mutations keep the data of their original until TryBaselineData succeeds.
  void set_fails_on_baseline_data(bool fails) { fails_on_baseline_data_ = fails; }
  bool fails_on_baseline_data() const { return fails_on_baseline_data_; }
  // Whether `test_case` passes on at least half of the baseline data sets, although the failure
  // shows on baseline data.
  bool IsDataSensitive(const Case& test_case);

 private:
  static constexpr double kMaxSlowCallSeconds = 15;

  std::vector<Case> MakeResizedDataCases(const Case& test_case, const Case& original) const;

  const Generator& generator_;
  FailureSpec failure_;
  Clock::time_point deadline_;
  int64_t budget_ = 0;
  double seconds_left_ = 0;
  Verdict last_verdict_;
  bool accepts_small_errors_ = false;
  bool fails_on_baseline_data_ = false;
  std::map<std::string, TestOutcome> baseline_outcomes_;
};

// Whether the input's elements are generated, and any other values would be valid too.
inline bool HasFreeData(const Case& test_case, size_t input) {
  return !test_case.inputs[input].has_literal_data && !test_case.IsShapeOrIndexInput(input);
}

// `test_case` with each baseline data set (ordinary values, without special ones) that can matter
// to a failure of `kind`.
std::vector<Case> MakeBaselineDataCases(const Case& test_case, FailureKind kind);

// Equal for cases that differ only in their free data.
std::string ComputeFingerprint(const Case& test_case);

}  // namespace autoscan
