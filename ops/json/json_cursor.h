// Validating access to user-written JSON. Every error names the file, the JSON path and the cause.
#pragma once

#include <cstdint>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ops/base/error.h"
#include "ops/base/names.h"

namespace autoscan {

using Json = nlohmann::json;

// Throws InputError for invalid JSON, a duplicate key or more than 32 levels of nesting.
Json ParseJson(std::string_view text, std::string_view source);

// Returns `json` as text, with invalid UTF-8 replaced by U+FFFD.
std::string SerializeJson(const Json& json);

// A value in a JSON document, with its path. The document must outlive the cursor. Keys are
// case-insensitive. The accessors throw InputError for a value of another type.
class JsonCursor {
 public:
  JsonCursor(const Json& json, std::string source) : json_(&json), location_(std::move(source)) {}

  const Json& json() const { return *json_; }
  // Returns text such as "cases.json: inputs[0].dtype".
  const std::string& location() const { return location_; }
  [[noreturn]] void Fail(std::string_view cause) const;

  // Runs `action`, and prefixes location() to the message of an InputError that it throws.
  template <typename Action>
  decltype(auto) WithErrorContext(const Action& action) const {
    return autoscan::WithErrorContext(location_, action);
  }

  // Throws InputError for a key that is not in `keys`. "$schema" and "comment" are always allowed.
  void AllowKeys(const Names& keys) const;
  // A member that is null counts as absent.
  std::optional<JsonCursor> Find(std::string_view key) const;
  JsonCursor operator[](std::string_view key) const;
  std::vector<std::pair<std::string, JsonCursor>> GetMembers() const;
  std::vector<JsonCursor> GetItems() const;
  // Returns the items of a non-empty list, or this cursor if the value is not a list.
  std::vector<JsonCursor> GetOneOrMoreItems() const;
  JsonCursor GetItem(size_t index) const;

  bool GetBool() const;
  int64_t GetInteger(int64_t min_value = INT64_MIN, int64_t max_value = INT64_MAX) const;
  std::vector<int64_t> GetIntegers() const;
  double GetReal() const;
  const std::string& GetString() const;
  // Returns the index of this string in `names`. `category` describes the names in the error
  // message.
  size_t GetEnumIndex(std::string_view category, std::span<const std::string_view> names) const;

  [[noreturn]] void ThrowTypeError(std::string_view expected_type) const;

 private:
  JsonCursor MakeChild(const Json& json, std::string_view path_component) const;

  const Json* json_;
  std::string location_;
  bool is_root_ = true;
};

// Throws InputError if `document` has a "format" other than 1.
void CheckFormat(const JsonCursor& document);

}  // namespace autoscan
