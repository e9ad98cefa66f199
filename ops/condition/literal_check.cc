#include "ops/condition/literal_check.h"

#include <algorithm>
#include <map>

#include "ops/base/error.h"
#include "ops/definitions/registry.h"

namespace autoscan {
namespace {

struct AttributeChoices {
  Names values;  // The union over all operators that have the attribute.
  bool allows_any_string = false;
};

// Returns null unless `name` is a string attribute that every operator restricts to a list.
const Names* FindAttributeChoices(std::string_view name) {
  static const auto kChoices = [] {
    std::map<std::string_view, AttributeChoices> choices;
    for (const Operator& op : GetOperators()) {
      for (const AttributeInfo& info : op.attributes) {
        if (info.type != AttributeType::kString && info.type != AttributeType::kStrings) continue;
        AttributeChoices& entry = choices[info.name];
        entry.allows_any_string |= info.choices.empty();
        for (const std::string_view value : info.choices) {
          if (!std::ranges::contains(entry.values, value)) entry.values.push_back(value);
        }
      }
    }
    return choices;
  }();
  const auto found = kChoices.find(name);
  return found == kChoices.end() || found->second.allows_any_string ? nullptr
                                                                    : &found->second.values;
}

bool CanMatch(const LiteralComparison& comparison, const Names& values) {
  return std::ranges::any_of(values, [&](std::string_view value) {
    return comparison.is_containment ? value.contains(comparison.literal)
                                     : value == comparison.literal;
  });
}

void CheckLayoutName(const std::string& name) {
  if (name == "strided") return;
  // Both a tag and its aliases have one letter for each axis before the first block size.
  const size_t rank = std::min({name.find_first_of("0123456789"), name.size(), size_t{kMaxRank}});
  std::string canonical_name;
  try {
    canonical_name = GetCanonicalLayoutName({.tag = name}, Shape(rank, 1));
  } catch (const InputError&) {
    throw InputError(
        "{} (layout() returns such names; see also row_major() and channels_last())",
        FormatUnknownName("layout", name,
                          Names{"abcd", "acdb", "aBcd8b", "strided", "any", "image2d"}));
  }
  if (canonical_name != name)
    throw InputError(R"(layout() never returns "{}"; did you mean "{}"?)", name, canonical_name);
}

}  // namespace

std::string ResolveConditionLiteral(const LiteralComparison& comparison) {
  std::string literal(comparison.literal);
  if (!comparison.is_function) {
    const Names* choices = FindAttributeChoices(comparison.symbol);
    if (choices != nullptr && !CanMatch(comparison, *choices)) {
      throw InputError(R"x({} (for an operator outside ONNX, write attribute("{}")))x",
                       FormatUnknownName(comparison.symbol, literal, *choices), comparison.symbol);
    }
  } else if (comparison.symbol == "dtype" && !comparison.is_containment) {
    return std::string(GetName(ParseDtype(literal)));
  } else if (comparison.symbol == "dtype" && !CanMatch(comparison, GetNames(kDtypes))) {
    throw InputError("{}", FormatUnknownName("dtype", literal, GetNames(kDtypes)));
  } else if (comparison.symbol == "layout" && !comparison.is_containment) {
    CheckLayoutName(literal);
  }
  return literal;
}

bool IsOperatorNameComparison(const LiteralComparison& comparison) {
  return comparison.symbol == "ops" || (comparison.symbol == "op" && !comparison.is_containment);
}

}  // namespace autoscan
