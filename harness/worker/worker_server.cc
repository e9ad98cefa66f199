#include "harness/worker/worker_server.h"

#include <algorithm>
#include <span>
#include <utility>

#include "harness/worker/reference_backend.h"

namespace autoscan {
namespace {

BackendCapabilities QueryCapabilities(const Plugin& plugin, const ScanContext& context) {
  const autoscan_session& session = plugin.session();
  const auto or_empty = [](const char* text) { return text == nullptr ? "" : text; };
  BackendCapabilities capabilities{
      .description = session.description,
      .devices = {session.devices, session.devices + session.device_count},
      .version = or_empty(session.version),
      .is_slow = session.slow != 0,
      .is_fork_server = session.forks != 0};
  for (const autoscan_waiver& waiver :
       std::span(session.waivers, context.config().strict ? 0 : session.waiver_count)) {
    capabilities.waivers.push_back(MakeWaiver(or_empty(waiver.name), waiver.effect,
                                              or_empty(waiver.when), or_empty(waiver.source),
                                              waiver.bytes));
  }
  for (const SpecEntry& entry : context.spec_entries())
    capabilities.operator_constraints.emplace(entry.name,
                                              plugin.GetOperatorConstraints(entry.name));
  capabilities.offers.assign(session.offers, session.offers + session.offer_count);
  return capabilities;
}

std::vector<ExecutionResult> MakeUnsupportedResult(const char* reason) {
  return {{{.outcome = Outcome::kUnsupported, .message = reason}}};
}

// A rule with a message describes a symptom, so a passing case says nothing about its precision.
uint64_t ComputeRuleMask(const std::vector<const KnownRule*>& rules, const Case& test_case,
                         std::string_view kernel) {
  uint64_t mask = 0;
  for (size_t index = 0; index < std::min<size_t>(rules.size(), 64); ++index) {
    if (rules[index]->message.empty() && rules[index]->MatchesCondition(test_case, kernel))
      mask |= uint64_t{1} << index;
  }
  return mask;
}

}  // namespace

WorkerServer::WorkerServer(ScanConfig config, const std::string& backend_label,
                           SharedWorkerState& shared_state)
    : shared_state_(shared_state),
      context_(std::move(config)),
      backend_config_(ParseBackendConfigs(backend_label, context_.rule_names().backend_aliases)[0]),
      plugin_(backend_config_, context_.config().program, shared_state),
      capabilities_(QueryCapabilities(plugin_, context_)),
      known_rules_(context_.known_rules().SelectForBackend(
          backend_config_, {capabilities_.version, capabilities_.description})),
      hang_and_corruption_rules_(known_rules_.SelectHangAndCorruptionRules()),
      executor_(plugin_, shared_state, capabilities_.waivers),
      checker_(context_, backend_config_, capabilities_.waivers,
               MakeReferenceProvider(context_, /*reuses_worker=*/true), &known_rules_) {}

WorkerServer::OperatorState& WorkerServer::GetOperatorState(const std::string& op) {
  const auto [entry, is_new] = operator_states_.try_emplace(op);
  OperatorState& state = entry->second;
  if (!is_new) return state;
  state.constraints = plugin_.GetOperatorConstraints(op);
  if (!state.constraints.accepts.empty())
    state.accepts.emplace(state.constraints.accepts, "the backend's `accepts` for " + op);
  state.rules = known_rules_.SelectForOperator(op);
  return state;
}

std::vector<ExecutionResult> WorkerServer::ExecuteCase(const Case& test_case) {
  const OperatorState& state = GetOperatorState(test_case.name());
  const auto is_supported = [&](const Operand& operand) {
    return HasSupportedLayout(state.constraints.layouts, operand);
  };
  if (state.accepts && !state.accepts->Matches(test_case))
    return MakeUnsupportedResult("the case does not satisfy the backend's `accepts`");
  if (!std::ranges::all_of(test_case.inputs, is_supported) ||
      !std::ranges::all_of(test_case.outputs, is_supported))
    return MakeUnsupportedResult("the backend does not support this layout");
  return executor_.Execute(test_case);
}

bool WorkerServer::ExpectsHang(const Case& test_case) const {
  if (hang_condition_ && hang_condition_->Matches(test_case)) return true;
  if (timing_.hang_rule_indices.empty()) return false;
  const KnownRule* rule = hang_and_corruption_rules_.FindHangRule(test_case);
  return rule != nullptr && std::ranges::contains(timing_.hang_rule_indices, rule->info.index);
}

bool WorkerServer::IsPastDeadline() const {
  return timing_.deadline != INT64_MAX && GetMonotonicNanoseconds() >= timing_.deadline;
}

Verdict WorkerServer::CheckCase(const Case& test_case, bool is_accepted) {
  return checker_.CheckCase(test_case, [&](const Case& executed_case) {
    const bool is_rerun = &executed_case != &test_case;
    shared_state_.is_row_major_rerun = is_rerun;
    shared_state_.expects_hang = ExpectsHang(executed_case);
    std::vector<ExecutionResult> runs =
        is_accepted && !is_rerun ? executor_.Execute(executed_case) : ExecuteCase(executed_case);
    shared_state_.is_row_major_rerun = false;
    return runs;
  });
}

bool WorkerServer::CheckAndRecord(const Case& test_case, const OperatorState& state,
                                  bool is_accepted) {
  SharedWorkerState::CaseRecord& record = shared_state_.records.at(shared_state_.finished_count);
  record.coverage_features.Set(GetCoverageFeatures(test_case));
  const Verdict verdict = CheckCase(test_case, is_accepted);
  record.verdict.Pack(verdict);
  record.is_nonempty = CountElements(test_case.outputs[0].shape) != 0;
  record.rule_mask = verdict.outcome == Outcome::kPassed
                         ? ComputeRuleMask(state.rules, test_case, verdict.kernel)
                         : 0;
  ++shared_state_.finished_count;
  return !hang_and_corruption_rules_.TaintsProcess(test_case, verdict.kernel);
}

bool WorkerServer::CheckGeneratedCases(const WorkerRequest& request) {
  OperatorState& state = GetOperatorState(request.op);
  if (!state.generator)
    state.generator.emplace(context_.MakeGenerator(request.op, state.constraints));
  for (int64_t index = request.first_index; index < request.end_index; ++index) {
    const Case test_case = state.generator->Generate(index).test_case;
    // A pattern can generate a single node, to which that operator's own constraints apply.
    const bool is_accepted =
        !test_case.pattern.empty() || test_case.nodes[0].op->name == request.op;
    if (!CheckAndRecord(test_case, state, is_accepted)) return false;
    if (IsPastDeadline()) break;
  }
  return true;
}

bool WorkerServer::CheckListedCases(const WorkerRequest& request) {
  for (const Case& test_case : request.cases) {
    if (!CheckAndRecord(test_case, GetOperatorState(request.op), /*is_accepted=*/false))
      return false;
    if (IsPastDeadline()) break;
  }
  return true;
}

Json WorkerServer::HandleRequest(const WorkerRequest& request) {
  shared_state_.expects_hang = false;
  timing_ = request.timing;
  hang_condition_.reset();
  if (!timing_.hang_condition.empty())
    hang_condition_.emplace(timing_.hang_condition, "hang condition");
  switch (request.type) {
    case RequestType::kCheckGenerated: return CheckGeneratedCases(request);
    case RequestType::kCheckListed: return CheckListedCases(request);
    case RequestType::kCheckOne:
      shared_state_.records[0].verdict.Pack(CheckCase(request.cases.at(0)));
      return true;
    case RequestType::kExecute: return ExecuteCase(request.cases.at(0));
    case RequestType::kTime:
      if (!request.cases.empty()) timed_case_ = request.cases[0];
      return executor_.TimeCase(timed_case_);
  }
  std::unreachable();
}

}  // namespace autoscan
