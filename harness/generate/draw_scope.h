// Evaluates the names and generator functions in the expressions of a spec while one case is drawn.
#pragma once

#include <optional>
#include <vector>

#include "harness/generate/choice_sequence.h"
#include "harness/spec/spec.h"

namespace autoscan {

// Draws a permutation of `axes` from its Lehmer code. Each axis in turn is inserted before the last
// draw_shift(axis, preceding_count) of the preceding axes. Each permutation has exactly one
// encoding, and all-zero shifts give the identity.
template <typename DrawShift>
std::vector<size_t> DrawOrder(const std::vector<AxisId>& axes, const DrawShift& draw_shift) {
  std::vector<size_t> order;
  for (const AxisId axis : axes) {
    const int64_t preceding_count = std::ssize(order);
    order.insert(order.end() - draw_shift(axis, preceding_count), preceding_count);
  }
  return order;
}

// Returns the id of each axis of `shape`. An axis that no shape() call drew is identified by its
// index.
std::vector<AxisId> GetAxisIds(const Value::List& shape);

// Draws are lazy: a draw is evaluated at the first use of its name, so an unused draw records no
// choice.
class DrawScope : public Scope {
 public:
  DrawScope(const Spec& spec, ChoiceRecorder& recorder);

  // Throws InputError, prefixed with the location of the innermost expression that failed.
  Value Evaluate(const SpecExpression& expression);

  // Sets the value of a draw without evaluating its expression.
  void Bind(size_t draw_index, Value value) { draw_values_[draw_index] = std::move(value); }

  int opset() const { return opset_; }

  Value LookupName(size_t name_index) override;
  Value CallFunction(size_t function_index, std::span<const Value> arguments,
                     CallSite site) override;

 private:
  Dtype DrawDtype(size_t variable_index);

  const Spec& spec_;
  ChoiceRecorder& recorder_;
  int opset_;
  std::vector<std::optional<Dtype>> dtypes_;
  std::vector<std::optional<Value>> draw_values_;
  const SpecExpression* current_expression_ = nullptr;  // The innermost one being evaluated.
};

}  // namespace autoscan
