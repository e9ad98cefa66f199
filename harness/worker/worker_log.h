// The tail of what a worker prints. The worker writes to a pipe, so it blocks when the parent is
// not reading, and no buffer grows without limit.
#pragma once

#include <string>

#include "harness/worker/file_descriptor.h"

namespace autoscan {

class WorkerLog {
 public:
  explicit WorkerLog(FileDescriptor read_end);

  // The descriptor to poll, or -1 once every writer has closed the pipe.
  int poll_descriptor() const { return is_closed_ ? -1 : read_end_.get(); }
  // Moves the pipe's contents to the retained tail. It never blocks.
  void Drain();
  // The last `max_bytes` that the worker has printed since Clear, up to 1 MiB.
  std::string ReadTail(size_t max_bytes);
  void Clear();

 private:
  FileDescriptor read_end_;
  bool is_closed_ = false;
  std::string tail_;
};

}  // namespace autoscan
