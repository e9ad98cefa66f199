#include "harness/triage/value_range.h"

#include <fmt/format.h>

#include <cmath>
#include <string>

namespace autoscan {
namespace {

constexpr int kBisectionSteps = 40;

struct ElementLocation {
  size_t input_index;
  size_t element_index;
  double value;
};

// The last failing value on the way from the element's value to `limit`, or nothing if `limit`
// fails too.
std::optional<double> FindBoundary(Case test_case, const ElementLocation& location, double limit,
                                   InterestingnessTest& interestingness) {
  Operand& input = test_case.inputs[location.input_index];
  std::vector<long double> values = WidenElements<long double>(input.data());
  const auto fails = [&](double value) {
    values[location.element_index] = value;
    input.SetData(MakeTensor(input.dtype, input.shape, values));
    return interestingness.TestCandidate(test_case) == TestOutcome::kFails;
  };
  if (fails(limit)) return std::nullopt;
  double failing = location.value;
  double passing = limit;
  for (int step = 0; step < kBisectionSteps; ++step) {
    // The midpoint on a logarithmic scale, since the limit may be 300 orders of magnitude away.
    const auto middle = static_cast<double>(
        RoundToDtype(input.dtype, std::sinh((std::asinh(failing) + std::asinh(passing)) / 2)));
    if (middle == failing || middle == passing) break;
    (fails(middle) ? failing : passing) = middle;
  }
  // The shortest decimal between the two.
  for (int digits = 1; digits < 17; ++digits) {
    const double rounded =
        std::strtod(fmt::format("{:.{}g}", (failing + passing) / 2, digits).c_str(), nullptr);
    if (rounded != passing && (rounded - failing) / (passing - failing) >= 0 &&
        (rounded - failing) / (passing - failing) < 1)
      return rounded;
  }
  return failing;
}

}  // namespace

std::optional<ValueRange> FindFailingValueRange(const Case& reproducer,
                                                InterestingnessTest& interestingness) {
  std::vector<ElementLocation> locations;
  for (size_t input_index = 0; input_index < reproducer.inputs.size(); ++input_index) {
    const Operand& input = reproducer.inputs[input_index];
    if (!input.is_present || !HasFreeData(reproducer, input_index)) continue;
    const std::vector<double> values = WidenElements<double>(input.data());
    for (size_t i = 0; i < values.size() && locations.size() < 2; ++i) {
      if (values[i] != 1) locations.push_back({input_index, i, values[i]});
    }
  }
  if (locations.size() != 1 || !std::isfinite(locations[0].value)) return std::nullopt;
  const ElementLocation& location = locations[0];
  const DtypeInfo& info = GetDtypeInfo(reproducer.inputs[location.input_index].dtype);
  const auto low =
      FindBoundary(reproducer, location, static_cast<double>(info.lowest), interestingness);
  const auto high =
      low ? FindBoundary(reproducer, location, static_cast<double>(info.highest), interestingness)
          : std::nullopt;
  if (!high) return std::nullopt;
  return ValueRange{location.input_index, *low, *high};
}

}  // namespace autoscan
