// Lookup of user-supplied names, with suggestions for misspellings.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace autoscan {

using Names = std::vector<std::string_view>;

bool EqualsIgnoreCase(std::string_view a, std::string_view b);

// The case-insensitive optimal string alignment distance: a transposition of two adjacent
// characters counts as one edit.
size_t ComputeEditDistance(std::string_view a, std::string_view b);

// Returns the index of `name` in `names`. An exact match precedes a case-insensitive match.
std::optional<size_t> FindName(std::string_view name, std::span<const std::string_view> names);

// Returns a message such as `unknown dtype "f33"; did you mean "f32"?`, where `category` is
// "dtype". If no entry of `names` is similar to `name`, the message lists `names` instead.
std::string FormatUnknownName(std::string_view category, std::string_view name,
                              std::span<const std::string_view> names);

// Like FindName, but throws InputError with the message of FormatUnknownName.
size_t RequireName(std::string_view category, std::string_view name,
                   std::span<const std::string_view> names);

// Returns the `name` member of each row of a table.
template <typename Rows>
Names GetNames(const Rows& rows) {
  Names names;
  for (const auto& row : rows) names.emplace_back(row.name);
  return names;
}

// FNV-1a. Seeds and ids depend on this hash, so it must be portable, which std::hash is not.
constexpr uint64_t HashName(std::string_view name) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char c : name) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  return hash;
}

}  // namespace autoscan
