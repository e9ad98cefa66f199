#include "harness/execute/guarded_memory.h"

#include <gtest/gtest.h>

#include <algorithm>

namespace autoscan {
namespace {

void WriteByte(volatile std::byte* address) { *address = std::byte{0}; }

TEST(GuardedMemoryDeathTest, AccessNextToAllocationFaults) {
  GuardedMemory memory;
  std::byte* data = memory.Allocate({.byte_count = 100});
  EXPECT_EQ(data + 100, memory.end());
  EXPECT_DEATH(WriteByte(data + 100), "");
  data = memory.Allocate({.byte_count = 100, .at_start = true});
  EXPECT_EQ(data, memory.begin());
  EXPECT_DEATH(WriteByte(data - 1), "");
}

TEST(GuardedMemory, HonorsAlignmentOffsetAndReadableBytes) {
  GuardedMemory memory;
  std::byte* data = memory.Allocate({.byte_count = 100, .alignment = 64});
  EXPECT_EQ(memory.end() - data, 128);
  data = memory.Allocate({.byte_count = 100, .alignment = 4, .at_start = true, .offset = 6});
  EXPECT_EQ(data - memory.begin(), 8);
  data = memory.Allocate({.byte_count = 100, .readable_byte_count = 16});
  EXPECT_EQ(memory.end() - data, 116);
}

TEST(GuardedMemory, ReportsOffsetOfCorruptedCanary) {
  GuardedMemory memory;
  for (const ptrdiff_t offset : {-1024, -1, 100, 107}) {
    std::byte* data = memory.Allocate({.byte_count = 100, .offset = 8});
    std::fill_n(data, 100, std::byte{0});
    EXPECT_EQ(memory.FindCorruptedCanary(), std::nullopt);
    WriteByte(data + offset);
    EXPECT_EQ(memory.FindCorruptedCanary(), offset);
  }
}

TEST(GuardedMemory, ReleasesOnlyExcessCapacity) {
  GuardedMemory memory;
  ASSERT_NE(memory.Allocate({.byte_count = 100}), nullptr);
  EXPECT_FALSE(memory.ReleaseExcessCapacity());
  ASSERT_NE(memory.Allocate({.byte_count = size_t{1} << 22}), nullptr);
  EXPECT_TRUE(memory.ReleaseExcessCapacity());
  EXPECT_NE(memory.Allocate({.byte_count = 100}), nullptr);
}

TEST(GuardedMemory, RefusesSizeThatWouldOverflow) {
  GuardedMemory memory;
  EXPECT_EQ(memory.Allocate({.byte_count = SIZE_MAX}), nullptr);
  EXPECT_EQ(memory.Allocate({.byte_count = 1, .readable_byte_count = SIZE_MAX}), nullptr);
}

}  // namespace
}  // namespace autoscan
