#include "harness/config/rule_scope.h"

#include <algorithm>
#include <ranges>

#include "ops/condition/condition.h"
#include "ops/graph/custom_operator.h"
#include "ops/json/json_cursor.h"

namespace autoscan {
namespace {

// Marks the name of a pattern that has no spec, and whose spelling therefore cannot be checked. No
// name contains a slash.
constexpr std::string_view kPatternPrefix = "pattern/";

std::string CanonicalizeOperatorName(std::string_view name, const Names& names) {
  const size_t separator_index = FindName(name, names) ? std::string_view::npos : name.find('+');
  const std::string_view first_name = name.substr(0, separator_index);
  const std::optional<size_t> index = FindName(first_name, names);
  if (!index) {
    throw InputError(R"({} (write "{}NAME" for a pattern that has no spec))",
                     FormatUnknownName("operator", first_name, names), kPatternPrefix);
  }
  std::string first_operator(names[*index]);
  if (separator_index == std::string_view::npos) return first_operator;
  if (name.size() > 1000)
    throw InputError("the operator name has {} characters; the limit is 1000", name.size());
  return first_operator.append("+").append(
      CanonicalizeOperatorName(name.substr(separator_index + 1), names));
}

}  // namespace

bool RuleScope::Contains(const BackendConfig& backend) const {
  const auto matches_backend = [&](const BackendConfig& pattern) {
    return backend.Matches(pattern);
  };
  return backends.empty() || std::ranges::any_of(backends, matches_backend);
}

bool RuleScope::Contains(std::string_view op) const {
  return ops.empty() || std::ranges::contains(ops, op);
}

RuleScope ReadRuleScope(const JsonCursor& rule, const RuleNames& names) {
  RuleScope scope;
  if (const auto backends = rule.Find("backend")) {
    for (const JsonCursor& item : backends->GetOneOrMoreItems()) {
      const std::string& text = item.GetString();
      for (BackendConfig& backend :
           item.WithErrorContext([&] { return ParseBackendConfigs(text, names.backend_aliases); }))
        scope.backends.push_back(std::move(backend));
    }
  }
  if (const auto ops = rule.Find("op")) {
    for (const JsonCursor& item : ops->GetOneOrMoreItems()) {
      const std::string& text = item.GetString();
      for (size_t i = 0; i < names.ops.size(); ++i) {
        if (names.families[i] == text) scope.ops.emplace_back(names.ops[i]);
      }
      if (text.starts_with(kPatternPrefix)) {
        scope.ops.push_back(text.substr(kPatternPrefix.size()));
        item.WithErrorContext([&] { CheckCustomName(scope.ops.back()); });
      } else if (!std::ranges::contains(names.families, text)) {
        scope.ops.push_back(
            item.WithErrorContext([&] { return CanonicalizeOperatorName(text, names.ops); }));
      }
    }
  }
  return scope;
}

std::string FormatScopeOperator(const std::string& case_name, const RuleNames& names) {
  const auto has_spec = [&](const auto& name) {
    return std::ranges::contains(names.ops, std::string_view(name.begin(), name.end()));
  };
  return has_spec(case_name) || std::ranges::all_of(std::views::split(case_name, '+'), has_spec)
             ? case_name
             : std::string(kPatternPrefix) + case_name;
}

void CheckOperatorLiterals(const Condition& when, const RuleScope& scope, const RuleNames& names) {
  Names known_names = names.ops;
  known_names.insert(known_names.end(), scope.ops.begin(), scope.ops.end());
  when.CheckOperatorNames(known_names);
}

}  // namespace autoscan
