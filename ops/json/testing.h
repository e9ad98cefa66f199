// Test helpers that parse cases and capture error messages.
#pragma once

#include <string>
#include <vector>

#include "ops/json/case_json.h"

namespace autoscan {

inline std::vector<Case> ParseCases(const std::string& text,
                                    const std::string& source = "case.json") {
  std::vector<Case> cases;
  ReadCases(text, source, [&](Case test_case) { cases.push_back(std::move(test_case)); });
  return cases;
}

inline Case ParseCase(const std::string& text) { return ParseCases(text).at(0); }

// Returns the message of the InputError that `action` throws, or "" if it throws none.
template <typename Action>
std::string GetInputErrorMessage(const Action& action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "";
}

}  // namespace autoscan
