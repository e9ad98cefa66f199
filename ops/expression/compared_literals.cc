// Finds the string literals that an expression compares with a name or a function result.
#include "ops/base/error.h"
#include "ops/expression/ast.h"

namespace autoscan {
namespace {

using Kind = AstNode::Kind;

// `literals` is a string literal or a list of them. Other nodes are left unchanged.
void ResolveLiterals(AstNode& literals, LiteralComparison comparison,
                     const LiteralResolver& resolve_literal) {
  if (literals.kind == Kind::kList) {
    for (AstNode& item : literals.operands) ResolveLiterals(item, comparison, resolve_literal);
  } else if (literals.kind == Kind::kLiteral && literals.literal.is_string()) {
    comparison.literal = literals.literal.string();
    literals.literal = WithErrorContext([&] { return fmt::format("column {}", literals.column); },
                                        [&] { return resolve_literal(comparison); });
  }
}

}  // namespace

void ResolveComparedLiterals(AstNode& node, const SymbolTable& symbols,
                             const LiteralResolver& resolve_literal) {
  for (AstNode& operand : node.operands) ResolveComparedLiterals(operand, symbols, resolve_literal);
  if (node.kind != Kind::kEqual && node.kind != Kind::kNotEqual && node.kind != Kind::kIn) return;
  for (const size_t side : {0, 1}) {
    const AstNode* subject = &node.operands[side];
    AstNode& literals = node.operands[1 - side];
    // `subject in "literal"` is a substring test, in which the literal may list several values.
    if (node.kind == Kind::kIn && side == 0 && literals.kind != Kind::kList) continue;
    // These operations return the items of their first operand, or, for a comprehension, the values
    // of its second operand.
    while (subject->kind == Kind::kIndex || subject->kind == Kind::kSlice ||
           subject->kind == Kind::kFor)
      subject = &subject->operands[subject->kind == Kind::kFor ? 1 : 0];
    if (subject->kind != Kind::kName && subject->kind != Kind::kCall) continue;
    const bool is_function = subject->kind == Kind::kCall;
    ResolveLiterals(literals,
                    {.symbol = is_function ? symbols.functions[subject->index].name
                                           : symbols.names[subject->index],
                     .is_function = is_function,
                     .is_containment = node.kind == Kind::kIn && side == 1 &&
                                       node.operands[1].kind != Kind::kFor},
                    resolve_literal);
  }
}

}  // namespace autoscan
