#include "harness/reduce/interestingness.h"

#include <fmt/format.h>

#include <cmath>

#include "harness/core/cost.h"
#include "ops/graph/operator.h"

namespace autoscan {
namespace {

// The cost of a new process and of a timeout, in steps.
constexpr int64_t kStepsPerDeath = 10;
constexpr int64_t kStepsPerHang = 150;
constexpr Seconds kSlowCallDuration{0.5};

// The elements of `original` in the shape and dtype of `target`: cropped or repeated, keeping the
// front or the back.
Tensor ResizeData(const Tensor& original, const Operand& target, bool from_back) {
  const auto make_offsets = [&](int64_t old_size, int64_t size, int64_t stride) {
    Offsets offsets(size);
    const int64_t skipped = from_back ? std::max<int64_t>(old_size - size, 0) : 0;
    for (int64_t i = 0; i < size; ++i)
      offsets[i] = static_cast<int32_t>((skipped + i) % old_size * stride);
    return offsets;
  };
  AxisOffsets axes;
  if (original.shape.size() == target.shape.size() &&
      CountElements(original.shape) != CountElements(target.shape)) {
    const Shape strides = ComputeRowMajorStrides(original.shape);
    for (size_t axis = 0; axis < strides.size(); ++axis)
      axes.push_back(make_offsets(original.shape[axis], target.shape[axis], strides[axis]));
  } else {
    axes.push_back(make_offsets(CountElements(original.shape), CountElements(target.shape), 1));
  }
  Tensor tensor = MakeZeroTensor(original.dtype, target.shape);
  GatherBytes(original.bytes.data(), ExpandOffsets(axes), GetDtypeInfo(original.dtype).byte_count,
              tensor.bytes.data());
  if (target.dtype != original.dtype) {
    // A failure on one dtype's minimum also occurs on the other dtype's minimum.
    std::vector<long double> values = WidenElements<long double>(tensor);
    const long double lowest = GetDtypeInfo(original.dtype).lowest;
    if (lowest < 0) std::ranges::replace(values, lowest, GetDtypeInfo(target.dtype).lowest);
    tensor = MakeTensor(target.dtype, target.shape, values);
  }
  if (target.fill.domain) RestrictToDomain(tensor, *target.fill.domain);
  return tensor;
}

// An all-negative window or row is rare in ordinary data.
void MakeNegative(Operand& input) {
  Tensor tensor = input.data();
  std::vector<double> values = WidenElements<double>(tensor);
  for (double& value : values) value = -std::abs(value);
  StoreElements<double>(values, 0, tensor);
  if (input.fill.domain) RestrictToDomain(tensor, *input.fill.domain);
  input.SetData(std::move(tensor));
}

bool DependsOnData(FailureKind kind) {
  return IsSameFailureClass(kind, FailureKind::kWrongValue) ||
         kind == FailureKind::kLayoutDependent || kind == FailureKind::kInputModified;
}

}  // namespace

TestOutcome InterestingnessTest::TestCandidate(const Case& test_case) {
  if (IsBudgetExhausted()) return TestOutcome::kUnresolved;
  if (!generator_.SatisfiesConstraints(test_case)) return TestOutcome::kUnresolved;
  const Verdict& verdict = last_verdict_ = failure_.run(test_case);
  budget_ -= 1 + test_case.repeat_count / 64 +
             static_cast<int64_t>(EstimateCost(test_case) * test_case.repeat_count / kFixedCost);
  if (!test_case.preceding_cases.empty() || verdict.worker_died) budget_ -= kStepsPerDeath;
  if (verdict.call_duration > kSlowCallDuration) seconds_left_ -= verdict.call_duration.count();
  if (verdict.outcome == Outcome::kPassed) return TestOutcome::kPasses;
  if (!verdict.failed()) return TestOutcome::kUnresolved;
  if (verdict.kind == FailureKind::kHang) budget_ -= kStepsPerHang;
  if (failure_.kind == FailureKind::kWrongValue && verdict.kind == FailureKind::kInaccurate)
    return accepts_small_errors_ ? TestOutcome::kFails : TestOutcome::kPasses;
  return verdict.kind == failure_.kind && failure_.is_same_failure(test_case, verdict)
             ? TestOutcome::kFails
             : TestOutcome::kUnresolved;
}

std::vector<Case> MakeBaselineDataCases(const Case& test_case, FailureKind kind) {
  std::vector<Case> cases(DependsOnData(kind) ? 4 : 1, test_case);
  for (size_t data_set = 0; data_set < cases.size(); ++data_set) {
    for (size_t i = 0; i < test_case.inputs.size(); ++i) {
      Operand& input = cases[data_set].inputs[i];
      if (!input.is_present || !HasFreeData(test_case, i)) continue;

      input.fill.seed = 100 * data_set + i;
      input.fill.mode = data_set == 1 ? FillMode::kSmallIntegers : FillMode::kOrdinary;
      input.has_generated_data = true;
      input.cached_data.reset();
      if (data_set == 3 && GetDtypeInfo(input.dtype).lowest < 0) MakeNegative(input);
    }
  }
  return cases;
}

std::vector<Case> InterestingnessTest::MakeResizedDataCases(const Case& test_case,
                                                            const Case& original) const {
  // Cropped at the back, cropped at the front, and newly generated.
  std::vector<Case> cases(3, test_case);
  bool is_cropped = false;
  for (size_t i = 0; i < std::min(test_case.inputs.size(), original.inputs.size()); ++i) {
    const Operand& original_input = original.inputs[i];
    if (!test_case.inputs[i].is_present || !original_input.is_present ||
        !HasFreeData(test_case, i) || CountElements(original_input.shape) == 0)
      continue;
    for (const size_t data_set : {0, 1})
      cases[data_set].inputs[i].SetData(
          ResizeData(original_input.data(), test_case.inputs[i], data_set == 1));
    is_cropped |= cases[0].inputs[i].data() != cases[1].inputs[i].data();
  }
  if (!is_cropped) cases.erase(cases.begin() + 1);
  return cases;
}

bool InterestingnessTest::IsDataSensitive(const Case& test_case) {
  if (!fails_on_baseline_data_) return false;
  const std::vector<Case> cases = MakeBaselineDataCases(test_case, kind());
  const auto passes = [&](const Case& candidate) {
    return TestCandidate(candidate) == TestOutcome::kPasses;
  };
  return 2 * std::ranges::count_if(cases, passes) >= std::ssize(cases);
}

bool InterestingnessTest::TryBaselineData(Case& test_case) {
  for (Case& baseline_case : MakeBaselineDataCases(test_case, kind())) {
    if (TestCandidate(baseline_case) != TestOutcome::kFails) continue;
    test_case = std::move(baseline_case);
    return fails_on_baseline_data_ = true;
  }
  return fails_on_baseline_data_ = false;
}

InterestingnessTest::Trial InterestingnessTest::TestMutation(GeneratedCase mutated,
                                                             const Case& original) {
  // The repeats and preceding cases that reproduction added are not in the choice sequence.
  if (original.repeat_count > 2) mutated.test_case.repeat_count = original.repeat_count;
  mutated.test_case.preceding_cases = original.preceding_cases;
  const bool is_cacheable = fails_on_baseline_data_ && original.preceding_cases.empty();
  const std::string key = is_cacheable ? ComputeFingerprint(mutated.test_case) : "";
  if (const auto cached = baseline_outcomes_.find(key); cached != baseline_outcomes_.end()) {
    return {cached->second, std::move(mutated)};
  }
  TestOutcome outcome = TestOutcome::kUnresolved;
  for (Case& test_case : fails_on_baseline_data_
                             ? MakeBaselineDataCases(mutated.test_case, kind())
                             : MakeResizedDataCases(mutated.test_case, original)) {
    const TestOutcome candidate_outcome = TestCandidate(test_case);
    if (candidate_outcome == TestOutcome::kFails)
      return {candidate_outcome, {std::move(test_case), std::move(mutated.choices)}};
    if (candidate_outcome == TestOutcome::kUnresolved && fails_on_baseline_data_) {
      outcome = candidate_outcome;
      break;
    }
    if (candidate_outcome == TestOutcome::kPasses && outcome != candidate_outcome)
      mutated.test_case = std::move(test_case);
    outcome = std::min(outcome, candidate_outcome);
  }
  if (is_cacheable && !IsBudgetExhausted()) baseline_outcomes_[key] = outcome;
  return {outcome, std::move(mutated)};
}

std::string ComputeFingerprint(const Case& test_case) {
  std::string text = fmt::format("{} {} {}", FormatCaseSummary(test_case),
                                 test_case.placement.at_start, test_case.placement.offset);
  for (size_t i = 0; i < test_case.inputs.size(); ++i) {
    if (!test_case.inputs[i].is_present || test_case.inputs[i].has_generated_data ||
        HasFreeData(test_case, i))
      continue;
    text += fmt::format(" {}", fmt::join(WidenElements<double>(test_case.inputs[i].data()), ","));
  }
  return text;
}

}  // namespace autoscan
