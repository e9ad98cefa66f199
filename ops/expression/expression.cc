#include "ops/expression/expression.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "ops/base/error.h"
#include "ops/expression/ast.h"

namespace autoscan {
namespace {

using Kind = AstNode::Kind;

constexpr size_t kMaxSteps = 1 << 22;

// Comparing a number with a string is always a mistake, which a filter that is never true would
// hide.
void CheckComparable(const Value& a, const Value& b) {
  if ((a.is_string() && b.is_number()) || (a.is_number() && b.is_string())) {
    throw InputError("{} cannot be compared with {}", a.ToString(), b.ToString());
  }
}

bool IsLess(const Value& a, const Value& b) {
  return a.is_integer() && b.is_integer() ? a.integer() < b.integer() : a.real() < b.real();
}

bool Compare(Kind kind, const Value& a, const Value& b) {
  CheckComparable(a, b);
  if (kind == Kind::kEqual || kind == Kind::kNotEqual) return (a == b) == (kind == Kind::kEqual);
  if (kind == Kind::kIn && b.is_list()) return std::ranges::contains(b.list(), a);
  if (a.is_null() || b.is_null()) return false;
  switch (kind) {
    case Kind::kIn: return b.string().find(a.string()) != std::string::npos;
    case Kind::kLess: return IsLess(a, b);
    case Kind::kLessEqual: return IsLess(a, b) || a == b;
    case Kind::kGreater: return IsLess(b, a);
    default: return IsLess(b, a) || a == b;
  }
}

Value GetListItem(const Value& list, const Value& index) {
  if (list.is_null() || index.is_null()) return {};
  const int64_t size = std::ssize(list.list());
  const int64_t item_index = index.integer() < 0 ? index.integer() + size : index.integer();
  return item_index >= 0 && item_index < size ? list.list()[item_index] : Value();
}

Value SliceList(const Value& list, const Value& start, const Value& stop) {
  if (list.is_null()) return {};
  const int64_t size = std::ssize(list.list());
  const auto resolve_bound = [&](const Value& value, int64_t default_bound) {
    if (value.is_null()) return default_bound;
    return std::clamp<int64_t>(value.integer() + (value.integer() < 0 ? size : 0), 0, size);
  };
  const int64_t begin = resolve_bound(start, 0);
  const int64_t end = std::max(begin, resolve_bound(stop, size));
  return Value::List(list.list().begin() + begin, list.list().begin() + end);
}

// Returns a distance in (0, 1] for unequal values. Closer values have a smaller distance.
double ComputeValueDistance(const Value& a, const Value& b) {
  if (a.is_number() && b.is_number()) {
    const double log_difference = std::log2(1 + std::abs(a.real() - b.real()));
    return std::isfinite(log_difference) ? 0.25 + 0.5 * log_difference / (8 + log_difference) : 1;
  }
  if (!a.is_list() || !b.is_list()) return 1;
  if (a.list().size() != b.list().size())
    return 0.75 + ComputeValueDistance(a.list().size(), b.list().size()) / 4;
  double sum = 0;
  for (size_t i = 0; i < a.list().size(); ++i) {
    if (a.list()[i] != b.list()[i]) sum += ComputeValueDistance(a.list()[i], b.list()[i]);
  }
  return 0.1 + 0.6 * sum / static_cast<double>(a.list().size() + 1);
}

class Evaluator {
 public:
  explicit Evaluator(Scope& scope) : scope_(scope) {}

  size_t step_count() const { return step_count_; }

  Value Evaluate(const AstNode& node) {
    Value value = EvaluateNode(node);
    step_count_ += 1 + (value.is_list() ? value.list().size() : 0);
    if (step_count_ > kMaxSteps)
      throw InputError("evaluation exceeds the limit of {} steps", kMaxSteps);
    return value;
  }

  double ComputeDistance(const AstNode& node) {
    const std::vector<AstNode>& operands = node.operands;
    if (node.kind == Kind::kAnd || node.kind == Kind::kOr) {
      const double left = ComputeDistance(operands[0]);
      if (node.kind == Kind::kOr)
        return left == 0 ? 0 : std::min(left, ComputeDistance(operands[1]));
      try {
        return left + ComputeDistance(operands[1]);
      } catch (const InputError&) {
        if (left == 0) throw;
        return left + 1;  // The left operand is false, and guards the right operand.
      }
    }
    if (node.kind < Kind::kEqual || node.kind > Kind::kGreaterEqual) {
      return Evaluate(node).boolean() ? 0 : 1;
    }
    const Value a = Evaluate(operands[0]);
    const Value b = Evaluate(operands[1]);
    return Compare(node.kind, a, b) ? 0 : ComputeValueDistance(a, b);
  }

