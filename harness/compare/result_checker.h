// The test oracle: checks the outputs of a backend against the reference and its error bounds.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "harness/compare/failure_selector.h"
#include "harness/config/scan_context.h"
#include "harness/core/verdict.h"
#include "reference/reference.h"

namespace autoscan {

// Runs a case, in this process or in another, and returns the distinct results of its repeats.
using ExecuteFunction = std::function<std::vector<ExecutionResult>(const Case&)>;
// The outputs of the --reference backend, or nothing if that backend does not support the case.
using ReferenceProvider = std::function<std::optional<std::vector<Tensor>>(const Case&)>;

class ResultChecker {
 public:
  // `context`, `backend_config` and `known_rules` must outlive the checker. An empty
  // `reference_provider` selects the built-in reference.
  ResultChecker(const ScanContext& context, const BackendConfig& backend_config,
                std::vector<Waiver> waivers, ReferenceProvider reference_provider = {},
                const KnownRules* known_rules = nullptr);

  // Of several failures, returns the first that no active known rule matches, or else the first.
  Verdict CheckCase(const Case& test_case, const ExecuteFunction& execute) const;
  // The first wrong output among `runs`, or nothing if the runs have no outputs.
  std::optional<Evidence> CollectEvidence(const Case& test_case,
                                          const std::vector<ExecutionResult>& runs) const;
  // With `flush`, subnormal results may be flushed to zero under any tolerance. The result is
  // empty if the --reference backend does not support the case.
  ReferenceResult ComputeExpected(const Case& test_case, bool flush = false) const;

 private:
  // Computes `reference` if it is needed and has no value yet.
  Verdict CheckRun(const Case& test_case, const ExecutionResult& run,
                   const ExecuteFunction& execute, std::optional<ReferenceResult>& reference) const;
  // Adds the failures to `failures`, and returns the verdict for a run without any.
  template <typename Real>
  Verdict CheckValues(const Case& test_case, const std::vector<BoundedTensor<Real>>& expected,
                      const ExecutionResult& run, const ExecuteFunction& execute,
                      FailureSelector& failures) const;
  // Returns the mask of the waivers that cover `failure`, a padding failure.
  uint32_t FindPaddingWaivers(const Case& test_case, const Verdict& failure) const;
  // Removes from `mismatches` the elements that a waiver covers, raises `unbounded_count` to the
  // number of elements that a waiver leaves unchecked, and returns the mask of the waivers used.
  template <typename Real>
  uint32_t ApplyWaivers(const Case& test_case, size_t output_index,
                        const BoundedTensor<Real>& expected, const std::vector<Real>& actual,
                        std::string_view kernel, std::vector<size_t>& mismatches,
                        size_t& unbounded_count) const;

  const ScanContext& context_;
  const BackendConfig& backend_config_;
  std::vector<Waiver> waivers_;
  ReferenceProvider reference_provider_;
  const KnownRules* known_rules_;
};

}  // namespace autoscan
