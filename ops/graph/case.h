// A test case: a graph of one or more nodes, its tensors, and their memory layouts.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ops/expression/value.h"
#include "ops/tensor/fill.h"
#include "ops/tensor/layout.h"
#include "ops/tensor/tensor.h"

namespace autoscan {

struct Operator;

struct Operand {
  std::string name;
  bool is_present = true;  // False for an omitted optional input.
  Dtype dtype = Dtype::kF32;
  Shape shape;
  Layout layout;
  Storage storage;  // Set by ResolveCase.

  // Inputs only. Without explicit data, data() generates the elements from `fill` on first use.
  Fill fill;
  bool has_generated_data = true;
  mutable std::optional<Tensor> cached_data;
  bool is_constant = false;
  bool has_literal_data = false;  // The spec lists the elements, so the shrinker keeps them.

  bool is_in_place = false;  // Outputs only: shares the first input's memory.

  // Both functions repeat the first element along each axis whose stride is 0.
  const Tensor& data() const;
  void SetData(Tensor tensor);
};

struct Attribute {
  std::string_view name;  // Points into the operator's table.
  Value value;
  bool is_explicit = true;  // False for a default that ResolveCase added.
};

// A value index counts the case's inputs first, then the outputs of each node in order.
inline constexpr int kOmitted = -1;

struct Node {
  const Operator* op = nullptr;
  std::vector<int> inputs;
  size_t output_count = 1;
  std::vector<Attribute> attributes;
  std::shared_ptr<const Operator> custom_operator;  // Owns `op` if the operator is not in ONNX.

  // Returns null if the node has no attribute called `name`.
  const Value& operator[](std::string_view name) const;
};

// Selects the end of each tensor that is adjacent to a guard page, and the distance in elements
// between that end and the page.
struct Placement {
  bool at_start = false;
  int64_t offset = 0;

  bool operator==(const Placement&) const = default;
};

struct Case {
  int opset = 0;
  std::vector<Node> nodes;
  std::vector<Operand> inputs;
  std::vector<Operand> intermediates;  // Non-final nodes' outputs. Set by ResolveCase.
  std::vector<Operand> outputs;        // ResolveCase sets the dtypes and shapes.
  Placement placement;
  int repeat_count = 1;
  std::vector<Case> preceding_cases;  // Run first, in the same process.
  std::string pattern;                // The name of the fused pattern, if any.
  double operation_count = 0;         // Estimated arithmetic operations. Set by ResolveCase.
  std::string finding_id;             // The finding that this case reproduces, if any.

  // Returns null for kOmitted and for an omitted input.
  const Operand* GetValue(int value_index) const;
  // Returns one entry for each input of the node's operator. An omitted input is null.
  std::vector<const Operand*> GetNodeInputs(const Node& node) const;
  // Returns true if a node reads shapes or indices from inputs[input_index].
  bool IsShapeOrIndexInput(size_t input_index) const;
  // Returns true if inputs[input_index] is a parameter of a node, such as a list of axes.
  bool IsParameterInput(size_t input_index) const;
  // Returns the pattern name if there is one, and otherwise the operator names: "MatMul+Add".
  std::string name() const;
};

// Validates `test_case` against its operators, and derives the default attributes, the output types
// and the storage. Throws InputError.
void ResolveCase(Case& test_case);

// The two steps of ResolveCase, for a caller that needs the output shapes to select layouts.
void InferTypes(Case& test_case);
void ComputeOperandStorage(Case& test_case);

// Returns true if a backend that supports `layouts` accepts `operand`.
bool HasSupportedLayout(LayoutKinds layouts, const Operand& operand);

// Returns the element count of the largest tensor.
int64_t GetMaxElementCount(const Case& test_case);

// Returns a one-line description of `test_case`, without its data.
std::string FormatCaseSummary(const Case& test_case);

}  // namespace autoscan
