#include "backends/adapter/adapter.h"

#include <charconv>
#include <optional>
#include <utility>

#include "ops/base/error.h"
#include "ops/definitions/registry.h"

namespace autoscan {
namespace {

// One cache line, which is also the width of an AVX-512 vector.
constexpr size_t kWorkspaceAlignment = 64;

struct SessionState {
  std::unique_ptr<Adapter> adapter;
  std::string open_error;
  std::vector<const char*> devices;
  std::vector<const char*> offers;
};

// The nodes of a call, with the dtype and shape of every value and the memory of the inputs.
struct CallGraph {
  struct Step {
    Node node;
    std::vector<const TensorView*> inputs;
    std::vector<const Operand*> operands;
    std::span<TensorView> outputs;
  };

  explicit CallGraph(const autoscan_call& call) {
    const std::span nodes(call.nodes, call.node_count);
    size_t value_count = call.input_count;
    for (const autoscan_node& abi_node : nodes) value_count += abi_node.output_count;
    values.resize(value_count);
    steps.reserve(nodes.size());
    for (value_count = 0; value_count < call.input_count; ++value_count) {
      if (call.inputs[value_count] != nullptr)
        values[value_count] = MakeTensorView(*call.inputs[value_count]);
    }
    for (const autoscan_node& abi_node : nodes) {
      Step& step = steps.emplace_back(Step{ConvertAbiNode(abi_node)});
      step.inputs.resize(std::max(step.node.op->inputs.size(), abi_node.input_count));
      for (size_t i = 0; i < abi_node.input_count; ++i) {
        if (abi_node.inputs[i] == kOmitted) continue;
        TensorView& input = values[abi_node.inputs[i]];
        step.inputs[i] = &input;
        if (step.node.op->GetInputInfo(i).is_shape_or_index) input.SetData(input.ReadElements());
      }
      step.operands.assign(step.inputs.begin(), step.inputs.end());
      InferenceResult inferred = InferNode(step.node, step.operands, call.opset);
      step.outputs = std::span(values).subspan(
          std::exchange(value_count, value_count + abi_node.output_count), abi_node.output_count);
      for (size_t i = 0; i < step.outputs.size(); ++i) {
        step.outputs[i].dtype = inferred.outputs[i].dtype;
        step.outputs[i].shape = std::move(inferred.outputs[i].shape);
      }
    }
  }

  // Returns step `index` as an epilogue of the preceding step, or nullopt if it cannot be one. An
  // epilogue must not read the call's first input, which the result overwrites in an in-place case.
  std::optional<Epilogue> FindEpilogue(size_t index) const {
    if (index == steps.size() || steps[index - 1].outputs.size() != 1) return std::nullopt;
    const Step& step = steps[index];
    const TensorView* result = steps[index - 1].outputs.data();
    int64_t use_count = 0;
    for (const Step& consumer : steps) use_count += std::ranges::count(consumer.inputs, result);
    const auto result_input = std::ranges::find(step.inputs, result);
    if (step.node.op->family != "elementwise" || use_count != 1 ||
        result_input == step.inputs.end() || std::ranges::contains(step.inputs, values.data()) ||
        step.outputs[0].dtype != result->dtype || step.outputs[0].shape != result->shape) {
      return std::nullopt;
    }
    return Epilogue{step.node, step.inputs,
                    static_cast<size_t>(result_input - step.inputs.begin())};
  }

