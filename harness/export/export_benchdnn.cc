// Formats a case as a command line of benchdnn, oneDNN's test driver.
#include <fmt/ranges.h>

#include "harness/export/export.h"
#include "ops/base/error.h"
#include "ops/definitions/reduce.h"
#include "ops/definitions/window.h"

namespace autoscan {
namespace {

using OptionsAndProblem = std::pair<std::string, std::string>;
using NameMap = std::map<std::string_view, std::string_view>;

[[noreturn]] void ThrowInexpressible(std::string_view feature) {
  throw InputError("benchdnn cannot express {}", feature);
}

std::string_view GetBenchdnnDtype(const Operand& operand) {
  static const NameMap kTypes = {{"f32", "f32"}, {"f16", "f16"}, {"bf16", "bf16"}, {"i32", "s32"},
                                 {"i8", "s8"},   {"u8", "u8"},   {"bool", "u8"}};
  if (!kTypes.contains(GetName(operand.dtype)))
    ThrowInexpressible(fmt::format("the dtype {}", GetName(operand.dtype)));
  return kTypes.at(GetName(operand.dtype));
}

std::string FormatTag(const Operand& operand, size_t rank = 0) {
  const LayoutKind kind = ClassifyLayout(operand.layout, operand.storage, operand.shape);
  if (kind == kRowMajor) return "abx";
  if (kind == kGapped || kind == kZeroStrides || kind == kImage || rank > operand.shape.size())
    ThrowInexpressible(fmt::format("the layout of {} for this operator", operand.name));
  return GetCanonicalLayoutName(operand.layout, operand.shape);
}

std::string FormatDims(const Shape& shape, size_t rank = 1) {
  return fmt::format(
      "{}",
      fmt::join(ConcatShapes(Shape(std::max(rank, shape.size()) - shape.size(), 1), shape), "x"));
}

// Returns benchdnn's algorithm, alpha and beta for `node`, or nullopt if `node` is not an
// activation.
std::optional<std::tuple<std::string_view, double, double>> FindEltwiseParameters(
    const Case& test_case, const Node& node) {
  static const NameMap kAlgorithms = {{"Relu", "relu"},
                                      {"LeakyRelu", "relu"},
                                      {"Elu", "elu"},
                                      {"Exp", "exp"},
                                      {"Log", "log"},
                                      {"Sqrt", "sqrt"},
                                      {"Abs", "abs"},
                                      {"Round", "round"},
                                      {"Sigmoid", "logistic"},
                                      {"Tanh", "tanh"},
                                      {"Softplus", "soft_relu"},
                                      {"Mish", "mish"},
                                      {"Swish", "swish"},
                                      {"HardSwish", "hardswish"}};
  const std::string_view op = node.op->name;
  if (kAlgorithms.contains(op))
    return {{kAlgorithms.at(op), node["alpha"].is_null() ? 0 : node["alpha"].real(), 0}};
  if (op == "Gelu")
    return {{node["approximate"].string() == "tanh" ? "gelu_tanh" : "gelu_erf", 0, 0}};
  if (op == "Neg") return {{"linear", -1, 0}};
  if (op != "Clip") return std::nullopt;
  const auto get_bound = [&](size_t i, double default_value) {
    const Operand* input = test_case.GetNodeInputs(node)[i];
    return input != nullptr ? WidenElements<double>(input->data())[0] : default_value;
  };
  return {{"clip", get_bound(1, -3e38), get_bound(2, 3e38)}};
}

const NameMap& GetBinaryAlgorithms() {
  static const NameMap kAlgorithms = {
      {"Add", "add"},           {"Sub", "sub"}, {"Mul", "mul"},       {"Div", "div"},
      {"Max", "max"},           {"Min", "min"}, {"Equal", "eq"},      {"Greater", "gt"},
      {"GreaterOrEqual", "ge"}, {"Less", "lt"}, {"LessOrEqual", "le"}};
  return kAlgorithms;
}

std::string FormatPostOp(const Case& test_case, const Node& node, int previous_value_index) {
  if (node.inputs[0] != previous_value_index)
    ThrowInexpressible(fmt::format(
        "a graph in which {} does not take the preceding node's output as input 0", node.op->name));
  if (const auto eltwise = FindEltwiseParameters(test_case, node))
    return fmt::format("{}", fmt::join(*eltwise, ":"));
  if (!GetBinaryAlgorithms().contains(node.op->name) || node.inputs.size() != 2)
    ThrowInexpressible(fmt::format("{} as a post-op", node.op->name));
  const Operand& other = *test_case.GetValue(node.inputs[1]);
  const Shape& result = test_case.outputs[0].shape;
  if (result != test_case.GetValue(previous_value_index)->shape)
    ThrowInexpressible("a post-op that changes the shape");
  const std::string dims = FormatDims(other.shape, result.size());
  for (const auto& [policy, mask] : {std::pair{"common", 0U},
                                     {"per_tensor", ~0U},
                                     {"per_oc", 2},
                                     {"per_dim_0", 1},
                                     {"per_dim_01", 3},
                                     {"per_dim_2", 4},
                                     {"per_dim_3", 8},
                                     {"per_dim_03", 9},
                                     {"per_dim_23", 12},
                                     {"per_dim_023", 13}}) {
    Shape shape = result;
    for (size_t axis = 0; axis < shape.size(); ++axis)
      shape[axis] = (mask >> axis & 1) != 0 ? shape[axis] : 1;
    if (FormatDims(shape) == dims)
      return fmt::format("{}:{}:{}:{}", GetBinaryAlgorithms().at(node.op->name),
                         GetBenchdnnDtype(other), policy, FormatTag(other, result.size()));
  }
  ThrowInexpressible(fmt::format("a post-op that broadcasts {} to {}", dims, FormatDims(result)));
}

class CommandFormatter {
 public:
  explicit CommandFormatter(const Case& test_case)
      : case_(test_case),
        node_(test_case.nodes[0]),
        op_(node_.op->name),
        inputs_(test_case.GetNodeInputs(node_)),
        x_(*inputs_[0]),
        y_(test_case.outputs[0]) {}

