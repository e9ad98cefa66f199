#include "harness/generate/build_case.h"

#include <functional>
#include <map>
#include <numeric>

#include "harness/generate/draw_indices.h"
#include "harness/generate/draw_layout.h"
#include "harness/generate/draw_scope.h"
#include "ops/base/error.h"
#include "ops/graph/custom_operator.h"

namespace autoscan {
namespace {

// Node outputs are numbered from this value until the number of inputs is known.
constexpr int kFirstNodeOutputNumber = 1000;

Choice MakeNamedChoice(std::string_view name, int64_t high, ChoiceKind kind = ChoiceKind::kOption,
                       uint32_t operand = 0) {
  return {{static_cast<uint32_t>(HashName(name)), {}, operand}, name, kind, 0, high};
}

FillMode SampleFillMode(RandomSource& random) {
  using enum FillMode;
  constexpr auto kModes =
      std::to_array({kOrdinary,      kOrdinary,      kOrdinary,      kOrdinary,     kOrdinary,
                     kSmallIntegers, kSmallIntegers, kSmallIntegers, kTies,         kConstant,
                     kOffset,        kOffset,        kWide,          kWide,         kWide,
                     kSpecial,       kSpecial,       kSpecial,       kSpecialSlice, kSpecialSlice});
  return kModes[random.SampleUniform(0, kModes.size() - 1)];
}

// A number becomes a tensor of rank 0 and a list a tensor of rank 1, unless `explicit_shape` is
// set.
Tensor MakeLiteralTensor(Dtype dtype, const std::optional<Shape>& explicit_shape,
                         const Value& value) {
  std::vector<long double> elements;
  for (const Value& item : value.is_list() ? value.list() : Value::List{value}) {
    elements.push_back(item.is_bool()      ? item.boolean()
                       : item.is_integer() ? static_cast<long double>(item.integer())
                                           : item.real());
  }
  const Shape shape =
      explicit_shape.value_or(value.is_list() ? Shape{std::ssize(elements)} : Shape());
  if (CountElements(shape) != std::ssize(elements))
    throw InputError("value has {} element(s), but shape {} requires {}", elements.size(),
                     ToString(shape), CountElements(shape));
  return MakeTensor(dtype, shape, std::move(elements));
}

class CaseBuilder {
 public:
  CaseBuilder(const Spec& spec, LayoutKinds layouts, ChoiceRecorder& recorder)
      : spec_(spec),
        recorder_(recorder),
        scope_(spec, recorder),
        layout_drawer_(recorder, layouts) {}

  std::optional<Case> Build() && {
    case_.opset = scope_.opset();
    // The sizes share one element budget, so a fixed order would favor the first draw.
    if (recorder_.random_source() != nullptr) DrawSizesInRandomOrder();
    for (const SpecExpression& requirement : spec_.requirements) {
      if (!*EvaluateAs(requirement, &Value::boolean, /*is_nullable=*/false)) return std::nullopt;
    }
    fill_seed_ =
        recorder_.Choose(MakeNamedChoice("seed", 999999, ChoiceKind::kSeed),
                         [](RandomSource& random) { return random.SampleUniform(0, 999999); });
    if (recorder_.random_source() != nullptr)
      fill_mode_ = SampleFillMode(*recorder_.random_source());
    AddOperator();
    for (const PatternSlot& slot : spec_.nodes) AddNodeAfter(slot);
    if (case_.nodes.empty()) return std::nullopt;
    if (case_.nodes.size() > 1 || (spec_.op == nullptr && !spec_.nodes.empty()))
      case_.pattern = spec_.name;
    for (Node& node : case_.nodes) {
      for (int& value_number : node.inputs)
        value_number -= value_number >= kFirstNodeOutputNumber
                            ? kFirstNodeOutputNumber - static_cast<int>(case_.inputs.size())
                            : 0;
    }
    RunTypeInference([&] { InferTypes(case_); });
    AddLayouts();
    AddPlacement();
    ComputeOperandStorage(case_);
    return std::move(case_);
  }

 private:
  // The generation state of one input of the case. The choices of the input are keyed by
  // `operand_number`, which does not change when a node is dropped.
  struct InputState {
    const InputSpec* spec;
    uint32_t operand_number;
    std::vector<AxisId> axes;
  };

