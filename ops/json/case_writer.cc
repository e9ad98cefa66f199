// Serializes cases to JSON.
#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "ops/graph/operator.h"
#include "ops/json/case_json.h"

namespace autoscan {
namespace {

Json EncodeElement(Dtype dtype, long double value) {
  if (!std::isfinite(value)) return FormatElement(dtype, value);
  if (!IsFloat(dtype) && value >= 0) return static_cast<uint64_t>(value);
  if (value == 0 && std::signbit(value)) return -0.0;
  if (!IsFloat(dtype) || (value == std::trunc(value) && std::abs(value) < 1e9)) {
    return static_cast<int64_t>(value);
  }
  return std::strtod(FormatElement(dtype, value).c_str(), nullptr);
}

Json EncodeData(const Tensor& tensor, DataEncoding encoding) {
  if (encoding == DataEncoding::kBinary) {
    const auto* bytes = reinterpret_cast<const uint8_t*>(tensor.bytes.data());
    return Json::binary({bytes, bytes + tensor.bytes.size()});
  }
  Json data = Json::array();
  for (const long double value : WidenElements<long double>(tensor)) {
    data.push_back(EncodeElement(tensor.dtype, value));
  }
  return data;
}

Json EncodeValue(const Value& value) {
  if (value.is_tensor()) return ToJson(value.tensor());
  if (value.is_string()) return value.string();
  if (value.is_integer()) return value.integer();
  if (value.is_number()) return EncodeElement(Dtype::kF32, value.real());
  Json items = Json::array();
  for (const Value& item : value.list()) items.push_back(EncodeValue(item));
  return items;
}

void AddNode(const Node& node, Json& json) {
  json["op"] = node.op->name;
  Json& attributes = json["attributes"] = Json::object();
  for (const Attribute& attribute : node.attributes) {
    if (attribute.is_explicit)
      attributes[std::string(attribute.name)] = EncodeValue(attribute.value);
  }
}

Json EncodeLayout(const Operand& operand) {
  Json json = Json::object();
  if (!operand.layout.tag.empty()) json["layout"] = operand.layout.tag;
  if (!operand.layout.strides.empty()) json["strides"] = operand.layout.strides;
  if (operand.is_in_place) json["in_place"] = true;
  return json;
}

Json EncodeInput(const Operand& input, size_t input_index, DataEncoding encoding) {
  if (!input.is_present) return nullptr;
  Json json = EncodeLayout(input);
  json["dtype"] = GetName(input.dtype);
  json["shape"] = input.shape;
  if (input.is_constant) json["constant"] = true;
  if (!input.has_generated_data) {
    json["data"] = EncodeData(input.data(), encoding);
  } else if (encoding != DataEncoding::kBinary || input.fill != Fill{.seed = input_index}) {
    Json& fill = json["fill"];
    fill["seed"] = input.fill.seed;
    fill["mode"] = kFillModeNames[static_cast<size_t>(input.fill.mode)];
    if (input.fill.domain) fill["domain"] = {input.fill.domain->low, input.fill.domain->high};
  }
  return json;
}

// Returns true if the single-node syntax can represent `test_case`: one node that consumes the
// inputs in order.
bool IsSingleNode(const Case& test_case) {
  const std::vector<size_t> sequential_indices = MakeRowMajorOrder(test_case.inputs.size());
  return test_case.nodes.size() == 1 && test_case.pattern.empty() &&
         test_case.nodes[0].inputs ==
             std::vector<int>(sequential_indices.begin(), sequential_indices.end());
}

void AddGraph(const Case& test_case, Json& json) {
  std::vector<std::string> names;
  for (const Operand& input : test_case.inputs) {
    if (input.is_present) json["inputs"][names.size()]["name"] = input.name;
    names.push_back(input.name);
  }
  for (const Node& node : test_case.nodes) {
    Json& item = json["nodes"].emplace_back();
    AddNode(node, item);
    for (const int value_index : node.inputs) {
      item["inputs"].push_back(
          test_case.GetValue(value_index) == nullptr ? Json() : Json(names[value_index]));
    }
    for (size_t i = 0; i < node.output_count; ++i) {
      std::string name = fmt::format("t{}", names.size() - test_case.inputs.size());
      while (std::ranges::contains(names, name)) name += '_';
      item["outputs"].push_back(names.emplace_back(name));
    }
  }
}

}  // namespace

Json ToJson(const Tensor& tensor, DataEncoding encoding) {
  return {{"dtype", GetName(tensor.dtype)},
          {"shape", tensor.shape},
          {"data", EncodeData(tensor, encoding)}};
}

Json ToFullPrecisionJson(const Value& attribute) {
  if (attribute.is_number() && !attribute.is_integer() && std::isfinite(attribute.real()))
    return attribute.real();
  if (!attribute.is_list()) return EncodeValue(attribute);
  Json items = Json::array();
  for (const Value& item : attribute.list()) items.push_back(ToFullPrecisionJson(item));
  return items;
}

Json ToJson(const Case& test_case, DataEncoding encoding) {
  Json json;
  json["opset"] = test_case.opset;
  for (size_t i = 0; i < test_case.inputs.size(); ++i)
    json["inputs"].push_back(EncodeInput(test_case.inputs[i], i, encoding));
  for (const Operand& output : test_case.outputs) json["outputs"].push_back(EncodeLayout(output));
  IsSingleNode(test_case) ? AddNode(test_case.nodes[0], json) : AddGraph(test_case, json);
  if (!test_case.pattern.empty()) json["pattern"] = test_case.pattern;
  if (!test_case.finding_id.empty() && encoding == DataEncoding::kText)
    json["finding"] = test_case.finding_id;
  for (size_t i = 0; test_case.nodes[0].custom_operator && i < test_case.outputs.size(); ++i) {
    json["custom"] = true;
    json["outputs"][i].update(
        {{"dtype", GetName(test_case.outputs[i].dtype)}, {"shape", test_case.outputs[i].shape}});
  }
  if (test_case.placement != Placement{}) {
    json["placement"] = {{"side", test_case.placement.at_start ? "start" : "end"},
                         {"offset", test_case.placement.offset}};
  }
  if (test_case.repeat_count != 1) json["repeats"] = test_case.repeat_count;
  for (const Case& preceding_case : test_case.preceding_cases)
    json["earlier"].push_back(ToJson(preceding_case, encoding));
  // Messages to workers omit the members that equal the reader's defaults.
  if (encoding == DataEncoding::kBinary) {
    if (json["outputs"].size() == 1 && json["outputs"][0].empty()) json.erase("outputs");
    if (json.contains("attributes") && json["attributes"].empty()) json.erase("attributes");
    if (test_case.opset == kNewestOpset) json.erase("opset");
  }
  return json;
}

}  // namespace autoscan
