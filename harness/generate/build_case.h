// Builds one case in a single pass that evaluates the expressions of a spec and makes each choice.
#pragma once

#include <optional>

#include "harness/generate/choice_sequence.h"
#include "harness/spec/spec.h"

namespace autoscan {

// The maximum element count of a tensor in a case that is rebuilt from a choice sequence.
inline constexpr int64_t kMaxRebuiltElements = 1 << 19;

// Returns nullopt if the spec's requirements reject the case or the case has no node. Throws
// SizeLimitError if the case exceeds a size limit, and InputError for an error in the spec.
std::optional<Case> BuildCase(const Spec& spec, LayoutKinds layouts, ChoiceRecorder& recorder);

}  // namespace autoscan