  // Runs type inference, and reports an invalid case as an error in the spec. WithErrorContext does
  // not apply: the message includes the case summary, which is too slow to format in advance.
  template <typename Action>
  void RunTypeInference(const Action& action) const {
    try {
      action();
    } catch (const SizeLimitError&) {
      throw;
    } catch (const InputError& error) {
      throw InputError("{}: drew a case that ONNX does not allow: {} (in {})", spec_.file,
                       error.what(), FormatCaseSummary(case_));
    }
  }

  void DrawSizesInRandomOrder() {
    std::vector<size_t> order = spec_.size_draws;
    recorder_.random_source()->Shuffle(order);
    for (const size_t draw : order) scope_.LookupName(1 + spec_.types.size() + draw);
  }

  template <typename Convert>
  using ConversionResult = std::optional<std::decay_t<std::invoke_result_t<Convert, Value>>>;

  // Evaluates `expression` and applies `convert`. A null value gives nullopt if `is_nullable`, and
  // is passed to `convert` otherwise.
  template <typename Convert>
  ConversionResult<Convert> EvaluateAs(const SpecExpression& expression, const Convert& convert,
                                       bool is_nullable = true) {
    const Value value = scope_.Evaluate(expression);
    ConversionResult<Convert> result;
    if (!value.is_null() || !is_nullable)
      WithErrorContext(expression.location, [&] { result = std::invoke(convert, value); });
    return result;
  }

  template <typename Convert>
  ConversionResult<Convert> EvaluateAs(const std::optional<SpecExpression>& expression,
                                       const Convert& convert) {
    return expression ? EvaluateAs(*expression, convert) : std::nullopt;
  }

  // Sets the dtype and shape of `input`, and its elements if the spec lists them.
  void DrawOperandType(InputState& state, Operand& input) {
    const InputSpec& input_spec = *state.spec;
    const auto shape = EvaluateAs(input_spec.shape, [&](const Value& sizes) {
      Shape integers = sizes.integers();
      CheckShape(integers);
      state.axes = GetAxisIds(sizes.list());
      return integers;
    });
    input.is_present = shape.has_value();
    if (input_spec.shape && !shape) return;
    const auto elements = EvaluateAs(input_spec.value, std::identity());
    input.is_present |= elements.has_value();
    if (!input.is_present) return;
    const auto* dtype_expression = std::get_if<SpecExpression>(&input_spec.dtype);
    input.dtype =
        dtype_expression != nullptr
            ? *EvaluateAs(
                  *dtype_expression, [](const Value& name) { return ParseDtype(name.string()); },
                  /*is_nullable=*/false)
            : std::get<Dtype>(input_spec.dtype);
    input.shape = shape.value_or(Shape());
    if (!elements) return;
    WithErrorContext(input_spec.value->location,
                     [&] { input.SetData(MakeLiteralTensor(input.dtype, shape, *elements)); });
    input.has_literal_data = true;
    if (!shape) state.axes = GetAxisIds(Value::List(input.shape.size()));
  }

  // Sets the fill parameters of `input`, or generates its elements if they are indices.
  void DrawFill(const InputState& state, Operand& input) {
    const InputSpec& input_spec = *state.spec;
    if (!input.is_present) return;
    input.fill.seed = fill_seed_ * 100 + state.operand_number - 1;
    input.is_constant = EvaluateAs(input_spec.constant, &Value::boolean).value_or(false);
    if (input.has_literal_data) return;
    if (const auto sizes = EvaluateAs(input_spec.indices, &Value::integers)) {
      if (recorder_.random_source() == nullptr && CountElements(input.shape) > kMaxRebuiltElements)
        throw SizeLimitError("the index tensor has {} elements; the limit for a rebuilt case is {}",
                             CountElements(input.shape), kMaxRebuiltElements);
      const IndexConstraints constraints{
          *sizes, EvaluateAs(input_spec.distinct, std::identity()).value_or(Value()),
          EvaluateAs(input_spec.negative, &Value::boolean).value_or(false)};
      return WithErrorContext(input_spec.indices->location,
                              [&] { input.SetData(DrawIndices(input, constraints)); });
    }
    const Choice mode = MakeNamedChoice("fill", kFillModeNames.size() - 1, ChoiceKind::kFillMode,
                                        state.operand_number);
    input.fill.mode = static_cast<FillMode>(recorder_.Choose(mode, [&](RandomSource& random) {
      return state.operand_number == 1 || random.SampleBernoulli(0.8) ? fill_mode_
                                                                      : SampleFillMode(random);
    }));
    input.fill.domain = EvaluateAs(input_spec.domain, [&](const Value& limits) {
      if (limits.list().size() != 2)
        throw InputError("expected [low, high], got {} value(s)", limits.list().size());
      const Domain domain = {limits.list()[0].real(), limits.list()[1].real()};
      CheckDomain(input.dtype, domain);
      return domain;
    });
  }

