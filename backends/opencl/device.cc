#include "backends/opencl/device.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "ops/base/embedded_file.h"

namespace autoscan {

std::vector<EmbeddedFile> GetOpenClSources();

namespace opencl {
namespace {

constexpr std::string_view kFunctionsFile = "functions.cl";

// Returns the names of the functions that have a case label in functions.cl.
const Names& GetFunctionNames() {
  static const Names kNames = [] {
    constexpr std::string_view kCasePrefix = "case OP_";
    Names names;
    for (const EmbeddedFile& file : GetOpenClSources()) {
      for (size_t offset = 0;
           file.name.ends_with(kFunctionsFile) &&
           (offset = file.text.find(kCasePrefix, offset)) != std::string_view::npos;) {
        offset += kCasePrefix.size();
        const std::string_view name =
            file.text.substr(offset, file.text.find(':', offset) - offset);
        if (!std::ranges::contains(names, name)) names.push_back(name);
      }
    }
    return names;
  }();
  return kNames;
}

// `selector` is an index or a case-insensitive substring of `name`. An empty selector matches every
// platform or device, so the first is selected.
bool MatchesSelector(const std::string& selector, size_t index, std::string_view name) {
  if (std::ranges::all_of(selector, [](char c) { return c >= '0' && c <= '9'; })) {
    return selector.empty() || selector == std::to_string(index);
  }
  const auto equals_ignoring_case = [](unsigned char a, unsigned char b) {
    return std::tolower(a) == std::tolower(b);
  };
  return !std::ranges::search(name, selector, equals_ignoring_case).empty();
}

cl::Device SelectDevice(const BackendOptions& options,
                        std::vector<std::string>& available_devices) {
  std::vector<cl::Platform> platforms;
  cl_uint platform_count = 0;
  if (clGetPlatformIDs(0, nullptr, &platform_count) == CL_SUCCESS && platform_count > 0)
    cl::Platform::get(&platforms);
  std::vector<cl::Device> matching_devices;
  for (size_t platform_index = 0; platform_index < platforms.size(); ++platform_index) {
    const std::string platform = platforms[platform_index].getInfo<CL_PLATFORM_NAME>();
    std::vector<cl::Device> devices;
    platforms[platform_index].getDevices(CL_DEVICE_TYPE_ALL, &devices);
    for (size_t device_index = 0; device_index < devices.size(); ++device_index) {
      const std::string name = devices[device_index].getInfo<CL_DEVICE_NAME>();
      available_devices.push_back(fmt::format("platform={}:device={}  {}, {}", platform_index,
                                              device_index, platform, name));
      if (MatchesSelector(options.GetString("platform", ""), platform_index, platform) &&
          MatchesSelector(options.GetString("device", ""), device_index, name)) {
        matching_devices.push_back(devices[device_index]);
      }
    }
  }
  if (available_devices.empty()) {
    ThrowUnsupported("no OpenCL device was found; install pocl-opencl-icd or your GPU's driver");
  }
  if (matching_devices.empty()) {
    ThrowUnsupported(fmt::format(
        R"(no OpenCL device matches platform="{}" and device="{}"; the devices are: {})",
        options.GetString("platform", ""), options.GetString("device", ""),
        fmt::join(available_devices, "; ")));
  }
  return matching_devices[0];
}

}  // namespace

Device::Device(const BackendOptions& options)
    : build_options_(options.GetString("build", "")),
      canary_size_(options.GetInteger("canaries", 1, 0, 1) == 1 ? 256 : 0) {
  // PoCL's "basic" device has no thread pool, and launches kernels several times faster.
  const int thread_count = options.GetInteger("threads", 1, 1, 1024);
  if (thread_count == 1) setenv("POCL_DEVICES", "basic", /*overwrite=*/0);
  setenv("POCL_MAX_PTHREAD_COUNT", std::to_string(thread_count).c_str(), /*overwrite=*/0);
  // PoCL's SIGFPE handler would suppress a division by zero anywhere in the process.
  setenv("POCL_SIGFPE_HANDLER", "0", /*overwrite=*/0);
  device_ = SelectDevice(options, available_devices_);
  context_ = cl::Context(device_);
  queue_ = cl::CommandQueue(context_, device_);
  timed_queue_ = cl::CommandQueue(context_, device_, CL_QUEUE_PROFILING_ENABLE);
  const bool is_cpu = device_.getInfo<CL_DEVICE_TYPE>() == CL_DEVICE_TYPE_CPU;
  group_size_ = std::min<size_t>(is_cpu ? 16 : 256, max_group_size());
}

int GetFunctionId(std::string_view name) {
  const auto found = std::ranges::find(GetFunctionNames(), name);
  if (found == GetFunctionNames().end())
    ThrowUnsupported(fmt::format("functions.cl does not implement {}", name));
  return static_cast<int>(found - GetFunctionNames().begin());
}

Device::Program Device::BuildVariant(ProgramVariant variant) const {
  const auto [compute_dtype, has_images] = variant;
  const bool is_double = compute_dtype == Dtype::kF64;
  if (is_double && !has_doubles())
    return {.build_error =
                BackendStatusError{AUTOSCAN_UNSUPPORTED, "the device does not support f64"}};
  if (has_images && device_.getInfo<CL_DEVICE_IMAGE_SUPPORT>() == CL_FALSE)
    return {.build_error =
                BackendStatusError{AUTOSCAN_UNSUPPORTED, "the device does not support images"}};
  const char* type_name = is_double                      ? "double"
                          : IsFloat(compute_dtype)       ? "float"
                          : compute_dtype == Dtype::kU64 ? "ulong"
                                                         : "long";
  const std::string flags = fmt::format(
      "-DT={0} -DT4={0}4 -DIS_FLOAT={1:d} -DIS_DOUBLE={2:d} -DIMAGES={3:d} "
      "-DCANARY_SIZE={4}",
      type_name, IsFloat(compute_dtype), is_double, has_images, canary_size_);
  std::string source = fmt::format("#define IMAGE_DTYPE_CODE ({})\n", kImageDtypeCode);
  for (const DtypeInfo& info : kDtypes)
    source += fmt::format("#define DTYPE_{} {}\n", info.name, info.abi_code);
  for (const std::string_view name : GetFunctionNames())
    source += fmt::format("#define OP_{} {}\n", name, GetFunctionId(name));
  for (const EmbeddedFile& file : GetOpenClSources()) {
    const std::string text = fmt::format("#line 1 \"{}\"\n{}", file.name, file.text);
    if (!file.name.ends_with(kFunctionsFile)) {
      source += text;
      continue;
    }
    for (const char* width : {"", "4"})
      source += fmt::format("#define V {0}{1}\n#define APPLY apply{1}\n{2}#undef V\n#undef APPLY\n",
                            type_name, width, text);
  }
  return CompileProgram(source, flags);
}

Device::Program Device::CompileProgram(const std::string& source, const std::string& flags) const {
  Program result{cl::Program(context_, source)};
  const std::string all_flags = fmt::format("{} {}", flags, build_options_);
  try {
    result.program.build(
        {device_},
        (all_flags.contains("-cl-std=") ? all_flags : "-cl-std=CL1.2 " + all_flags).c_str());
  } catch (const cl::Error& error) {
    result.build_error = {
        AUTOSCAN_BUILD_ERROR,
        fmt::format("the kernels did not compile (OpenCL error {}):\n{}", error.err(),
                    result.program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device_))};
  }
  return result;
}

cl::Kernel& Device::GetKernel(ProgramVariant variant, const std::string& name) {
  if (!programs_.contains(variant)) programs_.emplace(variant, BuildVariant(variant));
  return programs_.at(variant).GetKernel(name);
}

cl::Kernel& Device::Program::GetKernel(const std::string& name) {
  if (build_error) throw BackendStatusError(*build_error);
  return kernels.try_emplace(name, program, name.c_str()).first->second;
}

void Device::EnqueueKernel(autoscan_call& call, const cl::Kernel& kernel, const cl::NDRange& global,
                           const cl::NDRange& local) const {
  if (call.add_time == nullptr) {
    queue_.enqueueNDRangeKernel(kernel, cl::NullRange, global, local);
    return;
  }
  queue_.finish();
  cl::Event event;
  timed_queue_.enqueueNDRangeKernel(kernel, cl::NullRange, global, local, nullptr, &event);
  event.wait();
  call.add_time(&call, static_cast<double>(event.getProfilingInfo<CL_PROFILING_COMMAND_END>() -
                                           event.getProfilingInfo<CL_PROFILING_COMMAND_START>()) /
                           1e9);
}

void Device::DownloadImage(const cl::Image2D& image, const TensorView& view) const {
  queue_.enqueueReadImage(
      image, /*blocking=*/CL_TRUE, {0, 0, 0},
      {image.getImageInfo<CL_IMAGE_WIDTH>(), image.getImageInfo<CL_IMAGE_HEIGHT>(), 1}, 0, 0,
      view.memory());
}

cl::Image2D Device::MakeImage(const TensorView& view) const {
  if (view.dtype != Dtype::kF32 && view.dtype != Dtype::kF16)
    ThrowUnsupported("an image requires dtype f32 or f16");
  const size_t width = view.shape[3] * ((view.shape[1] + 3) / 4);
  const size_t height = view.shape[0] * view.shape[2];
  if (width > device_.getInfo<CL_DEVICE_IMAGE2D_MAX_WIDTH>() ||
      height > device_.getInfo<CL_DEVICE_IMAGE2D_MAX_HEIGHT>())
    ThrowUnsupported(
        "the image exceeds CL_DEVICE_IMAGE2D_MAX_WIDTH or CL_DEVICE_IMAGE2D_MAX_HEIGHT");
  return {
      context_,
      CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR,
      {CL_RGBA, static_cast<cl_channel_type>(view.dtype == Dtype::kF16 ? CL_HALF_FLOAT : CL_FLOAT)},
      width,
      height,
      0,
      view.memory()};
}

const cl::Image2D& Device::GetPlaceholderImage() {
  if (placeholder_image_() == nullptr)
    placeholder_image_ = {context_, CL_MEM_READ_ONLY, {CL_RGBA, CL_FLOAT}, 1, 1};
  return placeholder_image_;
}

bool Device::has_doubles() const { return device_.getInfo<CL_DEVICE_DOUBLE_FP_CONFIG>() != 0; }

bool Device::has_subnormals() const {
  return (device_.getInfo<CL_DEVICE_SINGLE_FP_CONFIG>() & CL_FP_DENORM) != 0;
}

std::string Device::description() const {
  return fmt::format("{}, driver {}", device_.getInfo<CL_DEVICE_NAME>(), driver_version());
}

}  // namespace opencl
}  // namespace autoscan
