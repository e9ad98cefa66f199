#include "harness/scan/scan.h"

#include <condition_variable>
#include <map>
#include <thread>
#include <utility>

#include "harness/core/interrupt.h"
#include "harness/scan/close_failures.h"
#include "reports/analysis/merge.h"
#include "reports/writers/progress.h"

namespace autoscan {
namespace {

constexpr std::chrono::milliseconds kProgressInterval{100};
constexpr double kSecondsBeforeSaving = 0.5;
// The multiples of --seconds at which triage ends, and at which findings are no longer run on other
// backends. Both leave the scan within 10% of --seconds.
constexpr double kTriageTimeFactor = 1.04;
constexpr double kOtherBackendsTimeFactor = 1.08;

class Scheduler {
 public:
  Scheduler(std::deque<ScanTarget>& targets, const ScanLimits& limits)
      : targets_(targets), limits_(limits) {
    for (ScanTarget& target : targets) {
      // Rotating by a hash of the operator spreads a short scan over all shards.
      const auto rotation = static_cast<int64_t>(HashName(target.op()) % limits.shard_count);
      const int64_t end = target.source().GetEndIndex().value_or(limits.cases.value_or(INT64_MAX));
      schedules_.push_back({&target, (limits.shard + rotation) % limits.shard_count, end});
      if (limits.seconds) {
        schedules_.back().weight = target.source().ComputeSchedulingWeight();
        schedules_.back().minimal_run = MinimalRun::kPending;
        target.SetTriageDeadline(GetDeadline(kTriageTimeFactor));
      }
      // The corpus is block -1.
      if (target.source().corpus_case_count() != 0 && limits.shard == 0)
        schedules_.back().issued_count = schedules_.back().recorded_count = -1;
      if (target.source().has_cases() && end != INT64_MAX)
        planned_case_count_ += CountPlannedCases(schedules_.back());
    }
  }

  // `on_progress` receives a revision that grows with each new finding.
  std::exception_ptr Run(const std::deque<Backend>& backends,
                         const std::function<void(int64_t revision)>& on_progress) {
    ProgressBar bar(stderr);
    std::vector<std::jthread> jobs;
    jobs.reserve(limits_.jobs);
    for (int job = 0; job < limits_.jobs; ++job) jobs.emplace_back([this] { RunJob(); });
    std::unique_lock lock(mutex_);
    RunCatchingErrors(lock, [&] {
      lock.unlock();
      for (const Backend& backend : backends) close_failures_.CheckForkServer(backend);
      lock.lock();
    });
    while (!changed_.wait_for(lock, kProgressInterval,
                              [&] { return finished_job_count_ == limits_.jobs; })) {
      const double case_fraction = planned_case_count_ == 0
                                       ? 0
                                       : static_cast<double>(finished_case_count_) /
                                             static_cast<double>(planned_case_count_);
      Progress progress{
          GetElapsedSeconds(),
          std::max(case_fraction, GetElapsedSeconds() / limits_.seconds.value_or(HUGE_VAL)),
          finished_case_count_};
      int64_t revision = 0;
      for (const TargetSchedule& schedule : schedules_) {
        progress.findings += schedule.target->new_finding_count();
        revision += schedule.target->revision();
      }
      RunCatchingErrors(lock, [&] {
        lock.unlock();
        bar.Show(progress);
        on_progress(revision);
        lock.lock();
      });
    }
    if (error_) RecordUnfinishedBlocks(lock);
    if (limits_.triage_failures)
      RunCatchingErrors(lock, [&] { close_failures_.RecordInTargets(targets_); });
    return error_;
  }

  void AddToReport(Report& report, bool is_running) const {
    for (const TargetSchedule& schedule : schedules_) {
      schedule.target->AddToReport(
          report,
          schedule.end != INT64_MAX ? std::optional(CountPlannedCases(schedule)) : std::nullopt,
          is_running);
    }
    report.seconds = GetElapsedSeconds();
    const auto has_planned_cases = [&](const TargetSchedule& schedule) {
      return schedule.target->source().has_cases() &&
             (schedule.end == INT64_MAX || CountPlannedCases(schedule) != 0);
    };
    report.is_empty_shard =
        limits_.shard_count > 1 && std::ranges::none_of(schedules_, has_planned_cases);
  }

