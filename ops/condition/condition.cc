#include "ops/condition/condition.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>

#include "ops/base/error.h"
#include "ops/condition/literal_check.h"
#include "ops/definitions/registry.h"
#include "ops/graph/operator.h"

namespace autoscan {
namespace {

using Arguments = std::span<const Value>;

template <bool (*Predicate)(Dtype, double)>
Value HasMatchingElement(const Operand& x, Arguments /*extra_arguments*/) {
  return std::ranges::any_of(WidenElements<double>(x.data()),
                             [&](double value) { return Predicate(x.dtype, value); });
}

bool IsNan(Dtype /*dtype*/, double value) { return std::isnan(value); }
bool IsInf(Dtype /*dtype*/, double value) { return std::isinf(value); }
bool IsZero(Dtype /*dtype*/, double value) { return value == 0; }
bool IsSubnormal(Dtype dtype, double value) {
  return IsFloat(dtype) && value != 0 && std::abs(value) < GetMinNormal(dtype);
}
bool IsLowest(Dtype dtype, double value) {
  return value < 0 && value == static_cast<double>(GetDtypeInfo(dtype).lowest);
}

template <typename Real>
bool HasElementInRange(const Tensor& tensor, Arguments bounds) {
  const auto convert_bound = [](const Value& bound) {
    return bound.is_integer() ? static_cast<Real>(bound.integer())
                              : static_cast<Real>(bound.real());
  };
  const Real low = convert_bound(bounds[0]);
  const Real high = convert_bound(bounds[1]);
  return std::ranges::any_of(WidenElements<Real>(tensor),
                             [&](Real value) { return low <= value && value <= high; });
}

Value HasValueIn(const Operand& x, Arguments bounds) {
  if (bounds[0].is_null() || bounds[1].is_null()) return {};
  // A double cannot represent every 64-bit integer.
  return GetDtypeInfo(x.dtype).digits > GetDtypeInfo(Dtype::kF64).digits
             ? HasElementInRange<long double>(x.data(), bounds)
             : HasElementInRange<double>(x.data(), bounds);
}

Value ComputeMaxAbs(const Operand& x, Arguments /*extra_arguments*/) {
  double max_abs = 0;
  for (const double value : WidenElements<double>(x.data())) {
    if (std::isfinite(value)) max_abs = std::max(max_abs, std::abs(value));
  }
  return max_abs;
}

Value ComputeMinAbs(const Operand& x, Arguments /*extra_arguments*/) {
  double min_abs = HUGE_VAL;
  for (const double value : WidenElements<double>(x.data())) {
    if (value != 0) min_abs = std::min(min_abs, std::abs(value));
  }
  return min_abs;
}

template <bool IsMax>
Value FindExtremum(const Operand& x, Arguments /*extra_arguments*/) {
  std::vector<double> values = WidenElements<double>(x.data());
  std::erase_if(values, [](double value) { return std::isnan(value); });
  if (values.empty()) return {};
  return IsMax ? std::ranges::max(values) : std::ranges::min(values);
}

Value GetValues(const Operand& x, Arguments /*extra_arguments*/) {
  if (!IsFloat(x.dtype) && x.dtype != Dtype::kU64) return GetIntegerElements(x.data());
  const std::vector<double> values = WidenElements<double>(x.data());
  return Value::List(values.begin(), values.end());
}

template <bool IsStride>
Value GetAxisProperty(const Operand& x, Arguments extra_arguments) {
  if (extra_arguments[0].is_null()) return {};
  const int64_t rank = std::ssize(x.shape);
  const int64_t axis = extra_arguments[0].integer();
  if (axis < -rank || axis >= rank) return {};
  return (IsStride ? x.storage.strides : x.shape)[NormalizeAxis(axis, rank)];
}

bool HasAxisOrder(const Operand& x, const std::vector<size_t>& order) {
  return GetCanonicalLayoutName(x.layout, x.shape) == FormatLayoutTag(order);
}

// A function whose first argument is a tensor. The result is null for an omitted tensor.
struct TensorFunction : FunctionSignature {
  Value (*apply)(const Operand& x, Arguments extra_arguments);
  bool is_data_dependent = false;
};

constexpr auto kFunctions = std::to_array<TensorFunction>({
    {{"attribute", 1, 1}},  // Takes the name of an attribute of a custom operator.
    {{"constant", 1, 1}, [](const Operand& x, Arguments) -> Value { return x.is_constant; }},
    {{"dtype", 1, 1}, [](const Operand& x, Arguments) -> Value { return GetName(x.dtype); }},
    {{"rank", 1, 1}, [](const Operand& x, Arguments) -> Value { return x.shape.size(); }},
    {{"shape", 1, 1}, [](const Operand& x, Arguments) -> Value { return x.shape; }},
    {{"size", 1, 1}, [](const Operand& x, Arguments) -> Value { return CountElements(x.shape); }},
    {{"bytes", 1, 1},
     [](const Operand& x, Arguments) -> Value {
       return x.storage.extent * static_cast<int64_t>(GetDtypeInfo(x.dtype).byte_count);
     }},
    {{"dim", 2, 2}, GetAxisProperty<false>},
    {{"stride", 2, 2}, GetAxisProperty<true>},
    {{"strides", 1, 1}, [](const Operand& x, Arguments) -> Value { return x.storage.strides; }},
    {{"moving_strides", 1, 1},
     [](const Operand& x, Arguments) -> Value {
       Shape strides;
       for (size_t axis = 0; axis < x.shape.size(); ++axis) {
         if (x.shape[axis] > 1) strides.push_back(x.storage.strides[axis]);
       }
       return strides;
     }},
    {{"layout", 1, 1},
     [](const Operand& x, Arguments) -> Value {
       return GetCanonicalLayoutName(x.layout, x.shape);
     }},
    {{"row_major", 1, 1},
     [](const Operand& x, Arguments) -> Value {
       return HasAxisOrder(x, MakeRowMajorOrder(x.shape.size()));
     }},
    {{"channels_last", 1, 1},
     [](const Operand& x, Arguments) -> Value {
       return x.shape.size() > 2 && HasAxisOrder(x, MakeChannelsLastOrder(x.shape.size()));
     }},
    {{"block", 1, 1},
     [](const Operand& x, Arguments) -> Value {
       return x.storage.blocks.empty() ? 1 : x.storage.blocks.back().size;
     }},
    {{"dense", 1, 1},
     [](const Operand& x, Arguments) -> Value {
       return x.storage.extent == CountElements(x.shape);
     }},
    {{"values", 1, 1}, GetValues, true},
    {{"has_nan", 1, 1}, HasMatchingElement<IsNan>, true},
    {{"has_inf", 1, 1}, HasMatchingElement<IsInf>, true},
    {{"has_zero", 1, 1}, HasMatchingElement<IsZero>, true},
    {{"has_subnormal", 1, 1}, HasMatchingElement<IsSubnormal>, true},
    {{"has_lowest", 1, 1}, HasMatchingElement<IsLowest>, true},
    {{"has_value_in", 3, 3}, HasValueIn, true},
    {{"max_abs", 1, 1}, ComputeMaxAbs, true},
    {{"min_abs", 1, 1}, ComputeMinAbs, true},
    {{"min_value", 1, 1}, FindExtremum<false>, true},
    {{"max_value", 1, 1}, FindExtremum<true>, true},
});

enum GeneralName : uint8_t {
  kOp,
  kOpset,
  kKernel,
  kInputs,
  kOutputs,
  kInPlace,
  kAlignment,
  kX,
  kY,
  kOps,
  kExtras
};
constexpr auto kGeneralNames =
    std::to_array<std::string_view>({"op", "opset", "kernel", "inputs", "outputs", "in_place",
                                     "alignment", "X", "Y", "ops", "extras"});

Names GetOperatorSymbols(const Operator& op) {
  Names names = GetNames(op.inputs);
  names.insert(names.end(), op.outputs.begin(), op.outputs.end());
  for (const AttributeInfo& attribute : op.attributes) names.push_back(attribute.name);
  for (const DerivedAttribute& derived_attribute : op.derived_attributes)
    names.push_back(derived_attribute.name);
  return names;
}

const SymbolTable& GetCaseSymbols() {
  static const SymbolTable kSymbols = [] {
    SymbolTable symbols{{kGeneralNames.begin(), kGeneralNames.end()},
                        {kFunctions.begin(), kFunctions.end()}};
    for (const Operator& op : GetOperators()) {
      for (const std::string_view name : GetOperatorSymbols(op)) {
        if (!std::ranges::contains(symbols.names, name)) symbols.names.push_back(name);
      }
    }
    return symbols;
  }();
  return kSymbols;
}

class CaseScope : public Scope {
 public:
  CaseScope(const Case& test_case, std::string_view kernel) : case_(test_case), kernel_(kernel) {}

