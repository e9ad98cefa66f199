// Convolution, which uses the register-blocked matrix product, and pooling.
#include <algorithm>
#include <limits>

#include "backends/x86/filter.h"

namespace autoscan::x86 {
namespace {

// A tile has a multiple of kTilePixelStep pixels, and about kPatchBufferElements patch elements so
// that its patches remain in cache.
constexpr int64_t kTilePixelStep = 48;
constexpr int64_t kPatchBufferElements = 1 << 17;

// Calls visit(input_offset, second_offset) for each tap of one output element. The offsets are the
// sums over the axes of Tap::input_index times `input_strides` and of the member `second_index`
// times `second_strides`. `output` holds one index for each table.
template <typename Visitor>
void ForEachTap(std::span<const AxisTaps> tables, const int64_t* output,
                const int64_t* input_strides, const int64_t* second_strides,
                int32_t Tap::* second_index, const Visitor& visit, int64_t input_offset = 0,
                int64_t second_offset = 0) {
  if (tables.empty()) return visit(input_offset, second_offset);
  for (const Tap& tap : tables[0].GetTaps(*output)) {
    ForEachTap(tables.subspan(1), output + 1, input_strides + 1, second_strides + 1, second_index,
               visit, input_offset + tap.input_index * *input_strides,
               second_offset + tap.*second_index * *second_strides);
  }
}

void IncrementPosition(Shape& position, const Shape& shape) {
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (++position[axis] != shape[axis]) return;
    position[axis] = 0;
  }
}

// A convolution as matrix products of the weights and input patches (im2col), one tile of pixels at
// a time.
template <typename T>
class Convolution {
 public:
  Convolution(const NodeInvocation& invocation, const KernelTable<T>& kernels)
      : kernels_(kernels),
        tables_(ComputeWindowTaps(invocation)),
        input_shape_(invocation.inputs[0]->shape.begin() + 2, invocation.inputs[0]->shape.end()),
        output_shape_(invocation.outputs[0]->shape.begin() + 2, invocation.outputs[0]->shape.end()),
        kernel_shape_(invocation.node["kernel_shape"].integers()),
        group_count_(invocation.node["group"].integer()),
        filters_per_group_(invocation.inputs[1]->shape[0] / group_count_),
        channels_per_group_(invocation.inputs[1]->shape[1]),
        batch_size_(invocation.inputs[0]->shape[0]),
        patch_size_(channels_per_group_ * CountElements(kernel_shape_)) {}

  // Accumulates into the pixels [first, first + count) of every image and output channel.
  void Run(const T* x, const T* w, T* y, bool is_channels_last, int64_t first,
           int64_t count) const {
    const int64_t max_tile_pixels =
        std::clamp(kPatchBufferElements / patch_size_ / kTilePixelStep * kTilePixelStep,
                   kTilePixelStep, 4 * kTilePixelStep);
    const Shape input_strides = ComputeRowMajorStrides(input_shape_);
    const Shape kernel_strides = ComputeRowMajorStrides(kernel_shape_);
    Shape position = UnravelIndex(output_shape_, first);
    Tile tile;
    // The taps of the outer spatial axes are constant along the last axis.
    std::vector<std::pair<int64_t, int64_t>> outer_taps;
    for (int64_t tile_start = 0; tile_start < count; tile_start += max_tile_pixels) {
      tile.first = first + tile_start;
      tile.pixel_count = std::min(max_tile_pixels, count - tile_start);
      tile.copies.clear();
      for (int64_t pixel = 0; pixel < tile.pixel_count;
           ++pixel, IncrementPosition(position, output_shape_)) {
        if (pixel == 0 || position.back() == 0) {
          outer_taps.clear();
          ForEachTap(
              std::span(tables_).subspan(2, output_shape_.size() - 1), position.data(),
              input_strides.data(), kernel_strides.data(), &Tap::kernel_index,
              [&](int64_t input, int64_t kernel) { outer_taps.emplace_back(input, kernel); });
        }
        const std::span<const Tap> taps = tables_.back().GetTaps(position.back());
        const bool is_contiguous =
            is_channels_last && group_count_ == 1 && !taps.empty() &&
            taps.back().input_index - taps[0].input_index + 1 == std::ssize(taps);
        for (const auto& [input, kernel] : outer_taps) {
          for (const Tap& tap : is_contiguous ? taps.first(1) : taps)
            tile.copies.push_back({pixel, kernel + tap.kernel_index, input + tap.input_index,
                                   is_contiguous ? std::ssize(taps) : 1});
        }
      }
      tile.patches.assign(patch_size_ * tile.pixel_count, 0);
      is_channels_last ? MultiplyChannelsLast(x, w, y, tile) : MultiplyChannelsFirst(x, w, y, tile);
    }
  }

