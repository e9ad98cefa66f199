// A deterministic estimate of the time that a case takes to check. Budgets use it in place of a
// clock.
#pragma once

#include "ops/graph/case.h"

namespace autoscan {

// The overhead of any case, in the unit of EstimateCost: one tensor element.
inline constexpr double kFixedCost = 8192;
// Arithmetic operations that take about as long as one element takes to generate and compare.
inline constexpr double kOperationsPerCostUnit = 16;

// Excludes the case's own kFixedCost.
inline double EstimateCost(const Case& test_case) {
  double cost = static_cast<double>(GetMaxElementCount(test_case)) +
                test_case.operation_count / kOperationsPerCostUnit;
  for (const Case& preceding : test_case.preceding_cases)
    cost += kFixedCost + EstimateCost(preceding);
  return cost;
}

}  // namespace autoscan
