// A parsed spec, which defines the cases of one operator or pattern. docs/specs.md describes the
// file format.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "ops/expression/expression.h"
#include "ops/graph/operator.h"
#include "reference/bounds/tolerance.h"

namespace autoscan {

class JsonCursor;

// An expression and its location in the spec.
struct SpecExpression {
  Expression expression;
  std::string name;      // The JSON path, such as "draw.kernel".
  std::string location;  // The file name and the JSON path.
  uint32_t site;         // The base of ChoiceKey::site for its choices: a hash of `name`.
};

struct TypeVariable {
  std::string name;
  std::vector<Dtype> dtypes;      // Sorted by the opset that adds each dtype.
  std::vector<int> first_opsets;  // Parallel to `dtypes`.
};

struct InputSpec {
  std::string name;
  // In a pattern node, the name of the existing value that this input consumes. If it is not empty,
  // no other member is set.
  std::string source_name;
  std::variant<Dtype, SpecExpression> dtype;
  // An input with neither `shape` nor `value` is always omitted.
  std::optional<SpecExpression> shape;
  std::optional<SpecExpression> value;
  std::optional<SpecExpression> domain;
  std::optional<SpecExpression> indices;
  std::optional<SpecExpression> distinct;
  std::optional<SpecExpression> negative;
  std::optional<SpecExpression> constant;
  LayoutKinds layouts;
};

using AttributeSpecs = std::vector<std::pair<std::string, SpecExpression>>;

// The input name that refers to the output of the previous node.
inline constexpr std::string_view kPreviousOutputName = "_";

struct Spec;

// One alternative for a PatternSlot.
struct NodeSpec {
  // One operator is chosen, among those whose spec supports the dtype and the opset.
  std::vector<const Spec*> ops;
  std::optional<SpecExpression> when;
  std::vector<InputSpec> inputs;
  AttributeSpecs attributes;
  std::string output;
};

// A node position in a pattern.
struct PatternSlot {
  std::string name;  // The JSON path, such as "nodes[1]".
  size_t index = 0;  // Counts the slots of Spec::before, and then those of Spec::nodes.
  std::vector<NodeSpec> choices;
  // The probability that the slot has a node. A slot without a probability cannot be dropped.
  std::optional<double> probability;
  // The index in Spec::draws of "dims". The next index is that of "type".
  size_t dims_draw_index = 0;
  // For a slot in Spec::before, the operator input that the node produces.
  size_t target_input_index = 0;
};

// The symbol table of the expressions lists "opset", then the type variables, then the draws.
struct Spec {
  std::string name;
  const Operator* op = nullptr;  // Null for a custom operator or a pattern with no base operator.
  std::string file;
  std::vector<int> opsets;  // Newest first.
  std::vector<TypeVariable> types;
  std::vector<SpecExpression> draws;
  size_t top_level_draw_count = 0;  // The top-level draws come first, then those of pattern nodes.
  std::vector<size_t> size_draws;   // Indices of the draws that call dim() or shape() directly.
  std::vector<InputSpec> inputs;
  AttributeSpecs attributes;
  std::optional<SpecExpression> outputs;
  std::vector<InputSpec> custom_outputs;  // The outputs of a custom (non-ONNX) operator.
  std::vector<PatternSlot> before;
  std::vector<PatternSlot> nodes;
  std::vector<SpecExpression> requirements;
  LayoutKinds layouts;
  bool allows_in_place = false;
  int reuse = 1;
  Tolerance tolerance;

  // Returns true if a type variable of the spec allows `dtype` in `opset`.
  bool SupportsDtype(Dtype dtype, int opset) const;
};

// Returns the spec of the operator named `op`.
using SpecProvider = std::function<const Spec&(std::string_view op)>;

// `documents` has the spec's document first, and then its bases from nearest to farthest. Throws
// InputError.
Spec ReadSpec(const std::vector<JsonCursor>& documents, const SpecProvider& get_spec);

// Overwrites the members of `tolerance` that the JSON object `field` specifies. Throws InputError.
void ReadTolerance(const JsonCursor& field, Tolerance& tolerance);

}  // namespace autoscan