  // Returns the driver with its options, and the problem descriptor.
  OptionsAndProblem Format() const {
    static const NameMap kReductions = {{"ReduceSum", "sum"},
                                        {"ReduceMean", "mean"},
                                        {"ReduceProd", "mul"},
                                        {"ReduceMax", "max"},
                                        {"ReduceMin", "min"}};
    const std::string in_place_option = fmt::format("--inplace={}", y_.is_in_place);
    const size_t rank = std::max<size_t>(y_.shape.size(), 1);
    if (const auto eltwise = FindEltwiseParameters(case_, node_)) {
      const auto& [name, alpha, beta] = *eltwise;
      return {
          fmt::format("--eltwise --dir=FWD_I --dt={} {} --alg={} --alpha={} --beta={} {}",
                      GetBenchdnnDtype(x_), FormatSharedTag(), name, alpha, beta, in_place_option),
          FormatDims(x_.shape)};
    }
    if (GetBinaryAlgorithms().contains(op_) && inputs_.size() == 2) {
      return {fmt::format("--binary --sdt={}:{} --ddt={} --stag={}:{} --dtag={} --alg={} {}",
                          GetBenchdnnDtype(x_), GetBenchdnnDtype(*inputs_[1]), GetBenchdnnDtype(y_),
                          FormatTag(x_, rank), FormatTag(*inputs_[1], rank), FormatTag(y_),
                          GetBinaryAlgorithms().at(op_), in_place_option),
              FormatDims(x_.shape, rank) + ":" + FormatDims(inputs_[1]->shape, rank)};
    }
    if (op_ == "Softmax" || op_ == "LogSoftmax") {
      return {fmt::format("--softmax --dir=FWD_I {} --alg={} --axis={} {}",
                          FormatSourceAndDestination(), op_ == "Softmax" ? "SOFTMAX" : "LOGSOFTMAX",
                          GetAxisAttribute(node_, rank), in_place_option),
              FormatDims(x_.shape)};
    }
    if (op_ == "Cast" || op_ == "Identity")
      return {"--reorder " + FormatSourceAndDestination(), FormatDims(x_.shape)};
    if (kReductions.contains(op_)) {
      Shape reduced_shape = x_.shape;
      for (const size_t axis : ComputeReduction(node_, inputs_).reduced_axes)
        reduced_shape[axis] = 1;
      return {fmt::format("--reduction {} --alg={}", FormatSourceAndDestination(x_.shape.size()),
                          kReductions.at(op_)),
              FormatDims(x_.shape) + ":" + FormatDims(reduced_shape)};
    }
    if (op_ == "MatMul") return FormatMatMul();
    if (op_ == "Conv") return FormatConv();
    if (op_ == "MaxPool" || op_ == "AveragePool") {
      return {fmt::format("--pool --dir=FWD_I --cfg={} {} --alg={}", GetBenchdnnDtype(x_),
                          FormatSharedTag(),
                          op_ == "MaxPool"                       ? "max"
                          : node_["count_include_pad"].boolean() ? "avg_p"
                                                                 : "avg_np"),
              fmt::format("mb{}ic{}{}", x_.shape[0], x_.shape[1], FormatWindow())};
    }
    if (op_ == "Resize") return FormatResize();
    ThrowInexpressible(op_);
  }

