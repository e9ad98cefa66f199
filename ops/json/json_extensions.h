// The syntax that autoscan reads beyond standard JSON: comments, trailing commas, and the literals
// NaN, Infinity and -Infinity that Python writes.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace autoscan {

// A string literal as long as "NaN".
inline constexpr std::string_view kNanPlaceholder = R"("?")";

// Replaces comments and trailing commas with spaces, the infinities with the strings "inf" and
// "-inf", and NaN with `nan_replacement`. If `nan_replacement` has 3 characters, every other
// character keeps its line and column. Returns nullopt if `text` needs no replacement.
std::optional<std::string> ReplaceJsonExtensions(std::string_view text,
                                                 std::string_view nan_replacement);

}  // namespace autoscan
