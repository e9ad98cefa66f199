// The `manual` and `completion` commands, which format the table of commands.
#include <fmt/format.h>

#include "harness/cli/commands.h"

namespace autoscan {
namespace {

std::string EscapeRoff(std::string_view text) {
  std::string escaped;
  for (const char c : text)
    escaped += c == '-' ? "\\-" : c == '\'' ? "\\(aq" : c == '\\' ? "\\e" : std::string(1, c);
  return escaped;
}

}  // namespace

ExitStatus RunManualCommand(const Arguments& /*arguments*/) {
  fmt::print(
      ".TH AUTOSCAN 1 \"\" \"autoscan {}\"\n.SH NAME\nautoscan \\- find where a tensor operator "
      "computes the wrong thing\n"
      ".SH SYNOPSIS\n.B autoscan\n.I COMMAND\n.RI [ OPTION ...]\n.SH COMMANDS\n",
      AUTOSCAN_VERSION);
  for (const Command& command : GetCommands()) {
    fmt::print(".SS {}\n{}.\n", EscapeRoff(command.name), EscapeRoff(command.summary));
    if (command.operands.name != nullptr)
      fmt::print(".TP\n.I {}\n{}\n", command.operands.name, EscapeRoff(command.operands.help));
    for (const OptionId id : command.options) {
      const Option& option = GetOption(id);
      fmt::print(".TP\n\\fB\\-\\-{}\\fR \\fI{}\\fR\n{}\n", EscapeRoff(option.name),
                 option.value_name, EscapeRoff(option.help));
    }
    fmt::print(".PP\n.nf\n{}\n.fi\n", EscapeRoff(command.examples));
  }
  fmt::print(
      ".SH EXIT STATUS\n.TP\n0\nNo new divergence.\n.TP\n1\nA new divergence, or a failed "
      "gate.\n.TP\n2\nAn invalid command line, spec or case.\n"
      ".TP\n3\nThe scan could not be completed.\n.SH FILES\n.TP\n.I autoscan.json\nThe default "
      "config file, in the current directory.\n");
  return kExitSuccess;
}

ExitStatus RunCompletionCommand(const Arguments& /*arguments*/) {
  const ScanContext context({});
  std::string option_branches;
  for (const Command& command : GetCommands()) {
    option_branches += fmt::format("      {}) words=\"--help", command.name);
    for (const OptionId id : command.options)
      option_branches += fmt::format(" --{}", GetOption(id).name);
    option_branches += "\" ;;\n";
  }
  fmt::print(R"bash(_autoscan() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} words= prefix=
  if ((COMP_CWORD == 1)); then
    words="{}"
  elif [[ $word == -* ]]; then
    case ${{COMP_WORDS[1]}} in
{}    esac
  else
    case ${{COMP_WORDS[COMP_CWORD - 1]}} in
      --ops) words="{}" ;;
      --backends | --reference) words="{}" ;;
      --format) words="onnx npy benchdnn gtest" ;;
      list) words="operators backends devices support" ;;
    esac
  fi
  [[ $word == *,* ]] && prefix=${{word%,*}},
  COMPREPLY=($(compgen -P "$prefix" -W "$words" -- "${{word##*,}}"))
}}
complete -o default -F _autoscan autoscan
)bash",
             fmt::join(GetNames(GetCommands()), " "), option_branches,
             fmt::join(GetNames(context.spec_entries()), " "),
             fmt::join(GetNames(GetBuiltInBackends()), " "));
  return kExitSuccess;
}

}  // namespace autoscan
