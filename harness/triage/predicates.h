// One test on one feature of a case. A failure condition is a conjunction of these.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "harness/triage/features.h"

namespace autoscan {

enum class Relation : uint8_t {
  kIsTrue,
  kIsFalse,
  kEqual,
  kNotEqual,
  kAtLeast,
  kAtMost,
  kIn,
  kIsFloat,
  kIsNotFloat,
  kRemainderEqual,     // feature % modulus == operand
  kRemainderNotEqual,  // feature % modulus != operand
};

struct Predicate {
  size_t feature_index = 0;
  Relation relation = Relation::kIsTrue;
  Value operand;
  int64_t modulus = 0;

  // The same result as evaluating Format() on a case whose feature has `value`.
  bool Matches(const Value& value) const;
  // Moves a threshold outward, by a factor of 2 to 4, to a power of two.
  void AddMargin();
  // As a condition in the expression language.
  std::string Format(const Feature& feature) const;
};

// The predicates that hold for `reproducer_value`, the most natural first. `failing_values`, the
// feature's values on failing cases, suggest the thresholds and sets.
std::vector<Predicate> ListCandidatePredicates(size_t feature_index, const Feature& feature,
                                               const Value& reproducer_value,
                                               std::span<const Value> failing_values);

}  // namespace autoscan