 private:
  struct PatchCopy {
    int64_t pixel;
    int64_t kernel;
    int64_t input;
    int64_t tap_count;  // The number of taps that are contiguous in memory.
  };

  struct Tile {
    int64_t first = 0;
    int64_t pixel_count = 0;
    std::vector<PatchCopy> copies;
    std::vector<T> patches;
  };

  // y[filters, pixels] += w[filters, channels * taps] * patches, vectorized over the pixels.
  void MultiplyChannelsFirst(const T* x, const T* w, T* y, Tile& tile) const {
    const int64_t kernel_size = CountElements(kernel_shape_);
    const int64_t input_size = CountElements(input_shape_);
    const int64_t output_size = CountElements(output_shape_);
    std::vector<T>& patches = tile.patches;
    for (int64_t group = 0; group < batch_size_ * group_count_; ++group) {
      for (int64_t c = 0; c < channels_per_group_; ++c) {
        const T* plane = x + (group * channels_per_group_ + c) * input_size;
        for (const PatchCopy& copy : tile.copies) {
          patches[(c * kernel_size + copy.kernel) * tile.pixel_count + copy.pixel] =
              plane[copy.input];
        }
      }
      kernels_.multiply({w + group % group_count_ * filters_per_group_ * patch_size_, patch_size_},
                        {patches.data(), tile.pixel_count},
                        {y + group * filters_per_group_ * output_size + tile.first, output_size},
                        filters_per_group_, patch_size_, tile.pixel_count);
    }
  }

  // y[pixels, filters] += patches * w[taps * channels, filters], vectorized over the filters.
  void MultiplyChannelsLast(const T* x, const T* w, T* y, Tile& tile) const {
    const int64_t filter_count = group_count_ * filters_per_group_;
    std::vector<T>& patches = tile.patches;
    for (int64_t image = 0; image < batch_size_; ++image) {
      const T* source =
          x + image * CountElements(input_shape_) * group_count_ * channels_per_group_;
      T* destination = y + (image * CountElements(output_shape_) + tile.first) * filter_count;
      for (int64_t group = 0; group < group_count_; ++group) {
        for (const PatchCopy& copy : tile.copies) {
          std::copy_n(source + (copy.input * group_count_ + group) * channels_per_group_,
                      copy.tap_count * channels_per_group_,
                      &patches[copy.pixel * patch_size_ + copy.kernel * channels_per_group_]);
        }
        kernels_.multiply({patches.data(), patch_size_},
                          {w + group * filters_per_group_, filter_count},
                          {destination + group * filters_per_group_, filter_count},
                          tile.pixel_count, patch_size_, filters_per_group_);
      }
    }
  }

