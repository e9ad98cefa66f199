// Generates a case from a spec, either at random or from a choice sequence.
#pragma once

#include <optional>

#include "harness/generate/choice_sequence.h"
#include "harness/spec/spec.h"

namespace autoscan {

struct GeneratedCase {
  Case test_case;
  ChoiceSequence choices;
};

// Draws a case in the size range of `random`, keeping the values of `preset_choices`. Returns
// nullopt if the spec's requirements reject the case or it stays too large. Throws InputError for
// an error in the spec.
std::optional<GeneratedCase> DrawCase(const Spec& spec, LayoutKinds layouts, RandomSource& random,
                                      const ChoiceSequence& preset_choices = {});

// Builds the case of a possibly mutated choice sequence, in which a missing choice takes its
// simplest value. Returns nullopt if the spec's requirements reject the case or it is too large.
std::optional<GeneratedCase> RebuildCase(const Spec& spec, LayoutKinds layouts,
                                         const ChoiceSequence& choices);

}  // namespace autoscan
