// A deviation that a library's own documentation permits, as its backend declares it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "backends/autoscan_backend.h"
#include "ops/condition/condition.h"

namespace autoscan {

struct Waiver {
  std::string name;
  autoscan_waiver_effect effect = AUTOSCAN_WAIVE_VALUES;
  std::optional<Condition> when;  // Without a condition, the waiver applies to every case.
  std::string source;             // Where the library documents the deviation.
  size_t byte_count = 0;          // For AUTOSCAN_WAIVE_OVER_READ.

  bool Matches(const Case& test_case, std::string_view kernel) const {
    return !when || when->Matches(test_case, kernel);
  }
};

// An empty `when` means every case. Throws InputError if `when` is not a valid condition.
inline Waiver MakeWaiver(const std::string& name, autoscan_waiver_effect effect,
                         const std::string& when, const std::string& source, size_t byte_count) {
  Waiver waiver{name, effect, std::nullopt, source, byte_count};
  if (!when.empty()) waiver.when.emplace(when, "condition of waiver " + name);
  return waiver;
}

}  // namespace autoscan
