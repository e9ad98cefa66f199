#include "harness/spec/spec.h"

#include <algorithm>
#include <charconv>
#include <iterator>
#include <map>
#include <utility>

#include "harness/spec/generator_functions.h"
#include "harness/spec/spec_parts.h"
#include "ops/definitions/registry.h"
#include "ops/graph/custom_operator.h"

namespace autoscan {
namespace {

constexpr size_t kMaxDraws = 100;

// A name for several dtypes. The order of `dtypes` determines the cases that a seed gives.
struct DtypeGroup {
  std::string_view name;
  std::vector<Dtype> dtypes;
};

std::vector<Dtype> ReadDtypes(const JsonCursor& list) {
  using enum Dtype;
  static const std::vector<DtypeGroup> kGroups = {
      {"floats", {kF32, kF64, kF16, kBf16}},
      {"signed", {kI32, kI64, kI8, kI16}},
      {"unsigned", {kU8, kU16, kU32, kU64}},
      {"integers", {kI32, kI64, kI8, kU8, kI16, kU16, kU32, kU64}},
      {"all", {kF32, kF64, kF16, kBf16, kI32, kI64, kI8, kU8, kI16, kU16, kU32, kU64, kBool}}};
  Names names = GetNames(kDtypes);
  for (const DtypeGroup& group : kGroups) names.push_back(group.name);
  std::vector<Dtype> dtypes;
  for (const JsonCursor& item : list.GetOneOrMoreItems()) {
    if (const std::optional<Dtype> dtype = FindDtypeByName(item.GetString())) {
      dtypes.push_back(*dtype);
    } else {
      const size_t index = item.GetEnumIndex("dtype", names);
      std::ranges::copy(kGroups[index - kDtypes.size()].dtypes, std::back_inserter(dtypes));
    }
  }
  return dtypes;
}

TypeVariable ReadTypeVariable(const std::string& name, const JsonCursor& field, int oldest_opset) {
  std::map<int, std::vector<Dtype>> dtypes_by_opset;
  if (field.json().is_object()) {
    for (const auto& [key, list] : field.GetMembers()) {
      int opset = 0;
      if (*std::from_chars(key.data(), key.data() + key.size(), opset).ptr != '\0' || opset < 1) {
        list.Fail(fmt::format(
            "the key must be the opset (1 or more) that adds these dtypes, got \"{}\"", key));
      }
      dtypes_by_opset[opset] = ReadDtypes(list);
    }
  } else {
    dtypes_by_opset[0] = ReadDtypes(field);
  }
  if (dtypes_by_opset.empty() || dtypes_by_opset.begin()->first > oldest_opset) {
    field.Fail(
        fmt::format("no dtype is listed for opset {}, the oldest opset of the spec", oldest_opset));
  }
  TypeVariable variable{name};
  for (const auto& [opset, dtypes] : dtypes_by_opset) {
    variable.dtypes.insert(variable.dtypes.end(), dtypes.begin(), dtypes.end());
    variable.first_opsets.resize(variable.dtypes.size(), opset);
  }
  return variable;
}

Dtype ParseFloatDtype(const std::string& name, const JsonCursor& field) {
  const Dtype dtype = field.WithErrorContext([&] { return ParseDtype(name); });
  if (!IsFloat(dtype)) field.Fail(fmt::format("expected a float dtype, not \"{}\"", name));
  return dtype;
}

// Reads an object that maps float dtypes to their accumulator dtypes.
void ReadAccumulators(const JsonCursor& field, Tolerance& tolerance) {
  DtypeSet seen_dtypes;
  for (const auto& [key, accumulator] : field.GetMembers()) {
    if (EqualsIgnoreCase(key, "comment") || accumulator.json().is_null()) continue;
    const size_t index = std::to_underlying(ParseFloatDtype(key, field));
    if (seen_dtypes[index])
      field.Fail(fmt::format("duplicate key for dtype {}", kDtypes[index].name));
    seen_dtypes.set(index);
    tolerance.accumulators[index] = ParseFloatDtype(accumulator.GetString(), accumulator);
  }
}

class SpecReader {
 public:
  explicit SpecReader(const std::vector<JsonCursor>& documents) : documents_(documents) {
    for (const JsonCursor& document : documents) {
      document.AllowKeys({"format", "op", "pattern", "base", "opsets", "types", "draw", "inputs",
                          "attributes", "outputs", "before", "nodes", "steps", "require", "layouts",
                          "images", "in_place", "reuse", "tolerance"});
      CheckFormat(document);
    }
  }

