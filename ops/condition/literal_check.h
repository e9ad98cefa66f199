// Detects a comparison with a string literal that is false for every case, which would silently
// disable a filter or a rule.
#pragma once

#include <string>

#include "ops/expression/expression.h"

namespace autoscan {

// Returns the literal, with a dtype in its canonical spelling. Throws InputError if the dtype,
// layout or enumerated attribute that the literal is compared with can never equal it.
std::string ResolveConditionLiteral(const LiteralComparison& comparison);

// Whether the literal must be the whole name of an operator or a pattern.
bool IsOperatorNameComparison(const LiteralComparison& comparison);

}  // namespace autoscan