  Value LookupName(size_t index) override {
    const std::string_view name = GetCaseSymbols().names[index];
    for (const std::vector<Operand>* list : {&case_.inputs, &case_.outputs}) {
      const auto found = std::ranges::find(*list, name, &Operand::name);
      if (found == list->end()) continue;
      return IsAlsoAttribute(*found) ? ConvertToAttributeValue(*found) : MakeOperandValue(*found);
    }
    switch (index) {
      case kOp: return case_.name();
      case kOpset: return case_.opset;
      case kKernel: return kernel_;
      case kInputs: return MakeOperandList(case_.inputs);
      case kOutputs: return MakeOperandList(case_.outputs);
      case kInPlace: return case_.outputs[0].is_in_place;
      case kAlignment: return ComputeAlignment();
      case kX: return MakeOperandValue(case_.inputs[0]);
      case kY: return MakeOperandValue(case_.outputs[0]);
      case kOps: return GetOperatorNames();
      case kExtras: return GetExtraInputs();
      default: return LookupAttribute(name);
    }
  }

  Value LookupAttribute(std::string_view name) const {
    for (const Node& node : case_.nodes) {
      if (!node[name].is_null()) return node[name];
      const auto derived_attribute =
          std::ranges::find(node.op->derived_attributes, name, &DerivedAttribute::name);
      if (derived_attribute != node.op->derived_attributes.end())
        return derived_attribute->compute(node, case_.GetNodeInputs(node));
    }
    return {};
  }

