#include "harness/generate/draw_case.h"

#include <cmath>
#include <expected>

#include "harness/generate/build_case.h"
#include "ops/base/error.h"
#include "reference/bounds/wide_type.h"

namespace autoscan {
namespace {

// The arithmetic operations that a case may use per element of its element limit.
constexpr double kMaxOperationsPerElement = 32;
constexpr int kMaxResizeRounds = 24;
// The assumed size ratio of a case whose build threw SizeLimitError, and so has no known size.
constexpr double kUnknownSizeRatio = 16;
// A huge case may use about twice the memory of any other case, so the huge cases alone determine
// the peak memory of a scan.
constexpr double kMaxCaseBytes = 11 << 20;
constexpr double kMaxHugeCaseBytes = 24 << 20;

// Estimates the bytes needed to check `test_case`: two copies of each tensor's storage, the
// reference's wide values and error bounds, and a term proportional to the operation count.
double EstimateMemoryBytes(const Case& test_case) {
  double storage_bytes = 0;
  double wide_value_count = 0;
  int64_t max_axis_size = 0;
  for (const std::vector<Operand>* operands :
       {&test_case.inputs, &test_case.intermediates, &test_case.outputs}) {
    for (const Operand& operand : *operands) {
      storage_bytes +=
          2 * static_cast<double>(std::max<size_t>(GetDtypeInfo(operand.dtype).byte_count, 4) *
                                  operand.storage.extent);
      wide_value_count += static_cast<double>(CountElements(operand.shape)) *
                          (operands == &test_case.inputs ? 2 : 3);
      for (const int64_t size : operand.shape) max_axis_size = std::max(max_axis_size, size);
    }
  }
  // Window and filter operators store their taps for each position on an axis.
  wide_value_count +=
      std::min(2 * test_case.operation_count, 16 * static_cast<double>(max_axis_size));
  return storage_bytes +
         wide_value_count * (RequiresLongDouble(test_case) ? sizeof(long double) : sizeof(double)) +
         2 * test_case.operation_count;
}

enum class BuildFailure : uint8_t {
  kRejected,  // BuildCase returned nullopt.
  kTooLarge,  // Smaller sizes may give a case.
};

struct BuildAttempt {
  std::expected<Case, BuildFailure> test_case;
  ChoiceSequence choices;  // After a failure, the choices made up to that failure.
};

// Returns the size of `test_case` as a multiple of `max_element_count`.
double ComputeSizeRatio(const Case& test_case, int64_t max_element_count) {
  double element_count = 0;
  for (const std::vector<Operand>* operands : {&test_case.inputs, &test_case.outputs}) {
    for (const Operand& operand : *operands) {
      // Gaps and padding cost less than elements, so the storage extent has a lower weight.
      element_count = std::max({element_count, CountElementsIgnoringZeroAxes(operand.shape),
                                static_cast<double>(operand.storage.extent) / 16});
    }
  }
  return std::max(element_count, test_case.operation_count / kMaxOperationsPerElement) /
         static_cast<double>(max_element_count);
}

std::expected<Case, BuildFailure> TryBuildCase(const Spec& spec, LayoutKinds layouts,
                                               ChoiceRecorder& recorder) {
  try {
    if (std::optional<Case> test_case = BuildCase(spec, layouts, recorder))
      return *std::move(test_case);
    return std::unexpected(BuildFailure::kRejected);
  } catch (const SizeLimitError&) {
    return std::unexpected(BuildFailure::kTooLarge);
  }
}

BuildAttempt RunBuild(const Spec& spec, LayoutKinds layouts, const ChoiceSequence& preset_choices,
                      RandomSource* random) {
  ChoiceRecorder recorder(preset_choices, random);
  BuildAttempt attempt{TryBuildCase(spec, layouts, recorder)};
  attempt.choices = std::move(recorder.choices());
  return attempt;
}

// Returns a random size choice that satisfies `predicate` and is not preset, or null if none does.
template <typename Predicate>
Choice* SampleSizeChoice(ChoiceSequence& choices, const ChoiceSequence& preset_choices,
                         RandomSource& random, const Predicate& predicate) {
  std::vector<Choice*> sizes;
  for (Choice& choice : choices) {
    if (choice.kind == ChoiceKind::kSize && predicate(choice) &&
        !std::ranges::contains(preset_choices, choice.key, &Choice::key)) {
      sizes.push_back(&choice);
    }
  }
  return sizes.empty() ? nullptr : sizes[random.SampleUniform(0, std::ssize(sizes) - 1)];
}

// Changes one size choice to move the case toward the size range of `random`. Returns false if the
// case was rejected, is already in range, or has no size that can change.
bool AdjustOneSize(BuildAttempt& attempt, const ChoiceSequence& preset_choices,
                   RandomSource& random, bool can_grow) {
  const auto& test_case = attempt.test_case;
  if (!test_case && test_case.error() == BuildFailure::kRejected) return false;
  const double max_bytes = random.is_huge ? kMaxHugeCaseBytes : kMaxCaseBytes;
  const double size_ratio = test_case
                                ? std::max(ComputeSizeRatio(*test_case, random.max_element_count),
                                           EstimateMemoryBytes(*test_case) / max_bytes)
                                : kUnknownSizeRatio;
  if (size_ratio > 1) {
    Choice* size =
        SampleSizeChoice(attempt.choices, preset_choices, random, [&](const Choice& choice) {
          return choice.value > std::max<int64_t>(choice.low, 1) &&
                 choice.value != random.long_axis_size;
        });
    if (size == nullptr) return false;
    size->value =
        std::max<int64_t>(static_cast<int64_t>(static_cast<double>(size->value) / size_ratio), 1);
    return true;
  }
  const int64_t element_count = GetMaxElementCount(*test_case);
  if (!can_grow || element_count == 0 || element_count >= random.min_element_count) return false;
  Choice* size = SampleSizeChoice(attempt.choices, preset_choices, random,
                                  [](const Choice& choice) { return choice.value < choice.high; });
  if (size == nullptr) return false;
  size->value = size->value * random.min_element_count / element_count + random.SampleUniform(1, 2);
  return true;
}

}  // namespace

std::optional<GeneratedCase> DrawCase(const Spec& spec, LayoutKinds layouts, RandomSource& random,
                                      const ChoiceSequence& preset_choices) {
  BuildAttempt attempt = RunBuild(spec, layouts, preset_choices, &random);
  // `random` still makes any new choice that an adjusted size introduces.
  const auto rebuild = [&] {
    attempt = RunBuild(spec, layouts, ChoiceSequence(std::move(attempt.choices)), &random);
  };
  if (random.long_axis_size != 0) {
    const auto allows_long_axis = [&](const Choice& choice) {
      return choice.high >= random.long_axis_size;
    };
    if (Choice* size =
            SampleSizeChoice(attempt.choices, preset_choices, random, allows_long_axis)) {
      size->value = random.long_axis_size;
      rebuild();
    }
  }
  for (int round = 0; round < kMaxResizeRounds &&
                      AdjustOneSize(attempt, preset_choices, random, round < kMaxResizeRounds / 3);
       ++round) {
    rebuild();
  }
  // A spec with fixed sizes may exceed kMaxRebuiltElements. A case is rejected for its size only if
  // `random` chose one of the sizes.
  const bool has_random_size = SampleSizeChoice(attempt.choices, preset_choices, random,
                                                [](const Choice&) { return true; }) != nullptr;
  if (!attempt.test_case ||
      (has_random_size && ComputeSizeRatio(*attempt.test_case, kMaxRebuiltElements) > 1))
    return std::nullopt;
  return GeneratedCase{*std::move(attempt.test_case), std::move(attempt.choices)};
}

std::optional<GeneratedCase> RebuildCase(const Spec& spec, LayoutKinds layouts,
                                         const ChoiceSequence& choices) {
  BuildAttempt attempt = RunBuild(spec, layouts, choices, nullptr);
  if (!attempt.test_case || ComputeSizeRatio(*attempt.test_case, kMaxRebuiltElements) > 1)
    return std::nullopt;
  return GeneratedCase{*std::move(attempt.test_case), std::move(attempt.choices)};
}

}  // namespace autoscan
