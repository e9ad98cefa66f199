#include "ops/onnx/onnx_model.h"

#include <algorithm>
#include <map>
#include <set>

#include "ops/definitions/registry.h"
#include "ops/json/case_json.h"
#include "ops/onnx/onnx_proto.h"

namespace autoscan {
namespace {

constexpr int64_t kDynamicAxisSize = 64;
// The values of tensors up to this element count are propagated, since a model may compute shapes
// from them.
constexpr int64_t kMaxPropagatedElements = 4096;

// The operators whose form in an older opset AddLegacyNode can convert.
constexpr auto kLegacyOperators =
    std::to_array<std::string_view>({"Clip", "Dropout", "Hardmax", "LogSoftmax", "Pad", "ReduceSum",
                                     "Slice", "Softmax", "Split", "Squeeze", "Unsqueeze"});

// Resolves `test_case`, halving its largest axes while it exceeds the size limits, as an embedding
// table may.
void ResolveWithinSizeLimits(Case& test_case) {
  while (true) {
    try {
      return ResolveCase(test_case);
    } catch (const SizeLimitError&) {
      int64_t max_axis_size = 1;
      for (const Operand& input : test_case.inputs) {
        if (input.has_generated_data && !input.shape.empty())
          max_axis_size = std::max(max_axis_size, std::ranges::max(input.shape));
      }
      if (max_axis_size == 1) throw;
      for (Operand& input : test_case.inputs) {
        if (input.has_generated_data)
          std::ranges::replace(input.shape, max_axis_size, max_axis_size / 2);
      }
    }
  }
}

class ModelReader {
 public:
  ModelReader(const onnx::ModelProto& model, const CaseEvaluator& evaluate)
      : graph_(model.graph()), opset_(GetModelOpset(model)), evaluate_(evaluate) {}

  ModelNodes Read() && {
    for (const auto* declarations : {&graph_.input(), &graph_.value_info(), &graph_.output()}) {
      for (const onnx::ValueInfoProto& info : *declarations)
        DeclareValue(info, declarations == &graph_.input());
    }
    for (const onnx::TensorProto& constant : graph_.initializer())
      DefineConstant(constant.name(), constant);
    for (const onnx::NodeProto& node : graph_.node()) {
      try {
        if (node.op_type() == "Constant") {
          AddConstant(node);
        } else if (IsLegacyNode(node)) {
          AddLegacyNode(node);
        } else {
          AddNode(node, opset_);
        }
      } catch (const InputError& error) {
        ++nodes_.skipped_operators.try_emplace(node.op_type(), 0, error.what()).first->second.first;
      }
    }
    return std::move(nodes_);
  }

 private:
  void DeclareValue(const onnx::ValueInfoProto& info, bool is_input) {
    const onnx::TypeProto::Tensor& type = info.type().tensor_type();
    const std::optional<Dtype> dtype = FindDtypeByOnnxCode(type.elem_type());
    if (!dtype || !type.has_shape()) return;
    Operand value{.dtype = *dtype};
    for (const auto& axis : type.shape().dim()) {
      const bool is_static = axis.has_dim_value() && axis.dim_value() >= 0;
      if (!is_static && !is_input) return;
      value.shape.push_back(is_static             ? axis.dim_value()
                            : value.shape.empty() ? 1
                                                  : kDynamicAxisSize);
    }
    values_[info.name()] = value;
  }

  void DefineConstant(const std::string& name, const onnx::TensorProto& tensor) {
    const std::optional<Dtype> dtype = FindDtypeByOnnxCode(tensor.data_type());
    if (!dtype) return;
    Operand& value = values_[name] = {.dtype = *dtype,
                                      .shape = {tensor.dims().begin(), tensor.dims().end()},
                                      .is_constant = true};
    if (CountElementsIgnoringZeroAxes(value.shape) <= kMaxPropagatedElements &&
        tensor.data_location() != onnx::TensorProto::EXTERNAL)
      value.SetData(ConvertOnnxTensor(tensor));
  }

  void AddConstant(const onnx::NodeProto& node) {
    if (node.attribute_size() != 1 || node.output_size() != 1)
      throw InputError("a Constant must have 1 attribute and 1 output, got {} and {}",
                       node.attribute_size(), node.output_size());
    const onnx::AttributeProto& attribute = node.attribute(0);
    if (attribute.has_t()) return DefineConstant(node.output(0), attribute.t());
    DefineConstant(node.output(0), attribute, Dtype::kF32);
  }

  void DefineConstant(const std::string& name, const onnx::AttributeProto& attribute,
                      Dtype float_dtype) {
    const Value value = ConvertOnnxAttribute(attribute);
    const bool is_integer = attribute.type() == onnx::AttributeProto::INT ||
                            attribute.type() == onnx::AttributeProto::INTS;
    std::vector<long double> elements;
    for (const Value& item : value.is_list() ? value.list() : Value::List{value})
      elements.push_back(item.is_integer() ? static_cast<long double>(item.integer())
                                           : item.real());
    values_[name].SetData(MakeTensor(is_integer ? Dtype::kI64 : float_dtype,
                                     value.is_list() ? Shape{std::ssize(elements)} : Shape(),
                                     elements));
  }