  double GetElapsedSeconds() const { return GetElapsedTime(start_).count(); }

  // The time at `factor` times --seconds.
  Clock::time_point GetDeadline(double factor = 1) const {
    const Seconds duration(limits_.seconds.value_or(HUGE_VAL) * factor);
    return duration < (Clock::time_point::max() - start_) / 2
               ? start_ + std::chrono::duration_cast<Clock::duration>(duration)
               : Clock::time_point::max();
  }

 private:
  // A timed scan starts with a minimal run of each target's first block, without triage. Every
  // operator is then compared, however the remaining time is spent.
  enum class MinimalRun : uint8_t { kPending, kRunning, kFinished };

  // The state of one target. Its blocks in this shard are numbered in the order in which they are
  // issued.
  struct TargetSchedule {
    ScanTarget* target;
    int64_t first_block;
    int64_t end;
    int64_t issued_count = 0;
    int64_t recorded_count = 0;
    std::map<int64_t, BlockResult> pending_blocks;
    bool is_recording = false;
    bool is_stopped = false;
    // Copied from the target, which only the recording job may read.
    int64_t passed = 0;
    bool has_hung = false;
    // The number and total duration of its finished blocks.
    int64_t finished_count = 0;
    double seconds = 0;
    double weight = 1;
    MinimalRun minimal_run = MinimalRun::kFinished;
    BlockResult minimal_block;  // Block 0 continues it.
  };

  int64_t GetFirstIndex(const TargetSchedule& schedule, int64_t block_number) const {
    return (schedule.first_block + block_number * limits_.shard_count) * kBlockSize;
  }

  int64_t CountPlannedCases(const TargetSchedule& schedule) const {
    const int64_t cases_per_round = kBlockSize * limits_.shard_count;
    return (limits_.shard == 0 ? schedule.target->source().corpus_case_count() : 0) +
           schedule.end / cases_per_round * kBlockSize +
           std::clamp<int64_t>(schedule.end % cases_per_round - GetFirstIndex(schedule, 0), 0,
                               kBlockSize);
  }

  // Weighted fair queuing: the target with the lowest virtual time runs next. A timed scan divides
  // its time by the targets' weights; any other scan is round-robin.
  double GetVirtualTime(const TargetSchedule& schedule) const {
    const auto issued_count = static_cast<double>(schedule.issued_count);
    // A minimal run that hangs continues at once, so that StopIfAlwaysHanging can act on it.
    if (schedule.issued_count == 0 &&
        (schedule.minimal_run == MinimalRun::kPending || schedule.minimal_block.new_hang_count > 0))
      return -1;
    if (!limits_.seconds || schedule.issued_count <= 0) return issued_count;
    const double seconds_per_block =
        schedule.finished_count == 0
            ? 1
            : schedule.seconds / static_cast<double>(schedule.finished_count);
    return issued_count * seconds_per_block / schedule.weight;
  }

  // Block 0 is issued even after the deadline, since it holds the results of the minimal run.
  TargetSchedule* SelectNextTarget() {
    const bool is_past_deadline = limits_.seconds && GetElapsedSeconds() >= *limits_.seconds;
    TargetSchedule* next = nullptr;
    for (TargetSchedule& schedule : schedules_) {
      const bool has_blocks_left = schedule.issued_count < 0 ||
                                   (schedule.target->source().has_cases() && !schedule.is_stopped &&
                                    schedule.minimal_run != MinimalRun::kRunning &&
                                    GetFirstIndex(schedule, schedule.issued_count) < schedule.end &&
                                    !(is_past_deadline && schedule.issued_count > 0));
      if (has_blocks_left && (next == nullptr || GetVirtualTime(schedule) < GetVirtualTime(*next)))
        next = &schedule;
    }
    return error_ ? nullptr : next;
  }

