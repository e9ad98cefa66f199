#include "harness/execute/executor.h"

#include <fmt/core.h>
#include <malloc.h>

#include <cmath>
#include <ranges>

#include "harness/core/cost.h"
#include "ops/base/error.h"

namespace autoscan {
namespace {

// A multithreaded kernel can give a different result on every run, and each distinct result is
// retained for checking. Repetition stops when the retained results reach this size.
constexpr size_t kMaxRetainedBytes = size_t{1} << 25;

// Oversized buffers are released before a case whose tensors have at most this many elements.
constexpr int64_t kMaxSmallCaseElements = 4096;
constexpr int64_t kTimingBurstNanoseconds = 200000;

// Includes a fixed overhead, which limits the number of retained results for tiny outputs too.
size_t EstimateByteCount(const ExecutionResult& result) {
  size_t byte_count = 1 << 16;
  for (const Tensor& output : result.outputs) byte_count += output.bytes.size();
  return byte_count;
}

}  // namespace

Executor::Executor(Plugin& plugin, SharedWorkerState& shared_state, std::vector<Waiver> waivers)
    : plugin_(plugin), shared_state_(shared_state), waivers_(std::move(waivers)) {}

Executor::OverReadAllowance Executor::GetOverReadAllowance(const Case& test_case) const {
  OverReadAllowance allowance;
  for (const auto& [index, waiver] : std::views::enumerate(waivers_)) {
    if (waiver.effect != AUTOSCAN_WAIVE_OVER_READ || !waiver.Matches(test_case, "")) continue;
    allowance.byte_count = std::max(allowance.byte_count, waiver.byte_count);
    allowance.waiver_mask |= 1U << index;
  }
  return allowance;
}

ExecutionResult Executor::RunOnce(const Case& test_case, Prefill prefill) {
  const OverReadAllowance allowance = GetOverReadAllowance(test_case);
  BackendCall call(test_case, memories_, shared_state_, prefill, allowance.byte_count,
                   plugin_.session().takes_graphs != 0);
  shared_state_.case_weight = 1 + EstimateCost(test_case) / kFixedCost;
  ExecutionResult result = call.Finish(plugin_.Run(call));
  result.verdict.waiver_mask = allowance.waiver_mask;
  return result;
}

// An element is unwritten if it equals the prefill in two runs with different prefills.
ExecutionResult Executor::RunAndFindUnwritten(const Case& test_case) {
  ExecutionResult result = RunOnce(test_case, Prefill::kFirst);
  std::optional<ExecutionResult> second_result;
  for (size_t i = test_case.outputs[0].is_in_place ? 1 : 0; i < result.outputs.size(); ++i) {
    if (!result.HasComparableOutput(test_case, i)) continue;
    const std::vector<size_t> prefilled_indices =
        FindPrefilledElements(result.outputs[i], Prefill::kFirst);
    if (prefilled_indices.empty()) continue;
    if (!second_result) second_result = RunOnce(test_case, Prefill::kSecond);
    if (!second_result->HasComparableOutput(test_case, i)) {
      if (second_result->verdict.failed()) result.AddFailure(second_result->verdict);
      break;
    }
    std::vector<size_t> unwritten_indices;
    std::ranges::set_intersection(
        prefilled_indices, FindPrefilledElements(second_result->outputs[i], Prefill::kSecond),
        std::back_inserter(unwritten_indices));
    if (unwritten_indices.empty()) continue;
    const Operand& output = test_case.outputs[i];
    result.AddFailure(MakeFailure(
        FailureKind::kUnwritten,
        fmt::format(
            "{}{} was not written ({} of {} elements)", output.name,
            ToString(UnravelIndex(output.shape, static_cast<int64_t>(unwritten_indices[0]))),
            unwritten_indices.size(), CountElements(output.shape))));
    result.unwritten_indices.resize(result.outputs.size());
    result.unwritten_indices[i] = std::move(unwritten_indices);
  }
  return result;
}

double Executor::TimeCase(const Case& test_case) {
  std::optional<BackendCall> call;
  double min_seconds = HUGE_VAL;
  for (int64_t run_index = 0, deadline = 0; run_index < 2 || GetMonotonicNanoseconds() < deadline;
       ++run_index) {
    // An in-place run overwrites its input, so it needs a new call every time.
    if (run_index == 0 || test_case.outputs[0].is_in_place)
      call.emplace(test_case, memories_, shared_state_, Prefill::kFirst,
                   GetOverReadAllowance(test_case).byte_count, plugin_.session().takes_graphs != 0);
    call->StartTiming();
    if (const autoscan_status status = plugin_.Run(*call); status != AUTOSCAN_OK) {
      throw ScanError(
          "run() returned status {} while timing {}; the same case passed the correctness check",
          static_cast<int>(status), FormatCaseSummary(test_case));
    }
    if (run_index == 0) deadline = GetMonotonicNanoseconds() + kTimingBurstNanoseconds;
    if (run_index > 0)
      min_seconds =
          std::min(min_seconds, call->reported_seconds().value_or(plugin_.last_run_seconds()));
  }
  return min_seconds;
}

std::vector<ExecutionResult> Executor::Execute(const Case& test_case) {
  for (const Case& preceding_case : test_case.preceding_cases) Execute(preceding_case);
  // Without this, every buffer would grow to the size of the largest tensor in the scan. count_if
  // visits every buffer, whereas any_of would stop at the first one that is released.
  const auto release_excess = [](GuardedMemory& memory) { return memory.ReleaseExcessCapacity(); };
  if (GetMaxElementCount(test_case) <= kMaxSmallCaseElements &&
      std::ranges::count_if(memories_, release_excess) != 0)
    malloc_trim(0);
  std::vector<ExecutionResult> results;
  for (int i = 0; i < test_case.repeat_count &&
                  (i < 2 || results.size() * EstimateByteCount(results[0]) < kMaxRetainedBytes);
       ++i) {
    ExecutionResult result = RunAndFindUnwritten(test_case);
    const auto is_same_result = [&](const ExecutionResult& other) {
      return other.verdict.outcome == result.verdict.outcome &&
             other.verdict.kind == result.verdict.kind && other.outputs == result.outputs &&
             std::ranges::equal(other.further_failures, result.further_failures, {}, &Verdict::kind,
                                &Verdict::kind);
    };
    if (std::ranges::none_of(results, is_same_result)) results.push_back(std::move(result));
  }
  return results;
}

}  // namespace autoscan
