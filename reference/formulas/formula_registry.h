// Looks up the reference formula of an operator.
#pragma once

#include "reference/bounds/node_evaluation.h"

namespace autoscan {

// Throws InputError if `op` is a custom operator, and ScanError if an ONNX operator has no formula.
template <typename Real>
const Formula<Real>& GetFormula(const Operator& op);

}  // namespace autoscan
