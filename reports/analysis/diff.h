// Compares two reports.
#pragma once

#include <string>
#include <vector>

#include "reports/model/report.h"

namespace autoscan {

// Each list has one line of text per change.
struct ReportDiff {
  std::vector<std::string> added;  // Findings that only the second report has.
  std::vector<std::string> fixed;
  std::vector<std::string> unchecked;  // Findings that the second scan lacks, but did not test for.
  std::vector<std::string> rule_counts;  // The rules whose number of failing cases changed.
  std::vector<std::string> accuracy;
  std::vector<std::string> support;
  bool has_regression = false;  // True if an added finding is not known.
};

// The scans may differ in seed and case count. Differences that sampling explains are omitted.
ReportDiff DiffReports(const Report& before, const Report& after);

}  // namespace autoscan
