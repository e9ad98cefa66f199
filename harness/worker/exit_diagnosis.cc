#include "harness/worker/exit_diagnosis.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <ranges>

#include "harness/execute/guarded_memory.h"

namespace autoscan {
namespace {

constexpr size_t kMaxReportedLogBytes = 4096;
// A sanitizer report is longer than the part of the log that a finding keeps.
constexpr size_t kMaxSearchedLogBytes = 1 << 16;
// One frame would merge the callers of a shared assertion function; more would split one fault by
// its callers.
constexpr size_t kCrashSiteFrameCount = 2;
constexpr std::array<std::string_view, 3> kRuntimeLibraries = {"libc.so", "libstdc++.so",
                                                               "libgcc_s.so"};

std::optional<Verdict> DiagnoseGuardPageAccess(const SharedWorkerState& shared_state) {
  if (shared_state.signal != SIGSEGV && shared_state.signal != SIGBUS) return std::nullopt;
  const uintptr_t address = shared_state.fault_address;
  // A later region supersedes an earlier one in the same memory.
  for (const auto& region :
       shared_state.regions | std::views::take(shared_state.region_count) | std::views::reverse) {
    if (address < region.begin - kGuardBytes || address >= region.end + kGuardBytes) continue;
    return MakeOutOfBoundsFailure(shared_state.is_write_fault ? "write" : "read",
                                  fmt::format("at byte {} of {}, which has {} bytes",
                                              static_cast<intptr_t>(address - region.data),
                                              region.name.view(), region.byte_count));
  }
  return std::nullopt;
}

// Replaces the message with AddressSanitizer's summary line, and the log with its report.
void ExtractSanitizerReport(Verdict& verdict) {
  constexpr std::string_view kSummaryPrefix = "SUMMARY: ";
  const size_t report_start = verdict.log.find("ERROR: AddressSanitizer");
  const size_t report_end = verdict.log.find(kSummaryPrefix, report_start);
  if (report_end == std::string::npos) return;
  const size_t summary_start = report_end + kSummaryPrefix.size();
  verdict.message =
      verdict.log.substr(summary_start, verdict.log.find('\n', summary_start) - summary_start);
  if (verdict.message.contains("-buffer-")) {
    verdict.kind = FailureKind::kOutOfBounds;
    verdict.fault_site =
        verdict.log.find("WRITE of size", report_start) < report_end ? "write" : "read";
  }
  verdict.log =
      verdict.log.substr(report_start, std::min(report_end - report_start, kMaxReportedLogBytes));
}

std::string FormatExitStatus(const SharedWorkerState& shared_state, int wait_status) {
  const int signal = shared_state.signal != 0   ? shared_state.signal
                     : WIFSIGNALED(wait_status) ? WTERMSIG(wait_status)
                                                : 0;
  if (signal == 0)
    return fmt::format("the process exited with status {}", WEXITSTATUS(wait_status));
  const char* name = sigabbrev_np(signal);
  return name == nullptr ? fmt::format("signal {}", signal)
                         : fmt::format("SIG{} ({})", name, sigdescr_np(signal));
}

// The innermost frames outside autoscan and the language runtime, such as "a.so+0x10 a.so+0x90".
std::string FormatCrashSite(const SharedWorkerState& shared_state) {
  std::vector<std::string> sites;
  for (const auto& frame : shared_state.frames | std::views::take(shared_state.frame_count)) {
    const std::string_view module = frame.module.view();
    const auto is_module = [&](std::string_view prefix) { return module.starts_with(prefix); };
    if (module.empty() || std::ranges::any_of(kRuntimeLibraries, is_module)) continue;
    sites.push_back(fmt::format("{}+{:#x}", module, frame.function_offset));
    if (sites.size() == kCrashSiteFrameCount) break;
  }
  return fmt::format("{}", fmt::join(sites, " "));
}

}  // namespace

Verdict DiagnoseExit(WorkerProcess& process, std::optional<Seconds> exceeded_timeout) {
  const int wait_status = process.Kill();
  const SharedWorkerState& shared_state = process.shared_state();
  Verdict verdict = exceeded_timeout
                        ? MakeFailure(FailureKind::kHang, fmt::format("no answer within {:.3g} s",
                                                                      exceeded_timeout->count()))
                        : DiagnoseGuardPageAccess(shared_state)
                              .value_or(MakeFailure(FailureKind::kCrash,
                                                    FormatExitStatus(shared_state, wait_status)));
  if (verdict.kind == FailureKind::kCrash) verdict.fault_site = FormatCrashSite(shared_state);
  verdict.kernel = shared_state.kernel.view();
  verdict.log = process.log().ReadTail(kMaxSearchedLogBytes);
  ExtractSanitizerReport(verdict);
  verdict.log.erase(0, verdict.log.size() - std::min(verdict.log.size(), kMaxReportedLogBytes));
  verdict.worker_died = true;
  verdict.died_outside_backend = shared_state.call_start == 0;
  return verdict;
}

std::optional<Verdict> CloseAndDiagnose(WorkerProcess& process) {
  if (!process.RequestExit() || !process.shared_state().is_closing) {
    process.Kill();
    return std::nullopt;
  }
  Verdict failure = DiagnoseExit(process, std::nullopt);
  failure.died_outside_backend = false;
  failure.message += ", in close()";
  return failure;
}

}  // namespace autoscan
