#include "harness/core/interrupt.h"

#include <fmt/core.h>

#include <atomic>
#include <csignal>
#include <cstring>

namespace autoscan {
namespace {

// Global, because a signal handler takes no context argument.
std::atomic<int> received_signal = 0;

}  // namespace

void InstallInterruptHandlers() {
  for (const int signal : {SIGINT, SIGTERM})
    std::signal(signal, [](int signal_number) { received_signal = signal_number; });
  // Unlike SIG_IGN, an empty handler is not inherited by the workers across exec.
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, [](int /*signal_number*/) {});
}

bool IsInterrupted() { return received_signal != 0; }

void ThrowIfInterrupted() {
  if (IsInterrupted())
    throw Interruption(fmt::format("interrupted by SIG{}", sigabbrev_np(received_signal)));
}

}  // namespace autoscan
