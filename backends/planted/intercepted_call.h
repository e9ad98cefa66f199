// A call to a correct delegate backend that fault injectors can modify before and after it runs.
#pragma once

#include <deque>
#include <functional>
#include <span>
#include <vector>

#include "backends/adapter/tensor_view.h"
#include "ops/definitions/window.h"

namespace autoscan::planted {

using Values = std::vector<long double>;

class InterceptedCall;
using FaultInjector = void (*)(InterceptedCall& intercepted_call);

class InterceptedCall {
 public:
  // `call_index` is the number of preceding intercepted calls. `persistent_state` is preserved
  // between calls.
  InterceptedCall(autoscan_call& call, std::span<const FaultInjector> injectors,
                  std::function<autoscan_status(autoscan_call*)> delegate, int64_t call_index,
                  std::vector<Shape>& persistent_state);

  // Runs the next injector, or the delegate if no injector remains, and returns the status.
  autoscan_status Run();
  // Runs the delegate with the first input converted to f32, and returns its f32 result without
  // writing the call's output.
  Values RunDelegateInF32();
  void SetErrorStatus(autoscan_status status, const char* message);

  // Returns the original case, without its memory placement.
  Case ConvertToCase();
  const Node& node() const { return node_; }
  bool HasInput(size_t input_index) const {
    return input_index < inputs_.size() && inputs_[input_index].tensor != nullptr;
  }
  const TensorView& input(size_t input_index = 0) const { return inputs_[input_index]; }
  // Returns the first output, and allocates it on first use.
  const TensorView& EnsureOutput();
  const Shape& output_shape() const { return output_.shape; }
  std::vector<WindowAxis> ComputeWindow() const { return ComputeWindowAxes(node_, input().shape); }
  int64_t call_index() const { return call_index_; }
  std::vector<Shape>& persistent_state() { return persistent_state_; }

  // These read and write elements in row-major order.
  Values ReadInput(size_t input_index) const;
  Values ReadOutput();
  // Returns the elements of an input, broadcast to the output shape.
  Values ReadBroadcastInput(size_t input_index) const;
  void WriteOutput(const Values& result);
  // Replaces each output element with transform(index, value).
  void TransformOutput(const std::function<long double(int64_t, long double)>& transform);

  // These modify the attributes and inputs that the delegate receives.
  void SetAttribute(const char* name, const Value& value);
  void SetPads(const std::vector<WindowAxis>& window);
  void SetInput(size_t input_index, const Shape& shape, const Values& values);
  void SetStrides(size_t input_index, const Shape& strides);
  void OmitInput(size_t input_index);
  // Allocates the output with `shape`, without writing to it.
  void AllocateOutput(const Shape& shape);

 private:
  // If `output_override` is not null, the delegate writes to it and not to the call's output.
  autoscan_status RunDelegate(const autoscan_tensor* output_override = nullptr);
  const autoscan_tensor* StoreTensor(Tensor tensor);

  autoscan_call& call_;
  std::span<const FaultInjector> pending_injectors_;
  std::function<autoscan_status(autoscan_call*)> delegate_;
  int64_t call_index_;
  std::vector<Shape>& persistent_state_;
  autoscan_status status_ = AUTOSCAN_OK;

  Node node_;
  std::vector<TensorView> inputs_;
  TensorView output_;

  std::vector<const autoscan_tensor*> tensors_;
  std::vector<autoscan_attribute> attributes_;
  std::deque<autoscan_tensor> owned_tensors_;
  std::deque<Tensor> owned_data_;
  std::deque<Shape> owned_lists_;
  std::deque<Value> owned_values_;
};

}  // namespace autoscan::planted
