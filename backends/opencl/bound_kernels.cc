#include "backends/opencl/bound_kernels.h"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <deque>

#include "backends/opencl/device_buffer.h"
#include "ops/base/error.h"

namespace autoscan::opencl {
namespace {

// The size of the canary region before a tensor. A sub-buffer must start at a multiple of the
// device's base address alignment, and 4096 is such a multiple on every device.
constexpr size_t kSubBufferOffset = 4096;

std::vector<long double> ConvertToNumbers(const Value& value) {
  std::vector<long double> numbers;
  for (const Value& item : value.is_list() ? value.list() : Value::List{value})
    numbers.push_back(item.is_bool()      ? item.boolean()
                      : item.is_integer() ? static_cast<long double>(item.integer())
                                          : item.real());
  return numbers;
}

// Returns the global and local ranges. The default local size is 1, which divides every global
// size. If PoCL chose the local size, it would recompile the kernel for each choice.
std::pair<cl::NDRange, cl::NDRange> ComputeNdRanges(const Binding& binding, const Case& test_case) {
  const std::vector<long double> global = ConvertToNumbers(binding.global.Evaluate(test_case));
  std::vector<long double> local = ConvertToNumbers(binding.local.Evaluate(test_case));
  if (local.empty()) local.assign(global.size(), 1);
  if (global.empty() || global.size() > 3 || local.size() != global.size() ||
      std::ranges::min(local) < 1 || std::ranges::min(global) < 0) {
    throw InputError(R"("global" is [{}] and "local" is [{}]; expected 1 to 3 sizes in each, )"
                     "equally many, with global >= 0 and local >= 1",
                     fmt::join(global, ", "), fmt::join(local, ", "));
  }
  const auto make_range = [&](const auto& size) {
    return global.size() == 1   ? cl::NDRange(size(0))
           : global.size() == 2 ? cl::NDRange(size(0), size(1))
                                : cl::NDRange(size(0), size(1), size(2));
  };
  return {make_range([&](size_t i) {
            return static_cast<size_t>(std::ceil(global[i] / local[i]) * local[i]);
          }),
          make_range([&](size_t i) { return static_cast<size_t>(local[i]); })};
}

// Sets the arguments of one kernel launch, and owns their device memory.
class KernelArguments {
 public:
  KernelArguments(const Device& device, const Case& test_case,
                  const std::map<const Operand*, TensorView>& views)
      : device_(device), case_(test_case), views_(views) {}

  void SetArgument(cl::Kernel& kernel, cl_uint index, const KernelParameter& parameter) {
    const Value value = parameter.value.Evaluate(case_);
    if (parameter.kind == KernelParameter::kLocal) {
      kernel.setArg(index, cl::Local(std::max<int64_t>(value.integer(), 1)));
    } else if (parameter.kind == KernelParameter::kScalar) {
      std::vector<long double> numbers = ConvertToNumbers(value);
      numbers.resize(std::bit_ceil(numbers.size()));
      const std::vector<std::byte> bytes =
          MakeTensor(parameter.dtype, {std::ssize(numbers)}, numbers).bytes;
      kernel.setArg(index, bytes.size(), bytes.data());
    } else if (value.is_null()) {
      kernel.setArg(index, sizeof(cl_mem), nullptr);
    } else if (parameter.kind == KernelParameter::kImage) {
      kernel.setArg(index, UploadImage(views_.at(&value.operand())));
    } else {
      kernel.setArg(index, UploadBuffer(views_.at(&value.operand())));
    }
  }

  void ReadBack() {
    for (DeviceBuffer& device_buffer : device_buffers_) device_buffer.EnqueueRead(device_.queue());
    device_.queue().finish();
    for (const DeviceBuffer& device_buffer : device_buffers_) {
      device_buffer.CheckCanaries();
      device_buffer.CopyBack();
    }
    for (const auto& [view, image] : images_) device_.DownloadImage(image, *view);
  }

 private:
  // An in-place output uses the same buffer as its input.
  const cl::Buffer& UploadBuffer(const TensorView& view) {
    const auto [entry, is_new] = sub_buffers_.try_emplace(view.tensor);
    if (!is_new) return entry->second;
    entry->second =
        device_buffers_
            .emplace_back(device_, view, device_.canary_size() == 0 ? 0 : kSubBufferOffset)
            .buffer();
    const cl_buffer_region region = {kSubBufferOffset, std::max<size_t>(view.byte_count(), 1)};
    if (device_.canary_size() != 0)
      entry->second =
          entry->second.createSubBuffer(CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION, &region);
    return entry->second;
  }

  // A kernel cannot read and write the same image, so an in-place output is a separate image, which
  // is downloaded last.
  const cl::Image2D& UploadImage(const TensorView& view) {
    if (view.layout.tag != "image2d" || view.size() == 0)
      ThrowUnsupported("an image argument requires a non-empty rank-4 tensor of dtype f32 or f16");
    const bool is_output = &view == &views_.at(case_.outputs.data());
    return images_
        .emplace(is_output ? images_.end() : images_.begin(), &view, device_.MakeImage(view))
        ->second;
  }

