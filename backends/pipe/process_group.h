// A process group that cannot outlive the process that created it, even after SIGKILL.
#pragma once

#include <sys/types.h>

namespace autoscan::pipe {

// PR_SET_PDEATHSIG does not reach grandchildren. So the group's leader is a monitor process, which
// kills the group when it reads end-of-file from a pipe that only the creator holds open.
class ProcessGroup {
 public:
  // Throws ScanError.
  ProcessGroup();
  ProcessGroup(const ProcessGroup&) = delete;
  ProcessGroup& operator=(const ProcessGroup&) = delete;
  // Kills every process in the group.
  ~ProcessGroup();

  pid_t id() const { return monitor_pid_; }

 private:
  pid_t monitor_pid_ = 0;
  int write_descriptor_ = -1;
};

}  // namespace autoscan::pipe
