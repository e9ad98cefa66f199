#include "harness/execute/backend_call.h"

#include <bit>

#include "ops/base/error.h"
#include "ops/graph/operator.h"

namespace autoscan {
namespace {

// `name` must be null-terminated, as the string literals in the operator tables are.
const char* GetCString(std::string_view name) { return &name[0]; }

BackendCall& GetBackendCall(autoscan_call* call) { return *static_cast<BackendCall*>(call); }

std::string FormatTensorType(Dtype dtype, const Shape& shape) {
  return std::string(GetName(dtype)) + ToString(shape);
}

Verdict ConvertStatusToVerdict(autoscan_status status, std::string message) {
  if (message.empty())
    message =
        fmt::format("run() returned status {} without calling explain()", static_cast<int>(status));
  switch (status) {
    case AUTOSCAN_UNSUPPORTED:
      return {.outcome = Outcome::kUnsupported, .message = std::move(message)};
    case AUTOSCAN_MISTAKE: throw InputError("{}", message);
    case AUTOSCAN_BUILD_ERROR: return MakeFailure(FailureKind::kBuildError, std::move(message));
    case AUTOSCAN_OUT_OF_BOUNDS: {
      // A backend detects the access with canaries, which only a write changes.
      Verdict failure = MakeFailure(FailureKind::kOutOfBounds, std::move(message));
      failure.fault_site = "write";
      return failure;
    }
    default: return MakeFailure(FailureKind::kError, std::move(message));
  }
}

}  // namespace

BackendCall::BackendCall(const Case& test_case, std::deque<GuardedMemory>& memories,
                         SharedWorkerState& shared_state, Prefill prefill,
                         size_t over_read_byte_count, bool takes_graphs)
    : autoscan_call{},
      case_(test_case),
      name_(test_case.name()),
      memories_(memories),
      shared_state_(shared_state),
      prefill_(prefill),
      outputs_(test_case.outputs.size()) {
  shared_state_.region_count = 0;
  shared_state_.kernel.Set("");
  for (const Operand& input : test_case.inputs) {
    if (input.is_present) AddTensor(input, over_read_byte_count).WriteInput();
    inputs_.push_back(input.is_present ? &tensors_.back().tensor() : nullptr);
  }
  if (takes_graphs || name_ == test_case.nodes[0].op->name) {
    DescribeNodes();
  } else {
    DescribeAsSingleNode();
  }
  input_tensor_count_ = tensors_.size();
  opset = test_case.opset;
  name = name_.c_str();
  node_count = nodes_.size();
  nodes = nodes_.data();
  input_count = inputs_.size();
  inputs = inputs_.data();
  output = [](autoscan_call* call, size_t index, autoscan_dtype dtype, size_t rank,
              const int64_t* shape) {
    return GetBackendCall(call).AllocateOutput(index, dtype, {shape, rank});
  };
  require = [](autoscan_call* call, const autoscan_tensor* tensor, size_t alignment,
               size_t byte_count) {
    GetBackendCall(call).ReallocateTensor(tensor, alignment, byte_count);
  };
  workspace = [](autoscan_call* call, size_t alignment, size_t byte_count) {
    return GetBackendCall(call).AllocateWorkspace(alignment, byte_count);
  };
  name_kernel = [](autoscan_call* call, const char* kernel_name) {
    GetBackendCall(call).SetKernelName(kernel_name);
  };
  explain = [](autoscan_call* call, const char* message) {
    GetBackendCall(call).error_message_ = message ? message : "";
  };
}

void BackendCall::DescribeAttribute(const Value& value, AttributeType type,
                                    autoscan_attribute& attribute) {
  if (value.is_list()) attribute.count = value.list().size();
  switch (type) {
    case AttributeType::kInteger:
    case AttributeType::kFlag:
      attribute.integer = value.integer();
      attribute.real = value.real();
      break;
    case AttributeType::kReal:
      attribute.type = AUTOSCAN_REAL;
      attribute.real = value.real();
      break;
    case AttributeType::kString:
      attribute.type = AUTOSCAN_STRING;
      attribute.string = value.string().c_str();
      break;
    case AttributeType::kIntegers:
      attribute.type = AUTOSCAN_INTEGERS;
      attribute.integers = integer_lists_.emplace_back(value.integers()).data();
      if (case_.nodes[0].custom_operator)
        attribute.reals =
            real_lists_.emplace_back(attribute.integers, attribute.integers + attribute.count)
                .data();
      break;
    case AttributeType::kReals:
      attribute.type = AUTOSCAN_REALS;
      std::ranges::transform(value.list(), std::back_inserter(real_lists_.emplace_back()),
                             &Value::real);
      attribute.reals = real_lists_.back().data();
      break;
    case AttributeType::kStrings:
      attribute.type = AUTOSCAN_STRINGS;
      std::ranges::transform(value.list(), std::back_inserter(string_lists_.emplace_back()),
                             [](const Value& item) { return item.string().c_str(); });
      attribute.strings = string_lists_.back().data();
      break;
    case AttributeType::kTensor: {
      Operand& operand = owned_operands_.emplace_back(Operand{.name = attribute.name});
      operand.SetData(value.tensor());
      operand.storage = ComputeStorage({}, operand.shape);
      attribute.type = AUTOSCAN_TENSOR;
      attribute.tensor = &AddTensor(operand, 0).tensor();
      tensors_.back().WriteInput();
    }
  }
}

void BackendCall::DescribeNodes() {
  for (const Node& node : case_.nodes) {
    std::vector<int>& value_indices = node_inputs_.emplace_back(node.inputs);
    for (int& value_index : value_indices)
      value_index = case_.GetValue(value_index) == nullptr ? kOmitted : value_index;
    std::vector<autoscan_attribute>& attributes = attributes_.emplace_back();
    attributes.reserve(node.attributes.size());
    for (const auto& [key, value, is_explicit] : node.attributes) {
      const auto info = std::ranges::find(node.op->attributes, key, &AttributeInfo::name);
      if (info == node.op->attributes.end()) continue;
      autoscan_attribute& attribute = attributes.emplace_back(autoscan_attribute{GetCString(key)});
      attribute.is_default = is_explicit ? 0 : 1;
      DescribeAttribute(value, info->type, attribute);
    }
    nodes_.push_back({GetCString(node.op->name), value_indices.size(), value_indices.data(),
                      node.output_count, attributes.size(), attributes.data()});
  }
}

void BackendCall::DescribeAsSingleNode() {
  std::vector<int>& value_indices = node_inputs_.emplace_back();
  for (const Operand& input : case_.inputs)
    value_indices.push_back(input.is_present ? static_cast<int>(value_indices.size()) : kOmitted);
  nodes_.push_back(
      {name_.c_str(), value_indices.size(), value_indices.data(), case_.outputs.size()});
}

GuardedMemory& BackendCall::AcquireMemory() {
  if (used_memory_count_ == memories_.size()) memories_.emplace_back();
  return memories_[used_memory_count_++];
}

// Records an allocation so that the parent can attribute a fault address to it. A later region
// supersedes an earlier region in the same GuardedMemory.
void BackendCall::PublishRegion(std::string_view label, const GuardedMemory& memory,
                                const void* data, size_t byte_count) {
  if (shared_state_.region_count >= shared_state_.regions.size()) return;
  SharedWorkerState::Region& region = shared_state_.regions[shared_state_.region_count++];
  region = {{},
            reinterpret_cast<uintptr_t>(memory.begin()),
            reinterpret_cast<uintptr_t>(memory.end()),
            reinterpret_cast<uintptr_t>(data),
            byte_count};
  region.name.Set(label);
}

GuardedTensor& BackendCall::AddTensor(const Operand& operand, size_t over_read_byte_count) {
  GuardedTensor& guarded_tensor =
      tensors_.emplace_back(operand, AcquireMemory(), case_.placement, over_read_byte_count);
  PublishRegion(operand.name, guarded_tensor.memory(), guarded_tensor.tensor().data,
                guarded_tensor.tensor().bytes);
  return guarded_tensor;
}

const autoscan_tensor* BackendCall::AllocateOutput(size_t index, autoscan_dtype dtype,
                                                   std::span<const int64_t> shape) {
  const std::optional<Dtype> requested_dtype = FindDtypeByAbiCode(dtype);
  if (index >= outputs_.size() || !requested_dtype || shape.size() > kMaxRank) {
    wrong_shape_failure_ = MakeFailure(
        FailureKind::kWrongShape,
        fmt::format("output() was called with index {}, rank {} and dtype {}; expected an index "
                    "below {}, a rank of at most {} and a value of autoscan_dtype",
                    index, shape.size(), static_cast<int>(dtype), outputs_.size(), kMaxRank));
    return nullptr;
  }
  GuardedTensor*& output_tensor = outputs_[index];
  const Operand& expected = case_.outputs[index];
  if (*requested_dtype == expected.dtype && std::ranges::equal(shape, expected.shape)) {
    if (output_tensor == nullptr && expected.is_in_place) output_tensor = &tensors_.front();
    if (output_tensor == nullptr) {
      output_tensor = &AddTensor(expected, 0);
      output_tensor->PrefillOutput(prefill_);
    }
    return &output_tensor->tensor();
  }
  // The dtype or shape is wrong. Allocate it as requested, so that the backend can return normally.
  Operand& requested = owned_operands_.emplace_back(Operand{
      .name = expected.name, .dtype = *requested_dtype, .shape = {shape.begin(), shape.end()}});
  wrong_shape_failure_ = MakeFailure(FailureKind::kWrongShape,
                                     fmt::format("{} is {}, expected {}", expected.name,
                                                 FormatTensorType(requested.dtype, requested.shape),
                                                 FormatTensorType(expected.dtype, expected.shape)));
  try {
    CheckShape(requested.shape);
  } catch (const InputError&) {
    return nullptr;
  }
  requested.storage = ComputeStorage({}, requested.shape);
  output_tensor = &AddTensor(requested, 0);
  output_tensor->PrefillOutput(prefill_);
  return &output_tensor->tensor();
}

void BackendCall::ReallocateTensor(const autoscan_tensor* tensor, size_t alignment,
                                   size_t byte_count) {
  for (GuardedTensor& guarded_tensor : tensors_) {
    if (&guarded_tensor.tensor() != tensor) continue;
    const void* previous_data = tensor->data;
    guarded_tensor.Reallocate(alignment, byte_count);
    if (tensor->data != previous_data)
      PublishRegion(guarded_tensor.name(), guarded_tensor.memory(), tensor->data,
                    std::max(byte_count, tensor->bytes));
  }
}

void* BackendCall::AllocateWorkspace(size_t alignment, size_t byte_count) {
  const bool is_new_workspace = used_workspace_count_ == workspaces_.size();
  if (is_new_workspace) workspaces_.push_back(&AcquireMemory());
  GuardedMemory& memory = *workspaces_[used_workspace_count_++];
  std::byte* data =
      memory.Allocate({byte_count, std::bit_ceil(std::clamp<size_t>(alignment, 1, 4096)),
                       case_.placement.at_start});
  if (data == nullptr || !is_new_workspace) return data;
  // A kernel that assumes a zeroed workspace must fail deterministically.
  std::fill_n(data, byte_count, kCanary);
  PublishRegion("the workspace", memory, data, byte_count);
  return data;
}

void BackendCall::SetKernelName(const char* kernel_name) {
  shared_state_.kernel.Set(kernel_name == nullptr ? "" : kernel_name);
  kernel_name_ = shared_state_.kernel.view();
}

void BackendCall::CheckStrayWrites(bool allows_in_place_write, ExecutionResult& result) const {
  for (const GuardedTensor& guarded_tensor : tensors_) {
    if (auto failure = guarded_tensor.CheckCanaries()) result.AddFailure(*std::move(failure));
  }
  for (const GuardedMemory* memory : workspaces_) {
    if (const auto offset = memory->FindCorruptedCanary()) {
      result.AddFailure(MakeOutOfBoundsFailure(
          "write", fmt::format("outside the workspace, at byte {}", *offset)));
    }
  }
  for (size_t i = allows_in_place_write ? 1 : 0; i < input_tensor_count_; ++i) {
    if (auto failure = tensors_[i].CheckUnchanged()) result.AddFailure(*std::move(failure));
  }
}

void BackendCall::CheckOutputs(ExecutionResult& result) {
  for (size_t i = 0; i < outputs_.size(); ++i) {
    if (outputs_[i] != nullptr) {
      if (result.outputs.size() == i) result.outputs.push_back(outputs_[i]->ReadElements());
    } else if (!wrong_shape_failure_) {
      result.AddFailure(MakeFailure(
          FailureKind::kUnwritten,
          fmt::format("the backend never called output() for {}", case_.outputs[i].name)));
    }
  }
  for (GuardedTensor* output_tensor : outputs_) {
    if (output_tensor == nullptr) continue;
    if (auto failure = output_tensor->CheckPadding()) {
      failure->is_padding_failure = failure->kind != FailureKind::kOutOfBounds;
      result.AddFailure(*std::move(failure));
    }
  }
}

void BackendCall::StartTiming() {
  used_workspace_count_ = 0;
  reported_seconds_.reset();
  add_time = [](autoscan_call* call, double seconds) {
    GetBackendCall(call).reported_seconds_ =
        GetBackendCall(call).reported_seconds_.value_or(0) + seconds;
  };
}

ExecutionResult BackendCall::Finish(autoscan_status status) {
  ExecutionResult result;
  // A backend that received NULL from output() has to return an error, and the invalid request is
  // the cause to report.
  if (wrong_shape_failure_ && status != AUTOSCAN_UNSUPPORTED) {
    result.verdict = *wrong_shape_failure_;
  } else if (status != AUTOSCAN_OK) {
    result.verdict = ConvertStatusToVerdict(status, error_message_);
  }
  result.verdict.kernel = kernel_name_;
  // Input 0 is writable only after output() has returned it as the output.
  CheckStrayWrites(
      case_.outputs[0].is_in_place && (status == AUTOSCAN_OK || outputs_[0] != nullptr), result);
  if (status == AUTOSCAN_OK) CheckOutputs(result);
  return result;
}

}  // namespace autoscan
