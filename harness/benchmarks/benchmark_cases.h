// Generates the cases on which benchmarks compare autoscan with other tools.
#pragma once

#include <array>
#include <set>
#include <string>

namespace autoscan {

inline constexpr std::array kComparedOperators = {"Relu",    "Add",  "Softmax",
                                                  "MaxPool", "Conv", "MatMul"};

// Returns `case_count` distinct f32 row-major cases as JSON, from a new random seed on every call.
// The element count of the largest tensor is log-uniform from `min_element_count` to
// `max_element_count`.
std::set<std::string> GenerateBenchmarkCases(const std::string& op, size_t case_count,
                                             double min_element_count, double max_element_count);

}  // namespace autoscan
