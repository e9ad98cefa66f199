#include "harness/benchmarks/planted_backend.h"

#include <atomic>
#include <thread>

namespace autoscan {

std::string FormatForkingBackend(const std::string& faults) {
  return FormatPlantedBackend("fault=" + faults + ":forks=1");
}

PlantedBackend::PlantedBackend(const std::string& faults, uint64_t seed, const std::string& known)
    : context_({.program = GetProgramPath(),
                .seed = seed,
                .known = {known.empty() ? "" : "known.json", known},
                .timeout = 0.5}),
      backend_(context_, ParseBackendConfigs(FormatForkingBackend(faults))[0]) {}

Generator PlantedBackend::MakeGenerator(const std::string& op) const {
  return context_.MakeGenerator(op, backend_.capabilities().operator_constraints.at(op));
}

void PlantedBackend::VisitDefaultScan(const std::string& op,
                                      const std::function<bool(int64_t, const Verdict&)>& visit) {
  constexpr int64_t kCaseCount = 2000;
  for (int64_t index = 0; index < kCaseCount;) {
    WorkerClient::CheckedBlock block = backend_.worker().CheckGeneratedCases(
        op, index, std::min(index + kBlockSize, kCaseCount), {});
    if (block.error) std::rethrow_exception(block.error);
    for (const WorkerClient::CheckedCase& checked : block.cases) {
      if (!visit(index++, checked.verdict)) return;
    }
  }
}

void RunInParallel(size_t count, const std::function<void(size_t)>& task) {
  std::atomic<size_t> next_index = 0;
  std::vector<std::jthread> threads(std::thread::hardware_concurrency());
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (size_t index = next_index++; index < count; index = next_index++) task(index);
    });
  }
}

}  // namespace autoscan
