#include "ops/tensor/dtype.h"

#include <algorithm>
#include <cmath>

#include "ops/base/error.h"
#include "ops/base/names.h"

namespace autoscan {
namespace {

struct DtypeAlias {
  std::string_view name;
  Dtype dtype;
};

// "float" is f32, as in ONNX, C and PyTorch. "int" is absent: it has 32 bits in C and 64 in NumPy.
constexpr auto kAliases = [] {
  using enum Dtype;
  return std::to_array<DtypeAlias>(
      {{"float64", kF64},  {"float32", kF32},    {"float16", kF16}, {"bfloat16", kBf16},
       {"int8", kI8},      {"int16", kI16},      {"int32", kI32},   {"int64", kI64},
       {"uint8", kU8},     {"uint16", kU16},     {"uint32", kU32},  {"uint64", kU64},
       {"double", kF64},   {"float", kF32},      {"single", kF32},  {"half", kF16},
       {"fp64", kF64},     {"fp32", kF32},       {"fp16", kF16},    {"short", kI16},
       {"long", kI64},     {"torch.int", kI32},  {"bool_", kBool},  {"boolean", kBool},
       {"np.float", kF64}, {"numpy.float", kF64}});
}();

constexpr auto kModulePrefixes = std::to_array<std::string_view>(
    {"torch.", "numpy.", "np.", "jnp.", "tf.", "onnx.TensorProto.", "TensorProto."});

// The names of kDtypes, followed by those of kAliases.
const Names& GetSpellings() {
  static const Names kSpellings = [] {
    Names names = GetNames(kDtypes);
    for (const DtypeAlias& alias : kAliases) names.push_back(alias.name);
    return names;
  }();
  return kSpellings;
}

std::string_view RemoveQualifier(std::string_view name) {
  if (name.starts_with("tensor(") && name.ends_with(')')) return name.substr(7, name.size() - 8);
  for (const std::string_view prefix : kModulePrefixes) {
    if (EqualsIgnoreCase(name.substr(0, prefix.size()), prefix)) return name.substr(prefix.size());
  }
  return name;
}

std::optional<Dtype> FindDtype(int DtypeInfo::* column, int64_t code) {
  const auto* found = std::ranges::find(kDtypes, code, column);
  if (found == kDtypes.end()) return std::nullopt;
  return found->dtype;
}

}  // namespace

std::optional<Dtype> FindDtypeByName(std::string_view name) {
  std::optional<size_t> index = FindName(name, GetSpellings());
  if (!index) index = FindName(RemoveQualifier(name), GetSpellings());
  if (!index) return std::nullopt;
  return *index < kDtypes.size() ? kDtypes[*index].dtype : kAliases[*index - kDtypes.size()].dtype;
}

Dtype ParseDtype(std::string_view name) {
  if (const std::optional<Dtype> dtype = FindDtypeByName(name)) return *dtype;
  throw InputError("{}", FormatUnknownName("dtype", name, GetSpellings()));
}

std::optional<Dtype> FindDtypeByOnnxCode(int64_t code) {
  return FindDtype(&DtypeInfo::onnx_code, code);
}

std::optional<Dtype> FindDtypeByAbiCode(int64_t code) {
  return FindDtype(&DtypeInfo::abi_code, code);
}

double GetEpsilon(Dtype dtype) { return std::ldexp(1.0, 1 - GetDtypeInfo(dtype).digits); }
double GetMinNormal(Dtype dtype) { return std::ldexp(1.0, GetDtypeInfo(dtype).min_exponent); }
double GetMinSubnormal(Dtype dtype) { return GetMinNormal(dtype) * GetEpsilon(dtype); }

long double RoundToDtype(Dtype dtype, long double x) {
  return RoundToDtype(GetDtypeInfo(dtype), x);
}

long double RoundToDtype(const DtypeInfo& info, long double x) {
  if (std::isnan(x)) return info.nan_encoding == NanEncoding::kNone ? 0 : x;
  if (info.category != DtypeCategory::kFloat) {
    return std::clamp(std::rint(x), info.lowest, info.highest);
  }
  if (x == 0) return x;
  if (std::isfinite(x)) {
    const int ulp_exponent = std::max(std::ilogb(x), info.min_exponent) - info.digits + 1;
    const long double rounded = std::ldexp(std::rint(std::ldexp(x, -ulp_exponent)), ulp_exponent);
    if (std::abs(rounded) <= info.highest) return rounded;
  }
  return std::copysign(info.has_infinity ? HUGE_VALL : info.highest, x);
}

}  // namespace autoscan
