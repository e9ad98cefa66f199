// The table of all ONNX operators.
#pragma once

#include <string_view>
#include <vector>

#include "ops/graph/operator.h"

namespace autoscan {

const std::vector<Operator>& GetOperators();

// Throws InputError, which suggests the closest name, for an unknown operator.
const Operator& FindOperator(std::string_view name);

// The operators of each family, defined in the source file of the same name.
std::vector<Operator> MakeAttentionOperators();
std::vector<Operator> MakeElementwiseOperators();
std::vector<Operator> MakeIndexOperators();
std::vector<Operator> MakeLinearOperators();
std::vector<Operator> MakeLossOperators();
std::vector<Operator> MakeMovementOperators();
std::vector<Operator> MakeNormalizeOperators();
std::vector<Operator> MakeQuantizeOperators();
std::vector<Operator> MakeRecurrentOperators();
std::vector<Operator> MakeReduceOperators();
std::vector<Operator> MakeResampleOperators();
std::vector<Operator> MakeSignalOperators();
std::vector<Operator> MakeWindowOperators();

}  // namespace autoscan