  const KernelTable<T>& kernels_;
  std::vector<AxisTaps> tables_;
  Shape input_shape_;
  Shape output_shape_;
  Shape kernel_shape_;
  int64_t group_count_;
  int64_t filters_per_group_;
  int64_t channels_per_group_;
  int64_t batch_size_;
  int64_t patch_size_;
};

template <typename T>
void InitializeWithBias(const NodeInvocation& invocation, AxisSplit channel_split, T* y) {
  if (invocation.inputs[2] == nullptr) {
    std::fill_n(y, invocation.outputs[0]->size(), 0);
    return;
  }
  const DenseInput<T> bias(invocation, *invocation.inputs[2], {0});
  for (int64_t i = 0; i < channel_split.outer * channel_split.length; ++i) {
    std::fill_n(y + i * channel_split.inner, channel_split.inner,
                bias.data()[i % channel_split.length]);
  }
}

void RunSeparablePool(const CpuTarget& target, const NodeInvocation& invocation, bool is_max_pool) {
  const AxisOrder order = SelectAndReportAxisOrder(target, invocation, "pool");
  target.DispatchFloat(
      invocation.inputs[0]->dtype == Dtype::kF64, [&]<typename T>(const KernelTable<T>& kernels) {
        const DenseOutput<T> y(invocation, *invocation.outputs[0], order);
        FilterAxes(target, invocation, is_max_pool ? kernels.maximum : kernels.weighted_sum,
                   ComputeWindowTaps(invocation), order, y.data());
        y.WriteBack();
      });
}

void RunMaxPoolWithIndices(const CpuTarget& target, const NodeInvocation& invocation) {
  target.ReportKernel(invocation, "argmax_pool");
  const Shape& shape = invocation.outputs[0]->shape;
  const AxisOrder order = MakeRowMajorOrder(shape.size());
  const DenseInput<double> x(invocation, *invocation.inputs[0], order);
  const DenseOutput<double> y(invocation, *invocation.outputs[0], order);
  const DenseOutput<int64_t> indices(invocation, *invocation.outputs[1], order);
  const std::vector<AxisTaps> tables = ComputeWindowTaps(invocation);
  const Shape strides = ComputeRowMajorStrides(invocation.inputs[0]->shape);
  const Shape index_strides = ComputeMaxPoolIndexStrides(invocation);
  Shape position(shape.size());
  for (int64_t i = 0; i < invocation.outputs[0]->size(); ++i, IncrementPosition(position, shape)) {
    double maximum = 0;
    int64_t maximum_index = -1;
    ForEachTap(tables, position.data(), strides.data(), index_strides.data(), &Tap::input_index,
               [&](int64_t offset, int64_t index) {
                 // No element compares greater than a NaN maximum, so a leading NaN is kept.
                 if (maximum_index >= 0 && !(x.data()[offset] > maximum)) return;
                 maximum = x.data()[offset];
                 maximum_index = index;
               });
    y.data()[i] = maximum;
    indices.data()[i] = maximum_index;
  }
  y.WriteBack();
  indices.WriteBack();
}

}  // namespace

void RunConv(const CpuTarget& target, const NodeInvocation& invocation) {
  const AxisOrder order = SelectAndReportAxisOrder(target, invocation, "conv");
  const bool is_channels_last = HasChannelsLast(*invocation.inputs[0]);
  const Shape& shape = invocation.outputs[0]->shape;
  AxisOrder weight_order = order;
  if (is_channels_last) std::ranges::rotate(weight_order, weight_order.begin() + 1);
  target.DispatchFloat(
      invocation.inputs[0]->dtype == Dtype::kF64, [&]<typename T>(const KernelTable<T>& kernels) {
        const DenseInput<T> x(invocation, *invocation.inputs[0], order);
        const DenseInput<T> w(invocation, *invocation.inputs[1], weight_order);
        const DenseOutput<T> y(invocation, *invocation.outputs[0], order);
        InitializeWithBias(
            invocation,
            SplitAtAxis(SelectByIndex(shape, order), is_channels_last ? shape.size() - 1 : 1),
            y.data());
        if (invocation.inputs[1]->size() != 0) {
          const Convolution<T> convolution(invocation, kernels);
          target.ParallelFor(SplitAtAxis(shape, 1).inner, [&](int64_t first, int64_t count) {
            convolution.Run(x.data(), w.data(), y.data(), is_channels_last, first, count);
          });
        }
        ApplyEpilogues(kernels, invocation, order, y.data());
        y.WriteBack();
      });
}

void RunMaxPool(const CpuTarget& target, const NodeInvocation& invocation) {
  invocation.outputs.size() == 2 ? RunMaxPoolWithIndices(target, invocation)
                                 : RunSeparablePool(target, invocation, true);
}

void RunAveragePool(const CpuTarget& target, const NodeInvocation& invocation) {
  RunSeparablePool(target, invocation, false);
}

}  // namespace autoscan::x86
