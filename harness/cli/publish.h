// The first and last steps of every command that produces a report.
#pragma once

#include <deque>

#include "harness/cli/arguments.h"
#include "harness/worker/backend.h"
#include "reports/writers/report_directory.h"

namespace autoscan {

// Returns a report with the parameters from `arguments` and `context`, and no results.
Report MakeEmptyReport(const Arguments& arguments, const ScanContext& context);

// Locks --out and removes its report. A command calls this before anything that can fail. A replay
// of a case file of that report uses the subdirectory "replay" instead.
ReportDirectory OpenReportDirectory(const Arguments& arguments);
// The same for `merge`, which keeps the report in --out if that is one of its shards.
ReportDirectory OpenMergeDirectory(const Arguments& arguments);

// Removes the report that a command would have replaced, after its command line or config file was
// rejected. `arguments` needs only `operands`, `out` and `config`. Ignores errors.
void RemoveOldReport(Arguments arguments);

// Returns the operators and patterns that --ops names individually, and not by a glob or a family.
std::set<std::string> ListNamedOperators(const Arguments& arguments, const ScanContext& context);

void PrintHeading(const Arguments& arguments, const std::string& heading,
                  const std::deque<Backend>& backends, const Report& report);
void PrintReport(const Arguments& arguments, const Report& report,
                 const ReportDirectory& directory);

// Prints and writes `report`, and returns the exit status of the gate.
ExitStatus PublishReport(const Arguments& arguments, const Report& report,
                         ReportDirectory& directory);

}  // namespace autoscan