  std::vector<std::pair<std::string, Value>> EvaluateAttributes(const AttributeSpecs& attributes) {
    std::vector<std::pair<std::string, Value>> values;
    for (const auto& [name, expression] : attributes) {
      if (Value value = scope_.Evaluate(expression); !value.is_null())
        values.emplace_back(name, std::move(value));
    }
    return values;
  }

  void AddNode(const Operator& op, std::vector<int> inputs, const AttributeSpecs& attributes) {
    Node& node = case_.nodes.emplace_back(Node{&op, std::move(inputs)});
    node.attributes.reserve(op.attributes.size());
    for (const auto& attribute : attributes) {
      EvaluateAs(attribute.second, [&](const Value& value) {
        return &node.attributes.emplace_back(MakeAttribute(op, attribute.first, value));
      });
    }
  }

  // Adds the top-level inputs of the spec, the nodes in "before", and the operator that consumes
  // them.
  void AddOperator() {
    case_.inputs.resize(spec_.inputs.size());
    input_states_.reserve(spec_.inputs.size());
    for (size_t i = 0; i < spec_.inputs.size(); ++i) {
      case_.inputs[i].name = spec_.inputs[i].name;
      DrawOperandType(
          input_states_.emplace_back(InputState{&spec_.inputs[i], static_cast<uint32_t>(i + 1)}),
          case_.inputs[i]);
      if (!std::ranges::contains(spec_.before, i, &PatternSlot::target_input_index))
        DrawFill(input_states_[i], case_.inputs[i]);
    }
    for (; !case_.inputs.empty() && !case_.inputs.back().is_present; input_states_.pop_back())
      case_.inputs.pop_back();
    std::vector<int> value_numbers(case_.inputs.size());
    std::iota(value_numbers.begin(), value_numbers.end(), 0);
    for (const PatternSlot& slot : spec_.before) {
      if (slot.target_input_index < value_numbers.size() &&
          case_.inputs[slot.target_input_index].is_present)
        value_numbers[slot.target_input_index] = AddNodeBefore(slot);
    }
    if (spec_.op != nullptr) {
      AddNode(*spec_.op, value_numbers, spec_.attributes);
      if (const auto count = EvaluateAs(spec_.outputs, &Value::integer))
        case_.nodes.back().output_count = std::clamp<int64_t>(*count, 0, kMaxOperands + 1);
      if (!spec_.nodes.empty()) previous_value_number_ = InferLastNodeOutput();
    } else if (!spec_.custom_outputs.empty()) {
      for (const InputSpec& output_spec : spec_.custom_outputs) {
        InputState state{&output_spec};
        DrawOperandType(state, case_.outputs.emplace_back());
      }
      WithErrorContext(spec_.file, [&] {
        case_.nodes = {MakeCustomNode(spec_.name, value_numbers.size(), case_.outputs.size(),
                                      EvaluateAttributes(spec_.attributes))};
      });
    }
  }

  // Returns null if the value is omitted.
  const Operand* FindValue(int value_number) const {
    if (value_number >= kFirstNodeOutputNumber)
      return &node_outputs_[value_number - kFirstNodeOutputNumber];
    return value_number < 0 || value_number >= std::ssize(case_.inputs) ||
                   !case_.inputs[value_number].is_present
               ? nullptr
               : &case_.inputs[value_number];
  }

