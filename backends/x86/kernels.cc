#include "backends/x86/kernels.h"

#include <algorithm>
#include <limits>
#include <numbers>
#include <type_traits>
#include <vector>

// Highway includes this file again for each target.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/x86/kernels.cc"
#include <hwy/foreach_target.h>
// These includes must follow foreach_target.h.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include "backends/x86/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace autoscan::x86::HWY_NAMESPACE {
namespace {

template <typename V>
HWY_INLINE V MultiplyAdd(V a, V b, V c) {
  if constexpr (std::is_integral_v<hn::TFromV<V>>) {
    return hn::Add(hn::Mul(a, b), c);
  } else {
    return hn::MulAdd(a, b, c);
  }
}

template <typename T>
void Select(const T* condition, KernelOperand<T> a, KernelOperand<T> b, T* y, int64_t count) {
  ForEachVector<T>(count, [&](auto d, int64_t i) HWY_ATTR {
    const auto is_false = hn::Eq(hn::LoadU(d, condition + i), hn::Zero(d));
    hn::StoreU(hn::IfThenElse(is_false, LoadOperand(d, b, i), LoadOperand(d, a, i)), d, y + i);
  });
}

// Folds a contiguous row: first each lane separately, and then the lanes and the tail into one
// value.
template <typename T, typename Fold>
HWY_INLINE T FoldRow(const T* x, int64_t count, T start, const Fold& fold) {
  const hn::ScalableTag<T> d;
  const hn::CappedTag<T, 1> single_lane_tag;
  const auto lanes = static_cast<int64_t>(hn::Lanes(d));
  auto result = hn::Set(single_lane_tag, start);
  int64_t i = 0;
  if (count >= lanes) {
    auto partial = fold(hn::Set(d, start), hn::LoadU(d, x));
    for (i = lanes; i + lanes <= count; i += lanes) partial = fold(partial, hn::LoadU(d, x + i));
    std::array<T, hn::MaxLanes(d)> lane_values;
    hn::StoreU(partial, d, lane_values.data());
    for (const T lane_value : lane_values)
      result = fold(result, hn::Set(single_lane_tag, lane_value));
  }
  for (; i < count; ++i) result = fold(result, hn::LoadU(single_lane_tag, x + i));
  return hn::GetLane(result);
}

constexpr auto kAdd = [](auto a, auto b) HWY_ATTR { return hn::Add(a, b); };
constexpr auto kMul = [](auto a, auto b) HWY_ATTR { return hn::Mul(a, b); };
constexpr auto kMax = [](auto a, auto b) HWY_ATTR { return MaxSkippingNan(a, b); };
constexpr auto kMin = [](auto a, auto b) HWY_ATTR { return MinSkippingNan(a, b); };

template <typename T, const auto& Combine>
void Fold(const T* x, T* y, AxisSplit split, T start) {
  for (int64_t o = 0; o < split.outer; ++o, x += split.length * split.inner, y += split.inner) {
    if (split.inner == 1) {
      *y = FoldRow(x, split.length, start, Combine);
      continue;
    }
    ForEachVector<T>(split.inner, [&](auto d, int64_t i) HWY_ATTR {
      auto accumulator = hn::Set(d, start);
      for (int64_t k = 0; k < split.length; ++k)
        accumulator = Combine(accumulator, hn::LoadU(d, x + k * split.inner + i));
      hn::StoreU(accumulator, d, y + i);
    });
  }
}

// Returns exp(x) for x <= 0. Results near the subnormal range are slow to compute, and are flushed
// to 0.
template <typename D, typename V>
HWY_INLINE V ComputeNonPositiveExp(D d, V x) {
  using T = hn::TFromD<D>;
  const auto is_underflow = hn::Lt(x, hn::Set(d, sizeof(T) == 4 ? T{-87.4F} : T{-708.4F}));
  if constexpr (sizeof(T) == 8) {
    const V power =
        hn::IfThenZeroElse(is_underflow, hn::Exp(d, hn::IfThenZeroElse(is_underflow, x)));
    return hn::IfThenElse(hn::Eq(x, x), power, x);
  } else {
    // The low bits of `shifted` hold x * log2(e), rounded to an integer, plus the exponent bias.
    const V rounding_bias = hn::Set(d, 0x1.8p23F + 127);
    const V shifted = hn::MulAdd(x, hn::Set(d, std::numbers::log2e_v<float>), rounding_bias);
    const V power = hn::Sub(shifted, rounding_bias);
    const V remainder = hn::MulAdd(power, hn::Set(d, 2.12194440e-4F),
                                   hn::MulAdd(power, hn::Set(d, -0.693359375F), x));
    V series = hn::Set(d, 1.0F / 5040);
#pragma GCC unroll 7
    for (const float factorial : {720.0F, 120.0F, 24.0F, 6.0F, 2.0F, 1.0F, 1.0F})
      series = hn::MulAdd(series, remainder, hn::Set(d, 1 / factorial));
    const auto bits = hn::ShiftLeft<23>(hn::BitCast(hn::RebindToUnsigned<D>(), shifted));
    return hn::IfThenZeroElse(is_underflow, hn::Mul(series, hn::BitCast(d, bits)));
  }
}

// The tail is processed as one additional vector. Its unused lanes hold -inf, so they add 0 to the
// sum.
template <typename T>
void ComputeRowSoftmax(const T* x, T* y, int64_t count) {
  const hn::ScalableTag<T> d;
  constexpr int64_t kLanes = hn::MaxLanes(d);
  constexpr T kNegativeInfinity = -std::numeric_limits<T>::infinity();
  const int64_t body_size = count / kLanes * kLanes;
  auto tail = LoadFirst(d, x + body_size, count - body_size, kNegativeInfinity);
  auto row_maximum = MaxSkippingNan(hn::Set(d, kNegativeInfinity), tail);
  for (int64_t i = 0; i < body_size; i += kLanes)
    row_maximum = MaxSkippingNan(row_maximum, hn::LoadU(d, x + i));
  row_maximum = hn::MaxOfLanes(d, row_maximum);
  tail = ComputeNonPositiveExp(d, hn::Sub(tail, row_maximum));
  auto sum = tail;
  for (int64_t i = 0; i < body_size; i += kLanes) {
    const auto power = ComputeNonPositiveExp(d, hn::Sub(hn::LoadU(d, x + i), row_maximum));
    sum = hn::Add(sum, power);
    hn::StoreU(power, d, y + i);
  }
  const auto reciprocal = hn::Div(hn::Set(d, 1), hn::SumOfLanes(d, sum));
  for (int64_t i = 0; i < body_size; i += kLanes)
    hn::StoreU(hn::Mul(hn::LoadU(d, y + i), reciprocal), d, y + i);
  StoreFirst(hn::Mul(tail, reciprocal), d, y + body_size, count - body_size);
}

template <typename T>
void Softmax(const T* x, T* y, AxisSplit split) {
  const int64_t end = split.length * split.inner;
  for (int64_t o = 0; o < split.outer; ++o, x += end, y += end) {
    if (split.inner == 1) {
      ComputeRowSoftmax(x, y, split.length);
      continue;
    }
    ForEachVector<T>(split.inner, [&](auto d, int64_t first) HWY_ATTR {
      auto row_maximum = hn::Set(d, -std::numeric_limits<T>::infinity());
      for (int64_t i = first; i < end; i += split.inner)
        row_maximum = MaxSkippingNan(row_maximum, hn::LoadU(d, x + i));
      auto sum = hn::Zero(d);
      for (int64_t i = first; i < end; i += split.inner) {
        const auto power = ComputeNonPositiveExp(d, hn::Sub(hn::LoadU(d, x + i), row_maximum));
        sum = hn::Add(sum, power);
        hn::StoreU(power, d, y + i);
      }
      for (int64_t i = first; i < end; i += split.inner) {
        hn::StoreU(hn::Div(hn::LoadU(d, y + i), sum), d, y + i);
      }
    });
  }
}

// Computes `Count` vectors of outputs. All lanes use the same taps, at consecutive input elements.
template <bool IsMaximum, int Count, typename D, typename T>
HWY_INLINE void FilterVectors(D d, const T* x, int64_t stride, std::span<const Tap> taps, T* y) {
  std::array<hn::Vec<D>, Count> results;
  results.fill(hn::Set(d, IsMaximum ? -std::numeric_limits<T>::infinity() : 0));
  for (const Tap& tap : taps) {
#pragma GCC unroll 4
    for (int i = 0; i < Count; ++i) {
      const auto term = hn::LoadU(d, x + tap.input_index * stride + i * hn::MaxLanes(d));
      results[i] = IsMaximum ? MaxSkippingNan(results[i], term)
                             : hn::MulAdd(hn::Set(d, static_cast<T>(tap.weight)), term, results[i]);
    }
  }
#pragma GCC unroll 4
  for (int i = 0; i < Count; ++i) hn::StoreU(results[i], d, y + i * hn::MaxLanes(d));
}

// Returns the number of consecutive outputs, starting at `first`, whose taps equal those of `first`
// shifted by one input element for each output.
int64_t CountShiftedOutputs(const AxisTaps& table, int64_t first) {
  int64_t count = 1;
  const auto is_shifted = [&](const Tap& a, const Tap& b) {
    return b.input_index == a.input_index + count && b.weight == a.weight;
  };
  while (first + count < table.output_count() &&
         std::ranges::equal(table.GetTaps(first), table.GetTaps(first + count), is_shifted)) {
    ++count;
  }
  return count;
}

// Vectorizes over the inner axes, such as the channels in a channels-last layout, and also over the
// filtered axis where the window has stride 1.
template <typename T, bool IsMaximum>
void Filter(const T* x, T* y, AxisSplit split, const AxisTaps& table) {
  const hn::ScalableTag<T> full_tag;
  constexpr int64_t kLanes = hn::MaxLanes(full_tag);
  std::vector<std::pair<int64_t, int64_t>> runs;
  for (int64_t output = 0; output < table.output_count(); output += runs.back().second)
    runs.emplace_back(output, CountShiftedOutputs(table, output));
  for (int64_t o = 0; o < split.outer; ++o, x += split.length * split.inner) {
    for (const auto& [output, run_length] : runs) {
      const std::span<const Tap> taps = table.GetTaps(output);
      T* destination = y + (o * table.output_count() + output) * split.inner;
      const int64_t count = run_length * split.inner;
      int64_t i = 0;
      for (; i + 4 * kLanes <= count; i += 4 * kLanes)
        FilterVectors<IsMaximum, 4>(full_tag, x + i, split.inner, taps, destination + i);
      // The last vector overlaps the preceding vector.
      for (; i < count && count >= kLanes; i += kLanes) {
        const int64_t offset = std::min(i, count - kLanes);
        FilterVectors<IsMaximum, 1>(full_tag, x + offset, split.inner, taps, destination + offset);
      }
      for (; i < count; ++i)
        FilterVectors<IsMaximum, 1>(hn::CappedTag<T, 1>(), x + i, split.inner, taps,
                                    destination + i);
    }
  }
}

// Accumulates a tile of `c`, `Rows` by `Columns` vectors, in registers over the whole depth of a
// panel of `b`. Only the first `width` columns of `c` may be accessed.
template <int Rows, int Columns, typename T>
HWY_NOINLINE void MultiplyTile(Matrix<const T> a, const T* panel, Matrix<T> c, int64_t depth,
                               int64_t width) {
  const hn::ScalableTag<T> d;
  constexpr int64_t kLanes = hn::MaxLanes(d);
  std::array<hn::Vec<decltype(d)>, Rows * Columns> sums;
#pragma GCC unroll 32
  for (auto& sum : sums) sum = hn::Zero(d);
  for (int64_t p = 0; p < depth; ++p, panel += Columns * kLanes) {
#pragma GCC unroll 32
    for (int i = 0; i < Rows * Columns; ++i) {
      sums[i] = MultiplyAdd(hn::Set(d, a.data[i / Columns * a.stride + p]),
                            hn::Load(d, panel + i % Columns * kLanes), sums[i]);
    }
  }
#pragma GCC unroll 32
  for (int i = 0; i < Rows * Columns; ++i) {
    const int64_t column = i % Columns * kLanes;
    T* destination = c.data + i / Columns * c.stride + column;
    if (i % Columns + 1 < Columns || column + kLanes <= width) {
      hn::StoreU(hn::Add(hn::LoadU(d, destination), sums[i]), d, destination);
    } else {
      StoreFirst(hn::Add(LoadFirst(d, destination, width - column, T{0}), sums[i]), d, destination,
                 width - column);
    }
  }
}

constexpr int64_t kPanelDepth = 192;
constexpr int kTileRows = 6;
constexpr int kTileColumns = HWY_TARGET <= HWY_AVX3 ? 4 : 2;

// Computes `width` columns of `c` with the fewest vectors that hold them. The corresponding columns
// of `b` are packed into a panel that remains in cache.
template <int Columns, typename T>
void MultiplyPanel(Matrix<const T> a, Matrix<const T> b, Matrix<T> c, int64_t m, int64_t depth,
                   int64_t width) {
  const hn::ScalableTag<T> d;
  constexpr int64_t kLanes = hn::MaxLanes(d);
  if constexpr (Columns > 1) {
    if (width <= (Columns - 1) * kLanes)
      return MultiplyPanel<Columns - 1>(a, b, c, m, depth, width);
  }
  HWY_ALIGN std::array<T, kPanelDepth * Columns * kLanes> panel;
  for (int64_t p = 0; p < depth; ++p) {
    for (int64_t j = 0; j < Columns * kLanes; j += kLanes) {
      const T* source = b.data + p * b.stride + j;
      hn::Store(j + kLanes <= width ? hn::LoadU(d, source) : LoadFirst(d, source, width - j, T{0}),
                d, &panel[p * Columns * kLanes + j]);
    }
  }
  while (m > 0) {
    const int64_t row_count = m >= kTileRows ? kTileRows : m >= 2 ? 2 : 1;
    (row_count == kTileRows ? MultiplyTile<kTileRows, Columns, T>
     : row_count == 2       ? MultiplyTile<2, Columns, T>
                            : MultiplyTile<1, Columns, T>)(a, panel.data(), c, depth, width);
    a.data += row_count * a.stride;
    c.data += row_count * c.stride;
    m -= row_count;
  }
}

template <typename T>
void Multiply(Matrix<const T> a, Matrix<const T> b, Matrix<T> c, int64_t m, int64_t k, int64_t n) {
  constexpr int64_t kWidth = kTileColumns * hn::MaxLanes(hn::ScalableTag<T>());
  for (int64_t p = 0; p < k; p += kPanelDepth) {
    for (int64_t j = 0; j < n; j += kWidth) {
      MultiplyPanel<kTileColumns, T>({a.data + p, a.stride}, {b.data + p * b.stride + j, b.stride},
                                     {c.data + j, c.stride}, m, std::min(kPanelDepth, k - p),
                                     std::min(kWidth, n - j));
    }
  }
}

template <typename T>
KernelTable<T> MakeKernelTable() {
  KernelTable<T> kernels{.folds = {{"Add", Fold<T, kAdd>},
                                   {"Mul", Fold<T, kMul>},
                                   {"Max", Fold<T, kMax>},
                                   {"Min", Fold<T, kMin>}},
                         .select = Select<T>,
                         .multiply = Multiply<T>};
  if constexpr (std::is_floating_point_v<T>) {
    kernels.softmax = Softmax<T>;
    kernels.weighted_sum = Filter<T, false>;
    kernels.maximum = Filter<T, true>;
  }
  return kernels;
}

}  // namespace

KernelSet MakeKernelSet() {
  return {MakeKernelTable<float>(), MakeKernelTable<double>(), MakeKernelTable<int64_t>(),
          MakeKernelTable<uint64_t>()};
}

}  // namespace autoscan::x86::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace autoscan::x86 {

HWY_EXPORT(MakeKernelSet);

KernelSet GetBestKernels() {
  KernelSet kernels = HWY_DYNAMIC_DISPATCH(MakeKernelSet)();
  RegisterMapKernels(kernels);
  return kernels;
}

}  // namespace autoscan::x86
#endif