  Spec Read(const SpecProvider& get_spec) && {
    spec_.file = documents_[0].location();
    ReadName();
    ReadOpsets();
    ReadTypesAndDraws();
    const auto layouts = FindKey("layouts");
    spec_.layouts =
        layouts ? ReadLayouts(*layouts) : LayoutKinds(kDefaultLayouts).reset(kAny).reset(kImage);
    if (const auto images = FindKey("images")) spec_.layouts[kImage] = images->GetBool();
    part_reader_.layouts = spec_.layouts;
    for (const JsonCursor& input : RequireKey("inputs").GetOneOrMoreItems()) ReadInput(input);
    spec_.attributes = part_reader_.ReadAttributes(
        MergeMembers(documents_, "attributes"),
        spec_.op != nullptr ? std::vector{spec_.op} : std::vector<const Operator*>(), "");
    ReadOutputs();
    for (const JsonCursor& document : documents_) {
      const auto list = document.Find("require");
      for (const JsonCursor& item : list ? list->GetItems() : std::vector<JsonCursor>()) {
        spec_.requirements.push_back(part_reader_.ParseExpression(
            item, fmt::format("require[{}]", spec_.requirements.size())));
      }
    }
    if (const auto in_place = FindKey("in_place")) spec_.allows_in_place = in_place->GetBool();
    if (const auto reuse = FindKey("reuse"))
      spec_.reuse = static_cast<int>(reuse->GetInteger(1, 1024));
    is_pattern_ ? ReadPatternSlots(documents_, part_reader_, get_spec, spec_) : ReadTolerances();
    std::vector<bool> is_checked(spec_.draws.size());
    std::vector<size_t> path;
    for (size_t draw_index = 0; draw_index < is_checked.size(); ++draw_index)
      CheckCycles(draw_index, path, is_checked);
    return std::move(spec_);
  }

 private:
  void ReadName() {
    const JsonCursor& document = documents_[0];
    const auto pattern = document.Find("pattern");
    const auto outputs = FindKey("outputs");
    is_pattern_ = pattern.has_value();
    const JsonCursor name = pattern ? *pattern : document["op"];
    const bool is_onnx_operator = FindName(name.GetString(), GetNames(GetOperators())).has_value();
    if (is_pattern_ || (!is_onnx_operator && outputs && outputs->json().is_array())) {
      spec_.name = name.GetString();
      name.WithErrorContext([&] { CheckCustomName(spec_.name); });
      if (is_onnx_operator)
        name.Fail(fmt::format(
            "the pattern name \"{}\" is the name of an ONNX operator; choose another name",
            spec_.name));
      if (!is_pattern_) return;
    }
    if (const auto op = FindKey("op"))
      spec_.op = &GetOperators()[op->GetEnumIndex("operator", GetNames(GetOperators()))];
    if (!is_pattern_) spec_.name = spec_.op->name;
    for (const char* key :
         is_pattern_ ? std::vector{"tolerance"} : std::vector{"nodes", "before"}) {
      if (document.Find(key))
        document[key].Fail(
            is_pattern_
                ? "a pattern cannot set this key: its tolerance is derived from its operators"
                : R"(this key is valid only in a spec that has "pattern")");
    }
  }

  void ReadOutputs() {
    const auto outputs = FindKey("outputs");
    if (!outputs || (is_pattern_ && FindKey("nodes"))) return;
    if (spec_.op != nullptr) {
      spec_.outputs = part_reader_.ParseExpression(*outputs, "outputs");
      return;
    }
    for (const JsonCursor& output : outputs->GetOneOrMoreItems()) {
      output.AllowKeys({"name", "dtype", "shape"});
      output["shape"];  // Throws if the key is missing.
      spec_.custom_outputs.push_back(
          part_reader_.ReadInput(output, fmt::format("outputs[{}]", spec_.custom_outputs.size())));
    }
  }

