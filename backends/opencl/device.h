// An OpenCL device, with the program of the built-in kernels compiled for it.
#pragma once

#include <CL/opencl.hpp>
#include <array>
#include <compare>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "backends/adapter/adapter.h"

namespace autoscan::opencl {

// The dtype code of a kernel argument that is an image. No DtypeInfo::abi_code is negative.
inline constexpr int kImageDtypeCode = -1;

// Returns the value of the OP_ macro in functions.cl for an ElementwiseFunction::name.
int GetFunctionId(std::string_view name);

// The compile-time parameters of the built-in program.
struct ProgramVariant {
  Dtype compute_dtype;  // f32, f64, i64 or u64.
  bool has_images;      // Whether tensor arguments can be images.

  auto operator<=>(const ProgramVariant&) const = default;
};

class Device {
 public:
  explicit Device(const BackendOptions& options);

  // Builds `variant` on first use. Throws BackendStatusError with the compiler log if the build
  // fails.
  cl::Kernel& GetKernel(ProgramVariant variant, const std::string& name);

  // NOLINTNEXTLINE(bugprone-exception-escape): moving a cl::Program releases the old one.
  struct Program {
    cl::Program program;
    std::optional<BackendStatusError> build_error;  // Includes the compiler log.
    std::map<std::string, cl::Kernel> kernels;

    // Throws `build_error` if it is set.
    cl::Kernel& GetKernel(const std::string& name);
  };

  // The value of the option `build` is appended to `flags`.
  Program CompileProgram(const std::string& source, const std::string& flags) const;
  // Also reports the kernel time if `autoscan bench` is running.
  void EnqueueKernel(autoscan_call& call, const cl::Kernel& kernel, const cl::NDRange& global,
                     const cl::NDRange& local) const;
  void DownloadImage(const cl::Image2D& image, const TensorView& view) const;

  const cl::Context& context() const { return context_; }
  const cl::CommandQueue& queue() const { return queue_; }
  // The number of canary bytes on each side of a tensor.
  size_t canary_size() const { return canary_size_; }
  // The default work-group size. It is constant because PoCL recompiles a kernel for each size.
  size_t group_size() const { return group_size_; }
  size_t max_group_size() const { return device_.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>(); }
  // Throws BackendStatusError if the device does not support the dtype or size of the image.
  cl::Image2D MakeImage(const TensorView& view) const;
  // Returns the image argument for a tensor that is not an image.
  const cl::Image2D& GetPlaceholderImage();
  bool has_doubles() const;
  bool has_subnormals() const;
  std::string driver_version() const { return device_.getInfo<CL_DRIVER_VERSION>(); }
  std::string description() const;
  // One line for each device on this machine, with the options that select the device.
  const std::vector<std::string>& available_devices() const { return available_devices_; }

 private:
  Program BuildVariant(ProgramVariant variant) const;

  std::vector<std::string> available_devices_;
  cl::Device device_;
  cl::Context context_;
  cl::CommandQueue queue_;
  cl::CommandQueue timed_queue_;
  std::string build_options_;
  size_t canary_size_;
  size_t group_size_;
  cl::Image2D placeholder_image_;
  std::map<ProgramVariant, Program> programs_;
};

}  // namespace autoscan::opencl