  Value CallFunction(size_t function_index, Arguments arguments, CallSite /*site*/) override {
    if (arguments[0].is_null()) return {};
    if (kFunctions[function_index].apply == nullptr) return LookupAttribute(arguments[0].string());
    if (kFunctions[function_index].apply == GetValues && arguments[0].is_list())
      return arguments[0];
    const Operand& x = arguments[0].operand();
    const auto is_x = [&](const Operand& input) { return &input == &x; };
    if (kFunctions[function_index].is_data_dependent && std::ranges::none_of(case_.inputs, is_x)) {
      throw InputError("{}() requires an input tensor, but {} is an output",
                       kFunctions[function_index].name, x.name);
    }
    return kFunctions[function_index].apply(x, arguments.subspan(1));
  }

 private:
  Value GetOperatorNames() const {
    Value::List ops;
    for (const Node& node : case_.nodes) ops.emplace_back(node.op->name);
    return ops;
  }

  // Returns the case inputs that the nodes after the first consume.
  Value GetExtraInputs() const {
    Value::List extras;
    for (const Node& node : std::span(case_.nodes).subspan(1)) {
      for (const int value_index : node.inputs) {
        if (value_index < std::ssize(case_.inputs) && case_.GetValue(value_index) != nullptr)
          extras.emplace_back(case_.GetValue(value_index));
      }
    }
    return extras;
  }