 private:
  std::string FormatSharedTag() const {
    if (FormatTag(x_) != FormatTag(y_))
      ThrowInexpressible(fmt::format("{} with source layout {} and destination layout {}", op_,
                                     FormatTag(x_), FormatTag(y_)));
    return "--tag=" + FormatTag(x_);
  }

  std::string FormatSourceAndDestination(size_t rank = 0) const {
    return fmt::format("--sdt={} --ddt={} --stag={} --dtag={}", GetBenchdnnDtype(x_),
                       GetBenchdnnDtype(y_), FormatTag(x_), FormatTag(y_, rank));
  }

  std::string FormatConfig() const {
    return fmt::format("--cfg={0}{1}{1}", GetBenchdnnDtype(x_),
                       x_.dtype == Dtype::kBf16 ? "bf16" : "");
  }

  std::string_view GetSpatialLetters() const {
    if (x_.shape.size() < 3 || x_.shape.size() > 5)
      ThrowInexpressible(fmt::format("{} with an input of rank {}; the rank must be 3 to 5", op_,
                                     x_.shape.size()));
    return std::string_view("dhw").substr(5 - x_.shape.size());
  }

  std::string FormatWindow() const {
    if (CountElements(x_.shape) == 0 || CountElements(y_.shape) == 0)
      ThrowInexpressible("a window over an empty input or output");
    const std::string_view letters = GetSpatialLetters();
    std::string text;
    size_t i = 0;
    for (const WindowAxis& axis : ComputeWindowAxes(node_, x_.shape)) {
      text += fmt::format("_i{0}{1}o{0}{2}k{0}{3}s{0}{4}d{0}{5}p{0}{6}", letters[i++], axis.input,
                          axis.output, axis.kernel, axis.stride, axis.dilation - 1, axis.pad_begin);
    }
    return text;
  }

  OptionsAndProblem FormatConv() const {
    const int64_t group_count = node_["group"].integer();
    const std::string weights_tag = FormatTag(*inputs_[1]);
    if (group_count != 1 && weights_tag != "abx" && weights_tag != "any")
      ThrowInexpressible(
          fmt::format("grouped weights in the layout {}; use abx or any", weights_tag));
    return {fmt::format("--conv --dir={} {} --stag={} --wtag={} --dtag={}",
                        inputs_[2] != nullptr ? "FWD_B" : "FWD_D", FormatConfig(), FormatTag(x_),
                        weights_tag, FormatTag(y_)),
            // Even "g1" would add a group axis to the weights.
            fmt::format("{}mb{}ic{}oc{}{}", group_count == 1 ? "" : fmt::format("g{}", group_count),
                        x_.shape[0], x_.shape[1], y_.shape[1], FormatWindow())};
  }

