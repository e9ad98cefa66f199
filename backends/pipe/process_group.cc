#include "backends/pipe/process_group.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "ops/base/error.h"

namespace autoscan::pipe {
namespace {

[[noreturn]] void RunMonitor(int read_descriptor) {
  // A command may signal its own group, as `kill 0` does.
  sigset_t all_signals;
  sigfillset(&all_signals);
  sigprocmask(SIG_SETMASK, &all_signals, nullptr);
  setpgid(0, 0);
  // The harness detects the worker's exit by its closed socket, so the monitor keeps no copy.
  dup2(read_descriptor, STDIN_FILENO);
  closefrom(STDOUT_FILENO);
  char byte = 0;
  while (read(STDIN_FILENO, &byte, 1) > 0) {
  }
  kill(-getpid(), SIGKILL);
  _exit(0);
}

}  // namespace

ProcessGroup::ProcessGroup() {
  std::array<int, 2> descriptors{};
  monitor_pid_ = pipe2(descriptors.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (monitor_pid_ < 0)
    throw ScanError("cannot start the monitor process of the command: {}", std::strerror(errno));
  if (monitor_pid_ == 0) RunMonitor(descriptors[0]);
  // The group must exist on return, whichever process runs first.
  setpgid(monitor_pid_, monitor_pid_);
  close(descriptors[0]);
  write_descriptor_ = descriptors[1];
}

ProcessGroup::~ProcessGroup() {
  kill(-monitor_pid_, SIGKILL);
  close(write_descriptor_);
  waitpid(monitor_pid_, nullptr, 0);
}

}  // namespace autoscan::pipe