  // Returns the value of `key` in the nearest document that has it.
  std::optional<JsonCursor> FindKey(std::string_view key) const {
    for (const JsonCursor& document : documents_) {
      if (auto field = document.Find(key)) return field;
    }
    return std::nullopt;
  }

  JsonCursor RequireKey(std::string_view key) const {
    const auto field = FindKey(key);
    return field ? *field : documents_[0][key];
  }

  void ReadOpsets() {
    const auto opsets = FindKey("opsets");
    if (!opsets) spec_.opsets = {kNewestOpset};
    for (const JsonCursor& item :
         opsets ? opsets->GetOneOrMoreItems() : std::vector<JsonCursor>()) {
      spec_.opsets.push_back(static_cast<int>(
          item.GetInteger(spec_.op != nullptr ? spec_.op->first_opset : 1, kNewestOpset)));
    }
    std::ranges::sort(spec_.opsets, std::greater());
  }

  void ReadTypesAndDraws() {
    types_ = MergeMembers(documents_, "types");
    draws_ = MergeMembers(documents_, "draw");
    if (draws_.size() + types_.size() > kMaxDraws) {
      documents_[0].Fail(fmt::format("the spec has {} draws and type variables; the limit is {}",
                                     draws_.size() + types_.size(), kMaxDraws));
    }
    part_reader_.symbols = {{"opset"}, {kGeneratorFunctions.begin(), kGeneratorFunctions.end()}};
    for (const auto* members : {&types_, &draws_}) {
      for (const auto& [name, field] : *members) {
        if (std::ranges::contains(part_reader_.symbols.names, name)) {
          field.Fail(
              fmt::format("name \"{}\" is already defined as a type variable, a draw or the "
                          "built-in name opset",
                          name));
        }
        part_reader_.symbols.names.push_back(name);
      }
    }
    for (const auto& [name, field] : types_) {
      part_reader_.type_variables.push_back(name);
      spec_.types.push_back(ReadTypeVariable(name, field, spec_.opsets.back()));
    }
    for (const auto& [name, field] : draws_)
      spec_.draws.push_back(part_reader_.ParseExpression(field, "draw." + name));
    spec_.top_level_draw_count = spec_.draws.size();
    for (size_t draw_index = 0; draw_index < spec_.top_level_draw_count; ++draw_index) {
      if (DrawsSizes(spec_.draws[draw_index].expression)) spec_.size_draws.push_back(draw_index);
    }
  }

  // Depth-first search of the dependencies between draws. `path` is the stack of the search.
  void CheckCycles(size_t draw_index, std::vector<size_t>& path,
                   std::vector<bool>& is_checked) const {
    if (is_checked[draw_index]) return;
    if (std::ranges::contains(path, draw_index)) {
      throw InputError("{}: the draw depends on itself through {}",
                       spec_.draws[draw_index].location, spec_.draws[path.back()].name);
    }
    path.push_back(draw_index);
    const size_t first_draw_name_index = 1 + spec_.types.size();
    for (const size_t name_index : spec_.draws[draw_index].expression.GetUsedNames()) {
      if (name_index >= first_draw_name_index)
        CheckCycles(name_index - first_draw_name_index, path, is_checked);
    }
    path.pop_back();
    is_checked[draw_index] = true;
  }

  void ReadInput(const JsonCursor& field) {
    const size_t input_index = spec_.inputs.size();
    if (input_index == (spec_.op != nullptr ? spec_.op->max_input_count() : kMaxOperands / 2))
      field.Fail(fmt::format("too many inputs: {} accepts at most {}", spec_.name, input_index));
    InputSpec& input = spec_.inputs.emplace_back(
        part_reader_.ReadInput(field, fmt::format("inputs[{}]", input_index)));
    const std::string name = spec_.op != nullptr ? spec_.op->GetInputName(input_index)
                                                 : fmt::format("inputs[{}]", input_index);
    if (spec_.op != nullptr && !input.name.empty())
      field["name"].GetEnumIndex("input name", Names{name});
    if (spec_.op != nullptr || !is_pattern_ || input.name.empty()) input.name = name;
    if (std::ranges::count(spec_.inputs, input.name, &InputSpec::name) > 1)
      field.Fail(fmt::format("name \"{}\" is already used by another input", input.name));
  }

