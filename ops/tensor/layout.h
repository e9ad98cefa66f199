// Memory layouts: the mapping from a tensor's logical indices to memory offsets.
#pragma once

#include <array>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "ops/tensor/shape.h"

namespace autoscan {

// A layout as a case specifies it: a tag in oneDNN's notation, an alias of a tag, or strides. If
// both members are empty, the layout is row-major. The tag "any" is row-major too, but allows a
// backend to pack the tensor into any format.
struct Layout {
  std::string tag;
  Shape strides;

  bool operator==(const Layout&) const = default;
};

struct Block {
  size_t axis;
  int64_t size;

  bool operator==(const Block&) const = default;
};

// A layout applied to a shape.
struct Storage {
  Shape strides;              // In elements. On a blocked axis, the stride between blocks.
  std::vector<Block> blocks;  // Outermost first.
  int64_t extent = 0;         // The span in elements, including gaps and padding.

  bool operator==(const Storage&) const = default;
};

// Each value is the bit index of the corresponding autoscan_layouts flag of the C interface.
enum LayoutKind : uint8_t {
  kRowMajor,
  kChannelsLast,
  kPermuted,
  kBlocked,
  kGapped,
  kImage,
  kAny,
  kZeroStrides
};
inline constexpr std::array<std::string_view, 8> kLayoutKindNames = {
    "row-major", "channels-last", "permuted", "blocked",
    "gapped",    "image2d",       "any",      "zero-strides"};
using LayoutKinds = std::bitset<kLayoutKindNames.size()>;
inline constexpr LayoutKinds kDefaultLayouts = (1 << kZeroStrides) - 1;

LayoutKind ClassifyLayout(const Layout& layout, const Storage& storage, const Shape& shape);

// Throws InputError if `layout` is invalid for `shape`, or if it makes elements overlap other than
// by a stride of 0.
Storage ComputeStorage(const Layout& layout, const Shape& shape);

AxisOffsets ComputeStorageOffsets(const Storage& storage, const Shape& shape);

// Returns the axes from outermost to innermost.
std::vector<size_t> ComputeAxisOrder(const Storage& storage, const Shape& shape);

// Returns the tag that lists the axes in `order`, such as "acdb".
std::string FormatLayoutTag(const std::vector<size_t>& order);
std::vector<size_t> MakeRowMajorOrder(size_t rank);
std::vector<size_t> MakeChannelsLastOrder(size_t rank);

// Returns true if the elements are contiguous when the axes are traversed in `order`. The strides
// of size-1 axes are ignored.
bool IsDenseInOrder(const std::vector<size_t>& order, const Storage& storage, const Shape& shape);

// Returns the unique name of `layout`: its tag, "image2d", "any", or "strided" if no tag has the
// same strides.
std::string GetCanonicalLayoutName(const Layout& layout, const Shape& shape);

}  // namespace autoscan
