// The base classes of the built-in backends, which translate the C interface into C++ calls.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "backends/adapter/tensor_view.h"

namespace autoscan {

// An elementwise node that a fused kernel applies to the kernel's result. The node preserves the
// dtype and shape of the result.
struct Epilogue {
  const Node& node;
  std::vector<const TensorView*> inputs;  // Null for an omitted input.
  size_t result_input_index;              // The index in `inputs` of the fused kernel's result.
};

// One node to execute, with the epilogues that are fused into it. The outputs are already
// allocated.
struct NodeInvocation {
  const Node& node;
  Inputs operands;
  std::vector<const TensorView*> inputs;  // Null for an omitted input.
  std::vector<const TensorView*> outputs;
  autoscan_call& call;
  // The names of the kernels that `call` has run so far, joined by "+".
  std::string& kernel_name;
  std::vector<Epilogue> epilogues;

  // Appends `name` to `kernel_name` and reports the result to the harness.
  void AppendKernelName(std::string_view name) const;
  bool has_only_empty_outputs() const {
    return std::ranges::all_of(outputs, [](const TensorView* y) { return y->size() == 0; });
  }
};

// Thrown to make autoscan_backend's open() or run() return a status other than AUTOSCAN_OK.
struct BackendStatusError {
  autoscan_status status;
  std::string message;
};

// Throws BackendStatusError with AUTOSCAN_UNSUPPORTED. The report counts cases by `reason`, so
// `reason` must not contain values that vary widely between cases, such as shapes.
[[noreturn]] void ThrowUnsupported(std::string reason);

// The name=value options of a backend. The methods throw InputError for an unknown name or an
// invalid value.
class BackendOptions {
 public:
  explicit BackendOptions(std::map<std::string, std::string> values) : values_(std::move(values)) {}

  void AllowNames(const Names& names) const;
  std::string GetString(const std::string& name, std::string_view default_value) const;
  int GetInteger(const std::string& name, int default_value, int min_value, int max_value) const;

 private:
  std::map<std::string, std::string> values_;
};

// Requests the memory of output `index` from the harness.
TensorView AllocateOutput(autoscan_call& call, size_t index, const OutputType& type);

// Calls `action`, and reports its duration as the kernel time if `autoscan bench` is running.
template <typename Action>
void RunTimed(autoscan_call& call, const Action& action) {
  if (call.add_time == nullptr) return action();
  const auto start = std::chrono::steady_clock::now();
  action();
  call.add_time(&call,
                std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
}

// A backend. The data members are copied to autoscan_session.
class Adapter {
 public:
  virtual ~Adapter() = default;

  // These implement `accepts`, `layouts` and `run` of autoscan_backend. The returned condition must
  // remain valid until the next call has returned.
  virtual const char* GetAcceptCondition(std::string_view op) = 0;
  virtual LayoutKinds GetSupportedLayouts(std::string_view /*op*/) const { return kDefaultLayouts; }
  virtual void RunCall(autoscan_call& call) = 0;

  std::string description;
  std::string version;
  std::vector<autoscan_waiver> waivers;
  std::vector<std::string> devices;
  std::vector<std::string> offers;  // The operator names that a user's file or command lists.
  bool supports_graphs = true;
  bool is_slow = false;
  bool is_fork_safe = false;
};

// A backend that executes the nodes of a call in sequence. Intermediate tensors between unfused
// nodes are row-major.
class NodeAdapter : public Adapter {
 public:
  const char* GetAcceptCondition(std::string_view op) override;
  void RunCall(autoscan_call& call) override;

  virtual bool HasKernel(std::string_view op) const = 0;
  virtual void RunNode(const NodeInvocation& invocation) = 0;
  // Returns true if the kernel of `invocation` can also apply `epilogue`. `invocation.outputs` is
  // still empty.
  virtual bool CanFuse(const NodeInvocation& invocation, const Epilogue& epilogue) const = 0;
  // Returns true if `node` should run as a separate kernel when it cannot be fused into the
  // preceding node. Otherwise the case is unsupported.
  virtual bool CanRunUnfused(const Node& /*node*/) const { return true; }
};

// Each backend defines this function. The adapter library defines autoscan_backend_entry(), which
// calls it.
std::unique_ptr<Adapter> OpenAdapter(const BackendOptions& options);

}  // namespace autoscan
