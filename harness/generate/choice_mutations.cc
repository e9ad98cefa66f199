#include "harness/generate/choice_mutations.h"

#include <rapidcheck/Seq.h>
#include <rapidcheck/shrink/Shrink.h>

#include <array>
#include <cmath>

namespace autoscan {
namespace {

constexpr auto kCandidateSizes = std::to_array<int64_t>(
    {1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 15, 16, 17, 24, 31, 32, 33, 48, 63, 64, 65, 129});
constexpr int64_t kCandidateRadius = 20;

// Applies `map_index` to the axis index of each choice that belongs to the shape of `rank`.
template <typename MapIndex>
ChoiceSequence RenumberAxes(ChoiceSequence choices, const Choice& rank, const MapIndex& map_index) {
  for (Choice& choice : choices) {
    if (choice.key.axis.shape == rank.key.site)
      choice.key.axis.index = map_index(choice.key.axis.index);
  }
  return choices;
}

// Removes duplicates, out-of-range values and `choice.value`, and sorts the rest simplest first.
void NormalizeCandidates(const Choice& choice, std::vector<int64_t>& values) {
  std::erase_if(values, [&](int64_t candidate) {
    return candidate < choice.low || candidate > choice.high || candidate == choice.value;
  });
  std::ranges::sort(values, {}, [&](int64_t candidate) {
    return std::pair(std::abs(candidate - choice.simplest), -candidate);
  });
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

std::vector<int64_t> ListCommonValues(const Choice& choice) {
  if (choice.kind == ChoiceKind::kSize) return {kCandidateSizes.begin(), kCandidateSizes.end()};
  std::vector<int64_t> values;
  for (int64_t offset = -kCandidateRadius; offset <= kCandidateRadius; ++offset)
    values.push_back(choice.simplest + offset);
  return values;
}

}  // namespace

ChoiceSequence ReplaceChoice(ChoiceSequence choices, ChoiceKey key, int64_t value) {
  const auto found = std::ranges::find(choices, key, &Choice::key);
  (found != choices.end() ? *found : choices.emplace_back(Choice{key})).value = value;
  return choices;
}

ChoiceSequence ReplaceChoiceForAllOperands(ChoiceSequence choices, ChoiceKey key, int64_t value) {
  for (Choice& choice : choices) {
    if (choice.key.site == key.site && choice.key.axis == key.axis) choice.value = value;
  }
  return choices;
}

ChoiceSequence RemoveAxis(ChoiceSequence choices, const Choice& rank, uint32_t axis_index) {
  std::erase_if(choices, [&](const Choice& choice) {
    return choice.key.axis == AxisId{rank.key.site, axis_index};
  });
  return ReplaceChoice(
      RenumberAxes(std::move(choices), rank,
                   [&](uint32_t index) { return index > axis_index ? index - 1 : index; }),
      rank.key, rank.value - 1);
}

ChoiceSequence InsertAxis(ChoiceSequence choices, const Choice& rank, uint32_t axis_index,
                          int64_t size) {
  choices = RenumberAxes(std::move(choices), rank,
                         [&](uint32_t index) { return index >= axis_index ? index + 1 : index; });
  return ReplaceChoice(
      ReplaceChoice(std::move(choices), MakeSizeKey({rank.key.site, axis_index}), size), rank.key,
      rank.value + 1);
}

ChoiceSequence ExchangeAxes(ChoiceSequence choices, const Choice& rank, uint32_t first_axis,
                            uint32_t second_axis) {
  return RenumberAxes(std::move(choices), rank, [&](uint32_t index) {
    return index == first_axis ? second_axis : index == second_axis ? first_axis : index;
  });
}

std::vector<int64_t> ListSimplerValues(const Choice& choice) {
  std::vector<int64_t> values = ListCommonValues(choice);
  auto bisection_values = rc::shrink::towards(choice.value, choice.simplest);
  while (const auto value = bisection_values.next()) values.push_back(*value);
  const auto distance = [&](int64_t candidate) {
    return std::pair(std::abs(candidate - choice.simplest), -candidate);
  };
  std::erase_if(values,
                [&](int64_t candidate) { return distance(candidate) >= distance(choice.value); });
  NormalizeCandidates(choice, values);
  return values;
}

std::vector<int64_t> ListAlternativeValues(const Choice& choice) {
  std::vector<int64_t> values = ListCommonValues(choice);
  const int64_t value = choice.value;
  values.insert(values.end(),
                {choice.low, value - 1, value + 1, value / 2, 2 * value, 2 * value + 1});
  if (choice.kind != ChoiceKind::kSize) values.push_back(choice.high);
  NormalizeCandidates(choice, values);
  return values;
}

double ComputeComplexity(const ChoiceSequence& choices) {
  double total = 0;
  for (const Choice& choice : choices) {
    if (choice.value == choice.simplest || choice.kind == ChoiceKind::kFillMode ||
        choice.kind == ChoiceKind::kSeed)
      continue;
    const auto distance = static_cast<double>(std::abs(choice.value - choice.simplest));
    double cost = choice.kind == ChoiceKind::kRank   ? 4 * distance
                  : choice.kind == ChoiceKind::kSize ? 0.5 + 2 * std::log2(1 + distance)
                                                     : 1 + std::log2(1 + distance) / 4;
    if (choice.value < choice.simplest) cost += 0.01;
    // Breaks ties so that non-default values end up on later axes and earlier operands.
    total += cost * (1 - 1e-4 * choice.key.axis.index + 1e-5 * choice.key.operand +
                     1e-8 * (choice.key.site % 256));
  }
  return total;
}

}  // namespace autoscan
