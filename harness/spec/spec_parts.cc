#include "harness/spec/spec_parts.h"

#include <algorithm>

namespace autoscan {

MemberMap MergeMembers(const std::vector<JsonCursor>& documents, std::string_view key) {
  MemberMap members;
  for (const JsonCursor& document : documents) {
    const auto object = document.Find(key);
    if (!object) continue;
    for (const auto& member : object->GetMembers()) members.insert(member);
  }
  std::erase_if(members, [](const auto& member) { return member.second.json().is_null(); });
  return members;
}

LayoutKinds ReadLayouts(const JsonCursor& list) {
  LayoutKinds kinds;
  for (const JsonCursor& item : list.GetOneOrMoreItems())
    kinds.set(item.GetEnumIndex("layout", std::span(kLayoutKindNames).first(kImage)));
  return kinds;
}

SpecExpression SpecPartReader::ParseExpression(const JsonCursor& field, std::string path) const {
  if (field.json().is_structured()) field.ThrowTypeError("an expression in a string");
  const std::string text =
      field.json().is_string() ? field.GetString() : SerializeJson(field.json());
  const auto site = static_cast<uint32_t>(HashName(path));
  const auto canonicalize_dtype = [&](const LiteralComparison& comparison) {
    const bool is_dtype = !comparison.is_function && !comparison.is_containment &&
                          std::ranges::contains(type_variables, comparison.symbol);
    return std::string(is_dtype ? GetName(ParseDtype(comparison.literal)) : comparison.literal);
  };
  return {field.WithErrorContext([&] { return Expression(text, symbols, canonicalize_dtype); }),
          std::move(path), field.location(), site};
}

InputSpec SpecPartReader::ReadInput(const JsonCursor& field, const std::string& path) const {
  InputSpec input;
  if (field.json().is_null()) return input;
  field.AllowKeys({"name", "dtype", "shape", "value", "domain", "indices", "distinct", "negative",
                   "constant", "layouts", "weights"});
  if (const auto name = field.Find("name")) input.name = name->GetString();
  Names dtype_names = GetNames(kDtypes);
  std::copy_if(symbols.names.begin() + 1, symbols.names.end(), std::back_inserter(dtype_names),
               [](std::string_view name) { return !name.empty(); });
  const JsonCursor dtype_field = field["dtype"];
  const std::optional<Dtype> dtype = FindDtypeByName(dtype_field.GetString());
  // A draw that is named like an alias of a dtype, such as "half", takes precedence over the alias.
  if (dtype && FindName(dtype_field.GetString(), dtype_names).value_or(0) < kDtypes.size()) {
    input.dtype = *dtype;
  } else {
    dtype_field.GetEnumIndex("dtype, type variable or draw", dtype_names);
    input.dtype = ParseExpression(dtype_field, path + ".dtype");
  }
  for (const auto& [key, target] : {std::pair{"shape", &input.shape},
                                    {"value", &input.value},
                                    {"domain", &input.domain},
                                    {"indices", &input.indices},
                                    {"distinct", &input.distinct},
                                    {"negative", &input.negative},
                                    {"constant", &input.constant}}) {
    if (const auto text = field.Find(key))
      *target = ParseExpression(*text, fmt::format("{}.{}", path, key));
  }
  if (!input.shape && !input.value) field.Fail(R"(expected the key "shape" or "value")");
  const auto explicit_layouts = field.Find("layouts");
  input.layouts = explicit_layouts ? ReadLayouts(*explicit_layouts) : layouts;
  if (const auto weights = field.Find("weights")) input.layouts[kAny] = weights->GetBool();
  return input;
}

AttributeSpecs SpecPartReader::ReadAttributes(const MemberMap& members,
                                              const std::vector<const Operator*>& ops,
                                              const std::string& path) const {
  AttributeSpecs attributes;
  for (const auto& member : members) {
    std::string name = member.first;
    for (const Operator* op : ops) {
      const Names names = GetNames(op->attributes);
      name = names[member.second.WithErrorContext(
          [&] { return RequireName("attribute", name, names); })];
    }
    attributes.emplace_back(
        name, ParseExpression(member.second, fmt::format("{}attributes.{}", path, name)));
  }
  return attributes;
}

}  // namespace autoscan
