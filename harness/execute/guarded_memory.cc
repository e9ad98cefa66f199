#include "harness/execute/guarded_memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstring>

namespace autoscan {
namespace {

constexpr ptrdiff_t kCanaryBytes = 1024;
constexpr size_t kMinCapacity = size_t{1} << 20;
constexpr size_t kMaxAllocationBytes = size_t{1} << 34;

}  // namespace

GuardedMemory::~GuardedMemory() { Unmap(); }

void GuardedMemory::Unmap() {
  if (begin_ != nullptr) munmap(begin_ - kGuardBytes, capacity_ + 2 * kGuardBytes);
  begin_ = canary_begin_ = data_ = data_end_ = canary_end_ = nullptr;
  capacity_ = 0;
}

bool GuardedMemory::ReleaseExcessCapacity() {
  if (capacity_ <= kMinCapacity) return false;
  Unmap();
  return true;
}

std::byte* GuardedMemory::Allocate(const AllocationRequest& request) {
  if (request.byte_count > kMaxAllocationBytes || request.readable_byte_count > kMaxAllocationBytes)
    return nullptr;
  const size_t required_capacity = request.byte_count + request.offset +
                                   request.readable_byte_count + request.alignment + kCanaryBytes;
  if (required_capacity > capacity_) {
    Unmap();
    const size_t capacity = std::max(std::bit_ceil(required_capacity), kMinCapacity);
    void* mapping = mmap(nullptr, capacity + 2 * kGuardBytes, PROT_NONE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapping == MAP_FAILED) return nullptr;
    begin_ = static_cast<std::byte*>(mapping) + kGuardBytes;
    capacity_ = capacity;
    if (mprotect(begin_, capacity_, PROT_READ | PROT_WRITE) != 0) {
      Unmap();
      return nullptr;
    }
  }
  const size_t data_offset =
      request.at_start
          ? request.offset + request.alignment - 1
          : capacity_ - request.byte_count - std::max(request.offset, request.readable_byte_count);
  data_ = begin_ + data_offset / request.alignment * request.alignment;
  data_end_ = data_ + request.byte_count;
  canary_begin_ = data_ - std::min(kCanaryBytes, data_ - begin_);
  canary_end_ = data_end_ + std::min(kCanaryBytes, end() - data_end_);
  std::fill(canary_begin_, data_, kCanary);
  std::fill(data_end_, canary_end_, kCanary);
  return data_;
}

std::optional<ptrdiff_t> GuardedMemory::FindCorruptedCanary() const {
  if (const std::byte* corrupted = FindFirstDifferentByte(kCanary, data_end_, canary_end_);
      corrupted != canary_end_)
    return corrupted - data_;
  if (const std::byte* corrupted = FindFirstDifferentByte(kCanary, canary_begin_, data_);
      corrupted != data_)
    return corrupted - data_;
  return std::nullopt;
}

const std::byte* FindFirstDifferentByte(std::byte value, const std::byte* first,
                                        const std::byte* last) {
  // Fast path: a range is uniform if it equals itself shifted by one byte, and memcmp is
  // vectorized.
  if (first == last || (*first == value && std::memcmp(first, first + 1, last - first - 1) == 0))
    return last;
  return std::find_if(first, last, [&](std::byte byte) { return byte != value; });
}

}  // namespace autoscan