  // If two operators hang and nothing passes, waiting for the timeouts of all others would only
  // stall the scan.
  void StopIfAlwaysHanging(const Backend& backend) {
    const auto uses_backend = [&](const TargetSchedule& schedule) {
      return &schedule.target->backend() == &backend;
    };
    if (std::ranges::any_of(schedules_,
                            [&](const TargetSchedule& schedule) {
                              return uses_backend(schedule) && schedule.passed > 0;
                            }) ||
        std::ranges::count_if(schedules_, [&](const TargetSchedule& schedule) {
          return uses_backend(schedule) && schedule.is_stopped && schedule.has_hung;
        }) < 2) {
      return;
    }
    for (TargetSchedule& schedule : schedules_) schedule.is_stopped |= uses_backend(schedule);
  }

  // The job that finds the next block of a target finished records it, and any that follow.
  void RecordPendingBlocks(TargetSchedule& schedule, std::unique_lock<std::mutex>& lock) {
    while (!schedule.is_recording && !schedule.is_stopped && !error_ &&
           schedule.pending_blocks.contains(schedule.recorded_count)) {
      const auto block = schedule.pending_blocks.extract(schedule.recorded_count++);
      schedule.is_recording = true;
      lock.unlock();
      schedule.target->RecordBlockResult(block.mapped(), limits_.triage_failures);
      lock.lock();
      schedule.is_recording = false;
      schedule.passed = schedule.target->counts().passed;
      schedule.has_hung = schedule.target->abort_policy().has_hung();
      if (!schedule.target->abort_policy().should_abort()) continue;
      schedule.is_stopped = true;
      StopIfAlwaysHanging(schedule.target->backend());
    }
  }

  // Keeps the failures that a scan had seen when an error ended it, without running them again.
  void RecordUnfinishedBlocks(std::unique_lock<std::mutex>& lock) {
    for (TargetSchedule& schedule : schedules_) {
      if (schedule.is_stopped) continue;
      schedule.target->SetTriageDeadline(Clock::time_point::min());
      schedule.pending_blocks.try_emplace(0, std::move(schedule.minimal_block));
      for (const auto& block : schedule.pending_blocks) {
        RunCatchingErrors(lock, [&] {
          schedule.target->RecordBlockResult(block.second, limits_.triage_failures);
        });
      }
    }
  }

  // An exception stops the scan. `lock` is held on entry and on return.
  void RunCatchingErrors(std::unique_lock<std::mutex>& lock, const std::function<void()>& action) {
    try {
      action();
    } catch (...) {
      if (!lock.owns_lock()) lock.lock();
      if (!error_) error_ = std::current_exception();
    }
  }

  // Returns null once no block is left. A running minimal run still has blocks to follow it.
  TargetSchedule* WaitForNextTarget(std::unique_lock<std::mutex>& lock) {
    TargetSchedule* next = nullptr;
    changed_.wait(lock, [&] {
      next = SelectNextTarget();
      return next != nullptr || error_ ||
             !std::ranges::contains(schedules_, MinimalRun::kRunning, &TargetSchedule::minimal_run);
    });
    return next;
  }

  void RunNextBlock(TargetSchedule& schedule, WorkerSession& session,
                    std::unique_lock<std::mutex>& lock) {
    const int64_t block_number = schedule.issued_count;
    const bool is_corpus = block_number < 0;
    const bool is_minimal = !is_corpus && schedule.minimal_run == MinimalRun::kPending;
    if (is_minimal) {
      schedule.minimal_run = MinimalRun::kRunning;
    } else {
      ++schedule.issued_count;
    }
    BlockResult block =
        block_number == 0 ? std::exchange(schedule.minimal_block, {}) : BlockResult();
    block.first_index = is_corpus ? -schedule.target->source().corpus_case_count()
                                  : GetFirstIndex(schedule, block_number);
    const int64_t end_index =
        is_corpus ? 0 : block.first_index + std::min(kBlockSize, schedule.end - block.first_index);
    lock.unlock();
    const double start = GetElapsedSeconds();
    // The corpus holds regression tests, so it runs in full.
    block = schedule.target->RunBlock(std::move(block), end_index,
                                      is_corpus ? Clock::time_point::max() : GetDeadline(),
                                      is_minimal, session);
    lock.lock();
    schedule.seconds += GetElapsedSeconds() - start;
    if (!error_) error_ = block.error;
    if (is_minimal) {
      schedule.minimal_block = std::move(block);
      schedule.minimal_run = MinimalRun::kFinished;
      changed_.notify_all();
      return;
    }
    ++schedule.finished_count;
    finished_case_count_ += std::ssize(block.items);
    schedule.pending_blocks.emplace(block_number, std::move(block));
    RecordPendingBlocks(schedule, lock);
  }

