// The measurable properties of a case from which a failure condition is built.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ops/condition/condition.h"

namespace autoscan {

enum class FeatureKind : uint8_t {
  kSelector,  // Selects a code path: a dtype, a mode, an optional input.
  kDtype,     // A selector whose values are dtype names.
  kSize,      // A count, whose remainders may matter.
  kStride,    // One stride, in elements.
  kLayout,    // A layout name. There are too many to list in a condition.
  kData,      // Depends on the elements of an input.
  kOther,
};

struct Feature {
  Condition expression;
  FeatureKind kind = FeatureKind::kOther;
  std::string negation;  // For a boolean feature, if it reads better than "not EXPRESSION".
};

// The features of the shapes, dtypes, layouts and attributes of cases like `reproducer`. The ones
// that a reader would find most natural come first.
std::vector<Feature> ListStructureFeatures(const Case& reproducer);
std::vector<Feature> ListDataFeatures(const Case& reproducer);

// Whether an element of input `input_index` lies in [low, high].
Feature MakeValueRangeFeature(const Case& reproducer, size_t input_index, double low, double high);

}  // namespace autoscan
