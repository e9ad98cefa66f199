// Writing rules into a known-divergence file.
#pragma once

#include <string>
#include <vector>

#include "harness/rules/rule_drafter.h"

namespace autoscan {

// One key to a line, and one stored passing case to a line.
std::string FormatRule(const OrderedJson& rule);

// Appends `rules` to the file's list. Edits the text, so that the user's comments and formatting
// stay. Throws InputError.
std::string InsertRules(const SourceFile& file, const std::vector<std::string>& rules);

}  // namespace autoscan
