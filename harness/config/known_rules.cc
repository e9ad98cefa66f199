#include "harness/config/known_rules.h"

#include <fnmatch.h>

#include <algorithm>
#include <chrono>
#include <sstream>

#include "harness/config/cpu_features.h"
#include "harness/core/row_major_case.h"
#include "harness/core/single_node_cases.h"
#include "ops/definitions/registry.h"
#include "ops/json/case_json.h"
#include "ops/json/json_cursor.h"

namespace autoscan {
namespace {

std::chrono::year_month_day ReadDate(const JsonCursor& field) {
  // GCC 13 has no std::chrono::parse.
  int year = 0;
  unsigned month = 0;
  unsigned day = 0;
  char separator = 0;
  std::istringstream(field.GetString()) >> year >> separator >> month >> separator >> day;
  const std::chrono::year_month_day date{std::chrono::year(year), std::chrono::month(month),
                                         std::chrono::day(day)};
  if (!date.ok() || fmt::format("{:04}-{:02}-{:02}", year, month, day) != field.GetString())
    field.ThrowTypeError("a date such as \"2030-12-31\"");
  return date;
}

bool IsValueFailure(FailureKind kind) { return IsSameFailureClass(kind, FailureKind::kWrongValue); }

std::vector<std::string> ReadStrings(const JsonCursor& rule, std::string_view key) {
  std::vector<std::string> strings;
  if (const auto field = rule.Find(key)) {
    for (const JsonCursor& item : field->GetOneOrMoreItems()) strings.push_back(item.GetString());
  }
  return strings;
}

std::shared_ptr<const std::vector<PassingCase>> ReadPassingCases(const JsonCursor& rule) {
  auto cases = std::make_shared<std::vector<PassingCase>>();
  if (const auto passes = rule.Find("passes")) {
    for (const JsonCursor& item : passes->GetItems()) {
      item.AllowKeys({"case", "kernel"});
      const auto kernel = item.Find("kernel");
      cases->push_back({ReadCase(item["case"]), kernel ? kernel->GetString() : ""});
    }
  }
  return cases;
}

// The first two comparisons are cheap, and nearly always decide.
bool IsSameCase(const Case& a, const Case& b) {
  return a.inputs.size() == b.inputs.size() &&
         std::ranges::equal(a.inputs, b.inputs, {}, &Operand::shape, &Operand::shape) &&
         ToJson(a) == ToJson(b);
}

KnownRule ReadRule(const JsonCursor& field, const RuleNames& names) {
  field.AllowKeys({"backend", "op", "kind", "when", "message", "reason", "version", "link",
                   "expires", "taints", "max_error", "intermittent", "cpu", "device", "passes"});
  // A rule without these keys would hide faults that nobody has examined.
  for (const char* key : {"backend", "op"}) field[key];
  // Not nested braces: GCC 16 destroys the first member twice if a later initializer throws.
  KnownRule rule;
  rule.info.reason = field["reason"].GetString();
  rule.scope = ReadRuleScope(field, names);
  if (rule.info.reason.find_first_not_of(" \t\r\n") == std::string::npos) {
    field["reason"].Fail("say why the divergence is accepted");
  }
  for (const JsonCursor& kind : field["kind"].GetOneOrMoreItems()) {
    rule.kinds.push_back(static_cast<FailureKind>(kind.GetEnumIndex("kind", kFailureKindNames)));
  }
  rule.versions = ReadStrings(field, "version");
  rule.devices = ReadStrings(field, "device");
  if (const auto features = field.Find("cpu")) {
    for (const JsonCursor& feature : features->GetOneOrMoreItems())
      rule.cpu_features.emplace_back(
          ListCpuFeatureNames()[feature.GetEnumIndex("CPU feature", ListCpuFeatureNames())]);
  }
  if (const auto message = field.Find("message")) rule.message = message->GetString();
  if (const auto max_error = field.Find("max_error")) {
    rule.max_error = max_error->GetReal();
    if (!(rule.max_error > 0)) max_error->ThrowTypeError("a relative error above 0");
    if (!std::ranges::any_of(rule.kinds, IsValueFailure))
      max_error->Fail(R"(only the kinds "wrong-value" and "inaccurate" have an error to limit)");
  }
  if (const auto intermittent = field.Find("intermittent"))
    rule.is_intermittent = intermittent->GetBool();
  rule.passing_cases = ReadPassingCases(field);
  if (const auto taints = field.Find("taints")) rule.taints_process = taints->GetBool();
  if (const auto link = field.Find("link")) rule.info.link = link->GetString();
  if (const auto expires = field.Find("expires")) {
    const auto today = std::chrono::floor<std::chrono::days>(std::chrono::system_clock::now());
    rule.info.is_expired = std::chrono::sys_days(ReadDate(*expires)) < today;
    rule.info.expires = expires->GetString();
  }
  const auto when = field.Find("when");
  rule.info.when = when ? when->GetString() : "true";
  if (!when) return rule;
  rule.when.emplace(when->GetString(), when->location());
  CheckOperatorLiterals(*rule.when, rule.scope, names);
  const auto op = std::ranges::find(GetOperators(), rule.scope.ops[0], &Operator::name);
  if (rule.scope.ops.size() == 1 && op != GetOperators().end()) {
    const std::string_view missing_name = rule.when->FindMissingName(*op);
    if (!missing_name.empty()) when->Fail(fmt::format("{} has no {}", op->name, missing_name));
  }
  return rule;
}

// The rules that pass `filter` and match `test_case` or one of its nodes.
template <typename Filter>
std::vector<const KnownRule*> SelectMatchingRules(const std::vector<KnownRule>& rules,
                                                  const Case& test_case, std::string_view kernel,
                                                  const Filter& filter) {
  const std::string op = test_case.name();
  std::vector<Case> node_cases;
  const auto matches_case = [&](const KnownRule& rule) {
    if (rule.scope.Contains(op)) return rule.MatchesCondition(test_case, kernel);
    for (size_t i = 0; i < test_case.nodes.size(); ++i) {
      if (!rule.scope.Contains(test_case.nodes[i].op->name)) continue;
      if (node_cases.empty()) node_cases = SplitIntoSingleNodeCases(test_case);
      if (rule.MatchesCondition(node_cases[i], kernel)) return true;
    }
    return false;
  };
  std::vector<const KnownRule*> matching_rules;
  for (const KnownRule& rule : rules) {
    if (filter(rule) && matches_case(rule)) matching_rules.push_back(&rule);
  }
  return matching_rules;
}

// Matches the case that failed, which may be the row-major variant of `test_case`.
template <typename Filter>
std::vector<const KnownRule*> SelectRulesForFailure(const std::vector<KnownRule>& rules,
                                                    const Case& test_case, const Verdict& failure,
                                                    const Filter& filter) {
  return failure.is_row_major_rerun
             ? SelectMatchingRules(rules, MakeRowMajorCase(test_case), failure.kernel, filter)
             : SelectMatchingRules(rules, test_case, failure.kernel, filter);
}

}  // namespace

KnownRules::KnownRules(const SourceFile& file, const RuleNames& names) {
  const Json json = ParseJson(file.text, file.name);
  const JsonCursor document(json, file.name);
  document.AllowKeys({"format", "rules"});
  CheckFormat(document);
  for (const JsonCursor& rule : document["rules"].GetItems()) {
    rules_.push_back(ReadRule(rule, names));
    rules_.back().info.index = std::ssize(rules_) - 1;
  }
}

bool KnownRule::MatchesSymptom(const Verdict& failure) const {
  const bool is_value_failure = IsValueFailure(failure.kind);
  // One fault can be grossly wrong on some data and slightly inaccurate on other data.
  return std::ranges::any_of(kinds,
                             [&](FailureKind kind) {
                               return kind == failure.kind ||
                                      (kind == FailureKind::kWrongValue && is_value_failure);
                             }) &&
         failure.message.contains(message) &&
         (!is_value_failure || failure.relative_error <= max_error);
}

KnownRules KnownRules::SelectForBackend(const BackendConfig& backend,
                                        const BackendEnvironment& environment) const {
  const auto matches_version = [&](const std::string& glob) {
    // `accept` writes the version as JSON, without escaping the characters of a glob.
    return SerializeJson(glob) == SerializeJson(environment.version) ||
           fnmatch(glob.c_str(), environment.version.c_str(), 0) == 0 ||
           environment.version.starts_with(glob + '.');
  };
  const auto matches_device = [&](const std::string& device) {
    return environment.description.contains(device);
  };
  KnownRules selected;
  std::ranges::copy_if(rules_, std::back_inserter(selected.rules_), [&](const KnownRule& rule) {
    return rule.scope.Contains(backend) &&
           (rule.versions.empty() || std::ranges::any_of(rule.versions, matches_version)) &&
           (rule.devices.empty() || std::ranges::any_of(rule.devices, matches_device)) &&
           std::ranges::all_of(rule.cpu_features, HasCpuFeature);
  });
  return selected;
}

KnownRules KnownRules::SelectHangAndCorruptionRules() const {
  KnownRules selected;
  std::ranges::copy_if(rules_, std::back_inserter(selected.rules_), [](const KnownRule& rule) {
    return rule.taints_process || std::ranges::contains(rule.kinds, FailureKind::kHang);
  });
  return selected;
}

std::vector<const KnownRule*> KnownRules::SelectForOperator(std::string_view op) const {
  std::vector<const KnownRule*> selected;
  for (const KnownRule& rule : rules_) {
    if (rule.scope.Contains(op)) selected.push_back(&rule);
  }
  return selected;
}

std::vector<const KnownRule*> KnownRules::FindMatchingRules(const Case& test_case,
                                                            const Verdict& failure) const {
  if (FindRuleThatExpectsPass(test_case, failure.kernel) != nullptr) return {};
  // The later nodes of a graph can amplify an operator's error without limit.
  Verdict node_failure = failure;
  node_failure.relative_error = 0;
  return SelectRulesForFailure(rules_, test_case, failure, [&](const KnownRule& rule) {
    return !rule.is_intermittent &&
           rule.MatchesSymptom(test_case.nodes.size() == 1 || rule.scope.Contains(test_case.name())
                                   ? failure
                                   : node_failure);
  });
}

const KnownRule* KnownRules::FindIntermittentRule(const Case& test_case,
                                                  const Verdict& failure) const {
  const auto rules = SelectRulesForFailure(rules_, test_case, failure, [&](const KnownRule& rule) {
    return rule.is_intermittent && !rule.info.is_expired && rule.MatchesSymptom(failure);
  });
  return rules.empty() ? nullptr : rules[0];
}

const KnownRule* KnownRules::FindRuleThatExpectsPass(const Case& test_case,
                                                     std::string_view kernel) const {
  const auto is_stored_case = [&](const PassingCase& stored) {
    return stored.kernel == kernel && IsSameCase(stored.test_case, test_case);
  };
  const auto found = std::ranges::find_if(rules_, [&](const KnownRule& rule) {
    return std::ranges::any_of(*rule.passing_cases, is_stored_case);
  });
  return found == rules_.end() ? nullptr : &*found;
}

std::vector<Case> KnownRules::ListPassingCases(std::string_view op) const {
  std::vector<Case> cases;
  for (const KnownRule& rule : rules_) {
    for (const PassingCase& stored : *rule.passing_cases) {
      if (!rule.info.is_expired && stored.test_case.name() == op) cases.push_back(stored.test_case);
    }
  }
  return cases;
}

const KnownRule* KnownRules::FindHangRule(const Case& test_case) const {
  const auto rules = SelectMatchingRules(rules_, test_case, "", [](const KnownRule& rule) {
    return std::ranges::contains(rule.kinds, FailureKind::kHang) && !rule.info.is_expired &&
           !rule.is_intermittent && rule.message.empty() &&
           !(rule.when && rule.when->UsesName("kernel"));
  });
  return rules.empty() ? nullptr : rules[0];
}

bool KnownRules::TaintsProcess(const Case& test_case, const std::string& kernel) const {
  return !SelectMatchingRules(rules_, test_case, kernel, [](const KnownRule& rule) {
            return rule.taints_process;
          }).empty();
}

const KnownRule* KnownRules::FindActiveRule(const Case& test_case, const Verdict& failure) const {
  for (const KnownRule* rule : FindMatchingRules(test_case, failure)) {
    if (!rule->info.is_expired) return rule;
  }
  return nullptr;
}

std::string RemovePassingCases(const SourceFile& file) {
  Json json = ParseJson(file.text, file.name);
  for (Json& member : json) {
    if (!member.is_array()) continue;
    for (Json& rule : member) rule.erase("passes");
  }
  return SerializeJson(json);
}

}  // namespace autoscan
