// The row-major variant of a case, for metamorphic checks and for reference backends.
#pragma once

#include "ops/graph/case.h"

namespace autoscan {

// Keeps the data and dtypes. The result runs once, without preceding cases.
Case MakeRowMajorCase(Case test_case);

}  // namespace autoscan
