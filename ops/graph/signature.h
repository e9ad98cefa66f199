// The declarations of inputs and attributes in an operator's table row.
#pragma once

#include <utility>

#include "ops/base/names.h"
#include "ops/expression/value.h"
#include "ops/tensor/dtype.h"

namespace autoscan {

// The dtypes that an input may have. Inputs with equal constraints must have the same dtype.
struct TypeConstraint {
  DtypeSet dtypes;
  int type_variable = 0;

  constexpr bool Contains(Dtype dtype) const { return dtypes[std::to_underlying(dtype)]; }
  constexpr TypeConstraint operator|(TypeConstraint other) const { return {dtypes | other.dtypes}; }
  // Returns the same dtypes under another type variable, for an input whose dtype is independent
  // of the other inputs.
  constexpr TypeConstraint WithTypeVariable(int index = 1) const { return {dtypes, index}; }
  bool operator==(const TypeConstraint&) const = default;
};

constexpr TypeConstraint MakeTypeConstraint(Dtype dtype) {
  return {DtypeSet().set(std::to_underlying(dtype))};
}

inline constexpr TypeConstraint kBoolType = MakeTypeConstraint(Dtype::kBool);
inline constexpr TypeConstraint kInt64Type = MakeTypeConstraint(Dtype::kI64);
inline constexpr TypeConstraint kFloat32Type = MakeTypeConstraint(Dtype::kF32);
inline constexpr TypeConstraint kIndexTypes = MakeTypeConstraint(Dtype::kI32) | kInt64Type;
inline constexpr TypeConstraint kByteTypes =
    MakeTypeConstraint(Dtype::kI8) | MakeTypeConstraint(Dtype::kU8);
inline constexpr TypeConstraint kFloatTypesUpTo32Bits =
    kFloat32Type | MakeTypeConstraint(Dtype::kF16) | MakeTypeConstraint(Dtype::kBf16);
inline constexpr TypeConstraint kFloatTypes =
    kFloatTypesUpTo32Bits | MakeTypeConstraint(Dtype::kF64);
inline constexpr TypeConstraint kUnsignedTypes =
    MakeTypeConstraint(Dtype::kU8) | MakeTypeConstraint(Dtype::kU16) |
    MakeTypeConstraint(Dtype::kU32) | MakeTypeConstraint(Dtype::kU64);
inline constexpr TypeConstraint kSignedTypes =
    kFloatTypes | kIndexTypes | MakeTypeConstraint(Dtype::kI8) | MakeTypeConstraint(Dtype::kI16);
inline constexpr TypeConstraint kIntegerTypes =
    kUnsignedTypes | kIndexTypes | kByteTypes | MakeTypeConstraint(Dtype::kI16);
inline constexpr TypeConstraint kFloatAndWideIntegerTypes =
    kFloatTypes | kIndexTypes | MakeTypeConstraint(Dtype::kU32) | MakeTypeConstraint(Dtype::kU64);
inline constexpr TypeConstraint kNumericTypes = kFloatTypes | kIntegerTypes;
inline constexpr TypeConstraint kAllTypes = kNumericTypes | kBoolType;

struct InputInfo {
  std::string_view name;
  TypeConstraint types = kAllTypes;
  bool is_optional = false;
  // The input's values determine the output shapes or the validity of the case, as indices do.
  bool is_shape_or_index = false;
  // A shape or index input of a few values, such as axes or sizes, which a case must list in
  // "data".
  bool is_parameter = false;
  bool is_variadic = false;
  int first_opset = 1;

  InputInfo MakeOptional(int from_opset = 1) const {
    return {name, types, true, is_shape_or_index, is_parameter, is_variadic, from_opset};
  }
};

inline InputInfo MakeOptionalInput(std::string_view name, TypeConstraint types = kAllTypes) {
  return {name, types, true};
}
inline InputInfo MakeIndexInput(std::string_view name, TypeConstraint types) {
  return {name, types, false, true};
}
inline InputInfo MakeParameterInput(std::string_view name, TypeConstraint types = kInt64Type) {
  return {name, types, false, true, true};
}
inline InputInfo MakeVariadicInput(TypeConstraint types) {
  return {.name = "inputs", .types = types, .is_variadic = true};
}

enum class AttributeType : uint8_t {
  kInteger,
  kFlag,
  kReal,
  kString,
  kIntegers,
  kReals,
  kStrings,
  kTensor
};

struct AttributeInfo {
  std::string_view name;
  AttributeType type;
  Value default_value;  // Null if there is no default or the default depends on the inputs.
  Names choices;        // The valid values of each string. Empty if any string is valid.
  int first_opset = 1;
  int last_opset = 1000;  // The last opset that has the attribute.
  bool is_required = false;

  AttributeInfo LimitToOpsets(int from_opset, int to_opset = 1000) const {
    return {name, type, default_value, choices, from_opset, to_opset, is_required};
  }
  AttributeInfo MakeRequired() const {
    return {name, type, {}, choices, first_opset, last_opset, true};
  }
};

inline AttributeInfo MakeIntAttribute(std::string_view name, Value default_value = {}) {
  return {name, AttributeType::kInteger, std::move(default_value)};
}
inline AttributeInfo MakeFlagAttribute(std::string_view name, int default_value = 0) {
  return {name, AttributeType::kFlag, default_value};
}
inline AttributeInfo MakeFloatAttribute(std::string_view name, float default_value) {
  return {name, AttributeType::kReal, double{default_value}};
}
inline AttributeInfo MakeIntsAttribute(std::string_view name) {
  return {name, AttributeType::kIntegers};
}
// The first choice is the default.
inline AttributeInfo MakeEnumAttribute(std::string_view name, const Names& choices) {
  return {name, AttributeType::kString, choices[0], choices};
}

}  // namespace autoscan