  // Infers the type of the first output of the last node, and returns its value number.
  int InferLastNodeOutput() {
    Node& node = case_.nodes.back();
    std::vector<const Operand*> inputs;
    inputs.reserve(node.inputs.size());
    for (const int value_number : node.inputs) inputs.push_back(FindValue(value_number));
    RunTypeInference([&] {
      const OutputType type = InferNode(node, inputs, case_.opset).outputs[0];
      node_outputs_.push_back({.dtype = type.dtype, .shape = type.shape});
    });
    return kFirstNodeOutputNumber + static_cast<int>(node_outputs_.size()) - 1;
  }

  // Chooses the node and the operator for `slot`, which consumes or produces `value`. Returns null
  // pointers if the slot stays empty.
  std::pair<const NodeSpec*, const Operator*> ChooseNode(const PatternSlot& slot,
                                                         const Operand& value,
                                                         const std::vector<AxisId>& axes) {
    Value::List dims;
    for (size_t i = 0; i < axes.size(); ++i)
      dims.push_back(Value(value.shape[i]).WithAxis(axes[i]));
    scope_.Bind(slot.dims_draw_index, dims);
    scope_.Bind(slot.dims_draw_index + 1, GetName(value.dtype));
    if (slot.probability &&
        !recorder_.ChooseFlag(MakeNamedChoice(slot.name, 1).key, slot.name, *slot.probability))
      return {};
    std::vector<std::pair<const NodeSpec*, const Operator*>> candidates;
    std::vector<int64_t> applicable_indices;
    for (const NodeSpec& node : slot.choices) {
      const bool is_applicable = EvaluateAs(node.when, &Value::boolean).value_or(true);
      for (const Spec* op : node.ops) {
        if (is_applicable && op->SupportsDtype(value.dtype, case_.opset))
          applicable_indices.push_back(std::ssize(candidates));
        candidates.emplace_back(&node, op->op);
      }
    }
    if (applicable_indices.empty()) return {};
    Choice choice = MakeNamedChoice(slot.name, std::ssize(candidates) - 1);
    ++choice.key.site;
    const int64_t index = recorder_.Choose(choice, [&](RandomSource& random) {
      return applicable_indices[random.SampleUniform(0, std::ssize(applicable_indices) - 1)];
    });
    return candidates[std::ranges::binary_search(applicable_indices, index)
                          ? index
                          : applicable_indices[0]];
  }

  // Adds the inputs of `node` from `first_index` on, and appends their value numbers to
  // `value_numbers`. Trailing omitted inputs are dropped.
  void AddNodeInputs(const NodeSpec& node, const PatternSlot& slot, size_t first_index,
                     std::vector<int>& value_numbers) {
    for (size_t i = first_index; i < node.inputs.size(); ++i) {
      const InputSpec& input_spec = node.inputs[i];
      if (!input_spec.source_name.empty()) {
        const auto input =
            std::ranges::find(spec_.inputs, input_spec.source_name, &InputSpec::name);
        const int value_number =
            input_spec.source_name == kPreviousOutputName ? previous_value_number_
            : input != spec_.inputs.end() ? static_cast<int>(input - spec_.inputs.begin())
                                          : named_value_numbers_.at(input_spec.source_name);
        value_numbers.push_back(FindValue(value_number) != nullptr ? value_number : kOmitted);
        continue;
      }
      InputState state{&input_spec, static_cast<uint32_t>(2 * kMaxOperands + 8 * slot.index + i)};
      Operand input{.name = fmt::format("inputs[{}]", case_.inputs.size())};
      DrawOperandType(state, input);
      DrawFill(state, input);
      value_numbers.push_back(input.is_present ? static_cast<int>(case_.inputs.size()) : kOmitted);
      if (!input.is_present) continue;
      case_.inputs.push_back(std::move(input));
      input_states_.push_back(std::move(state));
    }
    while (value_numbers.size() > 1 && value_numbers.back() == kOmitted) value_numbers.pop_back();
  }

  // Inserts a node before the operator. The first input of the node replaces the operator input
  // that the node feeds. Returns the number of the value that the operator consumes.
  int AddNodeBefore(const PatternSlot& slot) {
    const auto value_number = static_cast<int>(slot.target_input_index);
    const auto [node, op] =
        ChooseNode(slot, case_.inputs[value_number], input_states_[value_number].axes);
    if (node != nullptr) {
      input_states_[value_number].spec = node->inputs.data();
      DrawOperandType(input_states_[value_number], case_.inputs[value_number]);
    }
    DrawFill(input_states_[value_number], case_.inputs[value_number]);
    if (node == nullptr) return value_number;
    std::vector<int> value_numbers = {value_number};
    AddNodeInputs(*node, slot, 1, value_numbers);
    AddNode(*op, std::move(value_numbers), node->attributes);
    return InferLastNodeOutput();
  }

