#include "harness/generate/draw_scope.h"

#include <array>
#include <numeric>
#include <utility>

#include "harness/spec/generator_functions.h"
#include "ops/base/error.h"

namespace autoscan {
namespace {

constexpr int64_t kMaxAxisSize = 1 << 20;

// One call of a generator function.
struct GeneratorCall {
  ChoiceRecorder& recorder;
  std::span<const Value> arguments;
  ChoiceKey key;
  std::string_view name;

  // Returns the key of an additional choice of this call, optionally for one axis.
  ChoiceKey MakeSubkey(uint32_t subkey_index, AxisId axis = {}) const {
    return {static_cast<uint32_t>(
                GenerateRandomBits(key.site + key.axis.shape + key.axis.index, subkey_index)),
            axis};
  }

  int64_t GetIntegerArgument(size_t index, int64_t default_value, int64_t min_value,
                             int64_t max_value) const {
    const int64_t value = index < arguments.size() ? arguments[index].integer() : default_value;
    if (value < min_value || value > max_value) {
      throw InputError("argument {} must be from {} to {}, got {}", index + 1, min_value, max_value,
                       value);
    }
    return value;
  }

  // Returns a choice whose limits are the first two arguments.
  Choice MakeRangeChoice() const {
    const int64_t low = GetIntegerArgument(0, 0, -(int64_t{1} << 60), int64_t{1} << 60);
    return {key, name, ChoiceKind::kOption, low, GetIntegerArgument(1, 0, low, int64_t{1} << 60),
            low};
  }

