// The opencl backend, which runs the built-in kernels or a user's kernels on any device that the
// ICD loader finds.
#include <fmt/core.h>

#include "backends/opencl/bound_kernels.h"
#include "backends/opencl/operators.h"

namespace autoscan {
namespace {

std::string FormatError(const cl::Error& error) {
  return fmt::format("{} failed with OpenCL error {}", error.what(), error.err());
}

class OpenClAdapter : public NodeAdapter {
 public:
  explicit OpenClAdapter(const BackendOptions& options) : device_(options) {
    const std::string directory = options.GetString("kernels", "");
    if (!directory.empty()) bound_kernels_.emplace(device_, directory);
    description = device_.description();
    // The driver's version says nothing about a fault in a user's kernel.
    if (!bound_kernels_) version = device_.driver_version();
    if (bound_kernels_) offers = bound_kernels_->ListOperators();
    devices = device_.available_devices();
    if (!device_.has_subnormals()) {
      waivers.push_back({"subnormals", AUTOSCAN_WAIVE_SUBNORMALS, R"(dtype(Y) != "f64")",
                         "The device does not report CL_FP_DENORM (OpenCL 1.2, section 7.5.3)"});
    }
  }

  bool HasKernel(std::string_view op) const override { return operators_.contains(op); }

  const char* GetAcceptCondition(std::string_view op) override {
    return bound_kernels_ ? bound_kernels_->GetAcceptCondition(op)
                          : NodeAdapter::GetAcceptCondition(op);
  }

  LayoutKinds GetSupportedLayouts(std::string_view op) const override {
    return bound_kernels_ ? bound_kernels_->GetSupportedLayouts(op) : kDefaultLayouts;
  }

  void RunNode(const NodeInvocation& invocation) override {
    invocation.has_only_empty_outputs()
        ? invocation.AppendKernelName("empty")
        : operators_.at(invocation.node.op->name)(device_, invocation);
  }

  // Matrix products and convolutions support one unary epilogue.
  bool CanFuse(const NodeInvocation& invocation, const Epilogue& epilogue) const override {
    return FindName(invocation.node.op->name, Names{"Conv", "MatMul", "Gemm"}) &&
           invocation.epilogues.empty() && IsFloat(invocation.inputs[0]->dtype) &&
           epilogue.node.op->max_input_count() == 1 && epilogue.node.op->name != "Cast";
  }

  void RunCall(autoscan_call& call) override {
    try {
      bound_kernels_ ? bound_kernels_->Run(call) : NodeAdapter::RunCall(call);
    } catch (const cl::Error& error) {
      throw BackendStatusError{AUTOSCAN_ERROR, FormatError(error)};
    }
  }

 private:
  opencl::Device device_;
  std::optional<opencl::BoundKernels> bound_kernels_;
  decltype(opencl::MakeOperatorTable()) operators_ = opencl::MakeOperatorTable();
};

}  // namespace

std::unique_ptr<Adapter> OpenAdapter(const BackendOptions& options) {
  options.AllowNames({"platform", "device", "threads", "build", "canaries", "kernels"});
  try {
    return std::make_unique<OpenClAdapter>(options);
  } catch (const cl::Error& error) {
    ThrowUnsupported(FormatError(error));
  }
}

}  // namespace autoscan
