#include "harness/rules/rule_file.h"

#include <fmt/ranges.h>

#include "ops/json/json_cursor.h"
#include "ops/json/json_extensions.h"

namespace autoscan {
namespace {

std::string Serialize(const OrderedJson& value) {
  return value.dump(-1, ' ', false, OrderedJson::error_handler_t::replace);
}

// Every character keeps its offset.
std::string ConvertToStandardJson(const std::string& text) {
  return ReplaceJsonExtensions(text, kNanPlaceholder).value_or(text);
}

}  // namespace

std::string FormatRule(const OrderedJson& rule) {
  std::vector<std::string> members;
  for (const auto& [key, value] : rule.items()) {
    if (key != "passes") members.push_back(fmt::format("{}: {}", Serialize(key), Serialize(value)));
  }
  // The long list comes last.
  if (rule.contains("passes")) {
    std::vector<std::string> cases;
    for (const OrderedJson& item : rule["passes"]) cases.push_back(Serialize(item));
    members.push_back(fmt::format("\"passes\": [\n      {}\n    ]", fmt::join(cases, ",\n      ")));
  }
  return fmt::format("{{\n    {}\n  }}", fmt::join(members, ",\n    "));
}

std::string InsertRules(const SourceFile& file, const std::vector<std::string>& rules) {
  const Json before = ParseJson(file.text, file.name);
  const size_t rule_count = JsonCursor(before, file.name)["rules"].json().size();
  const std::string standard_text = ConvertToStandardJson(file.text);
  for (size_t end = file.text.size();
       (end = standard_text.rfind(']', end - 1)) != std::string::npos;) {
    // The rules follow any comment, and the comma precedes it. An empty list or one with a trailing
    // comma needs no comma.
    for (const char* separator : {",", ""}) {
      std::string text = file.text;
      text.insert(text.find_last_not_of(" \t\r\n", end - 1) + 1,
                  fmt::format("\n  {}", fmt::join(rules, ",\n  ")));
      text.insert(standard_text.find_last_not_of(" \t\r\n", end - 1) + 1, separator);
      const Json after =
          Json::parse(ConvertToStandardJson(text), nullptr, /*allow_exceptions=*/false);
      if (after.is_object() &&
          JsonCursor(after, file.name)["rules"].json().size() == rule_count + rules.size())
        return text;
    }
  }
  throw InputError("{}: cannot find the closing bracket of the \"rules\" array", file.name);
}

}  // namespace autoscan
