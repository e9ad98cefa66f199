// One launch of a built-in kernel, which uploads the arguments and reads every tensor back.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "backends/opencl/device_buffer.h"
#include "backends/opencl/index_plan.h"

namespace autoscan::opencl {

bool IsImage(const TensorView* view);
Dtype GetFloatComputeDtype(Dtype dtype);
// Returns the dtype in which kernels compute on elements of `dtype`.
Dtype GetComputeDtype(Dtype dtype);
// Returns the compute dtype in which kernels copy the elements of `invocation` unchanged.
Dtype GetCopyDtype(const NodeInvocation& invocation);

// The Add methods must be called in the order of the kernel's parameters.
class KernelLaunch {
 public:
  KernelLaunch(Device& device, const NodeInvocation& invocation, Dtype compute_dtype,
               const std::string& kernel);

  KernelLaunch& AddPlan(const IndexPlan& plan);
  // Clears the block padding of the output, unless `is_partial_write` is true.
  KernelLaunch& AddOutput(const TensorView& view, bool is_partial_write = false);
  KernelLaunch& AddInput(const TensorView& view);
  // Adds an image2d_t parameter that is not part of a TENSOR().
  KernelLaunch& AddImage(const TensorView& view, bool is_output = false);
  KernelLaunch& AddInteger(int64_t value);
  // Adds the function id, alpha and beta of the epilogue, or of Copy if there is no epilogue.
  KernelLaunch& AddEpilogue();
  // Adds `value` in the compute dtype.
  KernelLaunch& AddScalar(long double value);
  // Like AddScalar(), but after EnableBitwiseCopy() passes the bits of `value` in the output's
  // dtype.
  KernelLaunch& AddOutputElement(long double value);
  // If the compute dtype is an integer, passes subsequent tensors as unsigned integers of the same
  // width.
  KernelLaunch& EnableBitwiseCopy();

  // Throws BackendStatusError if a canary was overwritten. A `group_size` of 0 selects
  // Device::group_size().
  void Run(int64_t item_count, size_t group_size = 0);

 private:
  KernelLaunch& AddTensor(const cl::Buffer& buffer, int dtype_code, const TensorView* image);
  int GetKernelDtypeCode(const TensorView& view) const;
  DeviceBuffer& Upload(const TensorView& view);
  void EnqueueKernel(cl::Kernel& kernel, int64_t item_count, size_t group_size = 0) const;
  void StoreImage(const DeviceBuffer& device_buffer);

  Device& device_;
  const NodeInvocation& invocation_;
  ProgramVariant variant_;
  bool is_bitwise_ = false;
  cl::Kernel* kernel_ = nullptr;
  cl_uint next_argument_index_ = 0;
  std::vector<cl::Buffer> plan_buffers_;
  std::deque<DeviceBuffer> buffers_;
  std::vector<cl::Image2D> images_;
  std::optional<std::pair<cl::Image2D, const TensorView*>> output_image_;
};

}  // namespace autoscan::opencl
