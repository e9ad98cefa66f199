#include "ops/tensor/layout.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <numeric>
#include <tuple>

#include "ops/base/error.h"
#include "ops/base/names.h"

namespace autoscan {
namespace {

constexpr int64_t kMaxExtent = 16 * kMaxElements;
constexpr int64_t kMaxBlockSize = 1024;
constexpr size_t kMaxBlockCount = 4;

struct Alias {
  std::string_view name;
  std::string_view tag;
};

constexpr auto kAliases = std::to_array<Alias>({
    {"nc", "ab"},
    {"ncw", "abc"},
    {"nchw", "abcd"},
    {"ncdhw", "abcde"},
    {"nwc", "acb"},
    {"nhwc", "acdb"},
    {"ndhwc", "acdeb"},
    {"nCw4c", "aBc4b"},
    {"nCw8c", "aBc8b"},
    {"nCw16c", "aBc16b"},
    {"nChw4c", "aBcd4b"},
    {"nChw8c", "aBcd8b"},
    {"nChw16c", "aBcd16b"},
    {"nCdhw4c", "aBcde4b"},
    {"nCdhw8c", "aBcde8b"},
    {"nCdhw16c", "aBcde16b"},
    {"oihw", "abcd"},
    {"ohwi", "acdb"},
    {"hwio", "cdba"},
    // An image of N*H rows and ceil(C/4)*W texels per row, with four channels per texel.
    {"image2d", "acBd4b"},
});

struct ParsedTag {
  std::vector<size_t> order;
  std::vector<Block> blocks;
};

std::string_view ResolveAlias(std::string_view tag) {
  for (const Alias& alias : kAliases) {
    if (EqualsIgnoreCase(alias.name, tag)) return alias.tag;
  }
  return tag;
}

// The block suffix of a tag determines which axes are blocked, so letter case is redundant.
ParsedTag ParseTag(std::string_view tag_or_alias, size_t rank) {
  if (tag_or_alias.empty() || EqualsIgnoreCase(tag_or_alias, "any"))
    return {MakeRowMajorOrder(rank), {}};
  const std::string_view tag = ResolveAlias(tag_or_alias);
  const auto make_error = [&](std::string_view cause) {
    return InputError(
        "layout \"{}\" {}; rank {} requires a permutation of the letters \"{}\", blocks as in "
        "\"aBcd8b\", or an alias such as nhwc",
        tag_or_alias.substr(0, 40), cause, rank, FormatLayoutTag(MakeRowMajorOrder(rank)));
  };
  ParsedTag parsed_tag;
  unsigned uppercase_axis_mask = 0;
  const char* const end = tag.data() + tag.size();
  for (const char* cursor = tag.data(); cursor != end; ++cursor) {
    int64_t size = 0;
    const char* const letter = std::from_chars(cursor, end, size).ptr;
    const bool is_block = letter != cursor;
    cursor = letter;
    if (cursor == end) throw make_error("ends in a block size without an axis letter");
    const size_t axis = std::tolower(static_cast<unsigned char>(*cursor)) - 'a';
    if (axis >= rank) throw make_error("names an axis that is out of range");
    if (is_block) {
      if (size < 1 || size > kMaxBlockSize) throw make_error("has a block size outside 1 to 1024");
      parsed_tag.blocks.push_back({axis, size});
      uppercase_axis_mask &= ~(1U << axis);
    } else {
      if (!parsed_tag.blocks.empty()) throw make_error("has an axis after a block");
      if (std::ranges::contains(parsed_tag.order, axis)) throw make_error("names an axis twice");
      parsed_tag.order.push_back(axis);
      if (*cursor < 'a') uppercase_axis_mask |= 1U << axis;
    }
  }
  if (parsed_tag.order.size() != rank) throw make_error("omits an axis");
  if (parsed_tag.blocks.size() > kMaxBlockCount) throw make_error("has more than 4 blocks");
  if (uppercase_axis_mask != 0 && std::ranges::any_of(tag, [](char c) { return c >= 'a'; })) {
    throw make_error("has an uppercase letter without a block");
  }
  return parsed_tag;
}

Storage ComputeTagStorage(const ParsedTag& parsed_tag, const Shape& shape) {
  Storage storage{Shape(shape.size()), parsed_tag.blocks, 0};
  Shape outer_shape = shape;
  int64_t stride = 1;
  for (const Block& block : parsed_tag.blocks) {
    outer_shape[block.axis] = (outer_shape[block.axis] + block.size - 1) / block.size;
    stride *= block.size;
  }
  if (CountElementsIgnoringZeroAxes(outer_shape) * static_cast<double>(stride) > kMaxExtent) {
    throw SizeLimitError(
        "the layout of shape {} exceeds the limit of {} elements, including padding",
        ToString(shape), kMaxExtent);
  }
  for (size_t i = shape.size(); i-- > 0;) {
    storage.strides[parsed_tag.order[i]] = stride;
    stride *= std::max<int64_t>(outer_shape[parsed_tag.order[i]], 1);
  }
  storage.extent = CountElements(shape) == 0 ? 0 : stride;
  return storage;
}

Storage ComputeStridedStorage(const Shape& strides, const Shape& shape) {
  if (strides.size() != shape.size()) {
    throw InputError("expected {} stride(s) for shape {}, not {}", shape.size(), ToString(shape),
                     strides.size());
  }
  for (const int64_t stride : strides) {
    if (stride < 0) throw InputError("strides {} must not be negative", ToString(strides));
    if (stride > kMaxExtent)
      throw SizeLimitError("stride {} exceeds the limit of {}", stride, kMaxExtent);
  }
  Storage storage{strides, {}, 1};
  const std::vector<size_t> order = ComputeAxisOrder(storage, shape);
  for (size_t i = shape.size(); i-- > 0;) {
    const size_t axis = order[i];
    if (shape[axis] <= 1 || strides[axis] == 0) continue;
    if (strides[axis] < storage.extent && CountElements(shape) != 0) {
      throw InputError("strides {} make the axes of shape {} overlap", ToString(strides),
                       ToString(shape));
    }
    storage.extent += (shape[axis] - 1) * strides[axis];
  }
  if (storage.extent > kMaxExtent) {
    throw SizeLimitError("strides {} span {} elements, which exceeds the limit of {}",
                         ToString(strides), storage.extent, kMaxExtent);
  }
  if (CountElements(shape) == 0) storage.extent = 0;
  return storage;
}

}  // namespace

Storage ComputeStorage(const Layout& layout, const Shape& shape) {
  if (!layout.strides.empty()) return ComputeStridedStorage(layout.strides, shape);
  if (layout.tag.empty()) return {ComputeRowMajorStrides(shape), {}, CountElements(shape)};
  return ComputeTagStorage(ParseTag(layout.tag, shape.size()), shape);
}

LayoutKind ClassifyLayout(const Layout& layout, const Storage& storage, const Shape& shape) {
  if (layout == Layout{}) return kRowMajor;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1 && storage.strides[axis] == 0 && storage.extent != 0) return kZeroStrides;
  }
  const std::string name = GetCanonicalLayoutName(layout, shape);
  if (name == "image2d") return kImage;
  if (name == "any") return kAny;
  if (name == "strided") return kGapped;
  if (!storage.blocks.empty()) return kBlocked;
  if (std::ranges::is_sorted(name)) return kRowMajor;
  return name == FormatLayoutTag(MakeChannelsLastOrder(shape.size())) ? kChannelsLast : kPermuted;
}

