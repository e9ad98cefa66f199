#include "reports/model/evidence.h"

#include <algorithm>

namespace autoscan {
namespace {

constexpr int64_t kMaxExcerptSize = 48;
constexpr int64_t kMaxColumnCount = 48;
constexpr int64_t kMaxRowCount = 16;
// The number of elements that an excerpt includes before the first mismatch.
constexpr int64_t kLeadingElementCount = 8;

// A partition of an axis into at most `max_count` bins.
struct Bins {
  Bins(int64_t axis_length, int64_t max_count)
      : length(axis_length), count(std::min(length, max_count)) {}

  int64_t GetBinIndex(int64_t position) const { return position * count / length; }
  int64_t GetWidth(int64_t bin) const { return GetStart(bin + 1) - GetStart(bin); }
  int64_t GetStart(int64_t bin) const { return (bin * length + count - 1) / count; }

  int64_t length;
  int64_t count;
};

// Returns one density digit per bin. `elements_per_position` is the number of tensor elements that
// each position of the axis represents.
std::string FormatDensities(const Bins& bins, const std::vector<int64_t>& mismatch_counts,
                            int64_t elements_per_position) {
  std::string digits;
  for (int64_t bin = 0; bin < bins.count; ++bin) {
    const int64_t level =
        mismatch_counts[bin] == 0
            ? 0
            : 1 + 8 * mismatch_counts[bin] / (bins.GetWidth(bin) * elements_per_position);
    digits += static_cast<char>('0' + level);
  }
  return digits;
}

HeatMap MakeHeatMap(const std::string& output_name, const Shape& shape,
                    const std::vector<size_t>& mismatch_indices) {
  HeatMap map{output_name, shape, std::ssize(mismatch_indices)};
  if (mismatch_indices.empty()) return map;
  const int64_t element_count = CountElements(shape);
  const Bins columns(shape.empty() ? 1 : shape.back(), kMaxColumnCount);
  const Bins rows(element_count / columns.length, kMaxRowCount);
  std::vector grid(rows.count, std::vector<int64_t>(columns.count));
  for (const int64_t index : mismatch_indices)
    ++grid[rows.GetBinIndex(index / columns.length)][columns.GetBinIndex(index % columns.length)];
  for (int64_t row = 0; row < rows.count; ++row)
    map.rows.push_back(FormatDensities(columns, grid[row], rows.GetWidth(row)));
  const Shape strides = ComputeRowMajorStrides(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const Bins bins(shape[axis], kMaxColumnCount);
    std::vector<int64_t> counts(bins.count);
    for (const int64_t index : mismatch_indices)
      ++counts[bins.GetBinIndex(index / strides[axis] % shape[axis])];
    map.axes.push_back(FormatDensities(bins, counts, element_count / shape[axis]));
  }
  return map;
}

}  // namespace

Tensor ExtractExcerpt(const Tensor& tensor, int64_t first_index) {
  const int64_t element_count = CountElements(tensor.shape);
  if (element_count <= kMaxExcerptSize) return tensor;
  const int64_t count = std::clamp<int64_t>(element_count - first_index, 0, kMaxExcerptSize);
  const auto element_size = static_cast<int64_t>(GetDtypeInfo(tensor.dtype).byte_count);
  const auto first = tensor.bytes.begin() + std::min(first_index, element_count) * element_size;
  return {tensor.dtype, {count}, {first, first + count * element_size}};
}

Evidence MakeEvidence(const std::string& output_name, const Tensor& actual, const Tensor& expected,
                      const std::vector<size_t>& mismatch_indices) {
  const int64_t max_first_index =
      std::max<int64_t>(CountElements(expected.shape) - kMaxExcerptSize, 0);
  const int64_t first_index =
      mismatch_indices.empty()
          ? 0
          : std::clamp<int64_t>(static_cast<int64_t>(mismatch_indices[0]) - kLeadingElementCount, 0,
                                max_first_index);
  Evidence evidence{MakeHeatMap(output_name, expected.shape, mismatch_indices), first_index,
                    ExtractExcerpt(actual, first_index), ExtractExcerpt(expected, first_index)};
  for (const int64_t index : mismatch_indices) {
    if (index < first_index + kMaxExcerptSize)
      evidence.mismatch_indices.push_back(index - first_index);
  }
  return evidence;
}

}  // namespace autoscan
