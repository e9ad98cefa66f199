// The shrinker. It knows no operator: it mutates the choice sequence and rebuilds the case.
#pragma once

#include "harness/reduce/interestingness.h"

namespace autoscan {

// Simplifies ranks, sizes, attributes, layouts and dtypes until no mutation still fails or the
// budget is exhausted. Every accepted mutation lowers ComputeComplexity.
GeneratedCase ShrinkStructure(GeneratedCase failing, InterestingnessTest& interestingness);
// The same, but crops the data of `failing` and never replaces it. A failure on rare values
// otherwise stops at the size at which baseline data first contains one.
GeneratedCase ShrinkStructureKeepingData(GeneratedCase failing,
                                         InterestingnessTest& interestingness);

// Simplifies the elements of small inputs, and stores them
// explicitly.
Case ShrinkValues(Case failing, InterestingnessTest& interestingness);

}  // namespace autoscan
