// The options that commands accept, from the command line or from the config file.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "harness/cli/arguments.h"

namespace autoscan {

// Identifies an option by the member that stores its value, such as &Arguments::seed.
using OptionId =
    std::variant<std::string Arguments::*, bool Arguments::*, std::optional<int> Arguments::*,
                 std::optional<int64_t> Arguments::*, std::optional<uint64_t> Arguments::*,
                 std::optional<double> Arguments::*>;

enum class OptionSource : uint8_t { kCommandLine, kCommandLineOrConfig };

struct Option {
  OptionId id;
  std::string_view name;
  std::string_view value_name;  // The placeholder for the value in the help. Empty for a flag.
  OptionSource source;
  std::string help;
  // Parses the text of a value into the member `id`. Throws InputError.
  std::function<void(Arguments&, const std::string&)> parse;
};

const Option& GetOption(OptionId id);

// Sets each option in `ids` for which the config file has a setting. Throws InputError for an
// invalid value, and for any unknown key in the file.
void ApplyConfigSettings(const std::vector<OptionId>& ids, Arguments& arguments);

}  // namespace autoscan
