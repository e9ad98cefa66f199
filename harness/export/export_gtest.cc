// Generates a GoogleTest source from cases. harness/export/exported_test.h is its fixed prefix.
#include <fmt/ranges.h>

#include <cctype>
#include <cmath>

#include "harness/compare/result_checker.h"
#include "harness/export/export.h"
#include "harness/worker/reference_backend.h"
#include "ops/base/embedded_file.h"
#include "reference/bounds/bounded_tensor.h"

namespace autoscan {

std::vector<EmbeddedFile> GetExportedTestFiles();

namespace {

// Returns a C++ string literal. Escapes have three octal digits, so any character can follow one.
// "?" is escaped because it could start a trigraph.
std::string FormatStringLiteral(std::string_view text) {
  std::string literal = "\"";
  for (const unsigned char c : text) {
    literal += std::isprint(c) != 0 && c != '"' && c != '\\' && c != '?'
                   ? std::string(1, static_cast<char>(c))
                   : fmt::format("\\{:03o}", c);
  }
  return literal + '"';
}

std::string FormatNumberList(const std::vector<long double>& values) {
  std::string text = "{";
  for (const long double value : values) {
    text += std::isnan(value)   ? "NAN"
            : std::isinf(value) ? (value > 0 ? "INFINITY" : "-INFINITY")
            : value == std::trunc(value) && std::abs(value) < 0x1p64
                ? fmt::format("{:.1f}L", value)
                : fmt::format("{}", static_cast<double>(value));
    text += ", ";
  }
  return text + '}';
}

std::string FormatTensor(const Operand& operand, const std::vector<long double>& low,
                         const std::vector<long double>& high = {}) {
  std::string blocks;
  for (const Block& block : operand.storage.blocks)
    blocks += fmt::format("{{{}, {}}}, ", block.axis, block.size);
  return fmt::format(
      "Tensor{{static_cast<autoscan_dtype>({}) /* {} */, {{{}}}, {{{}}}, {{{}}}, {}, {}, {:d},\n"
      "             {},\n             {}}}",
      GetDtypeInfo(operand.dtype).abi_code, GetName(operand.dtype), fmt::join(operand.shape, ", "),
      fmt::join(operand.storage.strides, ", "), blocks,
      FormatStringLiteral(GetCanonicalLayoutName(operand.layout, operand.shape)),
      operand.storage.extent * GetDtypeInfo(operand.dtype).byte_count, operand.is_constant,
      FormatNumberList(low), FormatNumberList(high));
}

std::string FormatAttribute(const Attribute& attribute, AttributeType type) {
  const Value& value = attribute.value;
  const auto format_attribute = [&](std::string_view kind, const std::string& value_fields) {
    return fmt::format("{{.name = {}, .type = AUTOSCAN_{}, .is_default = {:d}, {}}}",
                       FormatStringLiteral(attribute.name), kind, !attribute.is_explicit,
                       value_fields);
  };
  const auto format_item = [](const Value& element) {
    if (element.is_string()) return FormatStringLiteral(element.string());
    return element.is_integer() || std::isfinite(element.real())
               ? element.ToString()
               : "double" + FormatNumberList({element.real()});
  };
  const auto format_list = [&](std::string_view member, std::string_view element_type) {
    std::string items;
    for (const Value& element : value.list()) items += format_item(element) + ", ";
    return fmt::format(".count = {}, .{} = MakeStaticArray<{}>({{{}}})", value.list().size(),
                       member, element_type, items);
  };
  switch (type) {
    case AttributeType::kInteger:
    case AttributeType::kFlag:
      return format_attribute("INTEGER",
                              fmt::format(".integer = {0}, .real = {0}.0", format_item(value)));
    case AttributeType::kReal: return format_attribute("REAL", ".real = " + format_item(value));
    case AttributeType::kString:
      return format_attribute("STRING", ".string = " + format_item(value));
    case AttributeType::kIntegers:
      return format_attribute("INTEGERS", format_list("integers", "int64_t"));
    case AttributeType::kReals: return format_attribute("REALS", format_list("reals", "double"));
    case AttributeType::kStrings:
      return format_attribute("STRINGS", format_list("strings", "const char*"));
    case AttributeType::kTensor: break;
  }
  Operand tensor;
  tensor.SetData(value.tensor());
  tensor.storage = ComputeStorage({}, tensor.shape);
  return format_attribute(
      "TENSOR", fmt::format(".tensor = MakeStaticTensor({})",
                            FormatTensor(tensor, WidenElements<long double>(tensor.data()))));
}

std::string FormatNode(const Case& test_case, const Node& node) {
  std::vector<int> input_indices = node.inputs;
  for (int& input_index : input_indices)
    input_index = test_case.GetValue(input_index) == nullptr ? kOmitted : input_index;
  std::vector<std::string> attributes;
  for (const Attribute& attribute : node.attributes) {
    const auto info = std::ranges::find(node.op->attributes, attribute.name, &AttributeInfo::name);
    if (info != node.op->attributes.end())
      attributes.push_back("\n           " + FormatAttribute(attribute, info->type));
  }
  return fmt::format(
      "{{{}, {}, MakeStaticArray<int>({{{}}}), {}, {}, "
      "MakeStaticArray<autoscan_attribute>({{{}}})}}",
      FormatStringLiteral(node.op->name), input_indices.size(), fmt::join(input_indices, ", "),
      node.output_count, attributes.size(), fmt::join(attributes, ","));
}

template <typename Real>
std::string FormatExpectedOutput(const Operand& output, const BoundedTensor<Real>& expected,
                                 Omissions& omissions) {
  if (expected.is_alternative_result)
    omissions.insert(
        "where several results are valid, such as at a tie, the test accepts only the reference's");
  if (expected.is_rounded_integer)
    omissions.insert(
        "the test accepts either adjacent integer, and does not check for biased or "
        "layout-dependent rounding");
  if (output.storage.extent != CountElements(output.shape))
    omissions.insert("the test does not check the memory between the output's elements");
  std::vector<long double> low(expected.value.size(), -HUGE_VALL);
  std::vector<long double> high(expected.value.size(), HUGE_VALL);
  for (size_t i = 0; i < low.size(); ++i) {
    const long double value = expected.value[i];
    const long double error =
        expected.GetError(i) + (expected.is_rounded_integer ? kAdjacentIntegerAllowance : 0);
    if (std::isinf(error)) continue;
    low[i] = IsFloat(expected.dtype) ? RoundToDtype(expected.dtype, value - error)
                                     : std::ceil(value - error);
    high[i] = IsFloat(expected.dtype) ? RoundToDtype(expected.dtype, value + error)
                                      : std::floor(value + error);
  }
  return FormatTensor(output, low, high);
}

std::string FormatCase(const Case& test_case, const ResultChecker& checker, Omissions& omissions) {
  std::vector<std::string> nodes;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  nodes.reserve(test_case.nodes.size());
  inputs.reserve(test_case.inputs.size());
  for (const Node& node : test_case.nodes) nodes.push_back(FormatNode(test_case, node));
  for (const Operand& input : test_case.inputs)
    inputs.push_back(input.is_present
                         ? FormatTensor(input, WidenElements<long double>(input.data()))
                         : "Tensor{}");
  std::visit(
      [&](const auto& expected) {
        for (size_t i = 0; i < expected.size(); ++i)
          outputs.push_back(FormatExpectedOutput(test_case.outputs[i], expected[i], omissions));
      },
      checker.ComputeExpected(test_case));
  constexpr const char* kSeparator = ",\n       ";
  return fmt::format(
      "Case{{{}, {},\n      {{{}}},\n      {{{}}},\n      {{{}}},\n      {}, {}, {}}}",
      FormatStringLiteral(test_case.name()), test_case.opset, fmt::join(nodes, kSeparator),
      fmt::join(inputs, kSeparator), fmt::join(outputs, kSeparator),
      test_case.outputs[0].is_in_place, test_case.placement.at_start, test_case.placement.offset);
}

}  // namespace

std::string GenerateGoogleTestSource(const std::vector<Case>& cases, const ScanContext& context,
                                     const BackendConfig& backend, Omissions& omissions) {
  const std::vector<EmbeddedFile> files = GetExportedTestFiles();
  std::string text(files[0].text);
  const std::string include = fmt::format("#include \"{}\"\n", files[1].name);
  text.replace(text.find(include), include.size(), files[1].text);
  std::string options;
  for (const auto& [name, value] : backend.GetAllOptions())
    options += fmt::format("{{{}, {}}}, ", FormatStringLiteral(name), FormatStringLiteral(value));
  if (!backend.environment.empty())
    omissions.insert("the test does not set the backend's environment");
  const std::string library =
      backend.name.empty() ? ""
                           : GetLibraryPath(backend, context.config().program).lexically_normal();
  const ResultChecker checker(context, backend, {},
                              MakeReferenceProvider(context, /*reuses_worker=*/true));
  text += "\nusing namespace exported;\n";
  for (size_t i = 0; i < cases.size(); ++i) {
    const Case& test_case = cases[i];
    text += fmt::format(
        "\nTEST(Reproducer, Case{}) {{\n  SCOPED_TRACE({});\n  const Backend backend({}, "
        "{{{}}});\n",
        i, FormatStringLiteral(FormatCaseSummary(test_case)), FormatStringLiteral(library),
        options);
    for (const Case& preceding_case : test_case.preceding_cases)
      text += fmt::format("  backend.Run({}, /*should_check=*/false);\n",
                          FormatCase(preceding_case, checker, omissions));
    text += fmt::format(
        "  const Case test_case = {};\n  for (int run = 0; run < {} && !HasFailure(); ++run) "
        "backend.Run(test_case);\n}}\n",
        FormatCase(test_case, checker, omissions), test_case.repeat_count);
  }
  return text;
}

}  // namespace autoscan
