// The element types, and the properties of each that error bounds and generators need.
#pragma once

#include <array>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

namespace autoscan {

// Each value indexes kDtypes. No property of a dtype follows from the order.
enum class Dtype : uint8_t {
  kF64,
  kF32,
  kF16,
  kBf16,
  kI8,
  kI16,
  kI32,
  kI64,
  kU8,
  kU16,
  kU32,
  kU64,
  kBool,
};

enum class DtypeCategory : uint8_t { kFloat, kSignedInteger, kUnsignedInteger, kBool };

enum class NanEncoding : uint8_t {
  kNone,
  kIeee,  // Every exponent bit is set, and the significand is not 0.
};

struct DtypeInfo {
  Dtype dtype;
  std::string_view name;
  DtypeCategory category;
  int bit_width;
  size_t byte_count;  // The size of one element in a Tensor.
  int abi_code;       // The value of autoscan_dtype in the C interface.
  int onnx_code;      // TensorProto.DataType
  int digits;         // Binary digits of the significand, or of the magnitude of an integer.
  int min_exponent;   // The smallest normal number is 2^min_exponent; 0 for integers.
  long double lowest;
  long double highest;
  bool has_infinity = false;
  NanEncoding nan_encoding = NanEncoding::kNone;
};

inline constexpr auto kDtypes = [] {
  using enum Dtype;
  using Category = DtypeCategory;
  constexpr NanEncoding kIeee = NanEncoding::kIeee;
  // clang-format off
  return std::to_array<DtypeInfo>({
      {kF64,  "f64",  Category::kFloat, 64, 8, 0, 11, 53, -1022,
       -0x1.fffffffffffffp1023L, 0x1.fffffffffffffp1023L, true, kIeee},
      {kF32,  "f32",  Category::kFloat, 32, 4, 1,  1, 24,  -126,
       -0x1.fffffep127L, 0x1.fffffep127L, true, kIeee},
      {kF16,  "f16",  Category::kFloat, 16, 2, 2, 10, 11,   -14, -65504, 65504, true, kIeee},
      {kBf16, "bf16", Category::kFloat, 16, 2, 3, 16,  8,  -126,
       -0x1.fep127L, 0x1.fep127L, true, kIeee},
      {kI8,   "i8",   Category::kSignedInteger,    8, 1,  4,  3,  7, 0, INT8_MIN,  INT8_MAX},
      {kI16,  "i16",  Category::kSignedInteger,   16, 2,  5,  5, 15, 0, INT16_MIN, INT16_MAX},
      {kI32,  "i32",  Category::kSignedInteger,   32, 4,  6,  6, 31, 0, INT32_MIN, INT32_MAX},
      {kI64,  "i64",  Category::kSignedInteger,   64, 8,  7,  7, 63, 0, INT64_MIN, INT64_MAX},
      {kU8,   "u8",   Category::kUnsignedInteger,  8, 1,  8,  2,  8, 0, 0, UINT8_MAX},
      {kU16,  "u16",  Category::kUnsignedInteger, 16, 2,  9,  4, 16, 0, 0, UINT16_MAX},
      {kU32,  "u32",  Category::kUnsignedInteger, 32, 4, 10, 12, 32, 0, 0, UINT32_MAX},
      {kU64,  "u64",  Category::kUnsignedInteger, 64, 8, 11, 13, 64, 0, 0, UINT64_MAX},
      {kBool, "bool", Category::kBool,             8, 1, 12,  9,  1, 0, 0, 1},
  });
  // clang-format on
}();

static_assert(
    [] {
      for (size_t index = 0; index < kDtypes.size(); ++index) {
        if (std::to_underlying(kDtypes[index].dtype) != index) return false;
      }
      return true;
    }(),
    "kDtypes must list the dtypes in the order of the enum");

constexpr const DtypeInfo& GetDtypeInfo(Dtype dtype) { return kDtypes[static_cast<size_t>(dtype)]; }
constexpr std::string_view GetName(Dtype dtype) { return GetDtypeInfo(dtype).name; }
constexpr bool IsFloat(Dtype dtype) {
  return GetDtypeInfo(dtype).category == DtypeCategory::kFloat;
}
constexpr bool IsInteger(Dtype dtype) {
  const DtypeCategory category = GetDtypeInfo(dtype).category;
  return category == DtypeCategory::kSignedInteger || category == DtypeCategory::kUnsignedInteger;
}

// Bit i represents kDtypes[i].
using DtypeSet = std::bitset<kDtypes.size()>;

// Accepts a name in kDtypes, or its spelling in ONNX, NumPy or PyTorch, in any letter case.
std::optional<Dtype> FindDtypeByName(std::string_view name);
// Like FindDtypeByName, but throws InputError for an unknown name.
Dtype ParseDtype(std::string_view name);
std::optional<Dtype> FindDtypeByOnnxCode(int64_t code);
std::optional<Dtype> FindDtypeByAbiCode(int64_t code);

// For a float dtype: the distance from 1 to the next value, and the smallest positive normal and
// subnormal values.
double GetEpsilon(Dtype dtype);
double GetMinNormal(Dtype dtype);
double GetMinSubnormal(Dtype dtype);

// Returns the value of `dtype` nearest to `x`, with ties to even. Overflow gives infinity if the
// dtype has one, and saturates otherwise. NaN becomes 0 if the dtype has no NaN.
long double RoundToDtype(Dtype dtype, long double x);
// The overload for a format that need not be a row of kDtypes.
long double RoundToDtype(const DtypeInfo& info, long double x);

}  // namespace autoscan