  // Returns 0 with probability `disable_probability`, and `probability` otherwise, so that some
  // calls disable a feature for all axes at once.
  double SampleFeatureProbability(double disable_probability, double probability) const {
    return recorder.random_source() != nullptr &&
                   recorder.random_source()->SampleBernoulli(disable_probability)
               ? 0
               : probability;
  }
};

Value DrawSize(const GeneratorCall& call, ChoiceKey key, int64_t low, int64_t high) {
  return call.recorder.Choose(
      {key, call.name, ChoiceKind::kSize, low, high, 1},
      [&](RandomSource& random) { return random.SampleDimension(low, high); });
}

Value DrawDim(const GeneratorCall& call) {
  const int64_t low = call.GetIntegerArgument(0, 0, 0, kMaxAxisSize);
  return DrawSize(call, call.key, low, call.GetIntegerArgument(1, kMaxAxisSize, low, kMaxAxisSize));
}

Value DrawShape(const GeneratorCall& call) {
  const int64_t low = call.GetIntegerArgument(0, 0, 0, kMaxRank);
  const int64_t high = call.GetIntegerArgument(1, 0, low, kMaxRank);
  const int64_t min_size = call.GetIntegerArgument(2, 0, 0, kMaxAxisSize);
  const ChoiceKey rank_key = call.MakeSubkey(0);
  const int64_t rank = call.recorder.Choose(
      {rank_key, call.name, ChoiceKind::kRank, low, high, low}, [&](RandomSource& random) {
        // The two limits are 3/4 as likely as each rank between them.
        return (random.SampleUniform(2 * low, 2 * high) + random.SampleUniform(0, 1)) / 2;
      });
  // The axis drawn first gets the largest part of the element budget, so the order is random.
  std::vector<size_t> order = MakeRowMajorOrder(rank);
  if (call.recorder.random_source() != nullptr) call.recorder.random_source()->Shuffle(order);
  Value::List sizes(rank);
  for (const size_t axis_index : order) {
    const AxisId axis = {rank_key.site, static_cast<uint32_t>(axis_index)};
    sizes[axis_index] = DrawSize(call, MakeSizeKey(axis), min_size, kMaxAxisSize).WithAxis(axis);
  }
  return sizes;
}

Value DrawInt(const GeneratorCall& call) {
  Choice choice = call.MakeRangeChoice();
  choice.simplest = 0;
  return call.recorder.Choose(
      choice, [&](RandomSource& random) { return random.SampleUniform(choice.low, choice.high); });
}

Value DrawSmall(const GeneratorCall& call) {
  const Choice choice = call.MakeRangeChoice();
  return call.recorder.Choose(choice, [&](RandomSource& random) {
    return random.SampleBernoulli(0.1) ? random.SampleUniform(choice.low, choice.high)
                                       : random.SampleGeometric(choice.low, choice.high);
  });
}

Value DrawSometimes(const GeneratorCall& call) {
  const Choice choice = call.MakeRangeChoice();
  return call.recorder.Choose(choice, [&](RandomSource& random) {
    if (!random.SampleBernoulli(random.non_default_probability)) return choice.low;
    return random.SampleBernoulli(0.2) ? choice.high
                                       : random.SampleGeometric(choice.low + 1, choice.high);
  });
}

Value DrawChoice(const GeneratorCall& call) {
  std::span<const Value> options = call.arguments;
  if (options.size() == 1) options = options[0].list();
  if (options.empty()) throw InputError("choice() requires at least 1 option, got 0");
  const int64_t last_index = std::ssize(options) - 1;
  return options[call.recorder.Choose(
      {.key = call.key, .name = call.name, .high = last_index},
      [&](RandomSource& random) { return random.SampleUniform(0, last_index); })];
}

Value DrawChance(const GeneratorCall& call) {
  return call.recorder.ChooseFlag(call.key, call.name, call.arguments[0].real());
}

Value DrawImplicit(const GeneratorCall& call) {
  const bool is_explicit =
      call.arguments[0] != call.arguments[1] || call.recorder.ChooseFlag(call.key, call.name, 0.4);
  return is_explicit ? call.arguments[0] : Value();
}

Value DrawBroadcastable(const GeneratorCall& call) {
  enum AxisAction : uint8_t { kKeep, kSetToOne, kDrop };
  const Value::List& shape = call.arguments[0].list();
  const std::vector<AxisId> axes = GetAxisIds(shape);
  const double broadcast_probability = call.SampleFeatureProbability(0.55, 0.5);
  Value::List result;
  for (size_t i = 0; i < shape.size(); ++i) {
    const Choice choice{.key = call.MakeSubkey(0, axes[i]),
                        .name = call.name,
                        .high = result.empty() ? kDrop : kSetToOne};
    const int64_t action = call.recorder.Choose(choice, [&](RandomSource& random) {
      return !random.SampleBernoulli(broadcast_probability) ? kKeep
             : random.SampleBernoulli(0.6)                  ? kDrop
                                                            : kSetToOne;
    });
    if (action != kDrop)
      result.push_back(action == kSetToOne ? Value(1).WithAxis(shape[i].axis()) : shape[i]);
  }
  return result;
}

Value DrawAxis(const GeneratorCall& call) {
  const std::vector<AxisId> axes = GetAxisIds(call.arguments[0].list());
  if (axes.empty()) throw InputError("axis() requires a shape of rank 1 or more, got rank 0");
  // Defaults to the last axis. Each earlier axis has a flag keyed by its id, so the selection stays
  // on the same axis when the shrinker removes other axes.
  const int64_t rank = std::ssize(axes);
  int64_t axis = 0;
  while (axis < rank - 1 && !call.recorder.ChooseFlag(call.MakeSubkey(0, axes[axis]), call.name,
                                                      1 / static_cast<double>(rank - axis))) {
    ++axis;
  }
  return call.recorder.ChooseFlag(call.MakeSubkey(1), call.name, 0.5) ? axis - rank : axis;
}

std::vector<size_t> DrawItemOrder(const GeneratorCall& call, uint32_t subkey_index,
                                  const Value::List& items) {
  return DrawOrder(GetAxisIds(items), [&](AxisId axis, int64_t preceding_count) {
    return call.recorder.Choose(
        {.key = call.MakeSubkey(subkey_index, axis), .name = call.name, .high = preceding_count},
        [&](RandomSource& random) { return random.SampleUniform(0, preceding_count); });
  });
}

Value DrawAxes(const GeneratorCall& call) {
  const Value::List& shape = call.arguments[0].list();
  const std::vector<AxisId> axes = GetAxisIds(shape);
  const int64_t rank = std::ssize(axes);
  const int64_t min_count = call.GetIntegerArgument(1, 0, 0, rank);
  const double negative_probability = call.SampleFeatureProbability(0.4, 0.6);
  Value::List selected_axes;
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (min_count - std::ssize(selected_axes) < rank - axis &&
        !call.recorder.ChooseFlag(call.MakeSubkey(0, axes[axis]), call.name, 0.45)) {
      continue;
    }
    const bool is_negative =
        call.recorder.ChooseFlag(call.MakeSubkey(1, axes[axis]), call.name, negative_probability);
    selected_axes.push_back(Value(is_negative ? axis - rank : axis).WithAxis(shape[axis].axis()));
  }
  if (selected_axes.size() < 2 || !call.recorder.ChooseFlag(call.MakeSubkey(2), call.name, 0.4))
    return selected_axes;
  return SelectByIndex(selected_axes, DrawItemOrder(call, 3, selected_axes));
}

Value DrawPermutation(const GeneratorCall& call) {
  const std::vector<size_t> order = DrawItemOrder(call, 0, call.arguments[0].list());
  return Shape(order.begin(), order.end());
}

struct GeneratorFunction {
  std::string_view name;
  Value (*invoke)(const GeneratorCall& call);
};

constexpr auto kImplementations = std::to_array<GeneratorFunction>({
    {"dim", DrawDim},
    {"shape", DrawShape},
    {"int", DrawInt},
    {"small", DrawSmall},
    {"sometimes", DrawSometimes},
    {"choice", DrawChoice},
    {"chance", DrawChance},
    {"implicit", DrawImplicit},
    {"broadcastable", DrawBroadcastable},
    {"axis", DrawAxis},
    {"axes", DrawAxes},
    {"permutation", DrawPermutation},
});
static_assert(std::ranges::equal(kImplementations, kGeneratorFunctions, {},
                                 &GeneratorFunction::name, &FunctionSignature::name));

// Returns index 0 with probability 0.3, and otherwise a uniform index below `count`.
int64_t DrawIndexFavoringFirst(ChoiceRecorder& recorder, std::string_view name, int64_t count) {
  const Choice choice{
      .key = {static_cast<uint32_t>(HashName(name))}, .name = name, .high = count - 1};
  return recorder.Choose(choice, [&](RandomSource& random) {
    return random.SampleBernoulli(0.3) ? 0 : random.SampleUniform(0, count - 1);
  });
}

}  // namespace

