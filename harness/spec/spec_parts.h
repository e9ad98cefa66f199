// Reads the parts that operator specs and pattern nodes have in common.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "harness/spec/spec.h"
#include "ops/json/json_cursor.h"

namespace autoscan {

using MemberMap = std::map<std::string, JsonCursor>;

// Merges the members of the object at `key` across `documents`. The earliest document takes
// precedence, and a null value removes the member.
MemberMap MergeMembers(const std::vector<JsonCursor>& documents, std::string_view key);

LayoutKinds ReadLayouts(const JsonCursor& list);

// The methods throw InputError. `path` is the JSON path of the part, and is hashed into the keys of
// its choices.
struct SpecPartReader {
  SpecExpression ParseExpression(const JsonCursor& field, std::string path) const;
  InputSpec ReadInput(const JsonCursor& field, const std::string& path) const;
  // Each name in `members` must be an attribute of every operator in `ops`.
  AttributeSpecs ReadAttributes(const MemberMap& members, const std::vector<const Operator*>& ops,
                                const std::string& path) const;

  SymbolTable symbols;
  LayoutKinds layouts;
  Names type_variables;  // The names in `symbols` whose values are dtypes.
};

// Reads "before" and "nodes" into `spec`, whose draws and inputs must already be set.
void ReadPatternSlots(const std::vector<JsonCursor>& documents, const SpecPartReader& reader,
                      const SpecProvider& get_spec, Spec& spec);

}  // namespace autoscan