  void AddNodeAfter(const PatternSlot& slot) {
    const Operand* value = FindValue(previous_value_number_);
    if (value == nullptr)
      throw InputError("{}: {} consumes inputs[0], so the pattern cannot omit that input",
                       spec_.file, slot.name);
    const auto [node, op] = ChooseNode(slot, *value, GetOutputAxisIds(value->shape));
    if (node == nullptr && !slot.probability && spec_.op == nullptr && &slot != spec_.nodes.data())
      throw InputError("{}: {}: none of the listed operators supports dtype {} in opset {}",
                       spec_.file, slot.name, GetName(value->dtype), case_.opset);
    if (node == nullptr) return;
    std::vector<int> value_numbers;
    AddNodeInputs(*node, slot, 0, value_numbers);
    AddNode(*op, std::move(value_numbers), node->attributes);
    named_value_numbers_[node->output] = previous_value_number_ = InferLastNodeOutput();
  }

  // An output reuses the axis ids of the first input that has the same rank.
  std::vector<AxisId> GetOutputAxisIds(const Shape& shape) const {
    const auto same_rank = std::ranges::find(
        input_states_, shape.size(), [](const InputState& state) { return state.axes.size(); });
    return same_rank != input_states_.end() ? same_rank->axes
                                            : GetAxisIds(Value::List(shape.size()));
  }

  void AddLayouts() {
    for (size_t i = 0; i < case_.inputs.size(); ++i) {
      Operand& input = case_.inputs[i];
      const InputState& state = input_states_[i];
      if (!input.is_present || case_.IsParameterInput(i)) continue;
      input.layout =
          layout_drawer_.Draw(state.operand_number, state.spec->layouts, input, state.axes);
      if (input.has_generated_data && !case_.IsShapeOrIndexInput(i))
        layout_drawer_.ZeroSomeStrides(state.operand_number, input, state.axes);
    }
    for (size_t i = 0; i < case_.outputs.size(); ++i) {
      Operand& output = case_.outputs[i];
      const Operand& first_input = case_.inputs[0];
      output.is_in_place =
          spec_.allows_in_place && i == 0 && output.dtype == first_input.dtype &&
          output.shape == first_input.shape && !first_input.is_constant &&
          !std::ranges::contains(first_input.layout.strides, 0) &&
          recorder_.ChooseFlag(MakeNamedChoice("in_place", 1).key, "in_place", 0.15);
      if (output.is_in_place) continue;
      output.layout = layout_drawer_.Draw(spec_.inputs.size() + i + 1, spec_.layouts, output,
                                          GetOutputAxisIds(output.shape));
    }
  }

  void AddPlacement() {
    case_.placement.at_start = recorder_.ChooseFlag(MakeNamedChoice("side", 1).key, "side", 0.35);
    case_.placement.offset =
        recorder_.Choose(MakeNamedChoice("offset", 15), [](RandomSource& random) {
          return random.SampleBernoulli(0.25) ? random.SampleGeometric(1, 15) : 0;
        });
    case_.repeat_count =
        recorder_.ChooseFlag(MakeNamedChoice("repeats", 1).key, "repeats", 0.04) ? 2 : 1;
  }

  const Spec& spec_;
  ChoiceRecorder& recorder_;
  DrawScope scope_;
  LayoutDrawer layout_drawer_;
  int64_t fill_seed_ = 0;
  FillMode fill_mode_ = FillMode::kOrdinary;
  Case case_;
  std::vector<InputState> input_states_;            // One per input of the case.
  std::vector<Operand> node_outputs_;               // The first output of each node added so far.
  std::map<std::string, int> named_value_numbers_;  // Value numbers by output name.
  int previous_value_number_ = 0;                   // The value that kPreviousOutputName refers to.
};

}  // namespace

std::optional<Case> BuildCase(const Spec& spec, LayoutKinds layouts, ChoiceRecorder& recorder) {
  return CaseBuilder(spec, layouts, recorder).Build();
}

}  // namespace autoscan
