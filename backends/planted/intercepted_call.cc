#include "backends/planted/intercepted_call.h"

#include <algorithm>

namespace autoscan::planted {
namespace {

// The harness's callbacks require its original autoscan_call, so the copy that the delegate
// receives forwards to the original.
struct ForwardingCall : autoscan_call {
  autoscan_call* harness_call;
  const autoscan_tensor* output_override;
};

autoscan_call* GetHarnessCall(autoscan_call* call) {
  return static_cast<ForwardingCall*>(call)->harness_call;
}

}  // namespace

InterceptedCall::InterceptedCall(autoscan_call& call, std::span<const FaultInjector> injectors,
                                 std::function<autoscan_status(autoscan_call*)> delegate,
                                 int64_t call_index, std::vector<Shape>& persistent_state)
    : call_(call),
      pending_injectors_(injectors),
      delegate_(std::move(delegate)),
      call_index_(call_index),
      persistent_state_(persistent_state),
      node_(ConvertAbiNode(call.nodes[0])),
      inputs_(call.input_count),
      tensors_(call.inputs, call.inputs + call.input_count),
      attributes_(call.nodes[0].attributes,
                  call.nodes[0].attributes + call.nodes[0].attribute_count) {
  std::vector<const Operand*> operands(inputs_.size());
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (tensors_[i] == nullptr) continue;
    inputs_[i] = MakeTensorView(*tensors_[i]);
    inputs_[i].SetData(inputs_[i].ReadElements());
    operands[i] = &inputs_[i];
  }
  const OutputType type = InferNode(node_, operands, call.opset).outputs[0];
  output_.dtype = type.dtype;
  output_.shape = type.shape;
}

autoscan_status InterceptedCall::Run() {
  if (pending_injectors_.empty()) return status_ = RunDelegate();
  const FaultInjector injector = pending_injectors_[0];
  pending_injectors_ = pending_injectors_.subspan(1);
  injector(*this);
  return status_;
}

autoscan_status InterceptedCall::RunDelegate(const autoscan_tensor* output_override) {
  autoscan_node node = call_.nodes[0];
  std::vector<int> value_indices(node.inputs, node.inputs + node.input_count);
  for (size_t i = 0; i < value_indices.size(); ++i)
    value_indices[i] = tensors_[i] == nullptr ? kOmitted : value_indices[i];
  node.inputs = value_indices.data();
  node.attributes = attributes_.data();
  node.attribute_count = attributes_.size();
  ForwardingCall forwarding_call{call_, &call_, output_override};
  forwarding_call.nodes = &node;
  forwarding_call.inputs = tensors_.data();
  forwarding_call.output = [](autoscan_call* call, size_t index, autoscan_dtype dtype, size_t rank,
                              const int64_t* shape) {
    const autoscan_tensor* replacement = static_cast<ForwardingCall*>(call)->output_override;
    return replacement != nullptr
               ? replacement
               : GetHarnessCall(call)->output(GetHarnessCall(call), index, dtype, rank, shape);
  };
  forwarding_call.name_kernel = [](autoscan_call* call, const char* name) {
    GetHarnessCall(call)->name_kernel(GetHarnessCall(call), name);
  };
  forwarding_call.explain = [](autoscan_call* call, const char* message) {
    GetHarnessCall(call)->explain(GetHarnessCall(call), message);
  };
  return delegate_(&forwarding_call);
}

Values InterceptedCall::RunDelegateInF32() {
  tensors_[0] = StoreTensor(MakeTensor(Dtype::kF32, input().shape, ReadInput(0)));
  RunDelegate(StoreTensor(MakeZeroTensor(Dtype::kF32, output_.shape)));
  return WidenElements<long double>(owned_data_.back());
}

