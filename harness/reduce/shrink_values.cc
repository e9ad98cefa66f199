// Shrinks the elements of a case whose structure is already minimal.
#include <cmath>

#include "harness/reduce/shrink.h"

namespace autoscan {
namespace {

using Values = std::vector<long double>;

// A larger input stays generated, since its seed describes it in one line.
constexpr int64_t kMaxExplicitElements = 1024;
constexpr size_t kMaxIndividuallyShrunkElements = 64;
// Each chunk costs a pass over the whole tensor.
constexpr size_t kMaxChunkCount = 2048;

class ValueShrinker {
 public:
  ValueShrinker(Case& best, size_t input, InterestingnessTest& interestingness)
      : best_(best),
        input_(input),
        interestingness_(interestingness),
        values_(WidenElements<long double>(best.inputs[input].data())) {}

  void Run() {
    if (TryAscendingValues()) return;
    for (size_t length = values_.size(); length > values_.size() / kMaxChunkCount; length /= 2) {
      for (size_t first = 0; first < values_.size() && !interestingness_.IsBudgetExhausted();
           first += length)
        TryChunkOfOnes(first, length);
    }
    if (std::ssize(values_) - std::ranges::count(values_, 1) >
        int64_t{kMaxIndividuallyShrunkElements})
      return;
    for (size_t i = 0; i < values_.size(); ++i) SimplifyElement(i);
  }

 private:
  bool TryValues(const Values& values) {
    Case candidate = best_;
    Operand& input = candidate.inputs[input_];
    Tensor tensor = MakeTensor(input.dtype, input.shape, values);
    if (input.fill.domain) RestrictToDomain(tensor, *input.fill.domain);
    if (tensor == input.data()) return true;
    input.SetData(std::move(tensor));
    if (interestingness_.TestCandidate(candidate) != TestOutcome::kFails) return false;
    values_ = WidenElements<long double>(input.data());
    best_ = std::move(candidate);
    return true;
  }

  // With 1, 2, 3 in the first input and 10, 20, 30 in the second, a reader can trace each output
  // element to its inputs.
  bool TryAscendingValues() {
    const long double step = input_ == 1 && values_.size() <= 12 ? 10 : 1;
    Values values(values_.size());
    for (size_t i = 0; i < values.size(); ++i)
      values[i] = step * static_cast<long double>(i % 100 + 1);
    return TryValues(values);
  }

  void TryChunkOfOnes(size_t first, size_t length) {
    Values values = values_;
    std::ranges::fill(std::span(values).subspan(first, std::min(length, values.size() - first)), 1);
    TryValues(values);
  }

  bool TryElement(size_t index, long double value) {
    Values values = values_;
    values[index] = value;
    return TryValues(values);
  }

  void SimplifyElement(size_t index) {
    const long double value = values_[index];
    for (const long double simple_value : {1, 2, -1, -2, 0}) {
      if (value == simple_value || TryElement(index, simple_value)) return;
    }
    if (!std::isfinite(value)) return;
    // Bisects for the failing exponent nearest to 0, which shows where the failure begins.
    int passing_exponent = 0;
    int failing_exponent = std::ilogb(value);
    const auto scaled = [&](int exponent) {
      return std::scalbn(value, exponent - std::ilogb(value));
    };
    while (std::abs(failing_exponent - passing_exponent) > 1) {
      const int middle = (passing_exponent + failing_exponent) / 2;
      (TryElement(index, scaled(middle)) ? failing_exponent : passing_exponent) = middle;
    }
    const long double current = values_[index];
    const long double power = std::copysign(std::scalbn(1.0L, failing_exponent), current);
    for (const long double rounded : {power, power + 1, std::round(current),
                                      std::round(current * 4) / 4, std::round(current * 10) / 10}) {
      if (TryElement(index, rounded)) return;
    }
  }

  Case& best_;
  size_t input_;
  InterestingnessTest& interestingness_;
  Values values_;
};

}  // namespace

Case ShrinkValues(Case failing, InterestingnessTest& interestingness) {
  for (size_t i = 0; i < failing.inputs.size(); ++i) {
    const Operand& input = failing.inputs[i];
    if (!input.is_present ||
        (input.has_generated_data && CountElements(input.shape) > kMaxExplicitElements))
      continue;
    failing.inputs[i].SetData(input.data());
    if (HasFreeData(failing, i)) ValueShrinker(failing, i, interestingness).Run();
  }
  return failing;
}

}  // namespace autoscan
