#include "reports/writers/details.h"

#include <fmt/format.h>

#include <algorithm>

#include "reports/model/text.h"
#include "reports/writers/report_json.h"

namespace autoscan {
namespace {

constexpr int64_t kMaxDisplayedElementCount = 17;
constexpr size_t kMaxLinesPerField = 12;
constexpr size_t kMaxBriefIdCount = 3;

std::string FormatElementList(const Tensor& tensor) {
  return fmt::format("[{}]", fmt::join(FormatElements(tensor), " "));
}

bool IsSmall(const Shape& shape) { return CountElements(shape) <= kMaxDisplayedElementCount; }

// Returns "X = [1 2]" for each input that has a few elements.
std::vector<std::string> FormatSmallInputs(const Case& test_case) {
  std::vector<std::string> texts;
  for (const Operand& input : test_case.inputs) {
    if (input.is_present && IsSmall(input.shape) && CountElements(input.shape) != 0)
      texts.push_back(fmt::format("{} = {}", input.name, FormatElementList(input.data())));
  }
  return texts;
}

// Returns one labeled line, or "" if `content` is empty.
std::string FormatField(std::string_view label, std::string_view content) {
  return content.empty() ? "" : fmt::format("  {:<11}{}\n", label, SanitizeLine(content));
}

std::string FormatMultilineField(std::string_view label, std::string_view content,
                                 size_t max_line_count) {
  std::string text;
  for (size_t i = 0; i < max_line_count && !content.empty(); ++i) {
    const std::string_view first_line = content.substr(0, content.find('\n'));
    content.remove_prefix(std::min(first_line.size() + 1, content.size()));
    text += FormatField(text.empty() ? label : "", first_line);
  }
  return text;
}

std::string FormatConditionFields(const Finding& finding) {
  const ConditionText text = FormatCondition(finding);
  return FormatField("condition", text.condition) + FormatField("", text.validation);
}

std::string FormatValidation(const ConditionValidation& validation) {
  std::string text = fmt::format("{} of {} inside fail, {} of {} outside",
                                 FormatWithCommas(validation.inside_failure_count),
                                 FormatCount(validation.inside_count, "new case"),
                                 FormatWithCommas(validation.outside_failure_count),
                                 FormatWithCommas(validation.outside_count));
  if (validation.other_finding_count != 0) {
    text += fmt::format(", not counting {} of other findings",
                        FormatCount(validation.other_finding_count, "failure"));
  }
  return text;
}

std::string FormatEvidenceFields(const Finding& finding) {
  std::string text;
  if (finding.evidence && IsSmall(finding.evidence->heat_map.shape)) {
    if (IsSmall(finding.evidence->actual.shape))
      text += FormatField("actual", FormatElementList(finding.evidence->actual));
    text += FormatField("expected", FormatElementList(finding.evidence->expected));
  }
  return text + FormatMultilineField("log", finding.log, kMaxLinesPerField) +
         FormatField("kernel", finding.kernel);
}

std::string FormatRelatedCaseFields(const Finding& finding) {
  std::string text;
  if (finding.nearest_pass) text += FormatField("passing", FormatNearestPass(finding));
  for (const Case& variant : finding.variants)
    text += FormatField(finding.is_untriaged ? "example" : "variant", FormatCaseWithData(variant));
  text += FormatField("unfused", finding.unfused_outcome);
  if (finding.failing_node) text += FormatField("node", FormatCaseSummary(*finding.failing_node));
  text += FormatField("patterns", fmt::format("{}", fmt::join(finding.patterns, ", ")));
  std::string other_outcomes;
  for (const auto& [backend, outcome] : finding.other_backends)
    other_outcomes += fmt::format("{}{} {}", other_outcomes.empty() ? "" : ", ", backend, outcome);
  return text + FormatField("others", other_outcomes);
}

}  // namespace

std::string FormatCounts(const Counts& counts) {
  std::vector<std::string> parts;
  const auto add_count = [&](int64_t count, std::string_view label) {
    if (count != 0) parts.push_back(fmt::format("{} {}", FormatWithCommas(count), label));
  };
  const int64_t empty_count = counts.passed - counts.nonempty;
  add_count(counts.failed, "FAILED");
  add_count(counts.passed,
            empty_count == 0 ? "ok" : fmt::format("ok ({} empty)", FormatWithCommas(empty_count)));
  add_count(counts.known, "known");
  add_count(counts.undecided, "undecided");
  add_count(counts.unsupported, "n/a");
  add_count(counts.skipped, "not run");
  return parts.empty() ? "-" : fmt::format("{}", fmt::join(parts, ", "));
}

std::string FormatRatio(const Ratio& ratio) {
  return fmt::format("{:.2f} ({:.2f} to {:.2f})", ratio.value, ratio.low, ratio.high);
}

std::vector<std::string> ListSkippedItems(const Report& report, size_t max_name_count) {
  std::vector<std::string> reasons;
  std::map<std::string, std::vector<std::string>> names_by_reason;
  for (const SkippedItem& item : report.skipped_items) {
    if (!names_by_reason.contains(item.reason)) reasons.push_back(item.reason);
    names_by_reason[item.reason].push_back(item.name);
  }
  std::vector<std::string> lines;
  lines.reserve(reasons.size());
  for (const std::string& reason : reasons) {
    lines.push_back(
        fmt::format("{}: {}", FormatNameList(names_by_reason[reason], max_name_count), reason));
  }
  return lines;
}

std::string FormatCaseWithData(const Case& test_case) {
  const std::vector<std::string> inputs = FormatSmallInputs(test_case);
  return fmt::format("{}{}{}", FormatCaseSummary(test_case), inputs.empty() ? "" : ", with ",
                     fmt::join(inputs, ", "));
}

std::string FormatNearestPass(const Finding& finding) {
  const Case& passing_case = finding.nearest_pass.value();
  const std::string summary = FormatCaseSummary(passing_case);
  return summary == FormatCaseSummary(finding.reproducer) ? FormatCaseWithData(passing_case)
                                                          : summary;
}

std::string DescribeFinding(const Finding& finding) {
  if (!finding.is_untriaged) return finding.FormatDescription();
  return fmt::format("{} on {}: {} not triaged", finding.op, finding.backend,
                     FormatCount(finding.count, "failure"));
}

ConditionText FormatCondition(const Finding& finding) {
  if (finding.is_untriaged) return {};
  const std::string rates = finding.validation ? FormatValidation(*finding.validation) : "";
  if (!finding.condition.empty()) {
    return {finding.condition == "true" ? "none" : finding.condition,
            finding.validation ? rates : "not validated"};
  }
  if (finding.match_condition.empty()) return {"not determined"};
  return {"not determined; best candidate: " + finding.match_condition, rates};
}

std::string FormatFindingDetails(const Report& report, const Finding& finding,
                                 const std::filesystem::path& directory, DetailLevel level) {
  const bool is_full = level == DetailLevel::kFull;
  std::string text = FormatField("case", FormatCaseSummary(finding.reproducer));
  if (is_full) {
    for (const std::string& input : FormatSmallInputs(finding.reproducer))
      text += FormatField("", input);
  }
  text += FormatMultilineField("failure", finding.message, is_full ? kMaxLinesPerField : 1);
  if (is_full) text += FormatEvidenceFields(finding);
  text += FormatConditionFields(finding);
  if (is_full) text += FormatRelatedCaseFields(finding);
  return text + FormatField("replay", FormatReplayCommand(report, finding, directory));
}

std::vector<std::string> ListGroupOperators(const FindingGroup& group) {
  std::vector<std::string> ops;
  const auto add_operator = [&](const std::string& op) {
    if (!std::ranges::contains(ops, op)) ops.push_back(op);
  };
  for (const Finding* finding : group) add_operator(finding->op);
  for (const Finding* finding : group) std::ranges::for_each(finding->patterns, add_operator);
  return ops;
}

int64_t CountGroupFailures(const FindingGroup& group) {
  int64_t failure_count = 0;
  for (const Finding* finding : group) failure_count += finding->count;
  return failure_count;
}

std::string FormatGroupDetails(const Report& report, const FindingGroup& group,
                               const std::filesystem::path& directory, DetailLevel level) {
  std::string text = FormatFindingDetails(report, *group[0], directory, level);
  std::vector<std::string> brief_ids;
  for (const Finding* finding : std::span(group).subspan(1)) {
    if (level == DetailLevel::kBrief) {
      brief_ids.push_back(finding->id);
      continue;
    }
    text += FormatField("also in", fmt::format("{}, {}  [{}]", finding->op,
                                               FormatCount(finding->count, "case"), finding->id)) +
            FormatConditionFields(*finding) +
            FormatField("replay", FormatReplayCommand(report, *finding, directory));
  }
  return text + FormatField("also in", FormatNameList(brief_ids, kMaxBriefIdCount));
}

}  // namespace autoscan