  void RunJob() {
    std::map<const Backend*, WorkerSession> sessions;
    std::unique_lock lock(mutex_);
    RunCatchingErrors(lock, [&] {
      while (TargetSchedule* schedule = WaitForNextTarget(lock)) {
        const Backend& backend = schedule->target->backend();
        RunNextBlock(
            *schedule,
            sessions.try_emplace(&backend, WorkerSession{backend.MakeWorker()}).first->second,
            lock);
      }
      lock.unlock();
      for (auto& [backend, session] : sessions) close_failures_.CloseSession(*backend, session);
      lock.lock();
    });
    ++finished_job_count_;
    changed_.notify_all();
  }

  std::deque<ScanTarget>& targets_;
  const ScanLimits& limits_;
  const Clock::time_point start_ = Clock::now();
  std::vector<TargetSchedule> schedules_;
  int64_t planned_case_count_ = 0;
  CloseFailures close_failures_;

  std::mutex mutex_;
  std::condition_variable changed_;
  int64_t finished_case_count_ = 0;
  int finished_job_count_ = 0;
  std::exception_ptr error_;
};

void RunOnOtherBackends(std::deque<Backend>& backends, Finding& finding) {
  for (Backend& backend : backends) {
    if (backend.config().label != finding.backend)
      finding.other_backends.emplace(
          backend.config().label, backend.worker().CheckCase(finding.reproducer).GetOutcomeName());
  }
}

}  // namespace

BackendInfo MakeBackendInfo(const Backend& backend) {
  BackendInfo info{backend.config().label, backend.capabilities().description,
                   backend.capabilities().version, backend.is_requested};
  for (const Waiver& waiver : backend.capabilities().waivers) {
    info.waivers.push_back(
        {waiver.name, waiver.when ? waiver.when->text() : "true", waiver.source});
  }
  return info;
}

std::exception_ptr RunScan(std::deque<Backend>& backends, std::deque<ScanTarget>& targets,
                           const ScanLimits& limits, Report& report,
                           const std::function<void(const Report&)>& save) {
  for (const Backend& backend : backends) report.backends.push_back(MakeBackendInfo(backend));
  Scheduler scheduler(targets, limits);
  // The first save replaces an older report, which would pass for this scan's if the scan is
  // killed.
  int64_t saved_revision = -1;
  double next = 0;
  const std::exception_ptr error = scheduler.Run(backends, [&](int64_t revision) {
    const double start = scheduler.GetElapsedSeconds();
    if (!save || revision == saved_revision ||
        start < (revision == 0 ? kSecondsBeforeSaving : next))
      return;
    Report partial_report = report;
    scheduler.AddToReport(partial_report, /*is_running=*/true);
    partial_report.is_partial = true;
    partial_report.stop_reason = "it was still running when this was written";
    save(partial_report);
    saved_revision = revision;
    next = start + 5 * (scheduler.GetElapsedSeconds() - start);
  });
  scheduler.AddToReport(report, /*is_running=*/false);
  if (limits.shard_count == 1) ConsolidateFindings(report.findings);
  try {
    if (error) std::rethrow_exception(error);
    for (Finding& finding : report.findings) {
      if (Clock::now() < scheduler.GetDeadline(kOtherBackendsTimeFactor))
        RunOnOtherBackends(backends, finding);
    }
    ThrowIfInterrupted();
  } catch (const std::exception& cause) {
    report.is_partial = true;
    report.stop_reason = cause.what();
    return std::current_exception();
  }
  report.seconds = scheduler.GetElapsedSeconds();
  return nullptr;
}

}  // namespace autoscan
