#include "harness/triage/predicates.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace autoscan {
namespace {

using enum Relation;

// A longer operand lists values and explains nothing.
constexpr size_t kMaxOperandLength = 120;
// Vector widths first, then the small primes and tile sizes.
constexpr std::array kModuli = {2, 4, 8, 16, 32, 64, 3, 5, 6, 7, 128};
// Beyond the outermost failing values, which may belong to another fault, this many are tried as a
// threshold.
constexpr size_t kMaxThresholds = 6;

bool IsFinite(const Value& value) { return !value.is_number() || std::isfinite(value.real()); }

bool IsLess(const Value& a, const Value& b) {
  return a.is_integer() && b.is_integer() ? a.integer() < b.integer() : a.real() < b.real();
}

// `values` is sorted from the outermost to the reproducer's own value.
void AddThresholds(Relation relation, const Value::List& values,
                   std::vector<Predicate>& predicates) {
  const size_t count = std::min(values.size(), kMaxThresholds);
  for (size_t i = 0; i < count; ++i)
    predicates.push_back(
        {.relation = relation,
         .operand = values[count == 1 ? 0 : i * (values.size() - 1) / (count - 1)]});
}

void AddNumericPredicates(const Feature& feature, const Value& own_value,
                          std::span<const Value> failing_values,
                          std::vector<Predicate>& predicates) {
  Value::List values = {own_value};
  for (const Value& value : failing_values) {
    if (value.is_number() && IsFinite(value)) values.push_back(value);
  }
  std::ranges::sort(values, IsLess);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  const bool is_constant = values.size() == 1;
  const bool can_be_equal = feature.kind != FeatureKind::kData;
  if (is_constant && can_be_equal) predicates.push_back({.relation = kEqual, .operand = own_value});
  const auto own = std::ranges::find(values, own_value);
  AddThresholds(kAtLeast, {values.begin(), own + 1}, predicates);
  AddThresholds(kAtMost, {values.rbegin(), std::make_reverse_iterator(own)}, predicates);
  if (feature.kind == FeatureKind::kSize) {
    for (const int modulus : kModuli) {
      const int64_t remainder = own_value.integer() % modulus;
      if (remainder != 0)
        predicates.push_back({.relation = kRemainderNotEqual, .operand = 0, .modulus = modulus});
      predicates.push_back({.relation = kRemainderEqual, .operand = remainder, .modulus = modulus});
    }
  }
  if (!is_constant && can_be_equal)
    predicates.push_back({.relation = kEqual, .operand = own_value});
  if (own_value != Value(0) && can_be_equal)
    predicates.push_back({.relation = kNotEqual, .operand = 0});
}

void AddCategoricalPredicates(const Feature& feature, const Value& own_value,
                              std::span<const Value> failing_values,
                              std::vector<Predicate>& predicates) {
  predicates.push_back({.relation = kEqual, .operand = own_value});
  if (feature.kind == FeatureKind::kDtype)
    predicates.push_back(
        {.relation = IsFloat(ParseDtype(own_value.string())) ? kIsFloat : kIsNotFloat});
  if (feature.kind == FeatureKind::kLayout) return;
  Value::List values = {own_value};
  for (const Value& value : failing_values) {
    if (!value.is_null() && !std::ranges::contains(values, value)) values.push_back(value);
  }
  std::ranges::sort(values, {}, &Value::ToString);
  if (values.size() > 1) predicates.push_back({.relation = kIn, .operand = std::move(values)});
}

}  // namespace

bool Predicate::Matches(const Value& value) const {
  switch (relation) {
    case kIsTrue: return value.boolean();
    case kIsFalse: return !value.boolean();
    case kEqual: return value == operand;
    case kNotEqual: return value != operand;
    case kAtLeast: return value.is_number() && (IsLess(operand, value) || value == operand);
    case kAtMost: return value.is_number() && (IsLess(value, operand) || value == operand);
    case kIn: return std::ranges::contains(operand.list(), value);
    case kIsFloat:
    case kIsNotFloat:
      return (value.is_string() && IsFloat(ParseDtype(value.string()))) == (relation == kIsFloat);
    case kRemainderEqual:
    case kRemainderNotEqual:
      return (value.is_integer() && value.integer() % modulus == operand.integer()) ==
             (relation == kRemainderEqual);
  }
  std::unreachable();
}

void Predicate::AddMargin() {
  if ((relation != kAtLeast && relation != kAtMost) || operand.real() == 0) return;
  const bool moves_toward_zero = (relation == kAtLeast) == (operand.real() > 0);
  const double threshold = std::copysign(
      std::ldexp(1.0, std::ilogb(operand.real()) + (moves_toward_zero ? -1 : 2)), operand.real());
  if (std::isfinite(threshold)) operand = threshold;
}

std::string Predicate::Format(const Feature& feature) const {
  const std::string& text = feature.expression.text();
  // "> 8" shows a vector width or a tile size better than ">= 9" does.
  const bool is_strict = operand.is_integer() && std::abs(operand.real()) < 0x1p62;
  switch (relation) {
    case kIsTrue: return text;
    case kIsFalse: return feature.negation.empty() ? "not " + text : feature.negation;
    case kEqual: return fmt::format("{} == {}", text, operand.ToString());
    case kNotEqual: return fmt::format("{} != {}", text, operand.ToString());
    case kAtLeast:
      return is_strict ? fmt::format("{} > {}", text, operand.integer() - 1)
                       : fmt::format("{} >= {}", text, operand.ToString());
    case kAtMost:
      return is_strict ? fmt::format("{} < {}", text, operand.integer() + 1)
                       : fmt::format("{} <= {}", text, operand.ToString());
    case kIn: return fmt::format("{} in {}", text, operand.ToString());
    case kIsFloat: return fmt::format("is_float({})", text);
    case kIsNotFloat: return fmt::format("not is_float({})", text);
    case kRemainderEqual: return fmt::format("{} % {} == {}", text, modulus, operand.integer());
    case kRemainderNotEqual: return fmt::format("{} % {} != {}", text, modulus, operand.integer());
  }
  std::unreachable();
}

std::vector<Predicate> ListCandidatePredicates(size_t feature_index, const Feature& feature,
                                               const Value& reproducer_value,
                                               std::span<const Value> failing_values) {
  if (reproducer_value.is_null() || reproducer_value.is_tensor() || !IsFinite(reproducer_value))
    return {};
  std::vector<Predicate> predicates;
  if (reproducer_value.is_bool()) {
    predicates.push_back({.relation = reproducer_value.boolean() ? kIsTrue : kIsFalse});
  } else if (reproducer_value.is_number()) {
    AddNumericPredicates(feature, reproducer_value, failing_values, predicates);
  } else {
    AddCategoricalPredicates(feature, reproducer_value, failing_values, predicates);
  }
  std::erase_if(predicates, [](const Predicate& predicate) {
    return predicate.operand.ToString().size() > kMaxOperandLength;
  });
  for (Predicate& predicate : predicates) predicate.feature_index = feature_index;
  return predicates;
}

}  // namespace autoscan
