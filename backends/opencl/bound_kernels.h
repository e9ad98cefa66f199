// Runs a user's OpenCL kernels according to their bindings.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "backends/opencl/binding.h"
#include "backends/opencl/device.h"

namespace autoscan::opencl {

class BoundKernels {
 public:
  // Throws InputError for an invalid binding.
  BoundKernels(Device& device, const std::string& directory);

  std::vector<std::string> ListOperators() const;
  const char* GetAcceptCondition(std::string_view op) const;
  LayoutKinds GetSupportedLayouts(std::string_view op) const;
  // Runs `call` with the first binding that accepts the case.
  void Run(autoscan_call& call);

 private:
  cl::Kernel& GetOrCompileKernel(const Binding& binding, const Case& test_case);

  Device& device_;
  std::string directory_;
  std::vector<Binding> bindings_;
  std::map<std::string, std::string, std::less<>> accept_conditions_;
  // Keyed by source text and compiler flags.
  std::map<std::pair<std::string, std::string>, Device::Program> programs_;
};

}  // namespace autoscan::opencl
