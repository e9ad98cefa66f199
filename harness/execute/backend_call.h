// Converts a case to an autoscan_call, and implements the callbacks that a backend invokes on it.
#pragma once

#include <deque>
#include <list>
#include <string>
#include <vector>

#include "harness/execute/guarded_tensor.h"
#include "harness/execute/shared_worker_state.h"
#include "ops/graph/signature.h"

namespace autoscan {

class BackendCall : public autoscan_call {
 public:
  // `memories` is a pool that grows as needed and must outlive the call. The backend may read
  // `over_read_byte_count` bytes past the end of each input.
  BackendCall(const Case& test_case, std::deque<GuardedMemory>& memories,
              SharedWorkerState& shared_state, Prefill prefill, size_t over_read_byte_count,
              bool takes_graphs);
  BackendCall(const BackendCall&) = delete;
  BackendCall& operator=(const BackendCall&) = delete;

  // Checks `status`, the output shapes and the guarded memory, and copies the outputs into the
  // result. It does not check the output values.
  ExecutionResult Finish(autoscan_status status);

  // Call before each timed run. It enables add_time and reuses the workspaces of the previous run.
  void StartTiming();
  std::optional<double> reported_seconds() const { return reported_seconds_; }

 private:
  void DescribeAttribute(const Value& value, AttributeType type, autoscan_attribute& attribute);
  void DescribeNodes();
  void DescribeAsSingleNode();
  GuardedMemory& AcquireMemory();
  void PublishRegion(std::string_view label, const GuardedMemory& memory, const void* data,
                     size_t byte_count);
  GuardedTensor& AddTensor(const Operand& operand, size_t over_read_byte_count);

  const autoscan_tensor* AllocateOutput(size_t index, autoscan_dtype dtype,
                                        std::span<const int64_t> shape);
  void ReallocateTensor(const autoscan_tensor* tensor, size_t alignment, size_t byte_count);
  void* AllocateWorkspace(size_t alignment, size_t byte_count);
  void SetKernelName(const char* kernel_name);
  // Checks the memory that the backend must not write, whatever status it returns.
  void CheckStrayWrites(bool allows_in_place_write, ExecutionResult& result) const;
  void CheckOutputs(ExecutionResult& result);

  const Case& case_;
  std::string name_;
  std::deque<GuardedMemory>& memories_;
  size_t used_memory_count_ = 0;
  SharedWorkerState& shared_state_;
  Prefill prefill_;

  std::vector<autoscan_node> nodes_;
  std::vector<std::vector<int>> node_inputs_;
  std::vector<std::vector<autoscan_attribute>> attributes_;
  std::vector<std::vector<int64_t>> integer_lists_;
  std::vector<std::vector<double>> real_lists_;
  std::vector<std::vector<const char*>> string_lists_;
  std::deque<GuardedTensor> tensors_;  // The inputs come first.
  size_t input_tensor_count_ = 0;
  std::vector<const autoscan_tensor*> inputs_;
  std::vector<GuardedTensor*> outputs_;
  std::list<Operand> owned_operands_;  // Tensor attributes, and outputs of a wrong dtype or shape.
  std::vector<GuardedMemory*> workspaces_;
  size_t used_workspace_count_ = 0;
  std::optional<double> reported_seconds_;

  std::optional<Verdict> wrong_shape_failure_;
  std::string kernel_name_;
  std::string error_message_;
};

}  // namespace autoscan
