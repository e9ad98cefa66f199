// The result of running a case on a backend and checking it.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "harness/core/clock.h"
#include "harness/core/waiver.h"
#include "ops/graph/case.h"
#include "reports/model/failure_kind.h"

namespace autoscan {

enum class Outcome : uint8_t { kPassed, kFailed, kUnsupported, kUndecided };

struct Verdict {
  Outcome outcome = Outcome::kPassed;
  FailureKind kind = FailureKind::kWrongValue;  // Meaningful only if `outcome` is kFailed.
  std::string message;
  std::string kernel;
  std::string log;  // What the worker printed before it died.
  // Where the fault is, without what varies from case to case. For a crash, the top stack frames in
  // the backend; for an out-of-bounds access, "read" or "write". Part of the failure's signature.
  std::string fault_site;
  // For a wrong or inaccurate value: the largest error of a mismatching element, relative to the
  // larger of its expected magnitude and the output's root mean square. Infinite for a NaN or an
  // infinity, and for a failure that has no such measure.
  double relative_error = HUGE_VAL;
  // The failure is in block padding. A failure in the elements themselves takes precedence.
  bool is_padding_failure = false;
  uint32_t waiver_mask = 0;  // Bit i is set if the verdict depends on the backend's waiver i.
  bool worker_died = false;
  bool died_outside_backend = false;  // In autoscan's own code, possibly from heap corruption.
  // The worker died while it ran MakeRowMajorCase of the case. Known rules match that variant.
  bool is_row_major_rerun = false;
  // For a hang: only the short timeout expired, so the call may merely be slow.
  bool is_short_timeout = false;
  // The worst error of a passed case, in ULP and as a fraction of its error bound.
  float ulps = 0;
  float tolerance_fraction = 0;
  // The longest backend call of a case that was checked singly. 0 for a backend that declares
  // itself slow.
  Seconds call_duration{};

  bool failed() const { return outcome == Outcome::kFailed; }

  // "passed", "unsupported", "undecided", or the name of the failure kind.
  std::string_view GetOutcomeName() const {
    constexpr std::array<std::string_view, 4> kOutcomeNames = {"passed", "", "unsupported",
                                                               "undecided"};
    return failed() ? GetName(kind) : kOutcomeNames[std::to_underlying(outcome)];
  }
};

inline Verdict MakeFailure(FailureKind kind, std::string message) {
  return {Outcome::kFailed, kind, std::move(message)};
}

// `access` is "read" or "write", and `location` says where it occurred.
inline Verdict MakeOutOfBoundsFailure(const std::string& access, const std::string& location) {
  Verdict failure = MakeFailure(FailureKind::kOutOfBounds, "a " + access + " " + location);
  failure.fault_site = access;
  return failure;
}

// Attributes `failure`, the death of a worker, to the row-major rerun of its case.
inline void MarkRowMajorRerun(Verdict& failure) {
  failure.is_row_major_rerun = true;
  failure.message += ", in the row-major rerun";
}

// One run of a case. `verdict` covers the status, the shapes and the memory checks, not the values.
struct ExecutionResult {
  Verdict verdict;
  std::vector<Tensor> outputs;  // Up to the first output that the backend did not allocate.
  std::vector<Verdict> further_failures;  // Of the checks that failed besides `verdict`.
  // For each output, its unwritten elements. Empty if every element was written.
  std::vector<std::vector<size_t>> unwritten_indices;

  // Keeps the first failure in `verdict`, except that a padding failure yields to any other.
  void AddFailure(Verdict failure) {
    failure.kernel = verdict.kernel;
    failure.waiver_mask = verdict.waiver_mask;
    if (!verdict.failed() || (verdict.is_padding_failure && !failure.is_padding_failure))
      std::swap(verdict, failure);
    if (failure.failed()) further_failures.push_back(std::move(failure));
  }

  // Whether output `index` exists and has the dtype and shape that `test_case` expects.
  bool HasComparableOutput(const Case& test_case, size_t index) const {
    return index < outputs.size() && outputs[index].dtype == test_case.outputs[index].dtype &&
           outputs[index].shape == test_case.outputs[index].shape;
  }
};

}  // namespace autoscan