  bool IsLegacyNode(const onnx::NodeProto& node) const {
    return node.domain().empty() && std::ranges::contains(kLegacyOperators, node.op_type()) &&
           opset_ < FindOperator(node.op_type()).first_opset && node.input_size() > 0 &&
           node.output_size() > 0 && values_.contains(node.input(0));
  }

  // Converts a node to the first opset that autoscan defines for its operator. Many models use an
  // opset below 13, in which some inputs were attributes, and the softmax operators flattened all
  // axes from `axis` on into one.
  void AddLegacyNode(const onnx::NodeProto& legacy_node) {
    const Operator& op = FindOperator(legacy_node.op_type());
    const Operand x = values_[legacy_node.input(0)];
    onnx::NodeProto node = legacy_node;
    node.clear_attribute();
    const bool is_softmax_like = op.name.ends_with("max");
    int64_t axis = 1;
    for (const onnx::AttributeProto& attribute : legacy_node.attribute()) {
      const auto input = FindName(attribute.name() == "value" ? "constant_value" : attribute.name(),
                                  GetNames(op.inputs));
      if (input) {
        const int input_index = static_cast<int>(*input);
        while (node.input_size() <= input_index) node.add_input();
        node.set_input(input_index, fmt::format("{} {}", legacy_node.output(0), attribute.name()));
        DefineConstant(node.input(input_index), attribute, x.dtype);
      } else if (is_softmax_like) {
        axis = attribute.i();
      } else {
        *node.add_attribute() = attribute;
      }
    }
    const size_t first_axis = is_softmax_like ? NormalizeAxis(axis, x.shape.size()) : 0;
    if (is_softmax_like) {
      node.set_input(0, legacy_node.output(0) + " input");
      values_[node.input(0)] = {
          .dtype = x.dtype,
          .shape = ConcatShapes(SliceShape(x.shape, 0, first_axis),
                                {CountElements(SliceShape(x.shape, first_axis))})};
    }
    AddNode(node, op.first_opset);
    if (is_softmax_like) values_[legacy_node.output(0)].shape = x.shape;
  }

  void AddNode(const onnx::NodeProto& proto, int opset) {
    Case test_case{.opset = opset, .nodes = {ConvertOnnxNode(proto, opset)}};
    const Operator& op = *test_case.nodes[0].op;
    bool has_known_inputs = true;
    for (const std::string& name : proto.input()) {
      const size_t input_index = test_case.inputs.size();
      test_case.nodes[0].inputs.push_back(static_cast<int>(input_index));
      if (!name.empty() && !values_.contains(name))
        throw InputError("the dtype or shape of input {} is unknown", name);
      Operand& input = test_case.inputs.emplace_back(name.empty() ? Operand{.is_present = false}
                                                                  : values_[name]);
      input.name = op.GetInputName(input_index);
      has_known_inputs &= !input.is_present || !input.has_generated_data;
      if (!input.is_present || !input.has_generated_data ||
          !op.GetInputInfo(input_index).is_shape_or_index)
        continue;
      if (op.GetInputInfo(input_index).is_parameter)
        throw InputError("the value of input {} is known only at run time", name);
      if (IsInteger(input.dtype)) input.fill.domain = {0, 0};
    }
    ResolveWithinSizeLimits(test_case);
    const bool has_small_outputs =
        std::ranges::all_of(test_case.outputs, [](const Operand& output) {
          return CountElementsIgnoringZeroAxes(output.shape) <= kMaxPropagatedElements;
        });
    const bool reads_only_shape = op.name == "Shape" || op.name == "Size";
    const std::vector<Tensor> tensors = has_small_outputs && (has_known_inputs || reads_only_shape)
                                            ? evaluate_(test_case)
                                            : std::vector<Tensor>();
    for (size_t i = 0; i < test_case.outputs.size(); ++i) {
      Operand& value = values_[proto.output(static_cast<int>(i))] = {
          .dtype = test_case.outputs[i].dtype, .shape = test_case.outputs[i].shape};
      if (!tensors.empty()) value.SetData(tensors[i]);
    }
    // Float weights are replaced by generated data, so layers that differ only in weights give one
    // case.
    for (size_t i = 0; i < test_case.inputs.size(); ++i) {
      Operand& input = test_case.inputs[i];
      if (!op.GetInputInfo(i).is_shape_or_index &&
          (CountElements(input.shape) > 1 && IsFloat(input.dtype)))
        input.has_generated_data = true;
      if (input.has_generated_data) input.cached_data.reset();
      input.fill.seed = i;
    }
    if (serialized_cases_.insert(SerializeJson(ToJson(test_case))).second)
      nodes_.cases.push_back(std::move(test_case));
  }

  const onnx::GraphProto& graph_;
  int opset_;
  const CaseEvaluator& evaluate_;
  std::map<std::string, Operand> values_;
  std::set<std::string> serialized_cases_;
  ModelNodes nodes_;
};

}  // namespace

ModelNodes ReadModel(const std::filesystem::path& path, const CaseEvaluator& evaluate) {
  onnx::ModelProto model;
  ReadMessage(path, model);
  return WithErrorContext(path.string(), [&] { return ModelReader(model, evaluate).Read(); });
}

}  // namespace autoscan
