#include "harness/worker/file_descriptor.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "ops/base/error.h"

namespace autoscan {

void ThrowStartError(int error) {
  throw ScanError("a worker cannot be started: {}", std::strerror(error));
}

FileDescriptor::FileDescriptor(int descriptor) : descriptor_(descriptor) {
  if (descriptor < 0) ThrowStartError(errno);
}

FileDescriptor::~FileDescriptor() {
  if (descriptor_ >= 0) close(descriptor_);
}

Pipe MakePipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) ThrowStartError(errno);
  return {FileDescriptor(ends[0]), FileDescriptor(ends[1])};
}

}  // namespace autoscan
