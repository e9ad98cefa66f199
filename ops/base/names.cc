#include "ops/base/names.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <numeric>

#include "ops/base/error.h"

namespace autoscan {
namespace {

constexpr size_t kMaxQuotedLength = 60;
constexpr size_t kMaxListedNames = 24;

bool IsSameLetter(unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); }

}  // namespace

size_t ComputeEditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> second_previous_row(b.size() + 1);
  std::vector<size_t> previous_row(b.size() + 1);
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 0; i < a.size(); ++i) {
    second_previous_row.swap(previous_row);
    previous_row.swap(row);
    row[0] = i + 1;
    for (size_t j = 0; j < b.size(); ++j) {
      row[j + 1] = std::min({previous_row[j] + (IsSameLetter(a[i], b[j]) ? 0 : 1), row[j] + 1,
                             previous_row[j + 1] + 1});
      if (i > 0 && j > 0 && IsSameLetter(a[i], b[j - 1]) && IsSameLetter(a[i - 1], b[j])) {
        row[j + 1] = std::min(row[j + 1], second_previous_row[j - 1] + 1);
      }
    }
  }
  return row.back();
}

bool EqualsIgnoreCase(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, IsSameLetter);
}

std::optional<size_t> FindName(std::string_view name, std::span<const std::string_view> names) {
  auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    found = std::ranges::find_if(names, [&](auto other) { return EqualsIgnoreCase(name, other); });
  }
  if (found == names.end()) return std::nullopt;
  return found - names.begin();
}

std::string FormatUnknownName(std::string_view category, std::string_view name,
                              std::span<const std::string_view> names) {
  name = name.substr(0, kMaxQuotedLength);
  const std::string prefix = fmt::format("unknown {} \"{}\"", category, name);
  if (names.empty()) return prefix + "; none is defined in this context";
  const std::string_view nearest =
      std::ranges::min(names, {}, [&](auto other) { return ComputeEditDistance(name, other); });
  if (ComputeEditDistance(name, nearest) <= std::min(name.size() / 2, 2 + name.size() / 5)) {
    return fmt::format("{}; did you mean \"{}\"?", prefix, nearest);
  }
  return fmt::format("{}; expected one of {}{}", prefix,
                     fmt::join(names.first(std::min(names.size(), kMaxListedNames)), ", "),
                     names.size() > kMaxListedNames ? ", ..." : "");
}

size_t RequireName(std::string_view category, std::string_view name,
                   std::span<const std::string_view> names) {
  if (const auto found = FindName(name, names)) return *found;
  throw InputError("{}", FormatUnknownName(category, name, names));
}

}  // namespace autoscan
