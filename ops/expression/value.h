// The dynamically typed value of an expression or an attribute.
#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace autoscan {

struct Operand;
struct Tensor;

// Identifies the axis of a generated shape that a value derives from. Random choices for an axis
// are recorded under this id, so they stay with that axis when the shrinker removes another axis.
struct AxisId {
  uint32_t shape = 0;
  uint32_t index = 0;

  bool operator==(const AxisId&) const = default;
};

// Null, a bool, an integer, a real, a string, a list, a pointer to an operand of a case, or an
// owned tensor. The accessors throw InputError for a value of another type.
class Value {
 public:
  using List = std::vector<Value>;

  Value() = default;
  // NOLINTBEGIN(google-explicit-constructor): a Value converts implicitly from each alternative.
  Value(std::same_as<bool> auto boolean) : storage_(boolean) {}
  template <std::integral T>
    requires(!std::same_as<T, bool>)
  Value(T integer) : storage_(static_cast<int64_t>(integer)) {}
  Value(double real) : storage_(real) {}
  Value(std::string text) : storage_(std::move(text)) {}
  Value(std::string_view text) : storage_(std::string(text)) {}
  Value(const char* text) : storage_(std::string(text)) {}
  Value(const Operand* operand) : storage_(operand) {}
  Value(std::shared_ptr<const Tensor> tensor) : storage_(std::move(tensor)) {}
  Value(List list);
  Value(const std::vector<int64_t>& integers) : Value(List(integers.begin(), integers.end())) {}
  // NOLINTEND(google-explicit-constructor)

  bool is_null() const { return std::holds_alternative<std::monostate>(storage_); }
  bool is_bool() const { return std::holds_alternative<bool>(storage_); }
  bool is_integer() const { return std::holds_alternative<int64_t>(storage_); }
  bool is_number() const { return is_integer() || std::holds_alternative<double>(storage_); }
  bool is_string() const { return std::holds_alternative<std::string>(storage_); }
  bool is_list() const { return std::holds_alternative<SharedList>(storage_); }

  bool is_tensor() const { return std::holds_alternative<std::shared_ptr<const Tensor>>(storage_); }

  // Null is false. An integer is true unless it is 0, like an ONNX flag.
  bool boolean() const;
  int64_t integer() const;
  double real() const;
  const std::string& string() const;
  const List& list() const;
  std::vector<int64_t> integers() const;
  const Operand& operand() const;
  const Tensor& tensor() const;

  AxisId axis() const { return axis_; }
  Value WithAxis(AxisId axis) const;

  // Returns the value in the syntax of the expression language.
  std::string ToString() const;

  bool operator==(const Value& other) const;

 private:
  struct ListStorage {
    List list;
    size_t total_item_count;
    size_t depth;
  };
  using SharedList = std::shared_ptr<const ListStorage>;

  static SharedList ShareList(List list);
  [[noreturn]] void ThrowTypeError(std::string_view expected_type) const;

  std::variant<std::monostate, bool, int64_t, double, std::string, SharedList, const Operand*,
               std::shared_ptr<const Tensor>>
      storage_;
  AxisId axis_;
};

inline constexpr size_t kMaxListItems = 1 << 16;

}  // namespace autoscan
