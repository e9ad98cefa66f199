// The syntax tree of an expression, shared by its parser and its evaluator.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "ops/expression/expression.h"

namespace autoscan {

struct AstNode {
  enum class Kind : uint8_t {
    kLiteral,
    kName,
    kLocal,
    kCall,
    kBuiltin,
    kList,
    kFor,  // Operands: source, item, filter. `index` is the number of loop variables.
    kIf,   // Operands: condition, then, else.
    kIndex,
    kSlice,
    kNot,
    kAnd,
    kOr,
    kEqual,
    kNotEqual,
    kLess,
    kLessEqual,
    kGreater,
    kGreaterEqual,
    kIn,
    kAdd,
    kSubtract,
    kMultiply,
    kDivide,
    kFloorDivide,
    kModulo,
  };

  Kind kind = Kind::kLiteral;
  std::vector<AstNode> operands;
  Value literal;
  size_t index = 0;
  uint32_t column = 0;  // The 1-based source column of a call or a string literal.
  size_t depth = 1;
};

AstNode ParseExpression(std::string_view text, const SymbolTable& symbols);

// Applies `resolve_literal` to each LiteralComparison in the tree of `node`.
void ResolveComparedLiterals(AstNode& node, const SymbolTable& symbols,
                             const LiteralResolver& resolve_literal);

// A function that is available in every expression.
struct Builtin : FunctionSignature {
  Value (*apply)(std::span<const Value> arguments);
};
std::span<const Builtin> GetBuiltins();

// Applies an operator from kAdd to kModulo. A null operand gives null. Integer overflow throws
// InputError.
Value ApplyArithmetic(AstNode::Kind kind, const Value& a, const Value& b);

}  // namespace autoscan