 private:
  Value EvaluateNode(const AstNode& node) {
    const std::vector<AstNode>& operands = node.operands;
    const auto evaluate_boolean = [&](size_t i) { return Evaluate(operands[i]).boolean(); };
    switch (node.kind) {
      case Kind::kLiteral: return node.literal;
      case Kind::kName: return scope_.LookupName(node.index);
      case Kind::kLocal: return locals_[node.index];
      case Kind::kCall:
        return scope_.CallFunction(node.index, EvaluateAll(operands),
                                   {node.column, site_.axis, site_.outer_iteration_hash});
      case Kind::kBuiltin: return GetBuiltins()[node.index].apply(EvaluateAll(operands));
      case Kind::kList: return EvaluateAll(operands);
      case Kind::kFor: return EvaluateComprehension(node);
      case Kind::kIf: return Evaluate(operands[evaluate_boolean(0) ? 1 : 2]);
      case Kind::kNot: return !evaluate_boolean(0);
      case Kind::kAnd: return evaluate_boolean(0) && evaluate_boolean(1);
      case Kind::kOr: return evaluate_boolean(0) || evaluate_boolean(1);
      case Kind::kSlice: {
        const Value::List arguments = EvaluateAll(operands);
        return SliceList(arguments[0], arguments[1], arguments[2]);
      }
      default: break;
    }
    // Separate statements fix the evaluation order, and so the order of random draws, in every
    // compiler.
    const Value a = Evaluate(operands[0]);
    const Value b = Evaluate(operands[1]);
    if (node.kind == Kind::kIndex) return GetListItem(a, b);
    return node.kind <= Kind::kIn ? Compare(node.kind, a, b) : ApplyArithmetic(node.kind, a, b);
  }

  Value::List EvaluateAll(const std::vector<AstNode>& nodes) {
    Value::List values;
    values.reserve(nodes.size());
    for (const AstNode& node : nodes) values.push_back(Evaluate(node));
    return values;
  }

  Value EvaluateComprehension(const AstNode& node) {
    const Value source = Evaluate(node.operands[0]);
    if (source.is_null()) return {};
    const CallSite outer_site = site_;
    site_.outer_iteration_hash =
        (outer_site.outer_iteration_hash + outer_site.axis.shape + outer_site.axis.index) *
        0x9e3779b1;
    Value::List items;
    items.reserve(source.list().size());
    uint32_t item_index = 0;
    for (const Value& element : source.list()) {
      site_.axis = element.axis().shape != 0 ? element.axis() : AxisId{0, item_index + 1};
      ++item_index;
      if (node.index == 1) {
        locals_.push_back(element);
      } else if (element.list().size() == node.index) {
        locals_.insert(locals_.end(), element.list().begin(), element.list().end());
      } else {
        throw InputError("cannot unpack {} into {} loop variables", element.ToString(), node.index);
      }
      if (Evaluate(node.operands[2]).boolean()) {
        items.push_back(Evaluate(node.operands[1]).WithAxis(element.axis()));
      }
      locals_.resize(locals_.size() - node.index);
    }
    site_ = outer_site;
    return items;
  }

  Scope& scope_;
  Value::List locals_;
  CallSite site_;
  size_t step_count_ = 0;
};

void VisitNodes(const AstNode& node, const std::function<void(const AstNode&)>& visit) {
  visit(node);
  for (const AstNode& operand : node.operands) VisitNodes(operand, visit);
}

}  // namespace

Expression::Expression(std::string text, const SymbolTable& symbols,
                       const LiteralResolver& resolve_literal)
    : text_(std::move(text)) {
  AstNode root = ParseExpression(text_, symbols);
  if (resolve_literal) ResolveComparedLiterals(root, symbols, resolve_literal);
  root_ = std::make_shared<AstNode>(std::move(root));
}

Value Expression::Evaluate(Scope& scope, size_t* step_count) const {
  Evaluator evaluator(scope);
  Value value = evaluator.Evaluate(*root_);
  if (step_count != nullptr) *step_count += evaluator.step_count();
  return value;
}

double Expression::ComputeDistance(Scope& scope, size_t* step_count) const {
  Evaluator evaluator(scope);
  const double distance = evaluator.ComputeDistance(*root_);
  if (step_count != nullptr) *step_count += evaluator.step_count();
  return distance;
}

std::vector<size_t> Expression::GetUsedNames() const {
  std::vector<size_t> names;
  VisitNodes(*root_, [&](const AstNode& node) {
    if (node.kind == Kind::kName) names.push_back(node.index);
  });
  return names;
}

std::vector<Expression::FunctionUse> Expression::GetUsedFunctions() const {
  std::vector<FunctionUse> uses;
  VisitNodes(*root_, [&](const AstNode& node) {
    if (node.kind == Kind::kCall) uses.push_back({node.index, node.column});
  });
  return uses;
}

std::vector<int64_t> Expression::GetIntegerLiterals() const {
  std::vector<int64_t> literals;
  VisitNodes(*root_, [&](const AstNode& node) {
    if (node.literal.is_integer()) literals.push_back(node.literal.integer());
  });
  return literals;
}

}  // namespace autoscan
