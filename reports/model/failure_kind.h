// The kinds of failure that a case can have, and their names in reports.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace autoscan {

enum class FailureKind : uint8_t {
  kWrongValue,
  kInaccurate,
  kWrongShape,
  kUnwritten,
  kOutOfBounds,
  kInputModified,
  kLayoutDependent,
  kNondeterministic,
  kCrash,
  kHang,
  kError,
  kBuildError,
};

inline constexpr std::array<std::string_view, 12> kFailureKindNames = {
    "wrong-value",    "inaccurate",       "wrong-shape",      "unwritten", "out-of-bounds",
    "input-modified", "layout-dependent", "nondeterministic", "crash",     "hang",
    "error",          "build-error"};

constexpr std::string_view GetName(FailureKind kind) {
  return kFailureKindNames[static_cast<size_t>(kind)];
}

// Returns true if one fault can produce both kinds. A numerical fault is inaccurate on some data
// and a wrong value on other data.
constexpr bool IsSameFailureClass(FailureKind a, FailureKind b) {
  const auto is_value_mismatch = [](FailureKind kind) {
    return kind == FailureKind::kWrongValue || kind == FailureKind::kInaccurate;
  };
  return a == b || (is_value_mismatch(a) && is_value_mismatch(b));
}

}  // namespace autoscan
