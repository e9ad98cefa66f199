// Finds the range of values on which a data-dependent failure occurs.
#pragma once

#include <optional>

#include "harness/reduce/interestingness.h"

namespace autoscan {

struct ValueRange {
  size_t input_index;
  double low;
  double high;
};

// For a reproducer in which shrinking left one element other than 1: bisects for the closed range
// of that element's failing values. Returns nothing if the range reaches a limit of the dtype,
// since max_value or min_value then describes it.
std::optional<ValueRange> FindFailingValueRange(const Case& reproducer,
                                                InterestingnessTest& interestingness);

}  // namespace autoscan
