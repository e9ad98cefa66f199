// The exact partition of failures. Failures with different signatures are never one finding.
#pragma once

#include <string>

#include "harness/core/verdict.h"
#include "reports/model/finding.h"

namespace autoscan {

// The kind, the fault site and, for a crash or an error, the first line of the message without its
// numbers. The kinds "inaccurate" and "wrong-value" separate small errors from large ones.
std::string ComputeSignature(const Verdict& failure);

// `message` up to its first line break, with each number or list of numbers replaced by "#".
std::string NormalizeMessage(std::string_view message);

// Whether `failure` has the signature of `finding`. A wrong value can also show as a small error.
bool HasSymptomOf(const Finding& finding, const Verdict& failure);

}  // namespace autoscan
