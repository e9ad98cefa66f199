#include "harness/scan/block_runner.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "harness/core/row_major_case.h"
#include "harness/scan/abort_policy.h"

namespace autoscan {
namespace {

constexpr size_t kMaxHistoryLength = 1024;
// Bounds the size of one message of stored cases.
constexpr int64_t kMaxElementsPerRequest = 1 << 22;
// A minimal block ends at either count. The second bounds it for a backend that refuses its cases.
constexpr int64_t kMinimalComparedCount = 3;
constexpr int64_t kMaxMinimalCaseCount = 16;

bool IsHang(const Verdict& verdict) {
  return verdict.failed() && verdict.kind == FailureKind::kHang;
}

bool IsCompared(const BlockResult::Item& item) {
  const Verdict& verdict = item.result.verdict;
  return verdict.failed() ? !IsHang(verdict)
                          : verdict.outcome == Outcome::kPassed && item.result.is_nonempty;
}

class BlockRunner {
 public:
  BlockRunner(const BlockRequest& request, BlockResult& block, CaseSource& source,
              const Backend& backend, WorkerSession& session)
      : request_(request), block_(block), source_(source), backend_(backend), session_(session) {}

  void Run() {
    while (HasCasesLeft()) {
      std::vector<WorkerClient::CheckedCase> checked_cases =
          SendCases(request_.end_index, MakeTiming());
      // Only the last case of a request can have ended the worker.
      std::optional<WorkerClient::CheckedCase> timed_out;
      if (!checked_cases.empty() && checked_cases.back().verdict.is_short_timeout) {
        timed_out = std::move(checked_cases.back());
        checked_cases.pop_back();
      }
      AppendItems(std::move(checked_cases));
      if (timed_out) ResolveShortTimeout(*std::move(timed_out));
    }
  }

 private:
  int64_t GetNextIndex() const { return block_.first_index + std::ssize(block_.items); }

  bool HasCasesLeft() const {
    if (block_.error || GetNextIndex() >= request_.end_index ||
        AbortPolicy::HasTooManyHangs(block_.new_hang_count, std::ssize(block_.items)))
      return false;
    return request_.is_minimal
               ? std::ranges::count_if(block_.items, IsCompared) < kMinimalComparedCount &&
                     std::ssize(block_.items) < kMaxMinimalCaseCount
               : Clock::now() < request_.deadline;
  }

  BlockTiming MakeTiming() const {
    // A deadline of 0 has passed, so the worker returns after each case.
    return {backend_.ListShortTimeoutRules(),
            request_.finding_region->AllowsShortTimeout() ? request_.hang_condition : "",
            request_.is_minimal
                ? 0
                : std::chrono::nanoseconds(request_.deadline.time_since_epoch()).count()};
  }

  std::span<const Case> SelectStoredCases(int64_t end_index) const {
    const std::span<const Case> cases = source_.GetStoredCases(GetNextIndex());
    const int64_t max_count = std::min({std::ssize(cases), end_index - GetNextIndex(), kBlockSize});
    int64_t case_count = 1;
    for (int64_t element_count = GetMaxElementCount(cases[0]);
         case_count < max_count && cases[case_count].preceding_cases.empty() &&
         element_count < kMaxElementsPerRequest;
         ++case_count) {
      element_count += GetMaxElementCount(cases[case_count]);
    }
    return cases.first(case_count);
  }

  // Sends one request for the cases from the next index on.
  std::vector<WorkerClient::CheckedCase> SendCases(int64_t end_index, const BlockTiming& timing) {
    const int64_t first_index = GetNextIndex();
    const bool is_generated = source_.IsGenerated(first_index);
    // A case that lists its preceding cases must run after no others.
    if (!is_generated && !source_.GetStoredCases(first_index)[0].preceding_cases.empty())
      session_.CloseWorker();
    if (!session_.worker.is_running()) session_.history.clear();
    auto [cases, error] =
        is_generated
            ? session_.worker.CheckGeneratedCases(request_.op, first_index, end_index, timing)
            : session_.worker.CheckCases(SelectStoredCases(end_index), timing);
    block_.error = std::move(error);
    // If the worker died after its last case, the crash replaces that case's verdict.
    if (std::ssize(cases) > end_index - first_index) cases.erase(cases.end() - 2);
    return std::move(cases);
  }