  // Returns the largest power of two, up to 64, that divides the address of every non-empty tensor.
  int64_t ComputeAlignment() const {
    int64_t address_bits = 64;
    for (const std::vector<Operand>* list : {&case_.inputs, &case_.outputs}) {
      for (const Operand& operand : *list) {
        if (!operand.is_present || operand.storage.extent == 0) continue;
        const int64_t element_distance =
            case_.placement.offset + (case_.placement.at_start ? 0 : operand.storage.extent);
        address_bits |=
            element_distance * static_cast<int64_t>(GetDtypeInfo(operand.dtype).byte_count);
      }
    }
    return address_bits & -address_bits;
  }

  // Returns true if `input` is an attribute in an earlier opset. Such an input evaluates to its
  // values, so that one condition applies to both opsets.
  bool IsAlsoAttribute(const Operand& input) const {
    return input.is_present && &input != &case_.inputs[0] &&
           std::ranges::any_of(case_.nodes, [&](const Node& node) {
             return std::ranges::contains(node.op->attributes, input.name, &AttributeInfo::name) &&
                    std::ranges::contains(node.op->inputs, input.name, &InputInfo::name);
           });
  }
  static Value ConvertToAttributeValue(const Operand& input) {
    const Value values = GetValues(input, {});
    return input.shape.empty() ? values.list()[0] : values;
  }

  static Value MakeOperandValue(const Operand& operand) {
    return operand.is_present ? Value(&operand) : Value();
  }

  static Value MakeOperandList(const std::vector<Operand>& operands) {
    Value::List list;
    for (const Operand& operand : operands) list.push_back(MakeOperandValue(operand));
    return list;
  }

  const Case& case_;
  std::string_view kernel_;
};

}  // namespace

Condition::Condition(const std::string& text, std::string location)
    : location_(std::move(location)), expression_(WithErrorContext(location_, [&] {
        return Expression(text, GetCaseSymbols(), [&](const LiteralComparison& comparison) {
          if (IsOperatorNameComparison(comparison))
            operator_literals_.emplace_back(comparison.literal);
          return ResolveConditionLiteral(comparison);
        });
      })) {}

bool Condition::Matches(const Case& test_case, std::string_view kernel, size_t* step_count) const {
  CaseScope scope(test_case, kernel);
  return WithErrorContext(location_,
                          [&] { return expression_.Evaluate(scope, step_count).boolean(); });
}

double Condition::ComputeDistance(const Case& test_case, size_t* step_count) const {
  CaseScope scope(test_case, {});
  return WithErrorContext(location_,
                          [&] { return expression_.ComputeDistance(scope, step_count); });
}

void Condition::CheckOperatorNames(const Names& known_names) const {
  for (const std::string& literal : operator_literals_) {
    if (std::ranges::contains(known_names, literal)) continue;
    for (const auto part : std::views::split(literal, '+')) {
      const std::string_view name(part.begin(), part.end());
      if (!std::ranges::contains(known_names, name))
        throw InputError("{}: {}", location_, FormatUnknownName("operator", name, known_names));
    }
  }
}

Value Condition::Evaluate(const Case& test_case) const {
  CaseScope scope(test_case, {});
  return WithErrorContext(location_, [&] { return expression_.Evaluate(scope); });
}

bool IsConditionName(std::string_view name) {
  return std::ranges::contains(GetCaseSymbols().names, name);
}

bool Condition::UsesName(std::string_view name) const {
  return std::ranges::any_of(expression_.GetUsedNames(),
                             [&](size_t index) { return GetCaseSymbols().names[index] == name; });
}

std::string_view Condition::FindMissingName(const Operator& op) const {
  const Names operator_symbols = GetOperatorSymbols(op);
  for (const size_t index : expression_.GetUsedNames()) {
    const std::string_view name = GetCaseSymbols().names[index];
    if (index >= kGeneralNames.size() && !std::ranges::contains(operator_symbols, name))
      return name;
  }
  return {};
}

}  // namespace autoscan
