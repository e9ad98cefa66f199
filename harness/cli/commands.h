// The table of commands, from which the parser, the manual page and the completion script are
// built.
#pragma once

#include <vector>

#include "harness/cli/arguments.h"
#include "harness/cli/options.h"

namespace autoscan {

// The positional arguments of a command.
struct Operands {
  const char* name = nullptr;
  const char* help = "";
  size_t min_count = 0;
  size_t max_count = 0;
};

struct Command {
  const char* name;
  const char* summary;
  ExitStatus (*run)(const Arguments& arguments);
  Operands operands;
  std::vector<OptionId> options;  // In the order of the help.
  const char* examples;
};

const std::vector<Command>& GetCommands();

// Sets the options of `command` other than `explicit_options` from the config file. Does nothing if
// `command` has no --config option. Throws InputError.
void ApplySettings(const Command& command, std::vector<OptionId> explicit_options,
                   Arguments& arguments);

// Returns true if `command` replaces the report in --out.
bool WritesNewReport(const Command& command);

ExitStatus RunAcceptCommand(const Arguments& arguments);
ExitStatus RunBenchCommand(const Arguments& arguments);
ExitStatus RunCheckSpecCommand(const Arguments& arguments);
ExitStatus RunCompletionCommand(const Arguments& arguments);
ExitStatus RunDiffCommand(const Arguments& arguments);
ExitStatus RunDoctorCommand(const Arguments& arguments);
ExitStatus RunEvalCommand(const Arguments& arguments);
ExitStatus RunExportCommand(const Arguments& arguments);
ExitStatus RunGenCommand(const Arguments& arguments);
ExitStatus RunListCommand(const Arguments& arguments);
ExitStatus RunManualCommand(const Arguments& arguments);
ExitStatus RunMergeCommand(const Arguments& arguments);
ExitStatus RunNewBackendCommand(const Arguments& arguments);
ExitStatus RunReplayCommand(const Arguments& arguments);
ExitStatus ReplayInProcess(const Arguments& arguments);
ExitStatus RunReportCommand(const Arguments& arguments);
ExitStatus RunScanCommand(const Arguments& arguments);
ExitStatus RunOnnxSuiteCommand(const Arguments& arguments);
ExitStatus RunSupportCommand(const Arguments& arguments);
ExitStatus RunSweepCommand(const Arguments& arguments);
ExitStatus RunTightenCommand(const Arguments& arguments);

}  // namespace autoscan
