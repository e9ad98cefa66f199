// The `accept` command, which drafts known-divergence rules from the findings of a report.
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "harness/cli/commands.h"
#include "harness/rules/rule_file.h"
#include "ops/base/file.h"
#include "reports/model/text.h"
#include "reports/writers/report_directory.h"
#include "reports/writers/report_json.h"

namespace autoscan {
namespace {

// A failure that a rule misses once in this many cases makes 1 default scan in 20 fail.
constexpr int64_t kDefaultPoolSize = 40000;
constexpr double kDefaultSecondsPerOperator = 30;

std::vector<const Finding*> SelectFindings(const Report& report, const Arguments& arguments) {
  std::vector<const Finding*> new_findings = SortBySeverity(report.findings);
  new_findings.resize(report.CountNewFindings());
  if (arguments.ids.empty()) return new_findings;
  Names ids;
  for (const Finding* finding : new_findings) ids.push_back(finding->id);
  std::vector<const Finding*> selected;
  for (const std::string& id : SplitList(arguments.ids))
    selected.push_back(new_findings[RequireName("new finding", id, ids)]);
  return selected;
}

// The settings under which the report's scan ran, with another seed. The command line takes
// precedence.
ScanConfig MakeDraftingConfig(Arguments arguments, const Report& report) {
  const auto get_replay_option = [&](std::string_view name) {
    const auto option = std::ranges::find(report.replay_options, name);
    return report.replay_options.end() - option > 1 ? option[1] : "";
  };
  if (arguments.specs.empty()) arguments.specs = get_replay_option("--specs");
  if (arguments.config.empty()) arguments.config = get_replay_option("--config");
  if (const double timeout = std::strtod(get_replay_option("--timeout").c_str(), nullptr);
      !arguments.timeout && timeout > 0)
    arguments.timeout = timeout;
  if (!std::filesystem::exists(arguments.known)) arguments.known.clear();
  arguments.seed = GenerateRandomBits(report.seed, 0);
  arguments.where = report.where;
  arguments.reference = report.reference;
  arguments.strict = report.strict;
  return MakeScanConfig(arguments);
}

DraftedRules DraftAllRules(const Report& report, const Arguments& arguments) {
  const std::vector<const Finding*> selected = SelectFindings(report, arguments);
  if (selected.empty()) throw InputError("the report has no new finding to accept");
  std::map<std::pair<std::string, std::string>, std::vector<const Finding*>> by_target;
  for (const Finding* finding : selected)
    by_target[{finding->backend, finding->op}].push_back(finding);

  const ScanConfig config = MakeDraftingConfig(arguments, report);
  const PoolLimits limits{arguments.cases.value_or(kDefaultPoolSize),
                          Seconds(arguments.seconds.value_or(kDefaultSecondsPerOperator))};
  DraftedRules all;
  for (const auto& [target, accepted] : by_target) {
    std::vector<const Finding*> declined;
    for (const Finding& finding : report.findings) {
      if (!finding.is_known && std::pair(finding.backend, finding.op) == target &&
          !std::ranges::contains(accepted, &finding))
        declined.push_back(&finding);
    }
    DraftedRules drafted = DraftRules(config, accepted, declined, limits);
    for (const std::string& note : drafted.notes) fmt::print(stderr, "{}\n", SanitizeText(note));
    std::ranges::move(drafted.rules, std::back_inserter(all.rules));
    std::ranges::move(drafted.refusals, std::back_inserter(all.refusals));
  }
  return all;
}

}  // namespace

ExitStatus RunAcceptCommand(const Arguments& arguments) {
  const Report report =
      ReadReport(arguments.operands.empty() ? kDefaultOutputDirectory : arguments.operands[0]);
  DraftedRules drafted = DraftAllRules(report, arguments);
  for (const std::string& refusal : drafted.refusals)
    fmt::print(stderr, "autoscan: no rule for {}\n", SanitizeText(refusal));
  if (drafted.rules.empty()) return kExitGateFailure;

  std::vector<std::string> rules;
  std::vector<std::string> summaries;
  for (OrderedJson& rule : drafted.rules) {
    rule["reason"] = arguments.reason;
    if (!arguments.link.empty()) rule["link"] = arguments.link;
    if (!arguments.expires.empty()) rule["expires"] = arguments.expires;
    rules.push_back(FormatRule(rule));
    rule.erase("passes");
    summaries.push_back(rule.dump(-1, ' ', false, OrderedJson::error_handler_t::replace));
  }
  const SourceFile empty_file = {"the draft", "{\"format\": 1, \"rules\": [\n]}\n"};
  if (arguments.reason.empty()) {
    fmt::print("{}", InsertRules(empty_file, rules));
    throw InputError(
        "--reason is missing, so no rule was written; pass --reason, and --ids to select the "
        "findings that it applies to");
  }
  const SourceFile file = std::filesystem::exists(arguments.known)
                              ? SourceFile{arguments.known, ReadTextFile(arguments.known)}
                              : empty_file;
  ScanConfig config = MakeDraftingConfig(arguments, report);
  config.known = {file.name, InsertRules(file, rules)};
  // Parses the new text, so that a file that autoscan cannot read is never written.
  const ScanContext parsed(config);
  if (arguments.known.empty()) {
    fmt::print("{}", config.known.text);
  } else {
    ReplaceFile(std::filesystem::weakly_canonical(arguments.known), config.known.text);
    for (const std::string& summary : summaries) fmt::print("{}\n", SanitizeText(summary));
    fmt::print("Added {} to {}.\n", FormatCount(std::ssize(rules), "rule"),
               SanitizeText(arguments.known));
  }
  return drafted.refusals.empty() ? kExitSuccess : kExitGateFailure;
}

}  // namespace autoscan