  std::vector<TensorView> values;
  std::vector<Step> steps;
};

// Calls `action` and converts an exception to a status, because no exception may cross the C
// interface.
template <typename Action>
BackendStatusError CatchAsStatus(const Action& action) {
  try {
    action();
    return {AUTOSCAN_OK, {}};
  } catch (const BackendStatusError& error) {
    return error;
  } catch (const std::exception& error) {
    return {AUTOSCAN_ERROR, error.what()};
  }
}

autoscan_status RunCall(void* state, autoscan_call* call) {
  const BackendStatusError result =
      CatchAsStatus([&] { static_cast<SessionState*>(state)->adapter->RunCall(*call); });
  if (result.status != AUTOSCAN_OK) call->explain(call, result.message.c_str());
  return result.status;
}

const char* GetAcceptCondition(void* state, const char* op) {
  return static_cast<SessionState*>(state)->adapter->GetAcceptCondition(op);
}

unsigned GetSupportedLayouts(void* state, const char* op) {
  return static_cast<SessionState*>(state)->adapter->GetSupportedLayouts(op).to_ulong();
}

autoscan_status OpenSession(size_t option_count, const autoscan_option* options,
                            autoscan_session* session) {
  auto* state = new SessionState;
  session->state = state;
  std::map<std::string, std::string> values;
  for (const autoscan_option& option : std::span(options, option_count))
    values[option.name] = option.value;
  const BackendStatusError result =
      CatchAsStatus([&] { state->adapter = OpenAdapter(BackendOptions(values)); });
  if (result.status != AUTOSCAN_OK) {
    state->open_error = result.message;
    session->description = state->open_error.c_str();
    return result.status;
  }
  const Adapter& adapter = *state->adapter;
  for (const std::string& device : adapter.devices) state->devices.push_back(device.c_str());
  for (const std::string& offer : adapter.offers) state->offers.push_back(offer.c_str());
  *session = {.state = state,
              .description = adapter.description.c_str(),
              .waiver_count = adapter.waivers.size(),
              .waivers = adapter.waivers.data(),
              .device_count = state->devices.size(),
              .devices = state->devices.data(),
              .version = adapter.version.c_str(),
              .takes_graphs = adapter.supports_graphs ? 1 : 0,
              .slow = adapter.is_slow ? 1 : 0,
              .forks = adapter.is_fork_safe ? 1 : 0,
              .offer_count = state->offers.size(),
              .offers = state->offers.data()};
  return AUTOSCAN_OK;
}

void CloseSession(void* state) { delete static_cast<SessionState*>(state); }

}  // namespace

TensorView AllocateOutput(autoscan_call& call, size_t index, const OutputType& type) {
  const autoscan_tensor* tensor =
      call.output(&call, index, GetAbiDtype(type.dtype), type.shape.size(), type.shape.data());
  if (tensor == nullptr) {
    throw BackendStatusError{
        AUTOSCAN_ERROR,
        fmt::format("autoscan_call.output() returned NULL for output {} with dtype {} and rank {}",
                    index, GetName(type.dtype), type.shape.size())};
  }
  return MakeTensorView(*tensor);
}

// Accepts every name that is not an operator's, because the operators of a pattern are known only
// from its cases.
const char* NodeAdapter::GetAcceptCondition(std::string_view op) {
  return HasKernel(op) || !std::ranges::contains(GetOperators(), op, &Operator::name) ? nullptr
                                                                                      : "false";
}

void NodeAdapter::RunCall(autoscan_call& call) {
  for (const autoscan_node& abi_node : std::span(call.nodes, call.node_count)) {
    if (!HasKernel(abi_node.op))
      ThrowUnsupported(fmt::format("the backend has no kernel for {}", abi_node.op));
  }
  CallGraph graph(call);
  std::string kernel_name;
  std::vector<std::pair<NodeInvocation, std::span<TensorView>>> invocations;
  for (size_t step_index = 0; step_index < graph.steps.size();) {
    const CallGraph::Step& step = graph.steps[step_index++];
    if (!invocations.empty() && !CanRunUnfused(step.node))
      ThrowUnsupported("the library cannot fuse these nodes into one kernel");
    NodeInvocation invocation{step.node, step.operands, step.inputs, {}, call, kernel_name};
    for (; graph.FindEpilogue(step_index) && CanFuse(invocation, *graph.FindEpilogue(step_index));
         ++step_index)
      invocation.epilogues.push_back(*graph.FindEpilogue(step_index));
    invocations.emplace_back(std::move(invocation), graph.steps[step_index - 1].outputs);
  }
  for (auto& [invocation, outputs] : invocations) {
    for (TensorView& output : outputs) {
      if (&invocation == &invocations.back().first) {
        output = AllocateOutput(call, invocation.outputs.size(), {output.dtype, output.shape});
      } else {
        output.storage = ComputeStorage({}, output.shape);
        output.workspace = static_cast<std::byte*>(
            call.workspace(&call, kWorkspaceAlignment, output.byte_count()));
      }
      invocation.outputs.push_back(&output);
    }
    RunNode(invocation);
  }
}

void NodeInvocation::AppendKernelName(std::string_view name) const {
  kernel_name.append(kernel_name.empty() ? "" : "+").append(name);
  call.name_kernel(&call, kernel_name.c_str());
}

void ThrowUnsupported(std::string reason) {
  throw BackendStatusError{AUTOSCAN_UNSUPPORTED, std::move(reason)};
}

void BackendOptions::AllowNames(const Names& names) const {
  for (const auto& option : values_) RequireName("option", option.first, names);
}

std::string BackendOptions::GetString(const std::string& name,
                                      std::string_view default_value) const {
  const auto found = values_.find(name);
  return found == values_.end() ? std::string(default_value) : found->second;
}

int BackendOptions::GetInteger(const std::string& name, int default_value, int min_value,
                               int max_value) const {
  const std::string text = GetString(name, std::to_string(default_value));
  int value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || *end != '\0' || value < min_value || value > max_value) {
    throw InputError("option {} must be an integer from {} to {}, got \"{}\"", name, min_value,
                     max_value, text);
  }
  return value;
}

}  // namespace autoscan

const autoscan_backend* autoscan_backend_entry() {
  // Members that are not listed are zero, which selects their default behavior.
  static constexpr autoscan_backend kBackend = {.version = AUTOSCAN_INTERFACE_VERSION,
                                                .run = autoscan::RunCall,
                                                .accepts = autoscan::GetAcceptCondition,
                                                .open = autoscan::OpenSession,
                                                .close = autoscan::CloseSession,
                                                .layouts = autoscan::GetSupportedLayouts};
  return &kBackend;
}
