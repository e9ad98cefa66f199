// The entry point: parses the command line, runs the command and maps errors to exit statuses.
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <csignal>

#include "harness/cli/commands.h"
#include "harness/cli/publish.h"
#include "harness/worker/protocol.h"
#include "harness/worker/worker_main.h"
#include "ops/base/error.h"
#include "reports/model/text.h"

namespace autoscan {
namespace {

// The options on the command line with their values, in order.
using ExplicitOptions = std::vector<std::pair<const Option*, std::string>>;

void AddCommand(CLI::App& app, const Command& command, ExplicitOptions& explicit_options,
                std::vector<std::string>& operands) {
  CLI::App& subcommand = *app.add_subcommand(command.name, command.summary);
  subcommand.footer(fmt::format("Examples:\n{}", command.examples));
  if (command.operands.name != nullptr)
    subcommand.add_option(command.operands.name, operands, command.operands.help)->type_name("");
  for (const OptionId id : command.options) {
    const Option* option = &GetOption(id);
    const std::string flag = fmt::format("--{}", option->name);
    const auto record_value = [&explicit_options, option](const std::string& text) {
      explicit_options.emplace_back(option, text);
    };
    if (option->value_name.empty()) {
      subcommand.add_flag_callback(flag, [record_value] { record_value("true"); }, option->help);
    } else {
      subcommand.add_option_function<std::string>(flag, record_value, option->help)
          ->type_name(std::string(option->value_name));
    }
  }
}

void ValidateRemainingArguments(const CLI::App& app, const Command& command,
                                const std::vector<std::string>& operands) {
  const Operands& expected = command.operands;
  std::vector<std::string> unexpected = app.remaining();
  if (operands.size() > expected.max_count) unexpected.push_back(operands[expected.max_count]);
  if (unexpected.empty() && operands.size() < expected.min_count) {
    throw InputError("{} needs {} {}; see autoscan {} --help", command.name,
                     expected.min_count == 1 ? "a" : "another", expected.name, command.name);
  }
  if (unexpected.empty()) return;
  if (!unexpected[0].starts_with('-'))
    throw InputError("{}: unexpected argument \"{}\"; separate list items with commas, not spaces",
                     command.name, unexpected[0]);
  std::vector<std::string> flags;
  flags.reserve(command.options.size());
  for (const OptionId id : command.options)
    flags.push_back(fmt::format("--{}", GetOption(id).name));
  throw InputError("{}: {}", command.name,
                   FormatUnknownName("option", unexpected[0].substr(0, unexpected[0].find('=')),
                                     Names(flags.begin(), flags.end())));
}

void ApplyOptions(const Command& command, const ExplicitOptions& explicit_options,
                  Arguments& arguments) {
  std::vector<OptionId> ids;
  for (const auto& [option, text] : explicit_options) {
    ids.push_back(option->id);
    try {
      option->parse(arguments, text);
    } catch (const InputError& error) {
      throw InputError("--{}: {}", option->name, error.what());
    }
  }
  ApplySettings(command, std::move(ids), arguments);
}

// Reads the raw values, because parsing may have stopped before it stored them.
void RemoveReportOfRejectedCommand(const CLI::App& subcommand, const Command& command) {
  const auto get_values = [&](const char* name) {
    const CLI::Option* option = name == nullptr ? nullptr : subcommand.get_option_no_throw(name);
    return option == nullptr ? std::vector<std::string>() : option->results();
  };
  Arguments arguments{.operands = get_values(command.operands.name)};
  for (const std::string& value : get_values("--out")) arguments.out = value;
  for (const std::string& value : get_values("--config")) arguments.config = value;
  RemoveOldReport(std::move(arguments));
}

const Command* FindSelectedCommand(const CLI::App& app) {
  for (const Command& command : GetCommands()) {
    if (app.got_subcommand(command.name)) return &command;
  }
  return nullptr;
}

ExitStatus RunCommand(const Command& command, const Arguments& arguments) {
  const ExitStatus status = command.run(arguments);
  // EPIPE means that a reader such as `head` has exited, which must not change the exit status.
  if (std::fflush(stdout) != 0 && errno != EPIPE)
    throw ScanError("standard output cannot be written");
  return status;
}

int DispatchCommand(int argc, char** argv) {
  Arguments arguments{{argv, argv + argc}};
  ExplicitOptions explicit_options;
  CLI::App app("autoscan finds where a tensor operator computes the wrong thing.", "autoscan");
  app.set_version_flag("--version", "autoscan " AUTOSCAN_VERSION);
  app.allow_extras()->require_subcommand(0, 1);
  app.footer(
      "Examples:\n  autoscan run --ops Conv --backends onednn\n  autoscan run --help\n\n"
      "Exit status: 0 no new divergence; 1 a new divergence or a failed gate; 2 an invalid command "
      "line,\n"
      "spec or case; 3 the scan could not be completed.");
  for (const Command& command : GetCommands())
    AddCommand(app, command, explicit_options, arguments.operands);
  if (argc > 1 && argv[1][0] != '-' && !std::ranges::contains(GetNames(GetCommands()), argv[1])) {
    throw InputError("{}", FormatUnknownName("command", argv[1], GetNames(GetCommands())));
  }
  const auto reject_command = [&](const char* message) {
    const Command* command = FindSelectedCommand(app);
    if (command != nullptr && WritesNewReport(*command))
      RemoveReportOfRejectedCommand(*app.get_subcommand(command->name), *command);
    throw InputError("{}", message);
  };
  const Command* command = nullptr;
  try {
    app.parse(argc, argv);
    if (!app.remaining().empty())
      throw InputError("{} must follow a command; see autoscan --help", app.remaining()[0]);
    command = FindSelectedCommand(app);
    if (command != nullptr) {
      ValidateRemainingArguments(*app.get_subcommand(command->name), *command, arguments.operands);
      ApplyOptions(*command, explicit_options, arguments);
    }
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    reject_command(error.what());
  } catch (const InputError& error) {
    reject_command(error.what());
  }
  if (command != nullptr) return RunCommand(*command, arguments);
  fmt::print(stderr, "{}", app.help());
  return kExitInputError;
}

// Backends run in worker processes, so a crash here is autoscan's fault and must not look like a
// finding.
void HandleFatalSignal(int /*signal*/) {
  constexpr std::string_view kMessage =
      "autoscan: internal crash; please report it with the command line and the seed\n";
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, kMessage.data(), kMessage.size());
  _exit(kExitScanError);
}

int ReportError(const std::exception& error, ExitStatus status) {
  std::fflush(stdout);
  std::fprintf(stderr, "autoscan: %s\n", SanitizeText(error.what()).c_str());
  return status;
}

}  // namespace
}  // namespace autoscan

int main(int argc, char** argv) {
  if (argc == 2 && std::string_view(argv[1]) == autoscan::kWorkerArgument)
    return autoscan::RunWorker();
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT})
    std::signal(signal, autoscan::HandleFatalSignal);
  try {
    return autoscan::DispatchCommand(argc, argv);
  } catch (const autoscan::InputError& error) {
    return autoscan::ReportError(error, autoscan::kExitInputError);
  } catch (const std::exception& error) {
    return autoscan::ReportError(error, autoscan::kExitScanError);
  }
}