Case InterceptedCall::ConvertToCase() {
  Case test_case{.opset = call_.opset,
                 .nodes = {node_},
                 .inputs = {inputs_.begin(), inputs_.end()},
                 .outputs = {EnsureOutput()}};
  test_case.outputs[0].name = node_.op->GetOutputName(0);
  for (size_t i = 0; i < test_case.inputs.size(); ++i) {
    test_case.inputs[i].name = node_.op->GetInputName(i);
    test_case.inputs[i].is_present = HasInput(i);
  }
  for (std::vector<Operand>* operands : {&test_case.inputs, &test_case.outputs}) {
    for (Operand& operand : *operands) {
      if (operand.layout.tag == "strided") operand.layout = {.strides = operand.storage.strides};
    }
  }
  return test_case;
}

void InterceptedCall::SetErrorStatus(autoscan_status status, const char* message) {
  call_.explain(&call_, message);
  status_ = status;
}

void InterceptedCall::AllocateOutput(const Shape& shape) {
  output_ = MakeTensorView(
      *call_.output(&call_, 0, GetAbiDtype(output_.dtype), shape.size(), shape.data()));
}

const TensorView& InterceptedCall::EnsureOutput() {
  if (output_.tensor == nullptr) AllocateOutput(Shape(output_.shape));
  return output_;
}

Values InterceptedCall::ReadInput(size_t input_index) const {
  return WidenElements<long double>(input(input_index).data());
}

Values InterceptedCall::ReadOutput() {
  return WidenElements<long double>(EnsureOutput().ReadElements());
}

Values InterceptedCall::ReadBroadcastInput(size_t input_index) const {
  return SelectByIndex(ReadInput(input_index),
                       ExpandOffsets(BroadcastOffsets(
                           ComputeRowMajorOffsets(input(input_index).shape), output_.shape)));
}

void InterceptedCall::WriteOutput(const Values& result) {
  const TensorView& y = EnsureOutput();
  ScatterBytes(MakeTensor(y.dtype, y.shape, result).bytes.data(), ExpandOffsets(y.ComputeOffsets()),
               GetDtypeInfo(y.dtype).byte_count, y.memory());
}

void InterceptedCall::TransformOutput(
    const std::function<long double(int64_t, long double)>& transform) {
  Values result = ReadOutput();
  for (int64_t i = 0; i < std::ssize(result); ++i) result[i] = transform(i, result[i]);
  WriteOutput(result);
}

void InterceptedCall::SetAttribute(const char* name, const Value& value) {
  const auto found =
      std::ranges::find(attributes_, std::string_view(name), &autoscan_attribute::name);
  found->is_default = 0;
  if (value.is_integer()) found->integer = value.integer();
  if (value.is_string()) found->string = owned_values_.emplace_back(value).string().c_str();
  if (value.is_list()) found->integers = owned_lists_.emplace_back(value.integers()).data();
}

void InterceptedCall::SetPads(const std::vector<WindowAxis>& window) {
  Shape pads(2 * window.size());
  for (size_t i = 0; i < window.size(); ++i) {
    pads[i] = window[i].pad_begin;
    pads[window.size() + i] = window[i].pad_end;
  }
  SetAttribute("auto_pad", "NOTSET");
  SetAttribute("pads", pads);
}

const autoscan_tensor* InterceptedCall::StoreTensor(Tensor tensor) {
  Tensor& data = owned_data_.emplace_back(std::move(tensor));
  return &owned_tensors_.emplace_back(autoscan_tensor{
      .data = data.bytes.data(),
      .bytes = data.bytes.size(),
      .dtype = GetAbiDtype(data.dtype),
      .rank = data.shape.size(),
      .shape = data.shape.data(),
      .strides = owned_lists_.emplace_back(ComputeRowMajorStrides(data.shape)).data(),
      .layout = "strided"});
}

void InterceptedCall::SetInput(size_t input_index, const Shape& shape, const Values& values) {
  tensors_[input_index] = StoreTensor(MakeTensor(input(input_index).dtype, shape, values));
}

void InterceptedCall::SetStrides(size_t input_index, const Shape& strides) {
  autoscan_tensor& tensor = owned_tensors_.emplace_back(*tensors_[input_index]);
  tensor.strides = owned_lists_.emplace_back(strides).data();
  tensors_[input_index] = &tensor;
}

void InterceptedCall::OmitInput(size_t input_index) { tensors_[input_index] = nullptr; }

}  // namespace autoscan::planted
