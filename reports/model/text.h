// Formats numbers for display, and escapes untrusted text for terminals, XML and shells.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "ops/tensor/tensor.h"

namespace autoscan {

// Returns valid UTF-8 in which '?' replaces control characters other than newline and tab,
// bidirectional formatting characters, and the characters that XML forbids. It also disables what a
// CI runner would execute as a log command, such as a line that starts with "::error::".
std::string SanitizeText(std::string_view text);
// Like SanitizeText, and replaces each newline with a space.
std::string SanitizeLine(std::string_view text);
// Replaces each invalid byte sequence with U+FFFD, as SerializeJson does.
std::string MakeValidUtf8(std::string_view text);
// Writes the characters that SanitizeText would replace as Unicode escapes. `json` is serialized
// JSON.
std::string EscapeUnsafeJsonCharacters(std::string_view json);

// Formats 1234567 as "1,234,567".
std::string FormatWithCommas(int64_t number);
// Formats a count with its noun: "1 case", "2,000 cases".
std::string FormatCount(int64_t number, std::string_view noun);

std::vector<std::string> FormatElements(const Tensor& tensor);

// Joins the first `max_count` of `names`: "Add, Mul and 3 more".
std::string FormatNameList(const std::vector<std::string>& names, size_t max_count);

// Quotes and joins `words` into a command for any POSIX shell.
std::string JoinShellWords(const std::vector<std::string>& words);
// Like JoinShellWords, for display: a word that SanitizeLine would change is written as $'...'.
std::string FormatShellCommand(const std::vector<std::string>& words);
// Prefixes "./" to a path that a command would parse as an option.
std::string FormatPathOperand(const std::filesystem::path& path);

}  // namespace autoscan