  const KnownRule* FindHangRule(const Case& test_case, const Verdict& hang) const {
    return backend_.known_rules().FindHangRule(hang.is_row_major_rerun ? MakeRowMajorCase(test_case)
                                                                       : test_case);
  }

  // Records that the next case has exceeded the full timeout.
  void RecordHang(const Verdict& hang) {
    const Case test_case = source_.GetCase(GetNextIndex()).generated.test_case;
    if (const KnownRule* rule = FindHangRule(test_case, hang))
      backend_.GetHangRegion(*rule).RecordHang();
    if (source_.IsGenerated(GetNextIndex()) &&
        backend_.known_rules().FindActiveRule(test_case, hang) == nullptr)
      ++block_.new_hang_count;
  }

  void AppendItems(std::vector<WorkerClient::CheckedCase> checked_cases) {
    std::vector<ExecutedCase>& history = session_.history;
    size_t preceding_count = history.size();
    for (int64_t i = 0; i < std::ssize(checked_cases); ++i)
      history.push_back({&source_, GetNextIndex() + i});
    std::shared_ptr<const std::vector<ExecutedCase>> snapshot;
    for (WorkerClient::CheckedCase& checked : checked_cases) {
      const bool has_failed = checked.verdict.failed();
      if (has_failed && !snapshot)
        snapshot = std::make_shared<const std::vector<ExecutedCase>>(history);
      if (IsHang(checked.verdict)) RecordHang(checked.verdict);
      // A stored passing case was selected for passing, so it would bias a rule's passing_count.
      if (source_.IsPassingCase(GetNextIndex())) checked.rule_mask = 0;
      block_.items.push_back({{std::move(checked.verdict), checked.is_nonempty,
                               std::string(checked.coverage_features), checked.rule_mask},
                              has_failed ? snapshot : nullptr,
                              preceding_count++});
    }
  }

  // Reruns the next case with the full timeout, or appends it as undecided.
  void ResolveShortTimeout(WorkerClient::CheckedCase timed_out) {
    const int64_t index = GetNextIndex();
    const KnownRule* rule =
        FindHangRule(source_.GetCase(index).generated.test_case, timed_out.verdict);
    HangRegion& region = rule != nullptr ? backend_.GetHangRegion(*rule) : *request_.finding_region;
    if (!source_.IsPassingCase(index) &&
        (!region.NeedsRerun() || Clock::now() >= request_.deadline)) {
      timed_out.verdict = {
          .outcome = Outcome::kUndecided,
          .message = fmt::format(
              "stopped at the short timeout, because a similar case exceeded --timeout: {}",
              timed_out.verdict.message),
          .kernel = timed_out.verdict.kernel};
      return AppendItems({std::move(timed_out)});
    }
    AppendItems(SendCases(index + 1, {}));
    if (block_.error) return;
    const Verdict& verdict = block_.items.back().result.verdict;
    if (IsHang(verdict)) {
      region.RecordRerunHang();
    } else if (verdict.call_duration >= timed_out.verdict.call_duration) {
      // A faster rerun shows only that the machine was busy.
      region.RecordSlowCase();
    }
  }

  const BlockRequest& request_;
  BlockResult& block_;
  CaseSource& source_;
  const Backend& backend_;
  WorkerSession& session_;
};

}  // namespace

BlockResult RunCaseBlock(const BlockRequest& request, BlockResult block, CaseSource& source,
                         const Backend& backend, WorkerSession& session) {
  block.items.reserve(request.end_index - block.first_index);
  std::vector<ExecutedCase>& history = session.history;
  if (history.size() > 2 * kMaxHistoryLength)
    history.erase(history.begin(), history.end() - kMaxHistoryLength);
  const size_t initial_count = block.items.size();
  BlockRunner(request, block, source, backend, session).Run();
  if (block.items.size() > initial_count)
    block.slowest_call = std::max(block.slowest_call, session.worker.GetSlowestCall(request.op));
  return block;
}

}  // namespace autoscan
