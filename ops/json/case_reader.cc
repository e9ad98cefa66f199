// Parses and validates cases from JSON.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>

#include "ops/definitions/registry.h"
#include "ops/graph/custom_operator.h"
#include "ops/graph/operator.h"
#include "ops/json/case_json.h"
#include "ops/json/json_extensions.h"

namespace autoscan {
namespace {

constexpr size_t kMaxNodes = 16;
constexpr size_t kMaxPrecedingCases = 4096;
constexpr int kMaxRepeatCount = 100000;

// NaN and the infinities are strings, because JSON numbers cannot represent them.
std::optional<long double> ParseNumber(const Json& json) {
  if (json.is_number()) return json.get<long double>();
  if (json.is_boolean()) return json.get<bool>() ? 1 : 0;
  if (!json.is_string()) return std::nullopt;
  static const Names kNonFiniteNames = {"nan", "-nan", "-inf",    "-infinity",
                                        "inf", "+inf", "infinity"};
  const auto name_index = FindName(json.get_ref<const std::string&>(), kNonFiniteNames);
  if (!name_index) return std::nullopt;
  return *name_index < 2 ? NAN : *name_index < 4 ? -HUGE_VALL : HUGE_VALL;
}

// Returns true if `rounded`, which is `value` rounded to `dtype`, may replace `value`. An integer
// must be exact. A float may lose precision, but must not overflow or lose a NaN.
bool IsInDtypeRange(Dtype dtype, long double value, long double rounded) {
  if (!IsFloat(dtype)) return rounded == value;
  if (std::isnan(value)) return std::isnan(rounded);
  const DtypeInfo& info = GetDtypeInfo(dtype);
  return info.has_infinity ? std::isinf(rounded) == std::isinf(value)
                           : std::abs(value) <= info.highest;
}

// Reads the "data" of a tensor: a flat list, nested lists with one level for each axis, or a single
// number.
class ElementReader {
 public:
  ElementReader(Dtype dtype, const Shape& shape) : tensor_(MakeZeroTensor(dtype, shape)) {}

  Tensor Read(const JsonCursor& data) && {
    const Json& json = data.json();
    const size_t element_count = CountElements(tensor_.shape);
    if (json.is_array() && !json.empty() && json[0].is_array() && !tensor_.shape.empty()) {
      ReadNestedList(data, 0);
    } else if (json.is_array() && json.size() == element_count) {
      ReadFlatList(data);
    } else if (json.is_array()) {
      data.Fail(fmt::format("shape {} has {} element(s), but the flat list has {}",
                            ToString(tensor_.shape), element_count, json.size()));
    } else if (element_count == 1) {
      AddElement(json, [&] { return data; });
    } else {
      data.ThrowTypeError(fmt::format("a list of {} elements for shape {}", element_count,
                                      ToString(tensor_.shape)));
    }
    StorePendingValues();
    return std::move(tensor_);
  }

 private:
  // Bounds the memory of the values that are not yet converted to the tensor's dtype.
  static constexpr size_t kMaxPendingCount = 4096;

  void ReadNestedList(const JsonCursor& list, size_t axis) {
    const int64_t size = tensor_.shape[axis];
    if (!list.json().is_array() || std::ssize(list.json()) != size) {
      const std::string expected = fmt::format("a list of {} item(s) for axis {} of shape {}", size,
                                               axis, ToString(tensor_.shape));
      if (!list.json().is_array()) list.ThrowTypeError(expected);
      list.Fail(fmt::format("expected {}, not {} item(s)", expected, list.json().size()));
    }
    if (axis + 1 == tensor_.shape.size()) return ReadFlatList(list);
    for (int64_t i = 0; i < size; ++i) ReadNestedList(list.GetItem(i), axis + 1);
  }

  void ReadFlatList(const JsonCursor& list) {
    const auto& items = list.json().get_ref<const Json::array_t&>();
    for (size_t i = 0; i < items.size(); ++i) AddElement(items[i], [&] { return list.GetItem(i); });
  }

