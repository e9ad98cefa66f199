#include "ops/expression/value.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "ops/base/error.h"
#include "ops/tensor/tensor.h"

namespace autoscan {
namespace {

constexpr size_t kMaxListDepth = 8;

// The result is printable ASCII, so that it survives JSON and a terminal even if `text` is not
// UTF-8.
std::string FormatStringLiteral(const std::string& text) {
  std::string escaped;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (c == '"' || c == '\\') escaped += '\\';
    escaped += byte >= ' ' && byte <= '~' ? std::string(1, c) : fmt::format("\\x{:02x}", byte);
  }
  return fmt::format("{}\"{}\"", escaped.size() == text.size() ? "" : "b", escaped);
}

}  // namespace

// Nested lists share storage, so without the limits a few evaluation steps could build a list that
// takes exponential time to compare or print.
Value::SharedList Value::ShareList(List list) {
  size_t total_item_count = list.size();
  size_t depth = 1;
  for (const Value& item : list) {
    if (const auto* inner = std::get_if<SharedList>(&item.storage_)) {
      total_item_count += (*inner)->total_item_count;
      depth = std::max(depth, (*inner)->depth + 1);
    }
  }
  if (total_item_count > kMaxListItems || depth > kMaxListDepth) {
    throw InputError(
        "a list with {} items and {} levels exceeds the limit of {} items or {} levels",
        total_item_count, depth, kMaxListItems, kMaxListDepth);
  }
  return std::make_shared<const ListStorage>(ListStorage{std::move(list), total_item_count, depth});
}

Value::Value(List list) : storage_(ShareList(std::move(list))) {}

void Value::ThrowTypeError(std::string_view expected_type) const {
  throw InputError("expected {}, not {}", expected_type, ToString().substr(0, 60));
}

bool Value::boolean() const {
  if (is_bool()) return std::get<bool>(storage_);
  if (is_null()) return false;
  if (!is_integer()) ThrowTypeError("true or false");
  return integer() != 0;
}

int64_t Value::integer() const {
  if (!is_integer()) ThrowTypeError("an integer");
  return std::get<int64_t>(storage_);
}

double Value::real() const {
  if (!is_number()) ThrowTypeError("a number");
  return is_integer() ? static_cast<double>(integer()) : std::get<double>(storage_);
}

const std::string& Value::string() const {
  if (!is_string()) ThrowTypeError("a string");
  return std::get<std::string>(storage_);
}

const Value::List& Value::list() const {
  if (!is_list()) ThrowTypeError("a list");
  return std::get<SharedList>(storage_)->list;
}

std::vector<int64_t> Value::integers() const {
  std::vector<int64_t> integers;
  integers.reserve(list().size());
  for (const Value& item : list()) integers.push_back(item.integer());
  return integers;
}

const Operand& Value::operand() const {
  if (!std::holds_alternative<const Operand*>(storage_)) ThrowTypeError("a tensor");
  return *std::get<const Operand*>(storage_);
}

const Tensor& Value::tensor() const {
  if (!is_tensor()) ThrowTypeError("a tensor object");
  return *std::get<std::shared_ptr<const Tensor>>(storage_);
}

Value Value::WithAxis(AxisId axis) const {
  Value copy = *this;
  copy.axis_ = axis;
  return copy;
}

std::string Value::ToString() const {
  if (is_null()) return "null";
  if (is_bool()) return boolean() ? "true" : "false";
  if (is_integer()) return std::to_string(integer());
  if (is_number() && real() == 0 && std::signbit(real())) return "-0.0";  // -0 is the integer 0.
  if (is_number()) return fmt::format("{}", real());
  if (is_string()) return FormatStringLiteral(string());
  if (is_tensor() && CountElements(tensor().shape) == 1) {
    return fmt::format("tensor(\"{}\", {})", GetName(tensor().dtype),
                       FormatElement(tensor().dtype, WidenElements<long double>(tensor())[0]));
  }
  if (!is_list()) return "a tensor";
  std::vector<std::string> items;
  for (const Value& item : list()) items.push_back(item.ToString());
  return fmt::format("[{}]", fmt::join(items, ", "));
}

bool Value::operator==(const Value& other) const {
  if (is_tensor() && other.is_tensor()) return tensor() == other.tensor();
  if (is_list() && other.is_list()) return list() == other.list();
  if (is_number() && other.is_number() && is_integer() != other.is_integer()) {
    return real() == other.real();
  }
  return storage_ == other.storage_;
}

}  // namespace autoscan
