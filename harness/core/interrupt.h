// Graceful shutdown on SIGINT and SIGTERM, so that a scan keeps its findings.
#pragma once

#include <stdexcept>

namespace autoscan {

class Interruption : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Also makes SIGPIPE and SIGXFSZ fail the write that caused them, not terminate the process.
void InstallInterruptHandlers();
bool IsInterrupted();
void ThrowIfInterrupted();

}  // namespace autoscan