  void ReadTolerances() {
    RequireKey("tolerance");
    for (auto document = documents_.rbegin(); document != documents_.rend(); ++document) {
      if (const auto tolerance = document->Find("tolerance"))
        ReadTolerance(*tolerance, spec_.tolerance);
    }
    if (spec_.op == nullptr && spec_.tolerance.rule == ToleranceRule::kAccumulate)
      RequireKey("tolerance")
          .Fail(
              R"(the rule "accumulate" needs the terms of each sum, which are unknown for a custom operator; )"
              R"(set "ulps" and "floor", or "atol" and "rtol")");
  }

  const std::vector<JsonCursor>& documents_;
  std::map<std::string, JsonCursor> types_;
  std::map<std::string, JsonCursor> draws_;
  SpecPartReader part_reader_;
  bool is_pattern_ = false;
  Spec spec_;
};

}  // namespace

bool Spec::SupportsDtype(Dtype dtype, int opset) const {
  return opset >= opsets.back() && std::ranges::any_of(types, [&](const TypeVariable& variable) {
           const auto found = std::ranges::find(variable.dtypes, dtype);
           return found != variable.dtypes.end() &&
                  variable.first_opsets[found - variable.dtypes.begin()] <= opset;
         });
}

Spec ReadSpec(const std::vector<JsonCursor>& documents, const SpecProvider& get_spec) {
  return SpecReader(documents).Read(get_spec);
}

void ReadTolerance(const JsonCursor& field, Tolerance& tolerance) {
  field.AllowKeys({"rule", "accumulator", "ulps", "floor", "flush", "atol", "rtol", "ground"});
  const bool has_allclose_limit = field.Find("atol") || field.Find("rtol");
  const ToleranceRule previous_rule = tolerance.rule;
  if (has_allclose_limit) tolerance.rule = ToleranceRule::kAllclose;
  if (field.Find("ulps") && previous_rule != ToleranceRule::kAccumulate)
    tolerance.rule = ToleranceRule::kUlp;
  if (const auto rule = field.Find("rule"))
    tolerance.rule = static_cast<ToleranceRule>(rule->GetEnumIndex("rule", kToleranceRuleNames));
  // A change of rule discards the limits that were set for the previous rule.
  if (tolerance.rule != previous_rule)
    tolerance = {.rule = tolerance.rule, .accumulators = tolerance.accumulators};
  const auto read_limit = [&](std::string_view key, double& limit, bool is_applicable) {
    const auto limit_field = field.Find(key);
    if (!limit_field) return;
    limit = limit_field->GetReal();
    if (limit < 0) limit_field->ThrowTypeError("a non-negative number");
    if (!is_applicable)
      limit_field->Fail(fmt::format("\"{}\" does not apply to the rule \"{}\"", key,
                                    kToleranceRuleNames[std::to_underlying(tolerance.rule)]));
  };
  const bool is_allclose = tolerance.rule == ToleranceRule::kAllclose;
  read_limit("ulps", tolerance.ulps, !is_allclose && tolerance.rule != ToleranceRule::kExact);
  read_limit("floor", tolerance.floor, !is_allclose);
  read_limit("atol", tolerance.atol, is_allclose);
  read_limit("rtol", tolerance.rtol, is_allclose);
  if (const auto flush = field.Find("flush")) tolerance.flush = flush->GetBool();
  if (const auto rationale = field.Find("ground")) tolerance.rationale = rationale->GetString();
  if (const auto accumulator = field.Find("accumulator")) ReadAccumulators(*accumulator, tolerance);
}

}  // namespace autoscan
