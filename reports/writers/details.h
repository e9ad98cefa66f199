// The plain text that the writers share. `directory` is the report directory, to which the commands
// in the text refer.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "reports/analysis/finding_groups.h"
#include "reports/model/report.h"

namespace autoscan {

enum class DetailLevel : uint8_t { kBrief, kFull };

// Returns a text such as "3 FAILED, 1,997 ok (80 empty)".
std::string FormatCounts(const Counts& counts);
// Returns a text such as "1.15 (1.13 to 1.17)".
std::string FormatRatio(const Ratio& ratio);
// Returns one line for each reason, with the first `max_name_count` items that it applies to.
std::vector<std::string> ListSkippedItems(const Report& report, size_t max_name_count);

// Describes a case in one line, with the elements of each small input.
std::string FormatCaseWithData(const Case& test_case);
// Describes Finding::nearest_pass, which must be set, in one line.
std::string FormatNearestPass(const Finding& finding);
// Returns one sentence, also for an untriaged finding.
std::string DescribeFinding(const Finding& finding);

struct ConditionText {
  std::string condition;   // The validated condition, or "not determined" and the best candidate.
  std::string validation;  // The failure rates inside and outside the condition, if there is one.
};
// Both members are empty for an untriaged finding.
ConditionText FormatCondition(const Finding& finding);

// Returns labeled lines: the reproducer, the failure, its condition and the replay command. kFull
// adds the values, the log and the related cases.
std::string FormatFindingDetails(const Report& report, const Finding& finding,
                                 const std::filesystem::path& directory, DetailLevel level);

// Returns the operators of the findings, followed by the patterns attributed to them.
std::vector<std::string> ListGroupOperators(const FindingGroup& group);
int64_t CountGroupFailures(const FindingGroup& group);
// Returns the details of the first finding and the ids of the others. kFull adds the condition and
// the replay command of each.
std::string FormatGroupDetails(const Report& report, const FindingGroup& group,
                               const std::filesystem::path& directory, DetailLevel level);

}  // namespace autoscan
