// Runs one block of cases on a worker, replacing the worker whenever it dies.
#pragma once

#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "harness/scan/case_source.h"
#include "harness/scan/scan_statistics.h"

namespace autoscan {

struct ExecutedCase {
  CaseSource* source;
  int64_t index;
};

// A crash in a backend's close(), and the cases that its process had run.
struct CloseFailure {
  Verdict verdict;
  std::vector<ExecutedCase> history;
};

// One job's worker for one backend, and the cases that its current process has run.
struct WorkerSession {
  WorkerClient worker;
  std::vector<ExecutedCase> history;
  std::optional<CloseFailure> close_failure;

  // Ends the current process, and sets `close_failure` if it crashes in close().
  void CloseWorker() {
    if (std::optional<Verdict> failure = worker.Close())
      close_failure = {*std::move(failure), history};
  }
};

struct BlockResult {
  struct Item {
    CaseResult result;
    // For a failure: the history of its process, of which `preceding_count` cases ran before it.
    std::shared_ptr<const std::vector<ExecutedCase>> history;
    size_t preceding_count = 0;
  };

  int64_t first_index = 0;
  std::vector<Item> items;
  Seconds slowest_call{};      // See WorkerClient::GetSlowestCall.
  int64_t new_hang_count = 0;  // The generated cases that hung and match no known rule.
  std::exception_ptr error;    // What ended the block after `items`, if anything did.
};

struct BlockRequest {
  std::string op;
  int64_t end_index = 0;
  Clock::time_point deadline = Clock::time_point::max();  // No case starts after it.
  // Runs only until a few cases have been compared, even after `deadline`.
  bool is_minimal = false;
  std::string hang_condition;            // For the cases that findings predict to hang, or "".
  HangRegion* finding_region = nullptr;  // The region of `hang_condition`.
};

// Runs the cases that follow those of `block`, and returns the extended block. Stops early if too
// many cases hang without a known rule. A case that exceeds only the short timeout is undecided.
BlockResult RunCaseBlock(const BlockRequest& request, BlockResult block, CaseSource& source,
                         const Backend& backend, WorkerSession& session);

}  // namespace autoscan