  OptionsAndProblem FormatMatMul() const {
    const size_t rank = y_.shape.size();
    if (x_.shape.size() < 2 || inputs_[1]->shape.size() < 2)
      ThrowInexpressible("a MatMul with an input of rank 1");
    std::string text = "--matmul " + FormatConfig();
    std::vector<std::string> strides;
    for (const auto& [flag, operand] :
         {std::pair{"stag", &x_}, {"wtag", inputs_[1]}, {"dtag", &y_}}) {
      const bool has_strides = !operand->layout.strides.empty() && operand->shape.size() == rank;
      strides.push_back(has_strides ? FormatDims(operand->storage.strides) : "");
      if (!has_strides) text += fmt::format(" --{}={}", flag, FormatTag(*operand, rank));
    }
    if (std::ranges::count(strides, "") != std::ssize(strides))
      text += fmt::format(" --strides={}", fmt::join(strides, ":"));
    return {text, FormatDims(x_.shape, rank) + ":" + FormatDims(inputs_[1]->shape, rank)};
  }

  OptionsAndProblem FormatResize() const {
    const std::string_view letters = GetSpatialLetters();
    const std::string& mode = node_["mode"].string();
    if (mode == "cubic" || node_["coordinate_transformation_mode"].string() != "half_pixel" ||
        SliceShape(x_.shape, 0, 2) != SliceShape(y_.shape, 0, 2))
      ThrowInexpressible(
          "a Resize other than nearest or linear, at half pixels, on the spatial axes");
    std::string problem = fmt::format("mb{}ic{}", x_.shape[0], x_.shape[1]);
    for (size_t i = 0; i < letters.size(); ++i)
      problem += fmt::format("_i{0}{1}o{0}{2}", letters[i], x_.shape[i + 2], y_.shape[i + 2]);
    return {fmt::format("--resampling --dir=FWD_I --sdt={0} --ddt={0} {1} --alg={2}",
                        GetBenchdnnDtype(x_), FormatSharedTag(), mode),
            problem};
  }

  const Case& case_;
  const Node& node_;
  std::string_view op_;
  std::vector<const Operand*> inputs_;
  const Operand& x_;
  const Operand& y_;
};

}  // namespace

std::string FormatBenchdnnLine(const Case& test_case, Omissions& omissions) {
  if (test_case.outputs.size() > 1) ThrowInexpressible("a second output");
  if (!test_case.preceding_cases.empty()) ThrowInexpressible("preceding cases");
  if (std::ranges::any_of(test_case.inputs, [](const Operand& operand) {
        return operand.is_present && !operand.has_generated_data;
      }))
    omissions.insert("benchdnn fills the tensors with generated data, not with the case's data");
  std::vector<std::string> post_ops;
  for (size_t i = 1; i < test_case.nodes.size(); ++i)
    post_ops.push_back(FormatPostOp(test_case, test_case.nodes[i],
                                    static_cast<int>(test_case.inputs.size() + i - 1)));
  // "+" separates post-ops, so remove it from exponents.
  for (std::string& post_op : post_ops) std::erase(post_op, '+');
  auto [options, problem] = CommandFormatter(test_case).Format();
  // benchdnn accepts a layout that has no oneDNN enum value only if this option precedes the tags.
  const auto lacks_enum_tag = [](const Operand& operand) {
    const LayoutKind kind = ClassifyLayout(operand.layout, operand.storage, operand.shape);
    return kind == kPermuted || kind == kBlocked ||
           (kind == kChannelsLast && operand.shape.size() > 5);
  };
  if (std::ranges::any_of(test_case.inputs, lacks_enum_tag) ||
      std::ranges::any_of(test_case.outputs, lacks_enum_tag))
    options.insert(options.find(' '), " --allow-enum-tags-only=0");
  return fmt::format("benchdnn {}{}{} {}", options,
                     post_ops.empty() ? "" : " --attr-post-ops=", fmt::join(post_ops, "+"),
                     problem);
}

}  // namespace autoscan