  // `get_cursor` is called only on failure, because a cursor formats its location.
  void AddElement(const Json& element, const auto& get_cursor) {
    const std::optional<long double> value = ParseNumber(element);
    if (!value) get_cursor().ThrowTypeError(R"(a number, "nan", "inf" or "-inf")");
    const long double rounded = RoundToDtype(tensor_.dtype, *value);
    if (!IsInDtypeRange(tensor_.dtype, *value, rounded))
      get_cursor().ThrowTypeError(
          fmt::format("a value that {} can represent", GetName(tensor_.dtype)));
    pending_values_.push_back(rounded);
    if (pending_values_.size() == kMaxPendingCount) StorePendingValues();
  }

  void StorePendingValues() {
    StoreElements<long double>(pending_values_, stored_count_, tensor_);
    stored_count_ += pending_values_.size();
    pending_values_.clear();
  }

  Tensor tensor_;
  std::vector<long double> pending_values_;
  size_t stored_count_ = 0;
};

Tensor ReadData(const JsonCursor& cursor, Dtype dtype, const Shape& shape) {
  const Json& json = cursor.json();
  if (json.is_binary() && json.get_binary().size() == static_cast<size_t>(CountElements(shape)) *
                                                          GetDtypeInfo(dtype).byte_count) {
    const auto bytes = std::as_bytes(std::span(json.get_binary()));
    return {dtype, shape, {bytes.begin(), bytes.end()}};
  }
  return ElementReader(dtype, shape).Read(cursor);
}

Dtype ReadDtype(const JsonCursor& cursor) {
  const std::string& name = cursor.GetString();
  return cursor.WithErrorContext([&] { return ParseDtype(name); });
}

Shape ReadShape(const JsonCursor& cursor) {
  Shape shape = cursor.GetIntegers();
  cursor.WithErrorContext([&] { CheckShape(shape); });
  return shape;
}

// Returns the "shape" of `tensor`, or the shape of its "data" if "shape" is omitted.
Shape ReadOrInferShape(const JsonCursor& tensor) {
  const auto data = tensor.Find("data");
  if (!data || tensor.Find("shape")) return ReadShape(tensor["shape"]);
  Shape shape;
  for (const Json* list = &data->json(); list->is_array(); list = &list->front()) {
    shape.push_back(std::ssize(*list));
    if (list->empty()) break;
  }
  data->WithErrorContext([&] { CheckShape(shape); });
  return shape;
}

Layout ReadLayout(const JsonCursor& operand) {
  const auto tag = operand.Find("layout");
  const auto strides = operand.Find("strides");
  if (tag && strides) operand.Fail(R"(specify "layout" or "strides", not both)");
  return {tag ? tag->GetString() : "", strides ? strides->GetIntegers() : Shape()};
}

Fill ReadFill(const JsonCursor& cursor, Dtype dtype, Fill fill) {
  cursor.AllowKeys({"seed", "mode", "domain"});
  if (const auto seed = cursor.Find("seed")) {
    fill.seed =
        seed->json().is_number_unsigned() ? seed->json().get<uint64_t>() : seed->GetInteger(0);
  }
  if (const auto mode = cursor.Find("mode")) {
    fill.mode = static_cast<FillMode>(mode->GetEnumIndex("mode", kFillModeNames));
  }
  if (const auto domain = cursor.Find("domain")) {
    const std::vector<JsonCursor> bounds = domain->GetItems();
    if (bounds.size() != 2)
      domain->Fail(fmt::format("expected [low, high], not {} item(s)", bounds.size()));
    fill.domain = {bounds[0].GetReal(), bounds[1].GetReal()};
    domain->WithErrorContext([&] { CheckDomain(dtype, *fill.domain); });
  }
  return fill;
}

Operand ReadInput(const JsonCursor& cursor, size_t input_index) {
  if (cursor.json().is_null()) return {.is_present = false};
  cursor.AllowKeys({"name", "dtype", "shape", "layout", "strides", "data", "fill", "constant"});
  Operand input{.dtype = ReadDtype(cursor["dtype"]),
                .shape = ReadOrInferShape(cursor),
                .layout = ReadLayout(cursor),
                .fill = {.seed = input_index}};
  if (const auto name = cursor.Find("name")) input.name = name->GetString();
  if (const auto constant = cursor.Find("constant")) input.is_constant = constant->GetBool();
  if (const auto fill = cursor.Find("fill")) input.fill = ReadFill(*fill, input.dtype, input.fill);
  if (const auto data = cursor.Find("data")) {
    const Tensor explicit_data = ReadData(*data, input.dtype, input.shape);
    input.SetData(explicit_data);
    if (input.data() != explicit_data)
      data->Fail("the elements must repeat along an axis whose stride is 0");
  }
  return input;
}

Operand ReadOutput(const JsonCursor& cursor, bool is_custom) {
  Operand output;
  if (cursor.json().is_null() && !is_custom) return output;
  Names keys = {"layout", "strides", "in_place"};
  if (is_custom) keys.insert(keys.end(), {"dtype", "shape"});
  cursor.AllowKeys(keys);
  if (is_custom)
    output = {.dtype = ReadDtype(cursor["dtype"]), .shape = ReadShape(cursor["shape"])};
  output.layout = ReadLayout(cursor);
  if (const auto in_place = cursor.Find("in_place")) output.is_in_place = in_place->GetBool();
  return output;
}

Value ReadValue(const JsonCursor& cursor) {
  const Json& json = cursor.json();
  if (json.is_object()) return std::make_shared<const Tensor>(ReadTensor(cursor));
  if (json.is_array()) {
    Value::List items;
    for (const JsonCursor& item : cursor.GetItems()) items.push_back(ReadValue(item));
    return cursor.WithErrorContext([&] { return Value(std::move(items)); });
  }
  if (json.is_boolean()) return cursor.GetBool();
  if (const auto number = ParseNumber(json)) {
    const bool is_integral =
        *number == std::trunc(*number) && *number >= INT64_MIN && *number <= INT64_MAX;
    return is_integral ? Value(static_cast<int64_t>(*number)) : Value(static_cast<double>(*number));
  }
  if (!json.is_string()) cursor.ThrowTypeError("a number, a string, a list or a tensor");
  return cursor.GetString();
}

Node ReadNode(const JsonCursor& cursor) {
  const JsonCursor op = cursor["op"];
  Node node{.op = op.WithErrorContext([&, &name = op.GetString()] { return &FindOperator(name); })};
  if (const auto attributes = cursor.Find("attributes")) {
    for (const auto& member : attributes->GetMembers()) {
      if (member.second.json().is_null()) continue;
      const Value value = ReadValue(member.second);
      Attribute attribute = member.second.WithErrorContext(
          [&] { return MakeAttribute(*node.op, member.first, value); });
      if (!node[attribute.name].is_null())
        member.second.Fail(fmt::format("duplicate attribute \"{}\"", attribute.name));
      node.attributes.push_back(std::move(attribute));
    }
  }
  return node;
}

void ReadCustomNode(const JsonCursor& cursor, Case& test_case) {
  std::vector<std::pair<std::string, Value>> values;
  if (const auto attributes = cursor.Find("attributes")) {
    for (const auto& [name, value] : attributes->GetMembers()) {
      if (!value.json().is_null()) values.emplace_back(name, ReadValue(value));
    }
  }
  const JsonCursor op_cursor = cursor["op"];
  const std::string& op = op_cursor.GetString();
  if (FindName(op, GetNames(GetOperators())))
    op_cursor.Fail(
        fmt::format("custom operator name \"{}\" must differ from every ONNX operator name", op));
  test_case.nodes = {cursor.WithErrorContext([&] {
    return MakeCustomNode(op, test_case.inputs.size(), test_case.outputs.size(), values);
  })};
  for (size_t i = 0; i < test_case.inputs.size(); ++i)
    test_case.inputs[i].name = test_case.nodes[0].op->GetInputName(i);
}

void ReadSingleNode(const JsonCursor& cursor, Case& test_case) {
  Node& node = test_case.nodes.emplace_back(ReadNode(cursor));
  node.output_count = std::max<size_t>(test_case.outputs.size(), 1);
  for (size_t i = 0; i < test_case.inputs.size(); ++i) {
    node.inputs.push_back(static_cast<int>(i));
    test_case.inputs[i].name = node.op->GetInputName(i);
  }
}

void ReadGraph(const JsonCursor& cursor, Case& test_case) {
  if (cursor.Find("op") || cursor.Find("attributes")) {
    cursor.Fail(R"(specify "nodes", or "op" and "attributes", not both)");
  }
  std::map<std::string, int> value_indices;
  const auto define_value = [&](const JsonCursor& name) {
    if (!value_indices.emplace(name.GetString(), value_indices.size()).second)
      name.Fail(fmt::format("name \"{}\" is already defined as an input or a node output",
                            name.GetString().substr(0, 60)));
  };
  for (const JsonCursor& input : cursor["inputs"].GetItems()) {
    // An omitted input reserves its value index under a name that no node can refer to.
    input.json().is_null() ? static_cast<void>(value_indices.emplace(
                                 std::string(value_indices.size() + 1, '\0'), value_indices.size()))
                           : define_value(input["name"]);
  }
  const std::vector<JsonCursor> nodes = cursor["nodes"].GetItems();
  if (nodes.empty() || nodes.size() > kMaxNodes)
    cursor["nodes"].Fail(fmt::format("expected 1 to {} nodes, not {}", kMaxNodes, nodes.size()));
  for (const JsonCursor& item : nodes) {
    item.AllowKeys({"op", "inputs", "outputs", "attributes"});
    Node& node = test_case.nodes.emplace_back(ReadNode(item));
    for (const JsonCursor& name : item["inputs"].GetItems()) {
      if (name.json().is_null() || name.GetString().empty()) {
        node.inputs.push_back(kOmitted);
      } else if (const auto found = value_indices.find(name.GetString());
                 found != value_indices.end()) {
        node.inputs.push_back(found->second);
      } else {
        name.ThrowTypeError("the name of an input or of an earlier node's output");
      }
    }
    const std::vector<JsonCursor> outputs = item["outputs"].GetItems();
    node.output_count = outputs.size();
    for (const JsonCursor& name : outputs) define_value(name);
  }
  if (!test_case.outputs.empty() &&
      test_case.outputs.size() != test_case.nodes.back().output_count) {
    cursor["outputs"].Fail(
        fmt::format("expected one entry for each of the {} output(s) of the last node, not {}",
                    test_case.nodes.back().output_count, test_case.outputs.size()));
  }
}

Placement ReadPlacement(const JsonCursor& cursor) {
  cursor.AllowKeys({"side", "offset"});
  Placement placement;
  if (const auto side = cursor.Find("side")) {
    placement.at_start = side->GetEnumIndex("side", Names{"end", "start"}) == 1;
  }
  if (const auto offset = cursor.Find("offset")) placement.offset = offset->GetInteger(0, 4096);
  return placement;
}

}  // namespace

LayoutKinds ReadLayoutKinds(const JsonCursor& names) {
  LayoutKinds kinds;
  for (const JsonCursor& item : names.GetOneOrMoreItems())
    kinds.set(item.GetEnumIndex("layout", kLayoutKindNames));
  return kinds;
}

Tensor ReadTensor(const JsonCursor& cursor) {
  return ReadData(cursor["data"], ReadDtype(cursor["dtype"]), ReadOrInferShape(cursor));
}

std::string ReadFindingId(const JsonCursor& cursor) {
  std::string id = cursor.GetString();
  if (id.empty() || id.size() > 200 ||
      id.find_first_of(std::string_view("/\0", 2)) != std::string::npos)
    cursor.ThrowTypeError("a file name of 1 to 200 bytes without a slash or a null character");
  return id;
}

Case ReadCase(const JsonCursor& cursor) {
  cursor.AllowKeys({"format", "op", "opset", "attributes", "nodes", "inputs", "outputs",
                    "placement", "repeats", "earlier", "pattern", "custom", "finding"});
  CheckFormat(cursor);
  Case test_case;
  const auto opset = cursor.Find("opset");
  test_case.opset = opset ? static_cast<int>(opset->GetInteger(1, kNewestOpset)) : kNewestOpset;
  const JsonCursor inputs = cursor["inputs"];
  if (inputs.json().size() > kMaxOperands)
    inputs.Fail(
        fmt::format("input count {} exceeds the limit of {}", inputs.json().size(), kMaxOperands));
  for (const JsonCursor& input : inputs.GetItems())
    test_case.inputs.push_back(ReadInput(input, test_case.inputs.size()));
  const bool is_custom = cursor.Find("custom") && cursor["custom"].GetBool();
  if (const auto outputs = cursor.Find("outputs")) {
    for (const JsonCursor& output : outputs->GetItems())
      test_case.outputs.push_back(ReadOutput(output, is_custom));
  }
  (is_custom              ? ReadCustomNode
   : cursor.Find("nodes") ? ReadGraph
                          : ReadSingleNode)(cursor, test_case);
  if (const auto pattern = cursor.Find("pattern")) {
    test_case.pattern = pattern->GetString();
    pattern->WithErrorContext([&] { CheckCustomName(test_case.pattern); });
  }
  if (const auto finding = cursor.Find("finding")) test_case.finding_id = ReadFindingId(*finding);
  if (const auto placement = cursor.Find("placement"))
    test_case.placement = ReadPlacement(*placement);
  if (const auto repeats = cursor.Find("repeats")) {
    test_case.repeat_count = static_cast<int>(repeats->GetInteger(1, kMaxRepeatCount));
  }
  if (const auto preceding_cases = cursor.Find("earlier")) {
    if (preceding_cases->json().size() > kMaxPrecedingCases)
      preceding_cases->Fail(fmt::format("case count {} exceeds the limit of {}",
                                        preceding_cases->json().size(), kMaxPrecedingCases));
    for (const JsonCursor& item : preceding_cases->GetItems()) {
      if (item.Find("earlier")) item.Fail(R"(a case in "earlier" cannot have the key "earlier")");
      test_case.preceding_cases.push_back(ReadCase(item));
    }
  }
  cursor.WithErrorContext([&] { ResolveCase(test_case); });
  return test_case;
}

void ReadCases(std::string_view text, const std::string& source,
               const std::function<void(Case)>& on_case) {
  size_t document_count = 0;
  const auto read_document = [&](std::string_view document, const std::string& location) {
    const Json json = ParseJson(document, location);
    const JsonCursor root(json, location);
    for (const JsonCursor& item : root.GetOneOrMoreItems()) on_case(ReadCase(item));
    ++document_count;
  };
  const auto is_blank = [](std::string_view part) {
    return part.find_first_not_of(" \t\r\n\xEF\xBB\xBF") == std::string_view::npos;
  };
  // A comment is blank from here on, even if it spans lines. ParseJson replaces NaN.
  const std::optional<std::string> text_without_comments = ReplaceJsonExtensions(text, "NaN");
  if (text_without_comments) text = *text_without_comments;
  // If the first line is a complete document, the file is JSON Lines, regardless of its extension.
  const std::string_view first_line = text.substr(0, text.find('\n', text.find('{')));
  const bool is_json_lines =
      source.ends_with(".jsonl") ||
      (!is_blank(text.substr(first_line.size())) &&
       Json::accept(
           ReplaceJsonExtensions(first_line, kNanPlaceholder).value_or(std::string(first_line))));
  if (is_json_lines && text.find('\0') == std::string_view::npos) {
    for (size_t start = 0, line_number = 1; start < text.size(); ++line_number) {
      const std::string_view line = text.substr(start, text.find('\n', start) - start);
      start += line.size() + 1;
      if (!is_blank(line)) read_document(line, fmt::format("{}:{}", source, line_number));
    }
  } else if (!is_blank(text)) {
    read_document(text, source);
  }
  if (document_count == 0) throw InputError("{}: the file contains no case", source);
}

}  // namespace autoscan
