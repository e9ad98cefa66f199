// The backends and operators that a known rule or a tolerance override applies to.
#pragma once

#include <string_view>
#include <vector>

#include "harness/config/backend_config.h"
#include "ops/base/names.h"

namespace autoscan {

class Condition;
class JsonCursor;

// An empty list means all.
struct RuleScope {
  std::vector<BackendConfig> backends;
  std::vector<std::string>
      ops;  // A multi-node case without a pattern name is named by its operators, joined with "+".

  bool Contains(const BackendConfig& backend) const;
  bool Contains(std::string_view op) const;
};

// The names that are valid in a scope.
struct RuleNames {
  BackendAliases backend_aliases;
  Names ops;
  Names families;  // The family of each entry of `ops`.
};

// From the keys "backend" and "op", each one name or a list. Throws InputError.
RuleScope ReadRuleScope(const JsonCursor& rule, const RuleNames& names);

// Returns the value of "op" for a scope that contains the cases whose Case::name() is `case_name`.
std::string FormatScopeOperator(const std::string& case_name, const RuleNames& names);

// Throws InputError if `when` compares `op` with a name that is in neither `names` nor `scope`.
void CheckOperatorLiterals(const Condition& when, const RuleScope& scope, const RuleNames& names);

}  // namespace autoscan
