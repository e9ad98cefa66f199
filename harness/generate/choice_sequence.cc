#include "harness/generate/choice_sequence.h"

#include <array>
#include <bit>

namespace autoscan {
namespace {

// w - 1, w, w + 1 and 2w + 1 for the vector widths w = 4, 8, 16 and 64, and the sizes around two
// AVX-512 vectors of f32.
constexpr auto kBoundarySizes =
    std::to_array<int64_t>({3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 129});
constexpr auto kLongAxisSizes =
    std::to_array<int64_t>({255, 256, 257, 1000, 1023, 1024, 1025, 2049});

// The case index, not a random draw, selects the large cases and the cases with a long axis, so
// every scan has the same fraction of them.
constexpr int64_t kLargeCasePeriod = 64;
// Thread pools run cheap operators on one thread up to about 200,000 elements. Huge cases exceed
// that size. They occur only below kHugeCaseIndexLimit, so the largest case of a scan does not grow
// with the length of the scan.
constexpr int64_t kHugeCasePeriod = 4 * kLargeCasePeriod;
constexpr int64_t kHugeCaseIndexLimit = 4096;
constexpr int64_t kLongAxisPeriod = 12;

}  // namespace

RandomSource::RandomSource(const rc::Random& random, int64_t case_index, int reuse_factor)
    : random_(random) {
  if (case_index % kLargeCasePeriod == kLargeCasePeriod - 1) {
    is_huge =
        case_index < kHugeCaseIndexLimit && case_index % kHugeCasePeriod == kHugeCasePeriod - 1;
    min_element_count = (1 << (is_huge ? 18 : 16)) + 1;
    max_element_count = is_huge ? 5 << 16 : 3 << 15;
    element_budget_ = SampleLogUniform(64, 1 << 16);
  } else if (case_index % kLongAxisPeriod == kLongAxisPeriod - 2) {
    long_axis_size = SampleBernoulli(0.7)
                         ? kLongAxisSizes[SampleUniform(0, kLongAxisSizes.size() - 1)]
                         : SampleLogUniform(130, 4096);
    max_element_count = 1 << 14;
    element_budget_ = SampleLogUniform(1, 16);
  } else {
    max_element_count = SampleBernoulli(0.04) ? 1 << 15 : 1 << 12;
    element_budget_ = SampleLogUniform(max_element_count / 256, max_element_count) * reuse_factor;
    allows_empty_axes_ = SampleBernoulli(0.1);
    prefers_distinct_sizes_ = SampleBernoulli(0.2);
  }
  non_default_probability = std::array{0.0, 0.25, 0.5, 0.9}[SampleUniform(0, 3)];
}

uint32_t RandomSource::GenerateBits() {
  if (!has_buffered_bits_) buffered_bits_ = random_.next();
  has_buffered_bits_ = !has_buffered_bits_;
  return static_cast<uint32_t>(has_buffered_bits_ ? buffered_bits_ : buffered_bits_ >> 32);
}

int64_t RandomSource::SampleUniform(int64_t low, int64_t high) {
  const uint64_t count = static_cast<uint64_t>(high) - static_cast<uint64_t>(low) + 1;
  const uint64_t offset =
      count <= UINT32_MAX ? GenerateBits() * count >> 32 : random_.next() % count;
  return static_cast<int64_t>(static_cast<uint64_t>(low) + offset);
}

bool RandomSource::SampleBernoulli(double probability) {
  return GenerateBits() < probability * 0x1p32;
}

int64_t RandomSource::SampleGeometric(int64_t low, int64_t high) {
  int64_t value = low;
  while (SampleBernoulli(2.0 / 3)) value = value < high ? value + 1 : low;
  return value;
}

int64_t RandomSource::SampleLogUniform(int64_t low, int64_t high) {
  const auto floor_log2 = [](int64_t x) {
    return static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(x))) - 1;
  };
  const int64_t start = int64_t{1}
                        << SampleUniform(floor_log2(low), floor_log2(std::max(low, high - 1)));
  return SampleUniform(std::max(low, start), std::min(high, 2 * start));
}

int64_t RandomSource::SampleDimension(int64_t low, int64_t high) {
  if (low == 0 && allows_empty_axes_ && SampleBernoulli(0.35)) return 0;
  const int64_t max_size = std::min(high, std::max<int64_t>(element_budget_, 2));
  const int64_t boundary_count =
      std::ranges::upper_bound(kBoundarySizes, max_size) - kBoundarySizes.begin();
  const int64_t percentile = SampleUniform(0, 99);
  int64_t size = percentile < 17 ? 1
                 : percentile < 50 || boundary_count == 0
                     ? SampleUniform(std::min<int64_t>(2, max_size), std::min<int64_t>(5, max_size))
                 : percentile < 85 ? kBoundarySizes[SampleUniform(0, boundary_count - 1)]
                                   : SampleLogUniform(1, max_size);
  if (prefers_distinct_sizes_) {
    for (size = std::max<int64_t>(size, 2); size < 64 && (used_size_mask_ >> size & 1) != 0;)
      ++size;
    used_size_mask_ |= size < 64 ? uint64_t{1} << size : 0;
  }
  size = std::clamp(size, low, high);
  element_budget_ /= std::max<int64_t>(size, 1);
  return size;
}

}  // namespace autoscan
