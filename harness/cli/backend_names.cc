#include "harness/cli/backend_names.h"

#include <algorithm>

#include "ops/base/error.h"

namespace autoscan {
namespace {

// Allows one edit in every three characters, and two edits at most.
bool IsLikelyMisspelling(std::string_view name, std::string_view known_name) {
  return ComputeEditDistance(name, known_name) <= std::min<size_t>(known_name.size() / 3, 2);
}

// A scan of everything must not skip a kernel silently. A scan that selects its operators or cases
// needs no spec for the backend's other kernels, so there an unknown offer is an error only if it
// appears to stand for a known or a selected operator.
void CheckOffers(const std::vector<std::string>& offers, const Arguments& arguments,
                 const ScanContext& context) {
  const Names& known_names = context.rule_names().ops;
  const bool scans_everything =
      arguments.ops.empty() && arguments.model.empty() && arguments.operands.empty();
  std::vector<std::string> missing_operators;
  if (!arguments.ops.empty()) missing_operators = ListRequestedOperators(arguments, context);
  std::erase_if(missing_operators,
                [&](const std::string& op) { return std::ranges::contains(offers, op); });
  for (const std::string& offer : offers) {
    if (std::ranges::contains(known_names, offer)) continue;
    const auto is_misspelled = [&](const std::string& op) {
      return IsLikelyMisspelling(offer, op);
    };
    if (scans_everything || FindName(offer, known_names) ||
        std::ranges::any_of(missing_operators, is_misspelled)) {
      throw InputError(
          "the backend offers the {} (for your own operator or pattern, pass its spec with "
          "--specs, or select the other operators with --ops)",
          FormatUnknownName("operator", offer, known_names));
    }
  }
}

void CheckConditions(const BackendCapabilities& capabilities, const ScanContext& context) {
  Names known_names = context.rule_names().ops;
  known_names.insert(known_names.end(), capabilities.offers.begin(), capabilities.offers.end());
  for (const Waiver& waiver : capabilities.waivers) {
    if (waiver.when) waiver.when->CheckOperatorNames(known_names);
  }
  for (const auto& [op, constraints] : capabilities.operator_constraints) {
    if (!constraints.accepts.empty())
      Condition(constraints.accepts, "the backend's `accepts` for " + op)
          .CheckOperatorNames(known_names);
  }
}

}  // namespace

void CheckBackendNames(const std::deque<Backend>& backends, const Arguments& arguments,
                       const ScanContext& context) {
  for (const Backend& backend : backends) {
    WithErrorContext(backend.config().label, [&] {
      CheckOffers(backend.capabilities().offers, arguments, context);
      CheckConditions(backend.capabilities(), context);
    });
  }
}

}  // namespace autoscan
