#include "ops/graph/custom_operator.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <deque>

#include "ops/base/error.h"
#include "ops/graph/operator.h"

namespace autoscan {
namespace {

// Leaves room for a prefix and a suffix within the 255 bytes of a file name.
constexpr size_t kMaxNameLength = 100;

struct CustomOperator : Operator {
  std::string_view StoreString(std::string text) { return strings.emplace_back(std::move(text)); }

  std::deque<std::string> strings;  // Owns the text that the string_view members refer to.
};

// Converts bools and integral reals to integers. JSON does not distinguish 2.0 from 2, so a
// generated case must not either.
Value NormalizeNumbers(const Value& value) {
  const bool is_integral = value.is_number() && std::abs(value.real()) < 0x1p53 &&
                           value.real() == std::trunc(value.real());
  if (is_integral || value.is_bool())
    return value.is_bool() ? int64_t{value.boolean()} : static_cast<int64_t>(value.real());
  if (!value.is_list()) return value;
  Value::List items = value.list();
  std::ranges::transform(items, items.begin(), NormalizeNumbers);
  return items;
}

AttributeType InferAttributeType(const Value& value) {
  using enum AttributeType;
  if (!value.is_list())
    return value.is_tensor()    ? kTensor
           : value.is_string()  ? kString
           : value.is_integer() ? kInteger
                                : kReal;
  if (std::ranges::all_of(value.list(), &Value::is_integer)) return kIntegers;
  return value.list()[0].is_string() ? kStrings : kReals;
}

}  // namespace

void CheckCustomName(std::string_view name) {
  const auto is_valid_character = [](unsigned char c) { return c >= ' ' && c != '/' && c != 0x7f; };
  if (name.empty() || name.size() > kMaxNameLength || name[0] == '.' ||
      !std::ranges::all_of(name, is_valid_character))
    throw InputError(
        "name \"{}\" must have 1 to {} characters, no slash, no control character and no leading "
        "dot",
        name.substr(0, kMaxNameLength), kMaxNameLength);
}

Node MakeCustomNode(const std::string& op_name, size_t input_count, size_t output_count,
                    const std::vector<std::pair<std::string, Value>>& attributes) {
  CheckCustomName(op_name);
  if (input_count == 0 || output_count == 0 || output_count > kMaxOperands)
    throw InputError(
        "{} requires at least 1 input and 1 to {} outputs with dtypes and shapes, but has {} "
        "input(s) and {} output(s)",
        op_name, kMaxOperands, input_count, output_count);
  const auto custom_operator = std::make_shared<CustomOperator>();
  static_cast<Operator&>(*custom_operator) = {.name = custom_operator->StoreString(op_name),
                                              .first_opset = 1,
                                              .outputs = {"outputs"},
                                              .family = "custom"};
  Node node{.op = custom_operator.get(),
            .output_count = output_count,
            .custom_operator = custom_operator};
  for (size_t i = 0; i < input_count; ++i) {
    custom_operator->inputs.push_back({custom_operator->StoreString(fmt::format("inputs[{}]", i)),
                                       kAllTypes.WithTypeVariable(static_cast<int>(i)),
                                       /*is_optional=*/i > 0});
    node.inputs.push_back(static_cast<int>(i));
  }
  for (const auto& [name, value] : attributes) {
    custom_operator->attributes.push_back(
        {custom_operator->StoreString(name), InferAttributeType(NormalizeNumbers(value))});
    node.attributes.push_back(MakeAttribute(*custom_operator, name, NormalizeNumbers(value)));
  }
  return node;
}

}  // namespace autoscan
