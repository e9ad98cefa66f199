// The child process that runs a user's command, and the frames exchanged with it (docs/pipe.md).
#pragma once

#include <sys/types.h>

#include <cstdio>
#include <memory>
#include <optional>
#include <string>

#include "backends/pipe/process_group.h"
#include "ops/json/json_cursor.h"

namespace autoscan::pipe {

struct Frame {
  Json header;
  std::string payload;
};

class ChildProcess {
 public:
  explicit ChildProcess(const std::string& command);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  // Returns the reply, or nullopt if the command has exited. Throws InputError for a malformed
  // frame.
  std::optional<Frame> SendRequest(const Frame& request);
  // Returns the status in the format of waitpid().
  int WaitForExit();

 private:
  std::optional<Frame> ReceiveFrame();

  ProcessGroup process_group_;  // The command and its descendants.
  std::unique_ptr<FILE, int (*)(FILE*)> stream_{nullptr, std::fclose};
  pid_t pid_ = 0;
};

}  // namespace autoscan::pipe
