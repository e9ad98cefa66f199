// Reads the "nodes" and "before" keys of a pattern spec.
#include "harness/spec/spec_parts.h"
#include "ops/definitions/registry.h"

namespace autoscan {
namespace {

constexpr size_t kMaxSlots = 12;
constexpr size_t kMaxAlternatives = 64;
constexpr int kMaxStepDepth = 8;
constexpr size_t kMaxNodeInputs = 8;
constexpr double kOptionalStepProbability = 0.4;

class PatternSlotReader {
 public:
  PatternSlotReader(const std::vector<JsonCursor>& documents, const SpecPartReader& reader,
                    const SpecProvider& get_spec, Spec& spec)
      : steps_(MergeMembers(documents, "steps")),
        reader_(reader),
        get_spec_(get_spec),
        spec_(spec) {
    for (const InputSpec& input : spec.inputs) value_names_.push_back(input.name);
  }

  // `field` is a node object, a step name (with the suffix "?" if the step is optional), or a list
  // of these.
  PatternSlot Read(const JsonCursor& field, std::string name, bool is_before_operator) {
    if (spec_.before.size() + spec_.nodes.size() == kMaxSlots)
      field.Fail(fmt::format("the pattern exceeds the limit of {} nodes", kMaxSlots));
    PatternSlot slot{.name = std::move(name),
                     .index = spec_.before.size() + spec_.nodes.size(),
                     .dims_draw_index = spec_.draws.size()};
    // Placeholders for "dims" and "type". They are bound when the slot is drawn, and never
    // evaluated.
    const Json null;
    for (int i = 0; i < 2; ++i)
      spec_.draws.push_back(reader_.ParseExpression(JsonCursor(null, field.location()), slot.name));
    if (field.json().is_string())
      slot.probability = field.GetString().ends_with('?') ? kOptionalStepProbability : 1;
    is_before_operator_ = is_before_operator;
    AddAlternatives(field, slot, 0);
    const std::string& output = slot.choices[0].output;
    if (std::ranges::count(slot.choices, output, &NodeSpec::output) != std::ssize(slot.choices) ||
        (slot.probability && !output.empty()))
      field.Fail(
          R"("outputs" is valid only if the node is not a step, and must be equal in all alternatives)");
    if (!output.empty() && std::ranges::contains(value_names_, output))
      field.Fail(
          fmt::format("output name \"{}\" is already used by an input or another node", output));
    value_names_.push_back(output);
    return slot;
  }

 private:
  void AddAlternatives(const JsonCursor& field, PatternSlot& slot, int depth) {
    if (depth > kMaxStepDepth || slot.choices.size() >= kMaxAlternatives)
      field.Fail(fmt::format("{} exceeds the limit of {} alternatives or {} levels of nested steps",
                             slot.name, kMaxAlternatives, kMaxStepDepth));
    if (field.json().is_object()) return slot.choices.push_back(ReadNode(field, slot));
    if (field.json().is_array()) {
      for (const JsonCursor& item : field.GetOneOrMoreItems())
        AddAlternatives(item, slot, depth + 1);
      return;
    }
    std::string_view name = field.GetString();
    if (name.ends_with('?')) name.remove_suffix(1);
    Names names;
    for (const auto& step : steps_) names.push_back(step.first);
    AddAlternatives(
        steps_.at(std::string(
            names[field.WithErrorContext([&] { return RequireName("step", name, names); })])),
        slot, depth + 1);
  }

  // Appends `draws` to the spec, and returns a reader whose symbol table includes them. The draws
  // of other nodes keep their indices, but have no name in that table.
  SpecPartReader DefineNodeDraws(const MemberMap& draws, const PatternSlot& slot) {
    SpecPartReader reader = reader_;
    Names& names = reader.symbols.names;
    const size_t first_draw_name_index = 1 + spec_.types.size();
    const auto define_name = [&](size_t draw_index, std::string_view name) {
      std::ranges::replace(names, name, std::string_view());
      names.resize(std::max(names.size(), first_draw_name_index + draw_index + 1));
      names[first_draw_name_index + draw_index] = name;
    };
    define_name(slot.dims_draw_index, "dims");
    define_name(slot.dims_draw_index + 1, "type");
    size_t next_draw_index = spec_.draws.size();
    for (const auto& draw : draws) define_name(next_draw_index++, draw.first);
    for (const auto& [name, field] : draws)
      spec_.draws.push_back(
          reader.ParseExpression(field, fmt::format("{}.draw.{}", slot.name, name)));
    return reader;
  }

