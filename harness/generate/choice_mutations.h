// Mutations of a choice sequence, for shrinking, generalization and constraint solving.
#pragma once

#include <cstdint>
#include <vector>

#include "harness/generate/choice_sequence.h"

namespace autoscan {

// Returns `choices` with the choice at `key` set to `value`. Appends the choice if it is absent.
ChoiceSequence ReplaceChoice(ChoiceSequence choices, ChoiceKey key, int64_t value);
// Sets the choice at `key` for every operand, since some kernels require equal operand layouts.
ChoiceSequence ReplaceChoiceForAllOperands(ChoiceSequence choices, ChoiceKey key, int64_t value);

// `rank` is the choice of the rank of the shape to mutate. The choices made for an axis move with
// that axis.
ChoiceSequence RemoveAxis(ChoiceSequence choices, const Choice& rank, uint32_t axis_index);
ChoiceSequence InsertAxis(ChoiceSequence choices, const Choice& rank, uint32_t axis_index,
                          int64_t size);
ChoiceSequence ExchangeAxes(ChoiceSequence choices, const Choice& rank, uint32_t first_axis,
                            uint32_t second_axis);

// Returns candidate values that are simpler than `choice.value`, simplest first.
std::vector<int64_t> ListSimplerValues(const Choice& choice);
// Returns other values to test for `choice`: every value of a short range, and the boundary values
// of a long range.
std::vector<int64_t> ListAlternativeValues(const Choice& choice);

// Returns the distance of `choices` from the simplest sequence. The shrinker accepts only mutations
// that reduce this distance.
double ComputeComplexity(const ChoiceSequence& choices);

}  // namespace autoscan
