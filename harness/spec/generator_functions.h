// The signatures of the functions that a spec's expressions call to draw values.
// harness/generate/draw_scope.cc implements them.
#pragma once

#include <algorithm>
#include <array>

#include "ops/expression/expression.h"

namespace autoscan {

inline constexpr auto kGeneratorFunctions = std::to_array<FunctionSignature>({
    {"dim", 0, 2},
    {"shape", 2, 3},
    {"int", 2, 2},
    {"small", 2, 2},
    {"sometimes", 2, 2},
    {"choice", 1, 64},
    {"chance", 1, 1},
    {"implicit", 2, 2},
    {"broadcastable", 1, 1},
    {"axis", 1, 1},
    {"axes", 1, 2},
    {"permutation", 1, 1},
});

// Returns true if `expression` calls dim() or shape().
inline bool DrawsSizes(const Expression& expression) {
  return std::ranges::any_of(expression.GetUsedFunctions(), [](Expression::FunctionUse use) {
    const std::string_view name = kGeneratorFunctions[use.function].name;
    return name == "dim" || name == "shape";
  });
}

}  // namespace autoscan