  NodeSpec ReadNode(const JsonCursor& field, const PatternSlot& slot) {
    field.AllowKeys({"op", "when", "draw", "inputs", "attributes", "outputs"});
    NodeSpec node;
    std::vector<const Operator*> ops;
    for (const JsonCursor& op : field["op"].GetOneOrMoreItems()) {
      node.ops.push_back(
          &get_spec_(GetOperators()[op.GetEnumIndex("operator", GetNames(GetOperators()))].name));
      ops.push_back(node.ops.back()->op);
    }
    const MemberMap draws = MergeMembers({field}, "draw");
    const SpecPartReader reader = DefineNodeDraws(draws, slot);
    if (const auto when = field.Find("when"))
      node.when = reader.ParseExpression(*when, slot.name + ".when");
    const auto inputs = field.Find("inputs");
    if (!inputs) node.inputs.push_back({.source_name = std::string(kPreviousOutputName)});
    for (const JsonCursor& input :
         inputs ? inputs->GetOneOrMoreItems() : std::vector<JsonCursor>()) {
      Names names(value_names_.begin(), value_names_.end());
      std::erase(names, "");
      names.push_back(kPreviousOutputName);
      node.inputs.push_back(
          input.json().is_string()
              ? InputSpec{.source_name = std::string(names[input.GetEnumIndex("value", names)])}
              : reader.ReadInput(input,
                                 fmt::format("{}.inputs[{}]", slot.name, node.inputs.size())));
    }
    if (node.inputs.size() > kMaxNodeInputs)
      field.Fail(fmt::format("the node has {} inputs; the limit is {}", node.inputs.size(),
                             kMaxNodeInputs));
    if (is_before_operator_ &&
        (!node.inputs[0].shape || std::ranges::any_of(node.inputs, [](const InputSpec& input) {
          return !input.source_name.empty();
        })))
      field.Fail(
          R"(a node in "before" must define every input as a new tensor, the first with a "shape", )"
          R"(so that its output has the shape "dims")");
    node.attributes =
        reader.ReadAttributes(MergeMembers({field}, "attributes"), ops, slot.name + ".");
    if (const auto outputs = field.Find("outputs")) {
      if (outputs->GetOneOrMoreItems().size() != 1)
        outputs->Fail(fmt::format("a pattern node must have 1 output, got {}",
                                  outputs->GetOneOrMoreItems().size()));
      node.output = outputs->GetOneOrMoreItems()[0].GetString();
    }
    return node;
  }

  MemberMap steps_;
  const SpecPartReader& reader_;
  const SpecProvider& get_spec_;
  Spec& spec_;
  std::vector<std::string> value_names_;  // The names of the values that a node may consume.
  bool is_before_operator_ = false;
};

}  // namespace

void ReadPatternSlots(const std::vector<JsonCursor>& documents, const SpecPartReader& reader,
                      const SpecProvider& get_spec, Spec& spec) {
  PatternSlotReader slot_reader(documents, reader, get_spec, spec);
  for (const auto& member : MergeMembers(documents, "before")) {
    if (spec.op == nullptr)
      member.second.Fail(R"("before" requires "base" to name an operator's spec)");
    const size_t input = member.second.WithErrorContext(
        [&] { return RequireName("input", member.first, GetNames(spec.inputs)); });
    spec.before.push_back(
        slot_reader.Read(member.second, "before." + member.first, /*is_before_operator=*/true));
    spec.before.back().target_input_index = input;
  }
  for (const JsonCursor& document : documents) {
    const auto nodes = document.Find("nodes");
    if (!nodes) continue;
    for (const JsonCursor& node : nodes->GetOneOrMoreItems())
      spec.nodes.push_back(slot_reader.Read(node, fmt::format("nodes[{}]", spec.nodes.size()),
                                            /*is_before_operator=*/false));
    break;
  }
  if (spec.nodes.empty() && spec.before.empty())
    documents[0].Fail(R"(a pattern requires the key "nodes" or "before")");
  // Without a base operator, the first node is mandatory so that a case has at least one node.
  if (spec.op == nullptr) spec.nodes[0].probability.reset();
}

}  // namespace autoscan
