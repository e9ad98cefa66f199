#include "harness/triage/features.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "ops/graph/operator.h"

namespace autoscan {
namespace {

Feature MakeFeature(const std::string& text, FeatureKind kind, std::string negation = "") {
  return {Condition(text, "failure condition"), kind, std::move(negation)};
}

std::string GetInputName(const Case& test_case, size_t index) {
  const std::string& name = test_case.inputs[index].name;
  // The name of an input that is an attribute in another opset evaluates to its values.
  const bool is_attribute = std::ranges::any_of(test_case.nodes, [&](const Node& node) {
    return std::ranges::contains(node.op->attributes, name, &AttributeInfo::name);
  });
  // The features use `i` as a loop variable.
  return IsConditionName(name) && !is_attribute && name != "i" ? name
                                                               : fmt::format("inputs[{}]", index);
}

// The inputs that hold data, as opposed to parameters such as axes.
std::vector<std::string> ListDataInputNames(const Case& test_case) {
  std::vector<std::string> names;
  for (size_t i = 0; i < test_case.inputs.size(); ++i) {
    if (test_case.inputs[i].is_present && !test_case.IsParameterInput(i))
      names.push_back(GetInputName(test_case, i));
  }
  if (names.empty()) names.emplace_back("X");
  return names;
}

class StructureFeatureBuilder {
 public:
  explicit StructureFeatureBuilder(const Case& reproducer)
      : case_(reproducer),
        op_(*reproducer.nodes[0].op),
        inputs_(ListDataInputNames(reproducer)),
        output_(reproducer.outputs[0].name),
        tensors_(inputs_) {
    tensors_.push_back(output_);
  }

  std::vector<Feature> Build() && {
    AddSelectors();
    for (const Node& node : case_.nodes) AddQuantities(node);
    AddPerTensor("rank({})", kOther);
    AddLayouts();
    AddSizes();
    AddStrides();
    for (const char* quantifier :
         {"all([dense(t) for t in {} if t != null])",
          "all([row_major(t) for t in {} if t != null])", "any([block(t) > 1 for t in {}])",
          "any([size(t) == 0 for t in {}])"}) {
      if (inputs_.size() > 1) Add(fmt::format(fmt::runtime(quantifier), "inputs"), kOther);
      Add(fmt::format(fmt::runtime(quantifier), "inputs + outputs"), kOther);
    }
    Add("alignment", kOther);
    Add("opset", kSelector);
    return std::move(features_);
  }

 private:
  using enum FeatureKind;

  void Add(const std::string& text, FeatureKind kind) {
    features_.push_back(MakeFeature(text, kind));
  }

  void AddEquality(std::string_view left, std::string_view right, FeatureKind kind) {
    features_.push_back(MakeFeature(fmt::format("{} == {}", left, right), kind,
                                    fmt::format("{} != {}", left, right)));
  }

  void AddPerTensor(std::string_view pattern, FeatureKind kind) {
    for (const std::string& tensor : tensors_)
      Add(fmt::format(fmt::runtime(pattern), tensor), kind);
  }

  void AddEqualityPerPair(std::string_view pattern) {
    for (size_t i = 0; i < tensors_.size(); ++i) {
      for (size_t j = i + 1; j < tensors_.size(); ++j)
        AddEquality(fmt::format(fmt::runtime(pattern), tensors_[i]),
                    fmt::format(fmt::runtime(pattern), tensors_[j]), kOther);
    }
  }

  void AddListSummaries(const std::string& list) {
    for (const char* pattern : {"max({})", "min({})", "len({})", "{}[0]", "{}[-1]"})
      Add(fmt::format(fmt::runtime(pattern), list), kOther);
    AddEquality(fmt::format("min({})", list), fmt::format("max({})", list), kOther);
  }

  static std::string GetAttributeName(const Node& node, std::string_view attribute) {
    return node.custom_operator ? fmt::format("attribute({})", Value(attribute).ToString())
                                : std::string(attribute);
  }

  static bool IsMode(const AttributeInfo& attribute) {
    return attribute.type == AttributeType::kFlag || attribute.type == AttributeType::kString;
  }

  void AddSelectors() {
    if (!case_.pattern.empty()) {
      for (const Node& node : case_.nodes)
        Add(fmt::format("\"{}\" in ops", node.op->name), kSelector);
      Add("len(ops)", kSelector);
      AddPerTensor("constant({})", kSelector);
    }
    for (const InputInfo& input : op_.inputs) {
      if (input.is_optional) AddEquality(input.name, "null", kSelector);
    }
    if (op_.inputs.back().is_variadic) Add("len(inputs)", kSelector);
    if (op_.max_output_count() > 1) Add("len(outputs)", kSelector);
    AddPerTensor("dtype({})", kDtype);
    for (const Node& node : case_.nodes) {
      for (const AttributeInfo& attribute : node.op->attributes) {
        if (IsMode(attribute)) Add(GetAttributeName(node, attribute.name), kSelector);
      }
    }
    Add("in_place", kSelector);
  }

  void AddQuantity(const std::string& name) {
    const Value value = Condition(name, "failure condition").Evaluate(case_);
    if (value.is_list() && (value.list().empty() || value.list()[0].is_number()))
      return AddListSummaries(name);
    Add(name, kOther);
  }

