// Conversions between the tensors and nodes of the C interface and the types of ops/.
#pragma once

#include <cstddef>

#include "backends/autoscan_backend.h"
#include "ops/graph/operator.h"

namespace autoscan {

// An operand with a non-owning pointer to its memory.
struct TensorView : Operand {
  // Null for an intermediate tensor, whose memory is `workspace`.
  const autoscan_tensor* tensor = nullptr;
  std::byte* workspace = nullptr;

  std::byte* memory() const { return tensor ? static_cast<std::byte*>(tensor->data) : workspace; }
  size_t byte_count() const { return storage.extent * GetDtypeInfo(dtype).byte_count; }
  int64_t size() const { return CountElements(shape); }
  AxisOffsets ComputeOffsets() const { return ComputeStorageOffsets(storage, shape); }
  // Returns a row-major copy of the elements.
  Tensor ReadElements() const;
  // Scatters row-major elements of this dtype into the view's layout.
  void WriteElements(const std::byte* row_major_data) const;
};

inline autoscan_dtype GetAbiDtype(Dtype dtype) {
  return static_cast<autoscan_dtype>(GetDtypeInfo(dtype).abi_code);
}

// Returns the operand as a Case stores it: the layout tag "strided" is replaced by explicit
// strides.
Operand ConvertToOperand(const TensorView& view, std::string name);
// Throws InputError if `tensor.dtype` is not in the dtype table.
TensorView MakeTensorView(const autoscan_tensor& tensor);

// Converts a node with only its explicit attributes. InferNode() adds the defaults again.
Node ConvertAbiNode(const autoscan_node& abi_node);

// Converts a call to a Case. The outputs have no layouts, and have dtypes and shapes only for ONNX
// operators. The data of constant inputs and of shape or index inputs is always copied; that of
// other inputs is copied only if `include_data` is true.
Case ConvertAbiCall(const autoscan_call& call, bool include_data);

}  // namespace autoscan
