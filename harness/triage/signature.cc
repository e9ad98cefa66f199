#include "harness/triage/signature.h"

#include <fmt/format.h>

#include <cctype>

namespace autoscan {

std::string NormalizeMessage(std::string_view message) {
  // Libraries append shapes and stack traces. The start of a message identifies it.
  constexpr size_t kMaxLength = 300;
  std::string normalized;
  for (const unsigned char character :
       message.substr(0, std::min(message.find('\n'), kMaxLength))) {
    const bool is_in_number = normalized.ends_with('#');
    if (std::isdigit(character) != 0 || (character == '-' && is_in_number)) {
      if (normalized.ends_with('-')) normalized.pop_back();
      if (!normalized.ends_with('#')) normalized += '#';
    } else if (!is_in_number || !std::string_view(", .x").contains(static_cast<char>(character))) {
      normalized += static_cast<char>(character);
    }
  }
  return normalized;
}

std::string ComputeSignature(const Verdict& failure) {
  const bool has_identifying_message = failure.kind == FailureKind::kCrash ||
                                       failure.kind == FailureKind::kError ||
                                       failure.kind == FailureKind::kBuildError;
  return fmt::format("{}|{}|{}", GetName(failure.kind), failure.fault_site,
                     has_identifying_message ? NormalizeMessage(failure.message) : "");
}

bool HasSymptomOf(const Finding& finding, const Verdict& failure) {
  return (failure.kind == FailureKind::kInaccurate && finding.kind == FailureKind::kWrongValue) ||
         ComputeSignature(failure) == finding.signature;
}

}  // namespace autoscan
