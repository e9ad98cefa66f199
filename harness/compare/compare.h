// Compares one output of a kernel with the reference's values and error bounds.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "harness/core/verdict.h"
#include "reference/bounds/bounded_tensor.h"

namespace autoscan {

// Returns the indices at which `actual` is not the rounding of any value that `expected` allows.
// For a float dtype, `extra_ulps` widens the allowance by that many ULPs.
template <typename Real>
std::vector<size_t> FindMismatches(const BoundedTensor<Real>& expected,
                                   const std::vector<Real>& actual, double extra_ulps = 0);

// Raises verdict.ulps and verdict.tolerance_fraction to the maxima of this output. Elements outside
// their bound, such as alternative results, are excluded. Returns true if no element is outside its
// bound.
template <typename Real>
bool MeasureAccuracy(const BoundedTensor<Real>& expected, const std::vector<Real>& actual,
                     Verdict& verdict);

// Returns the number of elements whose error bound is infinite.
template <typename Real>
size_t CountUnboundedElements(const BoundedTensor<Real>& expected);

// Returns the failure for the output `name`. `mismatch_indices` must not be empty.
template <typename Real>
Verdict DescribeMismatch(const std::string& name, const BoundedTensor<Real>& expected,
                         const std::vector<Real>& actual,
                         const std::vector<size_t>& mismatch_indices);

// For rounded integers, where either adjacent integer is accepted: returns a failure if the
// elements that are not the nearest integer are all rounded in the same direction.
template <typename Real>
std::optional<Verdict> CheckBias(const std::string& name, const BoundedTensor<Real>& expected,
                                 const std::vector<Real>& actual);

// For rounded integers: returns a failure if `actual` differs from `row_major`, the result with
// row-major tensors, other than at a rounding tie.
template <typename Real>
std::optional<Verdict> CheckSameAsRowMajor(const std::string& name,
                                           const BoundedTensor<Real>& expected,
                                           const std::vector<Real>& actual,
                                           const std::vector<Real>& row_major);

}  // namespace autoscan
