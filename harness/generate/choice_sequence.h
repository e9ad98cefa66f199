// The choice sequence: each decision about a case is one integer choice, and a case is a pure
// function of its choices.
//
// The design follows Hypothesis. Shrinking mutates the sequence and builds the case again.
// RapidCheck supplies only the random number generator here, and one sequence of shrink candidates
// in choice_mutations.cc; its generator combinators are not used.
#pragma once

#include <rapidcheck/Random.h>

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

#include "ops/expression/value.h"

namespace autoscan {

// Identifies a choice independently of its index in the sequence, so the choice keeps its value
// when a mutation adds or removes other choices.
struct ChoiceKey {
  uint32_t site = 0;
  AxisId axis;
  // The 1-based operand number, for a choice that every operand makes, such as its layout.
  uint32_t operand = 0;

  bool operator==(const ChoiceKey&) const = default;
};

// Returns the key under which shape() records the size of `axis`.
constexpr ChoiceKey MakeSizeKey(AxisId axis) { return {axis.shape + 1, axis}; }

enum class ChoiceKind : uint8_t {
  kOption,
  kSize,
  kRank,  // The number of axes of the shape whose AxisId::shape is this key's site.
  kFillMode,
  kSeed,
};

struct Choice {
  ChoiceKey key;
  std::string_view name;  // The name of the spec expression that made the choice.
  ChoiceKind kind = ChoiceKind::kOption;
  int64_t low = 0;
  int64_t high = 0;
  int64_t simplest = 0;  // The value toward which the shrinker moves.
  int64_t value = 0;
  uint32_t column = 0;  // The column of the function call in the spec expression.
};

using ChoiceSequence = std::vector<Choice>;

// The random source of one case: RapidCheck's random number generator, plus a profile (size targets
// and probabilities) that correlates the choices of the case.
class RandomSource {
 public:
  // `case_index` selects the size class. `reuse_factor` is Spec::reuse.
  RandomSource(const rc::Random& random, int64_t case_index, int reuse_factor);

  // Every range [low, high] includes both limits.
  int64_t SampleUniform(int64_t low, int64_t high);
  bool SampleBernoulli(double probability);
  // Each value is 1.5 times as likely as the next higher value.
  int64_t SampleGeometric(int64_t low, int64_t high);
  // Each interval between two consecutive powers of 2 is equally likely.
  int64_t SampleLogUniform(int64_t low, int64_t high);
  // Samples an axis size, biased toward vector-width boundaries, and divides the remaining element
  // budget by that size.
  int64_t SampleDimension(int64_t low, int64_t high);

  template <typename T>
  void Shuffle(std::vector<T>& items) {
    for (size_t i = items.size(); i > 1; --i)
      std::swap(items[i - 1], items[SampleUniform(0, i - 1)]);
  }

  // The target range for the element count of the largest tensor.
  int64_t min_element_count = 0;
  int64_t max_element_count = 0;
  bool is_huge = false;
  // If nonzero, DrawCase sets one axis to this size after the first build.
  int64_t long_axis_size = 0;
  // The probability that sometimes() returns a value other than its default.
  double non_default_probability = 0;

 private:
  uint32_t GenerateBits();

  rc::Random random_;
  uint64_t buffered_bits_ = 0;
  bool has_buffered_bits_ = false;
  int64_t element_budget_ = 0;
  bool allows_empty_axes_ = false;
  bool prefers_distinct_sizes_ = false;
  uint64_t used_size_mask_ = 0;  // Bit i is set once the size i has been sampled.
};

// Makes choices and records them. A value comes from `preset_choices` if its key is there,
// otherwise from `random_source` if that is not null, and otherwise is the simplest value.
class ChoiceRecorder {
 public:
  ChoiceRecorder(const ChoiceSequence& preset_choices, RandomSource* random_source)
      : preset_choices_(preset_choices), random_source_(random_source) {
    choices_.reserve(96);
  }

  template <typename Sample>
  int64_t Choose(Choice choice, const Sample& sample) {
    const auto preset = std::ranges::find(preset_choices_, choice.key, &Choice::key);
    const int64_t value = choice.low == choice.high         ? choice.low
                          : preset != preset_choices_.end() ? preset->value
                          : random_source_ != nullptr
                              ? static_cast<int64_t>(sample(*random_source_))
                              : choice.simplest;
    choice.value = std::clamp(value, choice.low, choice.high);
    choice.simplest = std::clamp(choice.simplest, choice.low, choice.high);
    choices_.push_back(choice);
    return choice.value;
  }

  bool ChooseFlag(ChoiceKey key, std::string_view name, double probability) {
    return Choose({.key = key, .name = name, .high = 1},
                  [&](RandomSource& random) { return random.SampleBernoulli(probability); }) != 0;
  }

  // Null when a choice sequence is replayed.
  RandomSource* random_source() const { return random_source_; }
  ChoiceSequence& choices() { return choices_; }

 private:
  const ChoiceSequence& preset_choices_;
  RandomSource* random_source_;
  ChoiceSequence choices_;
};

}  // namespace autoscan
