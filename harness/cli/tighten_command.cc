// The `tighten` command, which adds error limits and stored passing cases to existing rules.
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "harness/cli/commands.h"
#include "harness/rules/rule_evidence.h"
#include "harness/rules/rule_file.h"
#include "reports/model/text.h"

namespace autoscan {
namespace {

constexpr int64_t kDefaultPoolSize = 8000;
constexpr double kDefaultSecondsPerOperator = 10;
// A rule may cover dozens of operators, so each stores fewer cases than `accept` does.
constexpr size_t kMaxStoredPassesPerRule = 24;

// Only wrong values need a guard: a rule for any other kind limits its symptom already.
bool NeedsGuard(const KnownRule& rule) {
  const auto is_value_failure = [](FailureKind kind) {
    return IsSameFailureClass(kind, FailureKind::kWrongValue);
  };
  return std::ranges::any_of(rule.kinds, is_value_failure) && !rule.is_intermittent &&
         !rule.info.is_expired;
}

struct RuleMeasurement {
  size_t failure_count = 0;
  size_t pass_count = 0;
  std::optional<double> error_limit = 0;  // Nothing if some operator's errors allow no limit.
  std::vector<Json> passes_by_operator;

  void Add(const RuleEvidence& evidence) {
    failure_count += evidence.failures.size();
    pass_count += evidence.passes.size();
    const std::optional<double> limit = evidence.failures.empty() ? 0 : evidence.ChooseErrorLimit();
    error_limit = error_limit && limit ? std::max(error_limit, limit) : std::nullopt;
    passes_by_operator.push_back(evidence.SelectPassingCases(kMaxStoredPassesPerRule));
  }

  // Takes from the operators in turn, and at least one case from each.
  void ApplyTo(OrderedJson& rule) const {
    if (error_limit > 0 && !rule.contains("max_error")) rule["max_error"] = *error_limit;
    OrderedJson passes = OrderedJson::array();
    for (size_t i = 0; i < kMaxStoredPassesPerRule && passes.size() < kMaxStoredPassesPerRule;
         ++i) {
      for (const Json& cases : passes_by_operator) {
        if (i < cases.size()) passes.push_back(OrderedJson(cases[i]));
      }
    }
    if (!passes.empty()) rule["passes"] = std::move(passes);
  }
};

}  // namespace

ExitStatus RunTightenCommand(const Arguments& arguments) {
  if (arguments.known.empty())
    throw InputError("--known is missing; it names the rules to tighten");
  const ScanConfig config = MakeScanConfig(arguments);
  const ScanContext context(config);
  std::vector<SkippedItem> skipped_items;
  std::deque<Backend> backends = OpenBackends(context, arguments.backends, skipped_items);
  const PoolLimits limits{arguments.cases.value_or(kDefaultPoolSize),
                          Seconds(arguments.seconds.value_or(kDefaultSecondsPerOperator))};

  std::map<int64_t, RuleMeasurement> measurements;
  for (Backend& backend : backends) {
    for (const std::string& op : ListRequestedOperators(arguments, context)) {
      std::vector<const KnownRule*> rules = backend.known_rules().SelectForOperator(op);
      std::vector<std::string> hang_conditions;
      for (const KnownRule* rule : rules) {
        if (std::ranges::contains(rule->kinds, FailureKind::kHang))
          hang_conditions.push_back(fmt::format("({})", rule->info.when));
      }
      std::erase_if(rules, [](const KnownRule* rule) { return !NeedsGuard(*rule); });
      if (rules.empty()) continue;
      const std::vector<SampledCase> pool = SampleCasePool(
          context, backend, op, limits, fmt::format("{}", fmt::join(hang_conditions, " or ")));
      for (const KnownRule* rule : rules)
        measurements[rule->info.index].Add(CollectRuleEvidence(pool, *rule));
    }
  }

  const Json document = ParseJson(config.known.text, config.known.name);
  std::vector<std::string> rules;
  for (const JsonCursor& item : JsonCursor(document, config.known.name)["rules"].GetItems()) {
    OrderedJson rule = OrderedJson::object();
    for (const char* key : {"backend", "version", "device", "cpu", "op", "kind", "when"}) {
      if (item.json().contains(key)) rule[key] = OrderedJson(item.json()[key]);
    }
    rule.update(OrderedJson(item.json()));
    if (const auto measurement = measurements.find(std::ssize(rules));
        measurement != measurements.end()) {
      measurement->second.ApplyTo(rule);
      fmt::print(stderr, "rules[{}]: {} cases fail and {} pass\n", measurement->first,
                 measurement->second.failure_count, measurement->second.pass_count);
    }
    rules.push_back(FormatRule(rule));
  }
  if (measurements.empty())
    throw ScanError("no rule for wrong values applies to these backends and operators");
  fmt::print("{}", InsertRules({"the result", "{\"format\": 1, \"rules\": [\n]}\n"}, rules));
  return kExitSuccess;
}

}  // namespace autoscan
