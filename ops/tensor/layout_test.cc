#include "ops/tensor/layout.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "backends/autoscan_backend.h"
#include "ops/json/testing.h"
#include "ops/tensor/property_generators.h"

namespace autoscan {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Offsets ComputeElementOffsets(const Layout& layout, const Shape& shape) {
  return ExpandOffsets(ComputeStorageOffsets(ComputeStorage(layout, shape), shape));
}

TEST(Layout, OffsetsFollowOneDnnTags) {
  EXPECT_THAT(ComputeElementOffsets({"acb"}, {1, 2, 3}), ElementsAre(0, 2, 4, 1, 3, 5));
  EXPECT_THAT(ComputeElementOffsets({.strides = {7, 2}}, {2, 2}), ElementsAre(0, 2, 7, 9));
  EXPECT_THAT(ComputeElementOffsets({"aBc4b"}, {1, 5, 2}),
              ElementsAre(0, 4, 1, 5, 2, 6, 3, 7, 8, 12));
  EXPECT_EQ(ComputeStorage({"aBc4b"}, {1, 5, 2}).extent, 16);
  EXPECT_THAT(ComputeElementOffsets({}, {}), ElementsAre(0));
}

TEST(Layout, EquivalentLayoutsShareCanonicalName) {
  EXPECT_EQ(GetCanonicalLayoutName({"NHWC"}, {1, 2, 3, 4}), "acdb");
  EXPECT_EQ(GetCanonicalLayoutName({"nChw8c"}, {1, 2, 3, 4}), "aBcd8b");
  EXPECT_EQ(GetCanonicalLayoutName({.strides = {1, 2}}, {2, 3}), "ba");
  EXPECT_EQ(GetCanonicalLayoutName({.strides = {7, 3, 1}}, {1, 2, 3}), "strided");
}

TEST(Layout, RejectsLayoutThatIsInvalidForShape) {
  const auto get_error = [](const Layout& layout) {
    return GetInputErrorMessage([&] { ComputeStorage(layout, {2, 3}); });
  };
  EXPECT_THAT(get_error({"abc"}), HasSubstr("an axis that is out of range"));
  EXPECT_THAT(get_error({"aa"}), HasSubstr("twice"));
  EXPECT_THAT(get_error({.strides = {2, 1}}), HasSubstr("overlap"));
  EXPECT_THAT(get_error({.strides = {int64_t{1} << 40, 1}}), HasSubstr("exceeds the limit"));
}

// The harness scatters inputs with offset tables, and backends read them with autoscan_offset.
RC_GTEST_PROP(Layout, OffsetsEqualAutoscanOffset, ()) {
  const Shape shape = *MakeShapeGenerator();
  const Layout layout = *MakeLayoutGenerator(shape);
  const Storage storage = ComputeStorage(layout, shape);
  std::vector<autoscan_block> blocks;
  blocks.reserve(storage.blocks.size());
  for (const Block& block : storage.blocks)
    blocks.push_back({static_cast<int32_t>(block.axis), block.size});
  const autoscan_tensor tensor = {.rank = shape.size(),
                                  .shape = shape.data(),
                                  .strides = storage.strides.data(),
                                  .block_count = blocks.size(),
                                  .blocks = blocks.data()};
  Offsets expected(CountElements(shape));
  for (auto [index, offset] : std::views::enumerate(expected))
    offset = static_cast<int32_t>(autoscan_offset(&tensor, index));
  RC_TAG(std::string(kLayoutKindNames[ClassifyLayout(layout, storage, shape)]));
  RC_ASSERT(ComputeElementOffsets(layout, shape) == expected);
}

RC_GTEST_PROP(Layout, OffsetsAreWithinExtentAndOverlapOnlyByZeroStrides, ()) {
  const Shape shape = *MakeShapeGenerator();
  const Layout layout = *MakeLayoutGenerator(shape);
  const Storage storage = ComputeStorage(layout, shape);
  const Offsets offsets = ComputeElementOffsets(layout, shape);
  RC_ASSERT(std::ranges::all_of(
      offsets, [&](int32_t offset) { return offset >= 0 && offset < storage.extent; }));
  const bool has_overlap = std::set(offsets.begin(), offsets.end()).size() < offsets.size();
  RC_ASSERT(has_overlap == (ClassifyLayout(layout, storage, shape) == kZeroStrides));
}

}  // namespace
}  // namespace autoscan
