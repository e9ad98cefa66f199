// Operators that are not in ONNX. A case of such an operator declares its output types, and a
// backend serves as the reference.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "ops/graph/case.h"

namespace autoscan {

// Returns a node that consumes the case's inputs in order. Each attribute has the type of its
// value. Throws InputError for an invalid name or value.
Node MakeCustomNode(const std::string& op_name, size_t input_count, size_t output_count,
                    const std::vector<std::pair<std::string, Value>>& attributes);

// Throws InputError unless `name`, a user-defined operator or pattern name, is a valid file name.
void CheckCustomName(std::string_view name);

}  // namespace autoscan