  void AddQuantities(const Node& node) {
    const Operator& op = *node.op;
    for (const DerivedAttribute& attribute : op.derived_attributes)
      AddQuantity(std::string(attribute.name));
    if (std::ranges::contains(op.derived_attributes, "pad_begin", &DerivedAttribute::name)) {
      AddEquality("pad_begin", "pad_end", kOther);
      Add("max(pad_begin + pad_end)", kOther);
    }
    for (const AttributeInfo& attribute : op.attributes) {
      if (!IsMode(attribute)) AddQuantity(GetAttributeName(node, attribute.name));
      // A negative axis or bound counts from the end, so it is out of range below -rank.
      if (attribute.type == AttributeType::kInteger && !node.custom_operator)
        Add(fmt::format("{} + rank({})", attribute.name, inputs_[0]), kOther);
      if (attribute.name == "perm")
        AddEquality("perm", fmt::format("range(rank({}))", inputs_[0]), kOther);
      if (attribute.name == "axis" && !node["axis"].is_null())
        Add(fmt::format("axis in [-1, rank({}) - 1]", inputs_[0]), kOther);
    }
    for (const InputInfo& input : op.inputs) {
      if (case_.pattern.empty() && input.is_parameter &&
          !std::ranges::contains(op.attributes, input.name, &AttributeInfo::name))
        AddListSummaries(fmt::format("values({})", input.name));
    }
  }

  void AddLayouts() {
    for (const char* pattern : {"block({})", "dense({})", "channels_last({})", "row_major({})"})
      AddPerTensor(pattern, kOther);
    for (const char* pattern : {"shape({})", "layout({})", "moving_strides({})"})
      AddEqualityPerPair(pattern);
    AddPerTensor("layout({})", kLayout);
  }

  void AddSizes() {
    AddPerTensor("size({})", kSize);
    if (!case_.nodes[0]["axis"].is_null()) {
      const std::string axis_size = fmt::format("dim({}, axis)", inputs_[0]);
      Add(axis_size, kSize);
      // Kernels have a separate path for an axis that is followed only by axes of size 1.
      AddEquality(fmt::format("product(shape({})[axis:])", inputs_[0]), axis_size, kOther);
    }
    AddPerTensor("len([n for n in shape({}) if n > 1])", kOther);
    for (const int axis : kAxes) AddPerTensor(fmt::format("dim({{}}, {})", axis), kSize);
    AddPerTensor("max(shape({}))", kSize);
    AddPerTensor("min(shape({}))", kOther);
    for (const std::string& input : inputs_)
      AddEquality(fmt::format("size({})", input), fmt::format("size({})", output_), kOther);
    // Broadcasting along leading axes alone repeats the input, which kernels treat specially.
    for (const std::string& input :
         op_.family == "elementwise" && inputs_.size() > 1 ? inputs_ : std::vector<std::string>())
      Add(fmt::format("any([dim({0}, -i) != dim({1}, -i) and product(shape({0})[:-i]) > 1 for i in "
                      "range(1, rank({0}))])",
                      input, output_),
          kOther);
    Add(fmt::format("size({}) // max(size({}), 1)", inputs_[0], output_), kSize);
    Add("max([size(t) for t in inputs + outputs if t != null])", kSize);
    AddPerTensor("bytes({})", kSize);
  }

  void AddStrides() {
    // The stride of a size-1 axis addresses no element, yet kernels often read it.
    AddPerTensor(
        "any([dim({0}, i) == 1 and stride({0}, i) != product(shape({0})[i + 1:]) for i in "
        "range(rank({0}))])",
        kOther);
    AddEqualityPerPair("strides({})");
    AddPerTensor("min(strides({}))", kOther);
    for (const int axis : {-1, 1, 0, -2})
      AddPerTensor(fmt::format("stride({{}}, {})", axis), kStride);
  }

  // The innermost and the channel axis matter most often.
  static constexpr std::array kAxes = {-1, 1, 0, -2, 2, -3, 3};

  const Case& case_;
  const Operator& op_;
  std::vector<std::string> inputs_;
  std::string output_;
  std::vector<std::string> tensors_;
  std::vector<Feature> features_;
};

}  // namespace

std::vector<Feature> ListStructureFeatures(const Case& reproducer) {
  return StructureFeatureBuilder(reproducer).Build();
}

std::vector<Feature> ListDataFeatures(const Case& reproducer) {
  const std::vector<std::string> inputs = ListDataInputNames(reproducer);
  std::vector<Feature> features;
  for (const char* test : {"has_nan", "has_inf", "has_subnormal", "has_lowest", "has_zero"}) {
    // Which of two operands ends up with the special value is often chance.
    if (inputs.size() > 1)
      features.push_back(
          MakeFeature(fmt::format("any([{}(t) for t in inputs])", test), FeatureKind::kData));
    for (const std::string& input : inputs)
      features.push_back(MakeFeature(fmt::format("{}({})", test, input), FeatureKind::kData));
  }
  for (const auto& [measure, extremum] : {std::pair{"max_abs", "max"}, {"min_abs", "min"}}) {
    if (inputs.size() > 1)
      features.push_back(
          MakeFeature(fmt::format("{}([{}(t) for t in inputs if t != null])", extremum, measure),
                      FeatureKind::kData));
  }
  for (const char* measure : {"max_abs", "min_abs", "max_value", "min_value"}) {
    for (const std::string& input : inputs)
      features.push_back(MakeFeature(fmt::format("{}({})", measure, input), FeatureKind::kData));
  }
  return features;
}

Feature MakeValueRangeFeature(const Case& reproducer, size_t input_index, double low, double high) {
  return MakeFeature(
      fmt::format("has_value_in({}, {}, {})", GetInputName(reproducer, input_index), low, high),
      FeatureKind::kData);
}

}  // namespace autoscan
