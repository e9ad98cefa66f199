// A backend for testing autoscan itself, which injects faults into calls to the x86 backend.
//
//   fault=A+B     enables faults; `autoscan list devices` lists them with their operators and kinds
//   accepts=EXPR  supports only the cases that match EXPR
//   slow=PERCENT  increases the duration of each call by PERCENT
//   forks=1       allows workers to be forked
//   waive=EFFECT  declares a waiver: nan, subnormals, rounding, values, or over-read (of 8 bytes)
#include <dlfcn.h>
#include <fmt/core.h>

#include <chrono>
#include <memory>
#include <sstream>

#include "backends/planted/faults.h"
#include "ops/base/error.h"
#include "ops/condition/condition.h"

namespace autoscan::planted {
namespace {

struct SessionState {
  const autoscan_backend* delegate = nullptr;
  autoscan_session delegate_session{};
  std::vector<Fault> faults;
  std::optional<Condition> accept_condition;
  std::vector<autoscan_waiver> waivers;
  std::string description = "x86 with planted faults";
  std::deque<std::string> device_lines;
  std::vector<const char*> device_line_pointers;
  double slowdown = 0;
  int forks = 0;
  int64_t call_count = 0;
  std::vector<Shape> persistent_state;
};

std::vector<Fault> ListAllFaults() {
  std::vector<Fault> all_faults;
  for (const auto& group :
       {ListGeometryFaults(), ListMemoryFaults(), ListNumericFaults(), ListControlFaults()})
    all_faults.insert(all_faults.end(), group.begin(), group.end());
  return all_faults;
}

void SetOption(SessionState& state, std::string_view name, const std::string& value) {
  const Names names = {"fault", "accepts", "waive", "slow", "threads", "forks"};
  const std::string_view option = names[RequireName("option", name, names)];
  if (option == "accepts") state.accept_condition.emplace(value, "accepts");
  if (option == "slow") state.slowdown = std::stod(value) / 100;
  if (option == "forks") state.forks = std::stoi(value);
  if (option == "waive") {
    const Names effects = {"nan", "subnormals", "rounding", "values", "over-read"};
    const size_t effect = RequireName("waiver", value, effects);
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it is a string literal.
    state.waivers.push_back({effects[effect].data(), static_cast<autoscan_waiver_effect>(effect),
                             nullptr, "the option waive", 8});
  }
  std::istringstream fault_names(option == "fault" ? value : "");
  const std::vector<Fault> all_faults = ListAllFaults();
  for (std::string fault; std::getline(fault_names, fault, '+');)
    state.faults.push_back(all_faults[RequireName("fault", fault, GetNames(all_faults))]);
}

autoscan_status OpenSession(size_t option_count, const autoscan_option* options,
                            autoscan_session* session) {
  SessionState& state = *new SessionState;
  autoscan_status status = AUTOSCAN_OK;
  try {
    for (const autoscan_option& option : std::span(options, option_count))
      SetOption(state, option.name, option.value);
    void* library = dlopen(AUTOSCAN_X86_LIBRARY, RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) throw InputError("{}", dlerror());
    state.delegate = reinterpret_cast<decltype(&autoscan_backend_entry)>(
        dlsym(library, "autoscan_backend_entry"))();
    status = state.delegate->open(0, nullptr, &state.delegate_session);
  } catch (const InputError& error) {
    state.description = error.what();
    status = AUTOSCAN_ERROR;
  }
  for (const Fault& fault : ListAllFaults()) {
    if (fault.op.empty()) continue;
    state.device_line_pointers.push_back(
        state.device_lines
            .emplace_back(fmt::format("fault={} {} {}", fault.name, fault.op, fault.kind))
            .c_str());
  }
  *session = {.state = &state,
              .description = state.description.c_str(),
              .waiver_count = state.waivers.size(),
              .waivers = state.waivers.data(),
              .device_count = state.device_line_pointers.size(),
              .devices = state.device_line_pointers.data(),
              .version = state.delegate_session.version,
              .takes_graphs = 1,
              .forks = state.forks};
  return status;
}

autoscan_status RunCall(void* opaque_state, autoscan_call* call) {
  SessionState& state = *static_cast<SessionState*>(opaque_state);
  const auto delegate = [&](autoscan_call* delegate_call) {
    delegate_call->add_time = nullptr;
    const auto start = std::chrono::steady_clock::now();
    const autoscan_status status = state.delegate->run(state.delegate_session.state, delegate_call);
    const auto deadline = start + (std::chrono::steady_clock::now() - start) * (1 + state.slowdown);
    while (std::chrono::steady_clock::now() < deadline) continue;
    return status;
  };
  std::vector<FaultInjector> injectors;
  for (const Fault& fault : state.faults) {
    if (fault.op.empty() || fault.op == call->nodes[0].op) injectors.push_back(fault.injector);
  }
  if (call->node_count > 1 || (injectors.empty() && !state.accept_condition)) return delegate(call);
  InterceptedCall intercepted_call(*call, injectors, delegate, state.call_count++,
                                   state.persistent_state);
  if (state.accept_condition &&
      !state.accept_condition->Matches(intercepted_call.ConvertToCase())) {
    intercepted_call.SetErrorStatus(AUTOSCAN_UNSUPPORTED,
                                    "the case does not match the option accepts");
    return AUTOSCAN_UNSUPPORTED;
  }
  return intercepted_call.Run();
}

const char* GetAcceptCondition(void* opaque_state, const char* /*op*/) {
  const SessionState& state = *static_cast<SessionState*>(opaque_state);
  return state.accept_condition ? state.accept_condition->text().c_str() : nullptr;
}

void CloseSession(void* opaque_state) {
  const std::unique_ptr<SessionState> state(static_cast<SessionState*>(opaque_state));
  state->delegate->close(state->delegate_session.state);
}

}  // namespace
}  // namespace autoscan::planted

const autoscan_backend* autoscan_backend_entry() {
  namespace planted = autoscan::planted;
  // Members that are not listed are zero, which selects their default behavior.
  static constexpr autoscan_backend kBackend = {.version = AUTOSCAN_INTERFACE_VERSION,
                                                .run = planted::RunCall,
                                                .accepts = planted::GetAcceptCondition,
                                                .open = planted::OpenSession,
                                                .close = planted::CloseSession};
  return &kBackend;
}
