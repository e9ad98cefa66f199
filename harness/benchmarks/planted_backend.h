// The planted backend with chosen faults, opened in this process, to establish ground truth.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "harness/integration_tests/cli_fixture.h"
#include "harness/worker/backend.h"

namespace autoscan {

class PlantedBackend {
 public:
  // `faults` are joined with "+". `known` is the text of a rules file, or "".
  PlantedBackend(const std::string& faults, uint64_t seed, const std::string& known = "");

  Backend& backend() { return backend_; }
  Generator MakeGenerator(const std::string& op) const;
  // Calls `visit` with each case index of a default scan and its verdict, until it returns false.
  void VisitDefaultScan(const std::string& op,
                        const std::function<bool(int64_t, const Verdict&)>& visit);

 private:
  ScanContext context_;
  Backend backend_;
};

// The --backends value for `faults`. Workers are forks, which makes crashes cheap.
std::string FormatForkingBackend(const std::string& faults);

// Calls `task` with each index below `count`, on all cores.
void RunInParallel(size_t count, const std::function<void(size_t)>& task);

}  // namespace autoscan
