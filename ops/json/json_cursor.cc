#include "ops/json/json_cursor.h"

#include <cmath>

namespace autoscan {

std::string SerializeJson(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

void JsonCursor::Fail(std::string_view cause) const {
  throw InputError("{}: {}", location_, cause);
}

void JsonCursor::ThrowTypeError(std::string_view expected_type) const {
  const std::string actual = json_->is_object()  ? "an object"
                             : json_->is_array() ? "a list"
                                                 : SerializeJson(*json_).substr(0, 60);
  Fail(fmt::format("expected {}, not {}", expected_type, actual));
}

JsonCursor JsonCursor::MakeChild(const Json& json, std::string_view path_component) const {
  const char* const separator = is_root_ ? ": " : path_component.starts_with('[') ? "" : ".";
  std::string child_location;
  child_location.reserve(location_.size() + 2 + std::min<size_t>(path_component.size(), 60));
  child_location.append(location_).append(separator).append(path_component.substr(0, 60));
  JsonCursor child(json, std::move(child_location));
  child.is_root_ = false;
  return child;
}

void JsonCursor::AllowKeys(const Names& keys) const {
  if (!json_->is_object()) ThrowTypeError("an object");
  std::vector<bool> is_seen(keys.size());
  for (const auto& member : json_->items()) {
    if (member.key() == "$schema" || EqualsIgnoreCase(member.key(), "comment")) continue;
    const size_t key_index =
        WithErrorContext([&] { return RequireName("key", member.key(), keys); });
    if (is_seen[key_index]) Fail(fmt::format("duplicate key \"{}\"", keys[key_index]));
    is_seen[key_index] = true;
  }
}

std::optional<JsonCursor> JsonCursor::Find(std::string_view key) const {
  if (!json_->is_object()) ThrowTypeError("an object");
  for (const auto& [name, value] : json_->get_ref<const Json::object_t&>()) {
    if (EqualsIgnoreCase(name, key) && !value.is_null()) return MakeChild(value, name);
  }
  return std::nullopt;
}

JsonCursor JsonCursor::operator[](std::string_view key) const {
  std::optional<JsonCursor> member = Find(key);
  if (!member) Fail(fmt::format("the key \"{}\" is missing", key));
  return *std::move(member);
}

std::vector<std::pair<std::string, JsonCursor>> JsonCursor::GetMembers() const {
  if (!json_->is_object()) ThrowTypeError("an object");
  std::vector<std::pair<std::string, JsonCursor>> members;
  for (const auto& [name, value] : json_->get_ref<const Json::object_t&>()) {
    members.emplace_back(name, MakeChild(value, name));
  }
  return members;
}

JsonCursor JsonCursor::GetItem(size_t index) const {
  return MakeChild((*json_)[index], fmt::format("[{}]", index));
}

std::vector<JsonCursor> JsonCursor::GetItems() const {
  if (!json_->is_array()) ThrowTypeError("a list");
  std::vector<JsonCursor> items;
  items.reserve(json_->size());
  for (size_t i = 0; i < json_->size(); ++i) items.push_back(GetItem(i));
  return items;
}

std::vector<JsonCursor> JsonCursor::GetOneOrMoreItems() const {
  if (json_->is_array() && json_->empty()) Fail("the list is empty; expected at least 1 item");
  return json_->is_array() ? GetItems() : std::vector{*this};
}

bool JsonCursor::GetBool() const {
  if (!json_->is_boolean()) ThrowTypeError("true or false");
  return json_->get<bool>();
}

int64_t JsonCursor::GetInteger(int64_t min_value, int64_t max_value) const {
  const long double value = json_->is_number() ? json_->get<long double>() : NAN;
  if (value != std::trunc(value)) ThrowTypeError("an integer");
  if (value < min_value || value > max_value)
    ThrowTypeError(fmt::format("an integer from {} to {}", min_value, max_value));
  return static_cast<int64_t>(value);
}

std::vector<int64_t> JsonCursor::GetIntegers() const {
  if (!json_->is_array()) ThrowTypeError("a list of integers");
  std::vector<int64_t> integers(json_->size());
  for (size_t i = 0; i < integers.size(); ++i) {
    // GetItem formats the item's location, which costs more than reading the item.
    const Json& item = (*json_)[i];
    integers[i] = item.is_number_unsigned() && item.get<int64_t>() >= 0 ? item.get<int64_t>()
                                                                        : GetItem(i).GetInteger();
  }
  return integers;
}

double JsonCursor::GetReal() const {
  if (!json_->is_number()) ThrowTypeError("a number");
  return json_->get<double>();
}

const std::string& JsonCursor::GetString() const {
  if (!json_->is_string()) ThrowTypeError("a string");
  return json_->get_ref<const std::string&>();
}

size_t JsonCursor::GetEnumIndex(std::string_view category,
                                std::span<const std::string_view> names) const {
  const std::string& name = GetString();
  return WithErrorContext([&] { return RequireName(category, name, names); });
}

void CheckFormat(const JsonCursor& document) {
  const auto format = document.Find("format");
  if (format && format->GetInteger() != 1)
    format->Fail(fmt::format("format {} is unsupported; this release reads format 1 only",
                             format->GetInteger()));
}

}  // namespace autoscan
