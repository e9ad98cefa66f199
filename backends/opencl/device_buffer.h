// A copy of a tensor in device memory, with canary bytes before and after it.
#pragma once

#include <vector>

#include "backends/opencl/device.h"

namespace autoscan::opencl {

class DeviceBuffer {
 public:
  // The tensor starts at byte `canary_size` of the buffer. `view` must outlive this object.
  DeviceBuffer(const Device& device, const TensorView& view, size_t canary_size);

  const TensorView& view() const { return *view_; }
  const cl::Buffer& buffer() const { return buffer_; }

  void EnqueueRead(const cl::CommandQueue& queue);
  // Call this after the read has finished. Throws BackendStatusError if a canary was overwritten.
  void CheckCanaries() const;
  // Copies the tensor to the view's memory. Inputs are copied too, so that the harness detects a
  // kernel that modifies one.
  void CopyBack() const;

 private:
  const TensorView* view_;
  size_t canary_size_;
  std::vector<std::byte> bytes_;
  cl::Buffer buffer_;
};

}  // namespace autoscan::opencl
