#include "harness/compare/result_checker.h"

#include <fmt/core.h>

#include <cmath>
#include <span>
#include <utility>

#include "harness/compare/compare.h"
#include "harness/core/row_major_case.h"
#include "harness/core/single_node_cases.h"

namespace autoscan {
namespace {

// The case with `transform` applied to every float data element, or nothing if no element changes.
template <typename Transform>
std::optional<Case> TransformFloatInputs(const Case& test_case, const Transform& transform) {
  std::optional<Case> transformed;
  for (size_t i = 0; i < test_case.inputs.size(); ++i) {
    const Operand& input = test_case.inputs[i];
    if (!input.is_present || !IsFloat(input.dtype) || test_case.IsShapeOrIndexInput(i)) continue;
    std::vector<double> values = WidenElements<double>(input.data());
    bool is_changed = false;
    for (double& value : values) {
      const double before = std::exchange(value, transform(input.dtype, value));
      is_changed |= value != before && !std::isnan(value);
    }
    if (!is_changed) continue;
    Tensor tensor = input.data();
    StoreElements<double>(values, 0, tensor);
    if (!transformed) transformed = test_case;
    transformed->inputs[i].SetData(std::move(tensor));
  }
  return transformed;
}

bool HasNan(const Case& test_case) {
  return TransformFloatInputs(test_case, [](Dtype, double x) { return std::isnan(x) ? 1 : x; })
      .has_value();
}

bool HasNonDefaultLayout(const Case& test_case) {
  const auto has_layout = [](const Operand& operand) { return operand.layout != Layout{}; };
  return std::ranges::any_of(test_case.inputs, has_layout) ||
         std::ranges::any_of(test_case.outputs, has_layout);
}

// Replaces the elements at `unwritten_indices` with the expected values, so that they are not
// reported as wrong values too.
template <typename Real>
std::vector<Real> ReadWrittenElements(const Tensor& output, const BoundedTensor<Real>& expected,
                                      std::span<const size_t> unwritten_indices) {
  std::vector<Real> elements = WidenElements<Real>(output);
  for (const size_t index : unwritten_indices) elements[index] = expected.value[index];
  return elements;
}

template <typename Visitor>
void VisitFailures(const ExecutionResult& run, const Visitor& visit) {
  if (run.verdict.failed()) visit(run.verdict);
  for (const Verdict& failure : run.further_failures) visit(failure);
}

}  // namespace

ResultChecker::ResultChecker(const ScanContext& context, const BackendConfig& backend_config,
                             std::vector<Waiver> waivers, ReferenceProvider reference_provider,
                             const KnownRules* known_rules)
    : context_(context),
      backend_config_(backend_config),
      waivers_(std::move(waivers)),
      reference_provider_(std::move(reference_provider)),
      known_rules_(known_rules) {}

ReferenceResult ResultChecker::ComputeExpected(const Case& test_case, bool flush) const {
  Tolerance flush_tolerance;
  const ToleranceProvider get_tolerance = [&](const Operator& op, Dtype dtype) -> const Tolerance& {
    const Tolerance& tolerance =
        context_.GetTolerance(backend_config_, op, dtype, test_case.pattern);
    if (!flush) return tolerance;
    flush_tolerance = tolerance;
    flush_tolerance.flush = true;
    return flush_tolerance;
  };
  if (!reference_provider_) return ComputeReference(test_case, get_tolerance);
  const auto outputs = reference_provider_(test_case);
  return outputs ? MakeBoundsAroundOutputs(*outputs, test_case, get_tolerance) : ReferenceResult();
}

template <typename Real>
uint32_t ResultChecker::ApplyWaivers(const Case& test_case, size_t output_index,
                                     const BoundedTensor<Real>& expected,
                                     const std::vector<Real>& actual, std::string_view kernel,
                                     std::vector<size_t>& mismatches,
                                     size_t& unbounded_count) const {
  const auto compute_expected_output = [&](const Case& other, bool flush) {
    ReferenceResult result = ComputeExpected(other, flush);
    auto* tensors = std::get_if<std::vector<BoundedTensor<Real>>>(&result);
    return tensors == nullptr || tensors->empty() ? expected : std::move((*tensors)[output_index]);
  };
  const auto intersect_mismatches = [&](const std::vector<size_t>& remaining) {
    std::erase_if(mismatches, [&](size_t i) { return !std::ranges::binary_search(remaining, i); });
  };
  // A waiver can name a pattern. One for an operator also applies where that operator is one node
  // of a graph.
  const std::vector<Case> node_cases = test_case.nodes.size() > 1 && !waivers_.empty()
                                           ? SplitIntoSingleNodeCases(test_case)
                                           : std::vector<Case>();
  const auto holds_for_any_node = [&](const auto& test) {
    return node_cases.empty() ? test(test_case) : std::ranges::any_of(node_cases, test);
  };
  uint32_t used_mask = 0;
  double slack = 0;
  for (size_t waiver_index = 0; waiver_index < waivers_.size() && !mismatches.empty();
       ++waiver_index) {
    const auto matches = [&](const Case& candidate) {
      return waivers_[waiver_index].Matches(candidate, kernel);
    };
    if (!matches(test_case) && std::ranges::none_of(node_cases, matches)) continue;
    const size_t before = mismatches.size();
    switch (waivers_[waiver_index].effect) {
      case AUTOSCAN_WAIVE_VALUES:
        mismatches.clear();
        unbounded_count = actual.size();
        break;
      case AUTOSCAN_WAIVE_ROUNDING:
        slack = 0.5;
        intersect_mismatches(FindMismatches(expected, actual, slack));
        break;
      case AUTOSCAN_WAIVE_SUBNORMALS: {
        const auto flushed = TransformFloatInputs(test_case, [](Dtype dtype, double x) {
          return std::abs(x) < GetMinNormal(dtype) ? 0 : x;
        });
        intersect_mismatches(
            FindMismatches(compute_expected_output(test_case, true), actual, slack));
        if (flushed)
          intersect_mismatches(
              FindMismatches(compute_expected_output(*flushed, true), actual, slack));
        break;
      }
      case AUTOSCAN_WAIVE_NAN: {
        // The waiver does not cover a NaN that an infinity produces, so infinities are replaced.
        if (!holds_for_any_node(HasNan)) break;
        const auto without_infinities =
            node_cases.empty()
                ? TransformFloatInputs(test_case,
                                       [](Dtype, double x) { return std::isinf(x) ? 1 : x; })
                : std::nullopt;
        const std::vector<Real> nan_propagation =
            without_infinities ? compute_expected_output(*without_infinities, false).value
                               : expected.value;
        std::erase_if(mismatches, [&](size_t i) { return std::isnan(nan_propagation[i]); });
        unbounded_count = std::max<size_t>(
            unbounded_count,
            std::ranges::count_if(nan_propagation, [](Real x) { return std::isnan(x); }));
        break;
      }
      case AUTOSCAN_WAIVE_OVER_READ: break;
    }
    if (mismatches.size() < before) used_mask |= 1U << waiver_index;
  }
  return used_mask;
}

template <typename Real>
Verdict ResultChecker::CheckValues(const Case& test_case,
                                   const std::vector<BoundedTensor<Real>>& expected,
                                   const ExecutionResult& run, const ExecuteFunction& execute,
                                   FailureSelector& failures) const {
  Verdict verdict{.kernel = run.verdict.kernel, .waiver_mask = run.verdict.waiver_mask};
  const auto add_failure = [&](std::optional<Verdict> failure) {
    if (!failure) return;
    failure->kernel = run.verdict.kernel;
    failures.Add(*std::move(failure));
  };
  bool is_decided = false;
  bool is_empty = !expected.empty();
  for (size_t i = 0; i < expected.size() && !failures.has_new_failure(); ++i) {
    if (!run.HasComparableOutput(test_case, i)) continue;
    const std::string& name = test_case.outputs[i].name;
    std::span<const size_t> unwritten_indices;
    if (i < run.unwritten_indices.size()) unwritten_indices = run.unwritten_indices[i];
    const std::vector<Real> actual =
        ReadWrittenElements(run.outputs[i], expected[i], unwritten_indices);
    std::vector<size_t> mismatches;
    if (!MeasureAccuracy(expected[i], actual, verdict))
      mismatches = FindMismatches(expected[i], actual);
    size_t unbounded_count = CountUnboundedElements(expected[i]);
    const uint32_t used_mask = mismatches.empty()
                                   ? 0
                                   : ApplyWaivers(test_case, i, expected[i], actual,
                                                  run.verdict.kernel, mismatches, unbounded_count);
    verdict.waiver_mask |= used_mask;
    is_empty &= actual.empty();
    is_decided |= unbounded_count < actual.size();
    if (!mismatches.empty()) add_failure(DescribeMismatch(name, expected[i], actual, mismatches));
    // The remaining checks find errors within the tolerance. In an output with larger errors they
    // would report the same fault again, under another kind.
    if (!mismatches.empty() || !expected[i].is_rounded_integer || used_mask != 0) continue;
    std::vector<ExecutionResult> reruns = HasNonDefaultLayout(test_case)
                                              ? execute(MakeRowMajorCase(test_case))
                                              : std::vector<ExecutionResult>();
    if (!reruns.empty() && reruns[0].verdict.worker_died) {
      MarkRowMajorRerun(reruns[0].verdict);
      failures.Add(std::move(reruns[0].verdict));
    } else if (!reruns.empty() && reruns[0].HasComparableOutput(test_case, i) &&
               reruns[0].unwritten_indices.empty()) {
      add_failure(CheckSameAsRowMajor(
          name, expected[i], actual,
          ReadWrittenElements(reruns[0].outputs[i], expected[i], unwritten_indices)));
    }
    add_failure(CheckBias(name, expected[i], actual));
  }
  if (!is_decided && !is_empty) verdict.outcome = Outcome::kUndecided;
  return verdict;
}

uint32_t ResultChecker::FindPaddingWaivers(const Case& test_case, const Verdict& failure) const {
  if (failure.kind != FailureKind::kWrongValue || !HasNan(test_case)) return 0;
  uint32_t waiver_mask = 0;
  for (size_t index = 0; index < waivers_.size(); ++index) {
    if (waivers_[index].effect == AUTOSCAN_WAIVE_NAN &&
        waivers_[index].Matches(test_case, failure.kernel))
      waiver_mask |= 1U << index;
  }
  return waiver_mask;
}

Verdict ResultChecker::CheckRun(const Case& test_case, const ExecutionResult& run,
                                const ExecuteFunction& execute,
                                std::optional<ReferenceResult>& reference) const {
  FailureSelector failures(known_rules_, test_case);
  VisitFailures(run, [&](const Verdict& failure) {
    if (!failure.is_padding_failure) failures.Add(failure);
  });
  const auto check_values = [&] {
    if (!reference) reference = ComputeExpected(test_case);
    return std::visit(
        [&](const auto& expected) {
          return CheckValues(test_case, expected, run, execute, failures);
        },
        *reference);
  };
  Verdict verdict =
      failures.has_new_failure() || run.outputs.empty() ? run.verdict : check_values();
  VisitFailures(run, [&](const Verdict& failure) {
    if (!failure.is_padding_failure) return;
    const uint32_t waiver_mask = FindPaddingWaivers(test_case, failure);
    verdict.waiver_mask |= waiver_mask;
    if (waiver_mask == 0) failures.Add(failure);
  });
  if (failures.selected()) {
    const uint32_t waiver_mask = verdict.waiver_mask;
    verdict = *failures.selected();
    verdict.waiver_mask = waiver_mask;
  }
  return verdict;
}

std::optional<Evidence> ResultChecker::CollectEvidence(
    const Case& test_case, const std::vector<ExecutionResult>& runs) const {
  std::optional<Evidence> evidence;
  const auto collect = [&]<typename Real>(const std::vector<BoundedTensor<Real>>& expected) {
    for (const ExecutionResult& run : runs) {
      for (size_t i = 0; i < run.outputs.size() && run.outputs.size() == expected.size(); ++i) {
        const Tensor& actual = run.outputs[i];
        const BoundedTensor<Real>& y = expected[i];
        const bool has_expected_type = actual.dtype == y.dtype && actual.shape == y.shape;
        const std::vector<size_t> mismatches = has_expected_type
                                                   ? FindMismatches(y, WidenElements<Real>(actual))
                                                   : std::vector<size_t>();
        if (evidence && has_expected_type && mismatches.empty()) continue;
        evidence = MakeEvidence(test_case.outputs[i].name, actual,
                                MakeTensor(y.dtype, y.shape, {y.value.begin(), y.value.end()}),
                                mismatches);
        if (!has_expected_type || !mismatches.empty()) return;
      }
    }
  };
  if (std::ranges::any_of(runs, [](const ExecutionResult& run) { return !run.outputs.empty(); }))
    std::visit(collect, ComputeExpected(test_case));
  return evidence;
}

Verdict ResultChecker::CheckCase(const Case& test_case, const ExecuteFunction& execute) const {
  std::optional<ReferenceResult> reference;
  std::vector<Verdict> verdicts;
  for (const ExecutionResult& run : execute(test_case))
    verdicts.push_back(CheckRun(test_case, run, execute, reference));
  if (verdicts.size() == 1 || std::ranges::none_of(verdicts, &Verdict::failed))
    return std::move(verdicts[0]);
  const bool has_always_failed = std::ranges::all_of(verdicts, &Verdict::failed);
  FailureSelector failures(known_rules_, test_case);
  for (Verdict& failure : verdicts) {
    if (!failure.failed()) continue;
    if (!has_always_failed) {
      failure.message = fmt::format("passed in some runs and failed in others as {}: {}",
                                    GetName(failure.kind), failure.message);
      failure.kind = FailureKind::kNondeterministic;
    }
    failures.Add(std::move(failure));
  }
  return *failures.selected();
}

}  // namespace autoscan
