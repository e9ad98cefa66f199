// The expression language of specs, case filters, known-divergence rules and failure conditions.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ops/base/names.h"
#include "ops/expression/value.h"

namespace autoscan {

struct FunctionSignature {
  std::string_view name;
  size_t min_arguments;
  size_t max_arguments;
};

// The names and functions that an expression may use beyond the built-in ones.
struct SymbolTable {
  Names names;
  std::vector<FunctionSignature> functions;
};

// A string literal that an expression compares with a name, an item of a name, or the result of a
// function, as in `mode == "edge"` or `dtype(X) in ["f16", "f32"]`.
struct LiteralComparison {
  std::string_view symbol;  // As the SymbolTable spells it.
  bool is_function = false;
  bool is_containment = false;  // The form `"literal" in symbol`.
  std::string_view literal;
};

// Returns the string that replaces the literal, or throws InputError.
using LiteralResolver = std::function<std::string(const LiteralComparison&)>;

// Identifies one evaluation of a call by its source column and by the current iteration of each
// enclosing comprehension.
struct CallSite {
  uint32_t column = 0;
  AxisId axis;                        // The iteration of the innermost comprehension.
  uint32_t outer_iteration_hash = 0;  // A hash of the iterations of the outer comprehensions.
};

// Defines the names and functions of a SymbolTable, which it receives as indices into that table.
class Scope {
 public:
  virtual ~Scope() = default;
  virtual Value LookupName(size_t name_index) = 0;
  virtual Value CallFunction(size_t function_index, std::span<const Value> arguments,
                             CallSite site) = 0;
};

struct AstNode;

class Expression {
 public:
  // Throws InputError, with the column, for a syntax error or an unknown name.
  Expression(std::string text, const SymbolTable& symbols,
             const LiteralResolver& resolve_literal = {});

  // Throws InputError for a type error, a division by zero or too many evaluation steps. Adds
  // the number of steps to `*step_count`, unless that is null.
  Value Evaluate(Scope& scope, size_t* step_count = nullptr) const;

  // Returns the branch distance, which guides the search for a matching case: 0 if the condition is
  // true, and larger the further the condition is from being true.
  double ComputeDistance(Scope& scope, size_t* step_count = nullptr) const;

  const std::string& text() const { return text_; }
  // These return the SymbolTable indices of the names and functions that the text uses.
  std::vector<size_t> GetUsedNames() const;
  struct FunctionUse {
    size_t function;
    uint32_t column;
  };
  std::vector<FunctionUse> GetUsedFunctions() const;
  std::vector<int64_t> GetIntegerLiterals() const;

 private:
  std::string text_;
  std::shared_ptr<const AstNode> root_;
};

}  // namespace autoscan
