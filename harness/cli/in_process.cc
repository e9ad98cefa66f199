// `replay --in-process`, which runs without a worker, a timeout or signal handlers so that a
// debugger can observe the backend.
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "harness/cli/commands.h"
#include "harness/config/preload.h"
#include "harness/worker/worker_server.h"
#include "reports/model/text.h"

namespace autoscan {
namespace {

// Sets the backend's environment and executes the program again if necessary, because the dynamic
// loader reads its variables only at process start.
void ReexecuteWithEnvironment(const BackendConfig& backend_config, const Arguments& arguments) {
  constexpr const char* kReexecutedVariable = "AUTOSCAN_REEXECUTED";
  if (std::getenv(kReexecutedVariable) != nullptr) return;
  for (const auto& [name, value] : MakeWorkerEnvironment(backend_config))
    setenv(name.c_str(), value.c_str(), 1);
  if (backend_config.preload.empty() && backend_config.environment.empty()) return;
  setenv(kReexecutedVariable, "1", 1);
  std::vector<std::string> words = arguments.argv;
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  execv(GetExecutablePath().c_str(), pointers.data());
  throw ScanError("execv() failed to restart autoscan in the environment of backend \"{}\": {}",
                  backend_config.label, std::strerror(errno));
}

// While it exists, a backend that calls exit() ends the replay as a crash, even with status 0.
class ExitGuard {
 public:
  ExitGuard() {
    guarded_pid = getpid();
    std::atexit(ReportExit);
    std::at_quick_exit(ReportExit);
  }
  ExitGuard(const ExitGuard&) = delete;
  ExitGuard& operator=(const ExitGuard&) = delete;
  ~ExitGuard() { guarded_pid = 0; }

 private:
  static void ReportExit() {
    if (getpid() != guarded_pid) return;
    std::puts("  crash: the backend exited the process");
    std::fflush(stdout);
    _exit(kExitGateFailure);
  }

  // Static, because an exit handler takes no context argument.
  static inline pid_t guarded_pid = 0;
};

}  // namespace

ExitStatus ReplayInProcess(const Arguments& arguments) {
  const ScanConfig config = MakeScanConfig(arguments);
  const std::vector<BackendConfig> backend_configs =
      arguments.backends.empty()
          ? std::vector<BackendConfig>()
          : ParseBackendConfigs(arguments.backends,
                                ScanContext(config).rule_names().backend_aliases);
  if (backend_configs.size() != 1)
    throw InputError("--in-process needs exactly one backend, but --backends names {}",
                     backend_configs.size());
  ReexecuteWithEnvironment(ResolvePreloads(backend_configs[0], config.program), arguments);
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) std::signal(signal, SIG_DFL);
  const auto shared_state = std::make_unique<SharedWorkerState>();
  const ExitGuard exit_guard;
  WorkerServer server(config, backend_configs[0].label, *shared_state);
  ExitStatus status = kExitScanError;
  for (const Case& test_case : ReadCasesFromOperands(arguments)) {
    fmt::print("{}\n", SanitizeText(FormatCaseSummary(test_case)));
    std::fflush(stdout);
    const Verdict verdict = server.CheckCase(test_case);
    fmt::print("  {}\n", SanitizeText(fmt::format("{} [{}] {}", verdict.GetOutcomeName(),
                                                  verdict.kernel, verdict.message)));
    if (verdict.failed()) status = kExitGateFailure;
    if (verdict.outcome == Outcome::kPassed && status != kExitGateFailure) status = kExitSuccess;
  }
  if (status == kExitScanError) throw ScanError("nothing was compared");
  return status;
}

}  // namespace autoscan
