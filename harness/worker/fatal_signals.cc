#include "harness/worker/fatal_signals.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <ucontext.h>
#include <unistd.h>
#include <unwind.h>

#include <csignal>
#include <span>

namespace autoscan {
namespace {

// Global, because a signal handler takes no context argument.
SharedWorkerState* crash_state = nullptr;

// Only x86-64 passes the page-fault error code. Elsewhere a fault counts as a read.
bool IsWriteFault([[maybe_unused]] const ucontext_t& context) {
#ifdef __x86_64__
  constexpr greg_t kWriteBit = 2;
  return (context.uc_mcontext.gregs[REG_ERR] & kWriteBit) != 0;
#else
  return false;
#endif
}

// `next_address` is at least one byte past the start of the frame's instruction, as a return
// address is. Unlike dladdr, these lookups take no lock and work in a stripped library.
void RecordFrame(std::byte* next_address, SharedWorkerState& shared_state) {
  dl_find_object object;
  if (_dl_find_object(next_address - 1, &object) != 0) return;
  const std::string_view path = object.dlfo_link_map->l_name;
  const auto function = reinterpret_cast<uintptr_t>(_Unwind_FindEnclosingFunction(next_address));
  SharedWorkerState::StackFrame& frame = shared_state.frames[shared_state.frame_count];
  frame.module.Set(path.substr(path.rfind('/') + 1));
  frame.function_offset = function == 0 ? 0 : function - object.dlfo_link_map->l_addr;
  ++shared_state.frame_count;
}

void HandleFatalSignal(int signal, siginfo_t* info, void* context) {
  // Several threads may fault at once. The first reports its fault and exits the process.
  static std::atomic_flag is_reported;
  while (is_reported.test_and_set()) pause();
  crash_state->signal = signal;
  crash_state->fault_address = reinterpret_cast<uintptr_t>(info->si_addr);
  crash_state->is_write_fault = IsWriteFault(*static_cast<ucontext_t*>(context));
  // The first two frames are this handler and the signal trampoline.
  constexpr int kHandlerFrameCount = 2;
  std::array<void*, kHandlerFrameCount + kMaxStackFrames> addresses;
  const int count = backtrace(addresses.data(), addresses.size());
  if (count > kHandlerFrameCount) {
    const auto frames = std::span(addresses).first(count).subspan(kHandlerFrameCount);
    // The innermost address is that of the faulting instruction, not a return address.
    for (size_t i = 0; i < frames.size(); ++i)
      RecordFrame(static_cast<std::byte*>(frames[i]) + (i == 0 ? 1 : 0), *crash_state);
    backtrace_symbols_fd(frames.data(), count - kHandlerFrameCount, STDERR_FILENO);
  }
  _exit(128 + signal);
}

}  // namespace

void InstallFatalSignalHandlers(SharedWorkerState& shared_state) {
  crash_state = &shared_state;
  // The first call of backtrace loads a library, which a signal handler must not do.
  void* frame = nullptr;
  backtrace(&frame, 1);
  static std::array<std::byte, 1 << 17> stack;
  const stack_t alternate{.ss_sp = stack.data(), .ss_flags = 0, .ss_size = stack.size()};
  sigaltstack(&alternate, nullptr);
  struct sigaction action{};
  action.sa_sigaction = HandleFatalSignal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  // With every signal blocked, a fault inside the handler terminates the process.
  sigfillset(&action.sa_mask);
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP})
    sigaction(signal, &action, nullptr);
}

}  // namespace autoscan
