#include "harness/worker/worker_log.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

namespace autoscan {
namespace {

constexpr size_t kMaxTailBytes = size_t{1} << 20;
// The default capacity of a pipe, so that one read empties it.
constexpr size_t kReadBytes = size_t{1} << 16;

}  // namespace

WorkerLog::WorkerLog(FileDescriptor read_end) : read_end_(std::move(read_end)) {
  fcntl(read_end_.get(), F_SETFL, O_NONBLOCK);
}

void WorkerLog::Drain() {
  std::array<char, kReadBytes> buffer;
  const ssize_t count = read(read_end_.get(), buffer.data(), buffer.size());
  is_closed_ = count == 0;
  if (count > 0) tail_.append(buffer.data(), count);
  // Trimming at twice the limit moves each byte at most once.
  if (tail_.size() > 2 * kMaxTailBytes) tail_.erase(0, tail_.size() - kMaxTailBytes);
}

std::string WorkerLog::ReadTail(size_t max_bytes) {
  Drain();
  return tail_.substr(tail_.size() - std::min({tail_.size(), max_bytes, kMaxTailBytes}));
}

void WorkerLog::Clear() {
  Drain();
  tail_.clear();
}

}  // namespace autoscan
