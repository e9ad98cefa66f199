// For tests: a CaseRunner whose faults are a function of the case, with no process behind it.
#pragma once

#include <functional>
#include <utility>

#include "harness/core/case_runner.h"
#include "reference/reference.h"

namespace autoscan {

// Returns a failure, or a default Verdict for a case that passes.
using FaultModel = std::function<Verdict(const Case&)>;

class FakeRunner final : public CaseRunner {
 public:
  explicit FakeRunner(FaultModel model) : model_(std::move(model)) {}

  Verdict CheckCase(const Case& test_case) override { return model_(test_case); }

  std::vector<ExecutionResult> ExecuteCase(const Case& test_case) override {
    Verdict verdict = model_(test_case);
    std::vector<Tensor> outputs =
        verdict.failed() ? std::vector<Tensor>() : ComputeReferenceOutputs(test_case);
    return {{std::move(verdict), std::move(outputs)}};
  }

  void Restart() override {}
  void SetShortTimeout(std::optional<Seconds> /*slowest_call*/) override {}
  bool IsSlow() override { return false; }

 private:
  FaultModel model_;
};

}  // namespace autoscan
