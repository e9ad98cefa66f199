// A condition: an expression about a case, as used by filters, rules, waivers and findings.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ops/expression/expression.h"
#include "ops/graph/case.h"

namespace autoscan {

// Returns true if `name` is a general name such as "opset", or an input, output, attribute or
// derived attribute of some operator.
bool IsConditionName(std::string_view name);

class Condition {
 public:
  // The constructor and the evaluation functions throw InputError, with `location` as the prefix of
  // the message. The constructor rejects a string literal that the dtype, layout or enumerated
  // attribute that it is compared with can never equal.
  Condition(const std::string& text, std::string location);

  // `kernel` is the name of the kernel that ran the case, or empty if the case has not run.
  // The number of evaluation steps is added to `*step_count`, unless that is null.
  bool Matches(const Case& test_case, std::string_view kernel = {},
               size_t* step_count = nullptr) const;
  double ComputeDistance(const Case& test_case, size_t* step_count = nullptr) const;
  // Evaluates an expression of any type, such as "dim(X, 1)".
  Value Evaluate(const Case& test_case) const;

  // Returns a name that the condition uses and `op` does not define, or "" if there is none.
  std::string_view FindMissingName(const Operator& op) const;

  // Throws InputError if the condition compares `op` or `ops` with a name that is neither in
  // `known_names` nor several of them joined with "+". The constructor cannot check this, because
  // users' specs define further names.
  void CheckOperatorNames(const Names& known_names) const;

  // Whether the text refers to `name`, such as "kernel".
  bool UsesName(std::string_view name) const;

  const Expression& expression() const { return expression_; }
  const std::string& text() const { return expression_.text(); }

 private:
  std::string location_;
  std::vector<std::string> operator_literals_;  // Filled while expression_ is constructed.
  Expression expression_;
};

}  // namespace autoscan
