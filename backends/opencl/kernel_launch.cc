#include "backends/opencl/kernel_launch.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "backends/lowering/elementwise_functions.h"

namespace autoscan::opencl {
namespace {

bool HasImages(const NodeInvocation& invocation) {
  return std::ranges::any_of(invocation.inputs, IsImage) ||
         std::ranges::any_of(invocation.outputs, IsImage);
}

// Returns the unsigned integer dtype whose elements have the same size as those of `dtype`.
Dtype GetUnsignedDtype(Dtype dtype) {
  switch (GetDtypeInfo(dtype).byte_count) {
    case 1: return Dtype::kU8;
    case 2: return Dtype::kU16;
    case 4: return Dtype::kU32;
    default: return Dtype::kU64;
  }
}

// An invocation with several launches reports each kernel name only once.
void AppendKernelNameOnce(const NodeInvocation& invocation, const std::string& name) {
  if (!invocation.kernel_name.contains(name)) invocation.AppendKernelName(name);
}

}  // namespace

bool IsImage(const TensorView* view) {
  return view != nullptr && view->layout.tag == "image2d" && view->size() != 0;
}

Dtype GetFloatComputeDtype(Dtype dtype) { return dtype == Dtype::kF64 ? Dtype::kF64 : Dtype::kF32; }

Dtype GetComputeDtype(Dtype dtype) {
  return IsFloat(dtype) ? GetFloatComputeDtype(dtype) : dtype == Dtype::kU64 ? dtype : Dtype::kI64;
}

Dtype GetCopyDtype(const NodeInvocation& invocation) {
  return HasImages(invocation) ? Dtype::kF32 : Dtype::kI64;
}

KernelLaunch::KernelLaunch(Device& device, const NodeInvocation& invocation, Dtype compute_dtype,
                           const std::string& kernel)
    : device_(device), invocation_(invocation), variant_{compute_dtype, HasImages(invocation)} {
  AppendKernelNameOnce(invocation, fmt::format("{}:{}{}", kernel, GetName(compute_dtype),
                                               variant_.has_images ? ":image" : ""));
  kernel_ = &device.GetKernel(variant_, kernel);
}

KernelLaunch& KernelLaunch::AddPlan(const IndexPlan& plan) {
  // The const_cast is safe because CL_MEM_COPY_HOST_PTR only reads the host memory.
  plan_buffers_.emplace_back(device_.context(), CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR,
                             plan.rows().size() * sizeof(PlanRow),
                             const_cast<PlanRow*>(plan.rows().data()));
  kernel_->setArg(next_argument_index_++, plan_buffers_.back());
  return *this;
}

DeviceBuffer& KernelLaunch::Upload(const TensorView& view) {
  const auto found = std::ranges::find(
      buffers_, view.memory(), [](const DeviceBuffer& buffer) { return buffer.view().memory(); });
  if (found != buffers_.end() && view.byte_count() != 0) return *found;
  return buffers_.emplace_back(device_, view, device_.canary_size());
}

int KernelLaunch::GetKernelDtypeCode(const TensorView& view) const {
  if (!is_bitwise_ && view.dtype == Dtype::kF64 && !device_.has_doubles())
    ThrowUnsupported("the device does not support f64");
  return GetDtypeInfo(is_bitwise_ ? GetUnsignedDtype(view.dtype) : view.dtype).abi_code;
}

KernelLaunch& KernelLaunch::AddTensor(const cl::Buffer& buffer, int dtype_code,
                                      const TensorView* image) {
  kernel_->setArg(next_argument_index_++, buffer);
  AddInteger(dtype_code);
  if (image != nullptr) return AddImage(*image);
  if (variant_.has_images) kernel_->setArg(next_argument_index_++, device_.GetPlaceholderImage());
  return *this;
}

KernelLaunch& KernelLaunch::AddOutput(const TensorView& view, bool is_partial_write) {
  const cl::Buffer& buffer = Upload(view).buffer();
  if (!is_partial_write && view.memory() != invocation_.inputs[0]->memory() &&
      view.storage.extent != view.size() && !view.storage.blocks.empty()) {
    device_.queue().enqueueFillBuffer(buffer, cl_uchar{0}, device_.canary_size(),
                                      view.byte_count());
  }
  return AddTensor(buffer, GetKernelDtypeCode(view), nullptr);
}

// The kernel ignores the buffer parameter of an image, so the output's buffer is passed as a
// placeholder.
KernelLaunch& KernelLaunch::AddInput(const TensorView& view) {
  return IsImage(&view) ? AddTensor(buffers_.front().buffer(), kImageDtypeCode, &view)
                        : AddTensor(Upload(view).buffer(), GetKernelDtypeCode(view), nullptr);
}

KernelLaunch& KernelLaunch::AddImage(const TensorView& view, bool is_output) {
  kernel_->setArg(next_argument_index_++, images_.emplace_back(device_.MakeImage(view)));
  if (is_output) output_image_.emplace(images_.back(), &view);
  return *this;
}

KernelLaunch& KernelLaunch::AddInteger(int64_t value) {
  kernel_->setArg(next_argument_index_++, static_cast<cl_int>(value));
  return *this;
}

KernelLaunch& KernelLaunch::AddEpilogue() {
  if (!invocation_.epilogues.empty()) invocation_.AppendKernelName("epilogue");
  const ElementwiseFunction function = invocation_.epilogues.empty()
                                           ? ElementwiseFunction{"Copy"}
                                           : GetElementwiseFunction(invocation_.epilogues[0].node);
  return AddInteger(GetFunctionId(function.name))
      .AddScalar(function.alpha)
      .AddScalar(function.beta);
}

KernelLaunch& KernelLaunch::AddScalar(long double value) {
  const std::vector<std::byte> bytes =
      MakeTensor(variant_.compute_dtype, {},
                 {IsFloat(variant_.compute_dtype) ? value : std::trunc(value)})
          .bytes;
  kernel_->setArg(next_argument_index_++, bytes.size(), bytes.data());
  return *this;
}

KernelLaunch& KernelLaunch::AddOutputElement(long double value) {
  if (!is_bitwise_) return AddScalar(value);
  int64_t bits = 0;
  const std::vector<std::byte> bytes = MakeTensor(invocation_.outputs[0]->dtype, {}, {value}).bytes;
  std::memcpy(&bits, bytes.data(), bytes.size());
  return AddScalar(bits);
}

KernelLaunch& KernelLaunch::EnableBitwiseCopy() {
  is_bitwise_ = !IsFloat(variant_.compute_dtype);
  return *this;
}

void KernelLaunch::EnqueueKernel(cl::Kernel& kernel, int64_t item_count, size_t group_size) const {
  if (group_size == 0) group_size = device_.group_size();
  device_.EnqueueKernel(invocation_.call, kernel,
                        (item_count + group_size - 1) / group_size * group_size, group_size);
}

void KernelLaunch::StoreImage(const DeviceBuffer& device_buffer) {
  AppendKernelNameOnce(invocation_, "to_image");
  const cl::Image2D image = device_.MakeImage(device_buffer.view());
  cl::Kernel& kernel = device_.GetKernel({Dtype::kF32, true}, "to_image");
  kernel.setArg(0, image);
  kernel.setArg(1, device_buffer.buffer());
  kernel.setArg(2, cl_int{GetDtypeInfo(device_buffer.view().dtype).abi_code});
  EnqueueKernel(kernel, device_buffer.view().storage.extent / 4);
  device_.DownloadImage(image, device_buffer.view());
}

void KernelLaunch::Run(int64_t item_count, size_t group_size) {
  EnqueueKernel(*kernel_, item_count, group_size);
  for (DeviceBuffer& device_buffer : buffers_) device_buffer.EnqueueRead(device_.queue());
  device_.queue().finish();
  for (const DeviceBuffer& device_buffer : buffers_) {
    device_buffer.CheckCanaries();
    IsImage(&device_buffer.view()) ? StoreImage(device_buffer) : device_buffer.CopyBack();
  }
  if (output_image_) device_.DownloadImage(output_image_->first, *output_image_->second);
}

}  // namespace autoscan::opencl
