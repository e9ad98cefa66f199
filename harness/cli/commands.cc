#include "harness/cli/commands.h"

#include <algorithm>
#include <array>
#include <filesystem>

namespace autoscan {

const std::vector<Command>& GetCommands() {
  using A = Arguments;
  constexpr Operands kCaseOperands = {
      "FILE",
      "A JSON or JSON Lines file of cases, a directory of such files, or - for standard input", 1,
      SIZE_MAX};
  constexpr Operands kReportOperand = {
      "DIR", "A report directory or its report.json (default: autoscan-out)", 0, 1};
  static const std::vector<Command> kCommands = {
      {"run",
       "Generate cases, run them on backends and report the divergences",
       RunScanCommand,
       {},
       {&A::ops,    &A::backends, &A::model, &A::cases,     &A::seconds, &A::seed,   &A::where,
        &A::jobs,   &A::timeout,  &A::specs, &A::reference, &A::known,   &A::corpus, &A::support,
        &A::config, &A::strict,   &A::shard, &A::verbose,   &A::full,    &A::out},
       "  autoscan run\n"
       "  autoscan run --ops Conv,MatMul --backends x86:isa=avx2,onednn --seconds 60\n"
       "  autoscan run --ops Add --where 'dtype(A) == \"f16\" and rank(A) == 4' --seed 7\n"
       "  autoscan run --ops window,'Reduce*' --backends opencl\n"
       "  autoscan run --model resnet.onnx\n"
       "  autoscan run --backends ./libmine.so --known known.json --out report"},
      {"replay",
       "Run and check the cases in .json or .jsonl files",
       RunReplayCommand,
       kCaseOperands,
       {&A::ops, &A::backends, &A::where, &A::seconds, &A::seed, &A::jobs, &A::timeout, &A::specs,
        &A::reference, &A::known, &A::config, &A::strict, &A::shard, &A::verbose, &A::full,
        &A::in_process, &A::out},
       "  autoscan replay autoscan-out/cases/ID.json --backends onednn\n"
       "  autoscan gen --ops Relu --cases 100 | autoscan replay -\n"
       "  gdb --args autoscan replay case.json --backends ./libmine.so --in-process"},
      {"onnx-suite",
       "Run ONNX node tests on the reference and on backends",
       RunOnnxSuiteCommand,
       {"TESTS", "A directory with one subdirectory per test", 1, 1},
       {&A::ops, &A::backends, &A::jobs, &A::timeout, &A::specs, &A::known, &A::config, &A::strict,
        &A::verbose, &A::full, &A::out},
       "  autoscan onnx-suite /usr/share/libonnx-testdata/data/node --backends reference,x86"},
      {"bench",
       "Time the kernels of two backends, and fail if the second is slower",
       RunBenchCommand,
       {"FILE", "Cases to time (default: 30 generated cases per operator)", 0, SIZE_MAX},
       {&A::ops, &A::backends, &A::model, &A::cases, &A::seed, &A::where, &A::threshold, &A::jobs,
        &A::timeout, &A::specs, &A::reference, &A::known, &A::config, &A::strict, &A::full,
        &A::out},
       "  autoscan bench --backends ./old.so,./new.so --ops Conv,MatMul\n"
       "  autoscan bench --backends onednn,x86 --model resnet.onnx --threshold 100"},
      {"sweep",
       "Run a unary operator on every input of a dtype, and print the maximum error",
       RunSweepCommand,
       {},
       {&A::ops, &A::backends, &A::dtypes, &A::jobs, &A::timeout, &A::specs, &A::config,
        &A::strict},
       "  autoscan sweep\n"
       "  autoscan sweep --ops Exp --backends x86 --dtypes f32"},
      {"eval",
       "Print a backend's outputs for the cases in a file, one line per case",
       RunEvalCommand,
       kCaseOperands,
       {&A::backends, &A::timeout, &A::specs, &A::config, &A::strict, &A::verbose},
       "  autoscan eval case.json --backends x86\n"
       "  autoscan eval cases.jsonl --backends reference"},
      {"gen",
       "Print generated cases, one per line",
       RunGenCommand,
       {},
       {&A::ops, &A::cases, &A::seed, &A::where, &A::specs, &A::config, &A::data},
       "  autoscan gen --ops Conv --cases 10 --seed 1\n"
       "  autoscan gen --ops Softmax --cases 3 --where 'size(X) < 9' --data"},
      {"export",
       "Convert cases to the format of another tool",
       RunExportCommand,
       kCaseOperands,
       {&A::format, &A::backends, &A::specs, &A::config, &A::out},
       "  autoscan export autoscan-out/cases/ID.json --format onnx --out test_add\n"
       "  autoscan export case.json --format benchdnn\n"
       "  autoscan export case.json --format gtest --backends ./libmine.so > fault_test.cc"},
      {"report",
       "Print a report, and regenerate its HTML, JUnit and Markdown files from its report.json",
       RunReportCommand,
       kReportOperand,
       {&A::full, &A::out},
       "  autoscan report autoscan-out --full"},
      {"diff",
       "List the new and fixed findings and the changes in rule counts, accuracy and support",
       RunDiffCommand,
       {"DIR", "The baseline report and the new report", 2, 2},
       {},
       "  autoscan diff last-night tonight"},
      {"merge",
       "Merge the reports of a scan's shards and evaluate the gate on the result",
       RunMergeCommand,
       {"DIR", "The report of each shard", 1, SIZE_MAX},
       {&A::full, &A::out},
       "  autoscan merge shard-* --out autoscan-out"},
      {"accept",
       "Draft and validate known-divergence rules for a report's new findings",
       RunAcceptCommand,
       kReportOperand,
       {&A::ids, &A::reason, &A::link, &A::expires, &A::known, &A::cases, &A::seconds, &A::timeout,
        &A::specs, &A::config},
       "  autoscan accept autoscan-out --ids ID --reason 'Reported upstream' --known known.json"},
      {"tighten",
       "Print a rules file with measured error limits and passing cases added",
       RunTightenCommand,
       {},
       {&A::known, &A::backends, &A::ops, &A::cases, &A::seconds, &A::seed, &A::timeout, &A::specs,
        &A::config},
       "  autoscan tighten --known known.json --backends onednn > tightened.json"},
      {"support",
       "Print the support matrix for `run --support` to check",
       RunSupportCommand,
       {},
       {&A::ops, &A::backends, &A::where, &A::timeout, &A::specs, &A::config},
       "  autoscan support --backends onednn:isa=avx2 > support.json"},
      {"list",
       "Show operators, backends, devices and what each backend supports",
       RunListCommand,
       {"TOPIC", "operators, backends, devices or support (default: all)", 0, 1},
       {&A::ops, &A::backends, &A::jobs, &A::timeout, &A::specs, &A::config},
       "  autoscan list\n"
       "  autoscan list devices\n"
       "  autoscan list support --backends onednn"},
      {"check-spec",
       "Report a spec's errors, rejection rate and unreachable choices",
       RunCheckSpecCommand,
       {"DIR", "A directory of specs (default: the built-in specs)", 0, 1},
       {&A::ops, &A::specs, &A::cases, &A::seed},
       "  autoscan check-spec my-specs --ops Conv"},
      {"new-backend",
       "Create a starter project for a C++ plugin",
       RunNewBackendCommand,
       {"DIR", "A new or empty directory", 1, 1},
       {},
       "  autoscan new-backend mine && cd mine && cmake -B build && cmake --build build && ctest "
       "--test-dir build"},
      {"doctor",
       "List the available and missing backends and tools, with installation advice",
       RunDoctorCommand,
       {},
       {&A::config},
       "  autoscan doctor"},
      {"completion",
       "Print the completion script for bash",
       RunCompletionCommand,
       {},
       {},
       "  source <(autoscan completion)"},
      {"manual", "Print the manual page", RunManualCommand, {}, {}, "  autoscan manual | man -l -"},
  };
  return kCommands;
}

void ApplySettings(const Command& command, std::vector<OptionId> explicit_options,
                   Arguments& arguments) {
  using A = Arguments;
  if (!std::ranges::contains(command.options, OptionId(&A::config))) return;
  std::vector<OptionId> ignored = std::move(explicit_options);
  // --cases or --seconds on the command line replaces both limits of the config file.
  if (arguments.cases || arguments.seconds) ignored.insert(ignored.end(), {&A::cases, &A::seconds});
  // The config file must not silently filter out cases that the operands name.
  if (!arguments.operands.empty()) ignored.insert(ignored.end(), {&A::ops, &A::where, &A::seconds});
  // These options mean something else for `bench` and `export` than for a scan.
  if (command.run == RunBenchCommand) ignored.emplace_back(&A::cases);
  if (command.run == RunExportCommand) ignored.insert(ignored.end(), {&A::out, &A::backends});
  std::vector<OptionId> configurable = command.options;
  std::erase_if(configurable, [&](OptionId id) { return std::ranges::contains(ignored, id); });
  ApplyConfigSettings(configurable, arguments);
  // A project has no rule file until `accept` creates the one that its config file names.
  if (std::ranges::contains(configurable, OptionId(&A::known)) && command.run != RunAcceptCommand &&
      !std::filesystem::exists(arguments.known))
    arguments.known.clear();
}

bool WritesNewReport(const Command& command) {
  return std::ranges::contains(std::array{RunScanCommand, RunReplayCommand, RunOnnxSuiteCommand,
                                          RunBenchCommand, RunMergeCommand},
                               command.run);
}

}  // namespace autoscan