std::vector<AxisId> GetAxisIds(const Value::List& shape) {
  std::vector<AxisId> axes;
  axes.reserve(shape.size());
  for (const Value& size : shape) {
    const bool has_id = size.axis().shape != 0 && !std::ranges::contains(axes, size.axis());
    axes.push_back(has_id ? size.axis() : AxisId{0, static_cast<uint32_t>(axes.size() + 1)});
  }
  return axes;
}

DrawScope::DrawScope(const Spec& spec, ChoiceRecorder& recorder)
    : spec_(spec),
      recorder_(recorder),
      opset_(spec.opsets[DrawIndexFavoringFirst(recorder, "opset", std::ssize(spec.opsets))]),
      dtypes_(spec.types.size()),
      draw_values_(spec.draws.size()) {}

Value DrawScope::Evaluate(const SpecExpression& expression) {
  const SpecExpression* outer = std::exchange(current_expression_, &expression);
  try {
    Value value = expression.expression.Evaluate(*this);
    current_expression_ = outer;
    return value;
  } catch (const InputError& error) {
    // Draws nest, and WithErrorContext would add the location of every level. Only the outermost
    // level adds one: that of the failed expression, to which current_expression_ still points.
    if (outer != nullptr) throw;
    throw InputError("{}: {}", std::exchange(current_expression_, nullptr)->location, error.what());
  }
}

Dtype DrawScope::DrawDtype(size_t variable_index) {
  std::optional<Dtype>& dtype = dtypes_[variable_index];
  if (!dtype) {
    const TypeVariable& variable = spec_.types[variable_index];
    const int64_t count =
        std::ranges::upper_bound(variable.first_opsets, opset_) - variable.first_opsets.begin();
    dtype = variable.dtypes[DrawIndexFavoringFirst(recorder_, variable.name, count)];
  }
  return *dtype;
}

Value DrawScope::LookupName(size_t name_index) {
  if (name_index == 0) return opset_;
  if (name_index <= dtypes_.size()) return GetName(DrawDtype(name_index - 1));
  const size_t draw_index = name_index - 1 - dtypes_.size();
  std::optional<Value>& value = draw_values_[draw_index];
  if (!value) value = Evaluate(spec_.draws[draw_index]);
  return *value;
}

Value DrawScope::CallFunction(size_t function_index, std::span<const Value> arguments,
                              CallSite site) {
  const ChoiceKey key = {current_expression_->site + site.column + site.outer_iteration_hash,
                         site.axis};
  const size_t first_choice_index = recorder_.choices().size();
  Value value = kImplementations[function_index].invoke(
      {recorder_, arguments, key, current_expression_->name});
  for (Choice& choice : std::span(recorder_.choices()).subspan(first_choice_index))
    choice.column = site.column;
  return value;
}

}  // namespace autoscan
