// The arithmetic operators and the built-in functions of the expression language.
#include <algorithm>
#include <array>
#include <cmath>

#include "ops/base/error.h"
#include "ops/expression/ast.h"
#include "ops/tensor/tensor.h"

namespace autoscan {
namespace {

using Kind = AstNode::Kind;
using Arguments = std::span<const Value>;

constexpr size_t kMaxArgumentCount = 64;

int64_t ApplyIntegerArithmetic(Kind kind, int64_t a, int64_t b) {
  int64_t result = 0;
  bool has_overflow = false;
  if (kind == Kind::kAdd) {
    has_overflow = __builtin_add_overflow(a, b, &result);
  } else if (kind == Kind::kSubtract) {
    has_overflow = __builtin_sub_overflow(a, b, &result);
  } else if (kind == Kind::kMultiply) {
    has_overflow = __builtin_mul_overflow(a, b, &result);
  } else if (a == INT64_MIN && b == -1) {
    has_overflow = true;
  } else {
    // The quotient is rounded toward negative infinity, as in Python.
    const bool is_adjustment_needed = a % b != 0 && (a < 0) != (b < 0);
    result = kind == Kind::kModulo ? a % b + (is_adjustment_needed ? b : 0)
                                   : a / b - (is_adjustment_needed ? 1 : 0);
  }
  if (has_overflow) throw InputError("arithmetic on {} and {} overflows 64 bits", a, b);
  return result;
}

// Returns the operands of a function that accepts either one list or several values.
Arguments UnpackArguments(Arguments arguments) {
  return arguments.size() == 1 && arguments[0].is_list() ? arguments[0].list() : arguments;
}

template <Kind Operation, int Identity>
Value FoldArguments(Arguments arguments) {
  Value result = Identity;
  for (const Value& item : UnpackArguments(arguments))
    result = ApplyArithmetic(Operation, result, item);
  return result;
}

template <bool IsMax>
Value FindExtremum(Arguments arguments) {
  Value extremum;
  for (const Value& item : UnpackArguments(arguments)) {
    if (item.is_null()) return {};
    if (extremum.is_null() ||
        (IsMax ? item.real() > extremum.real() : item.real() < extremum.real())) {
      extremum = item;
    }
  }
  return extremum;
}

template <bool IsUniversal>
Value ApplyQuantifier(Arguments arguments) {
  for (const Value& item : UnpackArguments(arguments)) {
    if (item.boolean() != IsUniversal) return !IsUniversal;
  }
  return IsUniversal;
}

Value GetLength(Arguments arguments) {
  return arguments[0].is_null() ? Value() : Value(arguments[0].list().size());
}

Value ComputeAbs(Arguments arguments) {
  const Value& x = arguments[0];
  return x.is_null() || x.real() >= 0 ? x : ApplyArithmetic(Kind::kSubtract, 0, x);
}

template <bool IsCeil>
Value RoundToInteger(Arguments arguments) {
  if (arguments[0].is_null() || arguments[0].is_integer()) return arguments[0];
  const double rounded = IsCeil ? std::ceil(arguments[0].real()) : std::floor(arguments[0].real());
  if (!(std::abs(rounded) < 0x1p63))
    throw InputError("{} is outside the range of a 64-bit integer", rounded);
  return static_cast<int64_t>(rounded);
}

Value MakeRange(Arguments arguments) {
  if (arguments.back().is_null()) return {};
  Value::List items;
  const int64_t end = arguments.back().integer();
  for (int64_t i = arguments.size() == 2 ? arguments[0].integer() : 0;
       i < end && items.size() <= kMaxListItems; ++i) {
    items.emplace_back(i);
  }
  return items;
}

Value ZipLists(Arguments lists) {
  if (std::ranges::any_of(lists, &Value::is_null)) return {};
  Value::List rows;
  for (size_t i = 0; i < lists[0].list().size(); ++i) {
    Value::List row;
    row.reserve(lists.size());
    for (const Value& list : lists) {
      if (i >= list.list().size()) return rows;
      row.push_back(list.list()[i]);
    }
    rows.push_back(Value(std::move(row)).WithAxis(lists[0].list()[i].axis()));
  }
  return rows;
}

template <auto GetProperty>
Value GetDtypeProperty(Arguments arguments) {
  return arguments[0].is_null() ? Value() : Value(GetProperty(ParseDtype(arguments[0].string())));
}

int GetOnnxCode(Dtype dtype) { return GetDtypeInfo(dtype).onnx_code; }

// The upper limit is rounded down, because a double cannot represent the maximum of a 64-bit
// integer.
Value GetLimits(Dtype dtype) {
  const auto highest = static_cast<double>(GetDtypeInfo(dtype).highest);
  return Value::List{
      static_cast<double>(GetDtypeInfo(dtype).lowest),
      highest > GetDtypeInfo(dtype).highest ? std::nextafter(highest, 0.0) : highest};
}

int GetBitWidth(Dtype dtype) { return GetDtypeInfo(dtype).bit_width; }

Value MakeSingleElementTensor(Arguments arguments) {
  return std::make_shared<const Tensor>(
      MakeTensor(ParseDtype(arguments[0].string()), {1}, {arguments[1].real()}));
}

Value FlattenList(Arguments arguments) {
  if (arguments[0].is_null()) return {};
  Value::List items;
  for (const Value& list : arguments[0].list())
    items.insert(items.end(), list.list().begin(), list.list().end());
  return items;
}

constexpr auto kBuiltins = std::to_array<Builtin>({
    {{"len", 1, 1}, GetLength},
    {{"min", 1, kMaxArgumentCount}, FindExtremum<false>},
    {{"max", 1, kMaxArgumentCount}, FindExtremum<true>},
    {{"sum", 1, kMaxArgumentCount}, FoldArguments<Kind::kAdd, 0>},
    {{"product", 1, kMaxArgumentCount}, FoldArguments<Kind::kMultiply, 1>},
    {{"all", 1, kMaxArgumentCount}, ApplyQuantifier<true>},
    {{"any", 1, kMaxArgumentCount}, ApplyQuantifier<false>},
    {{"abs", 1, 1}, ComputeAbs},
    {{"floor", 1, 1}, RoundToInteger<false>},
    {{"ceil", 1, 1}, RoundToInteger<true>},
    {{"range", 1, 2}, MakeRange},
    {{"zip", 2, kMaxArgumentCount}, ZipLists},
    {{"flatten", 1, 1}, FlattenList},
    {{"tensor", 2, 2}, MakeSingleElementTensor},
    {{"bits", 1, 1}, GetDtypeProperty<GetBitWidth>},
    {{"is_float", 1, 1}, GetDtypeProperty<IsFloat>},
    {{"is_integer", 1, 1}, GetDtypeProperty<IsInteger>},
    {{"onnx_type", 1, 1}, GetDtypeProperty<GetOnnxCode>},
    {{"limits", 1, 1}, GetDtypeProperty<GetLimits>},
});

}  // namespace

std::span<const Builtin> GetBuiltins() { return kBuiltins; }

Value ApplyArithmetic(Kind kind, const Value& a, const Value& b) {
  if (a.is_null() || b.is_null()) return {};
  if (kind == Kind::kAdd && a.is_list()) {
    Value::List concatenated = a.list();
    concatenated.insert(concatenated.end(), b.list().begin(), b.list().end());
    return concatenated;
  }
  if (kind >= Kind::kDivide && b.real() == 0) throw InputError("division by zero");
  if (kind >= Kind::kFloorDivide || (kind != Kind::kDivide && a.is_integer() && b.is_integer())) {
    return ApplyIntegerArithmetic(kind, a.integer(), b.integer());
  }
  switch (kind) {
    case Kind::kAdd: return a.real() + b.real();
    case Kind::kSubtract: return a.real() - b.real();
    case Kind::kMultiply: return a.real() * b.real();
    default: return a.real() / b.real();
  }
}

}  // namespace autoscan
