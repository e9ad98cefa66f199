// A buffer between two inaccessible guard regions, reused across cases because mmap is slow.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

namespace autoscan {

// Repeated, this byte is a NaN in every float dtype, so an out-of-bounds read corrupts the result.
inline constexpr std::byte kCanary{0xff};
inline constexpr size_t kGuardBytes = size_t{1} << 24;

struct AllocationRequest {
  size_t byte_count = 0;
  size_t alignment = 1;
  bool at_start = false;  // Allocate next to the leading guard, instead of the trailing guard.
  size_t offset = 0;      // Bytes between that guard and the allocation.
  size_t readable_byte_count = 0;  // Bytes past the end that must be readable.
};

class GuardedMemory {
 public:
  GuardedMemory() = default;
  GuardedMemory(const GuardedMemory&) = delete;
  GuardedMemory& operator=(const GuardedMemory&) = delete;
  ~GuardedMemory();

  // Returns uninitialized memory with canaries on both sides, or null if the allocation fails. It
  // invalidates the previous allocation.
  std::byte* Allocate(const AllocationRequest& request);

  // Returns the offset of an overwritten canary from the start of the allocation, if there is one.
  std::optional<ptrdiff_t> FindCorruptedCanary() const;

  // Unmaps the buffer if it is larger than the minimum capacity. Returns true if it did.
  bool ReleaseExcessCapacity();

  // The accessible region between the guards.
  std::byte* begin() const { return begin_; }
  std::byte* end() const { return begin_ + capacity_; }

 private:
  void Unmap();

  std::byte* begin_ = nullptr;
  size_t capacity_ = 0;
  // Canaries fill [canary_begin_, data_) and [data_end_, canary_end_).
  std::byte* canary_begin_ = nullptr;
  std::byte* data_ = nullptr;
  std::byte* data_end_ = nullptr;
  std::byte* canary_end_ = nullptr;
};

// Returns the first byte in [first, last) that is not `value`, or `last`.
const std::byte* FindFirstDifferentByte(std::byte value, const std::byte* first,
                                        const std::byte* last);

}  // namespace autoscan
