#include "reports/model/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "ops/json/json_cursor.h"

namespace autoscan {
namespace {

constexpr std::string_view kShellSafeCharacters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_+-=:,./";

std::string QuoteShellWord(const std::string& word) {
  if (!word.empty() && word.find_first_not_of(kShellSafeCharacters) == std::string::npos)
    return word;
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? R"('\'')" : std::string(1, c);
  return quoted + "'";
}

std::string QuoteShellWordForDisplay(const std::string& word) {
  if (SanitizeLine(word) == word && !word.contains('\t')) return QuoteShellWord(word);
  std::string quoted = "$'";
  // An octal escape has at most three digits, so a digit that follows it is not ambiguous.
  for (const char c : word) {
    quoted += kShellSafeCharacters.contains(c)
                  ? std::string(1, c)
                  : fmt::format("\\{:03o}", static_cast<unsigned char>(c));
  }
  return quoted + "'";
}

bool IsUnsafeCodePoint(uint32_t code) {
  const bool is_control = (code < 0x20 && code != '\n' && code != '\t') ||
                          (code >= 0x7f && code <= 0x9f) || code == 0x2028 || code == 0x2029;
  const bool is_bidirectional = code == 0x61c || code == 0x200e || code == 0x200f ||
                                (code >= 0x202a && code <= 0x202e) ||
                                (code >= 0x2066 && code <= 0x2069);
  return is_control || is_bidirectional || code == 0xfffe || code == 0xffff;
}

// `text` must be valid UTF-8.
std::string ReplaceUnsafeCodePoints(std::string_view text,
                                    std::string (*get_replacement)(uint32_t code)) {
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    const auto lead_byte = static_cast<unsigned char>(text[0]);
    const int prefix_length = std::countl_one(lead_byte);
    const std::string_view sequence = text.substr(0, std::max(prefix_length, 1));
    uint32_t code = lead_byte & (0x7fU >> prefix_length);
    for (const unsigned char byte : sequence.substr(1)) code = code << 6 | (byte & 0x3fU);
    IsUnsafeCodePoint(code) ? result.append(get_replacement(code)) : result.append(sequence);
    text.remove_prefix(sequence.size());
  }
  return result;
}

// GitHub Actions executes a line that starts with "::" after any white space, which need not be
// ASCII. GitHub Actions and Azure Pipelines execute "##[" and "##vso[" anywhere in a line.
void DisableLogCommands(std::string& text) {
  bool is_line_start = true;
  for (size_t i = 0; i < text.size(); ++i) {
    const std::string_view rest = std::string_view(text).substr(i);
    if ((is_line_start && rest.starts_with("::")) || rest.starts_with("##[") ||
        rest.starts_with("##vso["))
      text[i] = '?';
    const auto byte = static_cast<unsigned char>(text[i]);
    is_line_start = byte == '\n' || (is_line_start && (byte <= ' ' || byte >= 0x80));
  }
}

std::string JoinQuotedWords(const std::vector<std::string>& words,
                            std::string (*quote_word)(const std::string& word)) {
  std::string command;
  for (const std::string& word : words)
    command.append(command.empty() ? "" : " ").append(quote_word(word));
  return command;
}

}  // namespace

std::string MakeValidUtf8(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; })) return std::string(text);
  return Json::parse(SerializeJson(text));
}

std::string SanitizeText(std::string_view text) {
  std::string printable =
      ReplaceUnsafeCodePoints(MakeValidUtf8(text), [](uint32_t) { return std::string("?"); });
  DisableLogCommands(printable);
  return printable;
}

std::string SanitizeLine(std::string_view text) {
  std::string line(text);
  std::ranges::replace(line, '\n', ' ');
  return SanitizeText(line);
}

std::string EscapeUnsafeJsonCharacters(std::string_view json) {
  return ReplaceUnsafeCodePoints(json,
                                 [](uint32_t code) { return fmt::format("\\u{:04x}", code); });
}

std::string FormatWithCommas(int64_t number) {
  return fmt::format("{}", fmt::group_digits(number));
}

std::string FormatCount(int64_t number, std::string_view noun) {
  return fmt::format("{} {}{}", FormatWithCommas(number), noun, number == 1 ? "" : "s");
}

std::vector<std::string> FormatElements(const Tensor& tensor) {
  std::vector<std::string> texts;
  for (const long double value : WidenElements<long double>(tensor))
    texts.push_back(FormatElement(tensor.dtype, value));
  return texts;
}

std::string FormatNameList(const std::vector<std::string>& names, size_t max_count) {
  const size_t listed_count = std::min(names.size(), max_count);
  return fmt::format(
      "{}{}", fmt::join(std::span(names).first(listed_count), ", "),
      listed_count == names.size() ? "" : fmt::format(" and {} more", names.size() - listed_count));
}

std::string JoinShellWords(const std::vector<std::string>& words) {
  return JoinQuotedWords(words, QuoteShellWord);
}

std::string FormatShellCommand(const std::vector<std::string>& words) {
  return JoinQuotedWords(words, QuoteShellWordForDisplay);
}

std::string FormatPathOperand(const std::filesystem::path& path) {
  return (path.native().starts_with('-') ? "." / path : path).string();
}

}  // namespace autoscan
