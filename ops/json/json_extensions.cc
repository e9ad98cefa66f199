#include "ops/json/json_extensions.h"

#include <algorithm>

namespace autoscan {
namespace {

constexpr size_t kNotFound = std::string_view::npos;

bool IsWhitespace(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

// Returns the length of the comment at the start of `text`, or 0 if there is none. The parser
// reports an unterminated comment.
size_t GetCommentLength(std::string_view text) {
  if (text.starts_with('#') || text.starts_with("//"))
    return std::min(text.find_first_of("\r\n"), text.size());
  const size_t end = text.starts_with("/*") ? text.find("*/", 2) : kNotFound;
  return end == kNotFound ? 0 : end + 2;
}

// `text` starts with a quote. An unterminated string ends with its line.
size_t GetStringLength(std::string_view text) {
  size_t length = 1;
  while (length < text.size() && text[length] != '"' && text[length] != '\n')
    length += text[length] == '\\' ? 2 : 1;
  return std::min(length + 1, text.size());
}

bool StartsWithClosingBracket(std::string_view text) {
  while (!text.empty()) {
    const size_t skipped_length = IsWhitespace(text[0]) ? 1 : GetCommentLength(text);
    if (skipped_length == 0) return text[0] == ']' || text[0] == '}';
    text.remove_prefix(skipped_length);
  }
  return false;
}

}  // namespace

std::optional<std::string> ReplaceJsonExtensions(std::string_view text,
                                                 std::string_view nan_replacement) {
  std::string result;
  size_t copied_length = 0;
  size_t offset = 0;
  const auto replace_next = [&](size_t length, std::string_view replacement) {
    if (copied_length == 0) result.reserve(text.size());
    result.append(text.substr(copied_length, offset - copied_length)).append(replacement);
    copied_length = offset += length;
  };
  bool follows_value = false;
  while (offset < text.size()) {
    const std::string_view remaining = text.substr(offset);
    const char first = remaining[0];
    if (const size_t comment_length = GetCommentLength(remaining); comment_length != 0) {
      std::string blank(remaining.substr(0, comment_length));
      std::ranges::replace_if(blank, [](char c) { return c != '\n'; }, ' ');
      replace_next(comment_length, blank);
      continue;
    }
    // The parser stops at an unterminated comment. Searching again would take quadratic time.
    if (remaining.starts_with("/*")) break;
    if (first == '"') {
      offset += GetStringLength(remaining);
    } else if (first == ',' && follows_value && StartsWithClosingBracket(remaining.substr(1))) {
      replace_next(1, " ");
    } else if (remaining.starts_with("NaN")) {
      replace_next(3, nan_replacement);
    } else if (remaining.starts_with("Infinity")) {
      replace_next(8, R"("inf"   )");
    } else if (remaining.starts_with("-Infinity")) {
      replace_next(9, R"("-inf"   )");
    } else {
      ++offset;
    }
    if (!IsWhitespace(first))
      follows_value = first != ',' && first != ':' && first != '[' && first != '{';
  }
  if (copied_length == 0) return std::nullopt;
  result.append(text.substr(copied_length));
  return result;
}

}  // namespace autoscan
