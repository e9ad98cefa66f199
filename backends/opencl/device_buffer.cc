#include "backends/opencl/device_buffer.h"

#include <fmt/core.h>

namespace autoscan::opencl {
namespace {

// This pattern is NaN in every floating-point dtype, so an out-of-bounds read also corrupts the
// output.
constexpr std::byte kCanary{0xff};

}  // namespace

DeviceBuffer::DeviceBuffer(const Device& device, const TensorView& view, size_t canary_size)
    : view_(&view),
      canary_size_(canary_size),
      bytes_(std::max<size_t>(view.byte_count() + 2 * canary_size, 1), kCanary) {
  std::copy_n(view.memory(), view.byte_count(), bytes_.data() + canary_size);
  buffer_ = cl::Buffer(device.context(), CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, bytes_.size(),
                       bytes_.data());
}

void DeviceBuffer::EnqueueRead(const cl::CommandQueue& queue) {
  queue.enqueueReadBuffer(buffer_, /*blocking=*/CL_FALSE, 0, bytes_.size(), bytes_.data());
}

void DeviceBuffer::CheckCanaries() const {
  for (const std::span<const std::byte> canaries :
       {std::span(bytes_).first(canary_size_), std::span(bytes_).last(canary_size_)}) {
    if (std::ranges::count(canaries, kCanary) == std::ssize(canaries)) continue;
    const auto corrupted =
        std::ranges::find_if(canaries, [](std::byte value) { return value != kCanary; });
    throw BackendStatusError{
        AUTOSCAN_OUT_OF_BOUNDS,
        fmt::format("out-of-bounds write on the device at byte offset {} of a tensor of {} bytes",
                    &*corrupted - &bytes_[canary_size_], view_->byte_count())};
  }
}

void DeviceBuffer::CopyBack() const {
  std::copy_n(&bytes_[canary_size_], view_->byte_count(), view_->memory());
}

}  // namespace autoscan::opencl
