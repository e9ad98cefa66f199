#include "harness/rules/case_pool.h"

#include <algorithm>

namespace autoscan {
namespace {

// Each costs a new process, and this many describe a crash well enough.
constexpr int kMaxWorkerDeaths = 300;

}  // namespace

std::vector<SampledCase> SampleCasePool(const ScanContext& context, Backend& backend,
                                        const std::string& op, const PoolLimits& limits,
                                        const std::string& hang_condition) {
  const auto constraints = backend.capabilities().operator_constraints.find(op);
  if (constraints == backend.capabilities().operator_constraints.end()) return {};
  Generator generator = context.MakeGenerator(op, constraints->second);
  if (!generator.CanGenerate()) return {};
  std::vector<SampledCase> pool;
  const Clock::time_point start = Clock::now();
  int death_count = 0;
  for (int64_t index = 0; index < limits.case_count && death_count < kMaxWorkerDeaths &&
                          GetElapsedTime(start) < limits.duration;) {
    WorkerClient::CheckedBlock block = backend.worker().CheckGeneratedCases(
        op, index, std::min(index + kBlockSize, limits.case_count),
        {.hang_condition = hang_condition});
    if (block.error) std::rethrow_exception(block.error);
    for (WorkerClient::CheckedCase& checked : block.cases) {
      const int64_t case_index = index++;
      death_count += checked.verdict.worker_died ? 1 : 0;
      if (checked.verdict.failed() ||
          (checked.verdict.outcome == Outcome::kPassed && checked.is_nonempty))
        pool.push_back({generator.Generate(case_index), std::move(checked.verdict)});
    }
  }
  return pool;
}

}  // namespace autoscan
