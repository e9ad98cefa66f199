// Owning handles for file descriptors and pipes.
#pragma once

#include <utility>

namespace autoscan {

// Throws the ScanError for a worker that cannot be started because of `error`, an errno value.
[[noreturn]] void ThrowStartError(int error);

class FileDescriptor {
 public:
  // Throws ScanError, with the message of errno, if `descriptor` is -1.
  explicit FileDescriptor(int descriptor);
  FileDescriptor(FileDescriptor&& other) noexcept
      : descriptor_(std::exchange(other.descriptor_, -1)) {}
  FileDescriptor& operator=(FileDescriptor&&) = delete;
  ~FileDescriptor();

  int get() const { return descriptor_; }

 private:
  int descriptor_;
};

struct Pipe {
  FileDescriptor read_end;
  FileDescriptor write_end;
};

// Both ends close on exec. Throws ScanError.
Pipe MakePipe();

}  // namespace autoscan