  const Device& device_;
  const Case& case_;
  const std::map<const Operand*, TensorView>& views_;
  std::deque<DeviceBuffer> device_buffers_;
  std::map<const autoscan_tensor*, cl::Buffer> sub_buffers_;
  std::deque<std::pair<const TensorView*, cl::Image2D>> images_;
};

std::map<const Operand*, TensorView> AllocateViews(autoscan_call& call, Case& test_case,
                                                   const Binding& binding) {
  std::map<const Operand*, TensorView> views;
  for (size_t i = 0; i < test_case.inputs.size(); ++i) {
    if (test_case.inputs[i].is_present)
      views[&test_case.inputs[i]] = MakeTensorView(*call.inputs[i]);
  }
  if (test_case.nodes[0].custom_operator && binding.outputs.size() != test_case.outputs.size()) {
    throw InputError(R"("outputs" has {} entries; a custom operator requires a dtype and shape )"
                     "for each of its {} outputs",
                     binding.outputs.size(), test_case.outputs.size());
  }
  for (size_t i = 0; i < test_case.outputs.size(); ++i) {
    Operand& output = test_case.outputs[i];
    const OutputType type =
        i < binding.outputs.size()
            ? OutputType{ParseDtype(binding.outputs[i].first.Evaluate(test_case).string()),
                         binding.outputs[i].second.Evaluate(test_case).integers()}
            : OutputType{output.dtype, output.shape};
    const TensorView& view = views[&output] = AllocateOutput(call, i, type);
    output = ConvertToOperand(view, output.name);
    output.is_in_place = view.tensor == call.inputs[0];
  }
  return views;
}

}  // namespace

BoundKernels::BoundKernels(Device& device, const std::string& directory)
    : device_(device), directory_(directory), bindings_(ReadBindings(directory)) {
  for (const Binding& binding : bindings_) {
    std::string& accepts = accept_conditions_[binding.op];
    accepts = accepts.empty() ? binding.accepts.text()
                              : fmt::format("({}) or ({})", accepts, binding.accepts.text());
  }
}

std::vector<std::string> BoundKernels::ListOperators() const {
  std::vector<std::string> ops;
  ops.reserve(bindings_.size());
  for (const Binding& binding : bindings_) ops.push_back(binding.op);
  return ops;
}

const char* BoundKernels::GetAcceptCondition(std::string_view op) const {
  const auto found = accept_conditions_.find(op);
  return found == accept_conditions_.end() ? "false" : found->second.c_str();
}

LayoutKinds BoundKernels::GetSupportedLayouts(std::string_view op) const {
  LayoutKinds layouts;
  for (const Binding& binding : bindings_) layouts |= binding.op == op ? binding.layouts : 0;
  return layouts;
}

cl::Kernel& BoundKernels::GetOrCompileKernel(const Binding& binding, const Case& test_case) {
  std::string flags = fmt::format(
      "-I {} {}", directory_.contains(' ') ? '"' + directory_ + '"' : directory_, binding.options);
  for (const auto& [name, expression] : binding.defines) {
    const Value value = expression.Evaluate(test_case);
    flags += fmt::format(" -D{}={}", name,
                         value.is_string() ? value.string()
                         : value.is_bool() ? std::to_string(int{value.boolean()})
                                           : value.ToString());
  }
  const auto [entry, is_new] = programs_.try_emplace({binding.source, flags});
  if (is_new) entry->second = device_.CompileProgram(binding.source, flags);
  cl::Kernel* kernel = nullptr;
  try {
    kernel = &entry->second.GetKernel(binding.kernel);
  } catch (const cl::Error&) {
    throw InputError("the source has no kernel \"{}\"; its kernels are: {}", binding.kernel,
                     entry->second.program.getInfo<CL_PROGRAM_KERNEL_NAMES>());
  }
  const cl_uint argument_count = kernel->getInfo<CL_KERNEL_NUM_ARGS>();
  if (argument_count != binding.parameters.size())
    throw InputError("arguments: kernel {} has {} parameters, but the binding lists {}",
                     binding.kernel, argument_count, binding.parameters.size());
  return *kernel;
}

void BoundKernels::Run(autoscan_call& call) {
  Case test_case = ConvertAbiCall(call, /*include_data=*/true);
  for (const Binding& binding : bindings_) {
    if (binding.op != call.name) continue;
    try {
      const std::map<const Operand*, TensorView> views = AllocateViews(call, test_case, binding);
      const auto has_supported_layout = [&](const auto& entry) {
        return HasSupportedLayout(binding.layouts, *entry.first);
      };
      if (!std::ranges::all_of(views, has_supported_layout) || !binding.accepts.Matches(test_case))
        continue;
      call.name_kernel(&call, binding.kernel.c_str());
      cl::Kernel& kernel = GetOrCompileKernel(binding, test_case);
      KernelArguments arguments(device_, test_case, views);
      for (cl_uint i = 0; i < binding.parameters.size(); ++i) {
        try {
          arguments.SetArgument(kernel, i, binding.parameters[i]);
        } catch (const cl::Error& error) {
          throw InputError(
              "arguments[{}]: the type does not match the kernel's parameter (OpenCL error {})", i,
              error.err());
        }
      }
      const auto [global, local] = ComputeNdRanges(binding, test_case);
      if (!std::ranges::contains(std::span(global.get(), global.dimensions()), 0U))
        device_.EnqueueKernel(call, kernel, global, local);
      return arguments.ReadBack();
    } catch (const InputError& error) {
      const std::string message = error.what();
      throw BackendStatusError{AUTOSCAN_MISTAKE, message.starts_with(binding.file)
                                                     ? message
                                                     : binding.file + ": " + message};
    }
  }
  ThrowUnsupported("no binding accepts this combination of layouts");
}

}  // namespace autoscan::opencl
