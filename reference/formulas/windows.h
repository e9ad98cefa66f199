// Enumerates the elements of each sliding window, and computes a convolution over the windows.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "ops/definitions/window.h"
#include "reference/bounds/sums.h"

namespace autoscan {

// One element of a window.
struct Tap {
  int64_t input;   // Offset in one channel of X.
  int64_t kernel;  // Offset in one channel of W.
};

// The sliding windows of one channel.
class Windows {
 public:
  explicit Windows(std::vector<WindowAxis> axes) : axes_(std::move(axes)) {
    for (const WindowAxis& axis : axes_) {
      input_size_ *= axis.input;
      output_size_ *= axis.output;
      kernel_size_ *= axis.kernel;
    }
  }

  int64_t input_size() const { return input_size_; }
  int64_t output_size() const { return output_size_; }
  int64_t kernel_size() const { return kernel_size_; }

  // Sets `taps` to the taps of window `output_index` that lie in the input. Returns the number of
  // window elements that lie in the input or in the node's declared padding.
  int64_t FindTaps(int64_t output_index, std::vector<Tap>& taps) const {
    taps.reserve(2 * std::min<int64_t>(kernel_size_, 256));
    taps.assign(1, {0, 0});
    int64_t padded_count = 1;
    Tap strides = {1, 1};
    for (size_t axis_index = axes_.size(); axis_index-- > 0;) {
      const WindowAxis& axis = axes_[axis_index];
      const int64_t start = output_index % axis.output * axis.stride - axis.pad_begin;
      output_index /= axis.output;
      const auto inner_tap_count = std::ssize(taps);
      int64_t axis_padded_count = 0;
      for (int64_t k = 0; k < axis.kernel; ++k) {
        const int64_t position = start + k * axis.dilation;
        if (position < axis.input + axis.pad_end) ++axis_padded_count;
        if (position < 0 || position >= axis.input) continue;
        for (int64_t i = 0; i < inner_tap_count; ++i) {
          taps.push_back(
              {taps[i].input + position * strides.input, taps[i].kernel + k * strides.kernel});
        }
      }
      taps.erase(taps.begin(), taps.begin() + inner_tap_count);
      padded_count *= axis_padded_count;
      strides = {strides.input * axis.input, strides.kernel * axis.kernel};
    }
    return padded_count;
  }

  // Calls visit(index in Y, offset of the channel in X, taps, padded count) for each element of Y.
  // The padded count is the result of FindTaps.
  template <typename Visitor>
  void ForEachWindow(int64_t channel_count, const Visitor& visit) const {
    // Processes the windows in blocks, so that the part of a channel that a block reads stays in
    // cache.
    constexpr int64_t kBlockSize = 32;
    std::array<std::vector<Tap>, kBlockSize> taps;
    std::array<int64_t, kBlockSize> padded_counts{};
    for (int64_t block_start = 0; block_start < output_size_; block_start += kBlockSize) {
      const int64_t window_count = std::min(kBlockSize, output_size_ - block_start);
      for (int64_t i = 0; i < window_count; ++i)
        padded_counts[i] = FindTaps(block_start + i, taps[i]);
      for (int64_t channel = 0; channel < channel_count; ++channel) {
        for (int64_t i = 0; i < window_count; ++i)
          visit(channel * output_size_ + block_start + i, channel * input_size_, taps[i],
                padded_counts[i]);
      }
    }
  }

  // Converts a row-major offset in one channel to the order in which the first spatial axis varies
  // fastest.
  int64_t ToColumnMajorOffset(int64_t offset) const {
    int64_t result = 0;
    for (size_t axis_index = axes_.size(); axis_index-- > 0; offset /= axes_[axis_index].input) {
      result = result * axes_[axis_index].input + offset % axes_[axis_index].input;
    }
    return result;
  }

 private:
  std::vector<WindowAxis> axes_;
  int64_t input_size_ = 1;
  int64_t output_size_ = 1;
  int64_t kernel_size_ = 1;
};

// Adds the convolution of `x` with `w` to `y`, as matrix products (im2col) over at most 256 windows
// at a time.
template <typename Real>
void AddConvolution(const Windows& windows, const Shape& x_shape, const std::vector<Real>& x,
                    const Shape& w_shape, const std::vector<Real>& w, std::vector<Real>& y) {
  if (x_shape[1] == 0) return;
  const int64_t group_count = x_shape[1] / w_shape[1];
  const int64_t feature_map_count = w_shape[0] / group_count;
  const int64_t channel_count = w_shape[1];
  const int64_t depth = channel_count * windows.kernel_size();
  if (depth == 0) return;
  const int64_t max_window_count = std::clamp<int64_t>((1 << 16) / depth, 1, 256);
  std::vector<Tap> taps;
  // Pairs of an index in `patches` and the index of its source in one channel of `x`.
  std::vector<std::pair<int64_t, int64_t>> index_pairs;
  std::vector<Real> patches;
  for (int64_t block_start = 0; block_start < windows.output_size();
       block_start += max_window_count) {
    const int64_t window_count = std::min(max_window_count, windows.output_size() - block_start);
    index_pairs.clear();
    for (int64_t i = 0; i < window_count; ++i) {
      windows.FindTaps(block_start + i, taps);
      for (const Tap& tap : taps)
        index_pairs.emplace_back(tap.kernel * window_count + i, tap.input);
    }
    patches.assign(depth * window_count, 0);
    for (int64_t group = 0; group < x_shape[0] * group_count; ++group) {
      for (int64_t c = 0; c < channel_count; ++c) {
        Real* destination = patches.data() + c * windows.kernel_size() * window_count;
        const Real* source = x.data() + (group * channel_count + c) * windows.input_size();
        for (const auto& [patch_index, input_index] : index_pairs)
          destination[patch_index] = source[input_index];
      }
      AddProduct(w.data() + group % group_count * feature_map_count * depth, patches.data(),
                 y.data() + group * feature_map_count * windows.output_size() + block_start,
                 feature_map_count, depth, window_count, windows.output_size());
    }
  }
}

}  // namespace autoscan