AxisOffsets ComputeStorageOffsets(const Storage& storage, const Shape& shape) {
  AxisOffsets axes = ComputeStridedOffsets(shape, storage.strides);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (!std::ranges::contains(storage.blocks, axis, &Block::axis)) continue;
    for (int64_t i = 0; i < shape[axis]; ++i) {
      int64_t remaining_index = i;
      int64_t offset = 0;
      int64_t stride = 1;
      for (size_t b = storage.blocks.size(); b-- > 0;) {
        const Block& block = storage.blocks[b];
        if (block.axis == axis) {
          offset += remaining_index % block.size * stride;
          remaining_index /= block.size;
        }
        stride *= block.size;
      }
      axes[axis][i] = static_cast<int32_t>(offset + remaining_index * storage.strides[axis]);
    }
  }
  return axes;
}

std::vector<size_t> ComputeAxisOrder(const Storage& storage, const Shape& shape) {
  std::vector<size_t> order = MakeRowMajorOrder(shape.size());
  // A size-1 axis has the same stride as the next outer axis, so on equal strides the axis longer
  // than 1 sorts first.
  const auto get_sort_key = [&](size_t axis) {
    return std::tuple(-storage.strides[axis], shape[axis] <= 1, axis);
  };
  std::ranges::sort(order, {}, get_sort_key);
  return order;
}

std::string FormatLayoutTag(const std::vector<size_t>& order) {
  std::string tag;
  for (const size_t axis : order) tag += static_cast<char>('a' + axis);
  return tag;
}

std::vector<size_t> MakeRowMajorOrder(size_t rank) {
  std::vector<size_t> order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

std::vector<size_t> MakeChannelsLastOrder(size_t rank) {
  std::vector<size_t> order = MakeRowMajorOrder(rank);
  if (rank > 2) std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

bool IsDenseInOrder(const std::vector<size_t>& order, const Storage& storage, const Shape& shape) {
  if (!storage.blocks.empty()) return false;
  int64_t stride = 1;
  for (size_t i = order.size(); i-- > 0;) {
    if (shape[order[i]] <= 1) continue;
    if (storage.strides[order[i]] != stride) return false;
    stride *= shape[order[i]];
  }
  return true;
}

std::string GetCanonicalLayoutName(const Layout& layout, const Shape& shape) {
  if (!layout.strides.empty()) {
    const std::vector<size_t> order = ComputeAxisOrder({layout.strides, {}, 0}, shape);
    return ComputeTagStorage({order, {}}, shape).strides == layout.strides ? FormatLayoutTag(order)
                                                                           : "strided";
  }
  for (const char* name : {"image2d", "any"}) {
    if (EqualsIgnoreCase(layout.tag, name)) return name;
  }
  const ParsedTag parsed_tag = ParseTag(layout.tag, shape.size());
  std::string name = FormatLayoutTag(parsed_tag.order);
  for (const Block& block : parsed_tag.blocks) {
    const auto tag_index =
        std::ranges::find(parsed_tag.order, block.axis) - parsed_tag.order.begin();
    name[tag_index] = static_cast<char>('A' + block.axis);
    name += std::to_string(block.size) + FormatLayoutTag({block.axis});
  }
  return name;
}

}  // namespace autoscan
