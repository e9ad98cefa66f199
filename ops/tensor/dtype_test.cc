#include "ops/tensor/dtype.h"

#include <gmock/gmock.h>

#include <cmath>
#include <map>

#include "backends/autoscan_backend.h"

namespace autoscan {
namespace {

TEST(Dtype, AbiCodesEqualEnumeratorsOfCInterface) {
  const std::map<std::string_view, int> expected = {
      {"f64", AUTOSCAN_F64},  {"f32", AUTOSCAN_F32}, {"f16", AUTOSCAN_F16}, {"bf16", AUTOSCAN_BF16},
      {"i8", AUTOSCAN_I8},    {"i16", AUTOSCAN_I16}, {"i32", AUTOSCAN_I32}, {"i64", AUTOSCAN_I64},
      {"u8", AUTOSCAN_U8},    {"u16", AUTOSCAN_U16}, {"u32", AUTOSCAN_U32}, {"u64", AUTOSCAN_U64},
      {"bool", AUTOSCAN_BOOL}};
  std::map<std::string_view, int> actual;
  for (const DtypeInfo& info : kDtypes) {
    actual[info.name] = info.abi_code;
    EXPECT_TRUE(FindDtypeByAbiCode(info.abi_code) == info.dtype) << info.name;
  }
  EXPECT_EQ(actual, expected);
}

TEST(Dtype, RoundsOnceToNearestEven) {
  EXPECT_EQ(RoundToDtype(Dtype::kF16, 2049), 2048);
  EXPECT_EQ(RoundToDtype(Dtype::kF16, 2049.0000001L), 2050);
  EXPECT_EQ(RoundToDtype(Dtype::kF16, 65519), 65504);
  EXPECT_EQ(RoundToDtype(Dtype::kF16, 65520), HUGE_VALL);
  EXPECT_EQ(RoundToDtype(Dtype::kBf16, 0x1p-134L), 0);
  EXPECT_EQ(RoundToDtype(Dtype::kI8, 300), 127);
}

TEST(Dtype, RoundingPreservesNonFiniteValuesOfIeeeFormats) {
  EXPECT_EQ(RoundToDtype(Dtype::kF32, -HUGE_VALL), -HUGE_VALL);
  EXPECT_TRUE(std::isnan(RoundToDtype(Dtype::kF32, NAN)));
}

TEST(Dtype, RoundingSaturatesInFormatWithoutInfinityOrNan) {
  // The 4-bit format E2M1, whose magnitudes are 0, 0.5, 1, 1.5, 2, 3, 4 and 6.
  constexpr DtypeInfo kE2m1 = {.category = DtypeCategory::kFloat,
                               .digits = 2,
                               .min_exponent = 0,
                               .lowest = -6,
                               .highest = 6};
  EXPECT_EQ(RoundToDtype(kE2m1, 2.5), 2);
  EXPECT_EQ(RoundToDtype(kE2m1, 7), 6);
  EXPECT_EQ(RoundToDtype(kE2m1, -HUGE_VALL), -6);
  EXPECT_EQ(RoundToDtype(kE2m1, NAN), 0);
}

TEST(Dtype, FindsSpellingsOfOtherLibraries) {
  using enum Dtype;
  for (const auto& [name, dtype] :
       std::initializer_list<std::pair<const char*, Dtype>>{{"float32", kF32},
                                                            {"FLOAT", kF32},
                                                            {"tensor(float)", kF32},
                                                            {"torch.float16", kF16},
                                                            {"half", kF16},
                                                            {"bfloat16", kBf16},
                                                            {"TensorProto.DOUBLE", kF64},
                                                            {"np.float", kF64},
                                                            {"torch.long", kI64},
                                                            {"torch.int", kI32},
                                                            {"np.uint8", kU8},
                                                            {"torch.bool", kBool}}) {
    EXPECT_EQ(FindDtypeByName(name), dtype) << name;
  }
  for (const char* name : {"", "int", "torch.", "float8", "tensor()"})
    EXPECT_EQ(FindDtypeByName(name), std::nullopt) << name;
}

}  // namespace
}  // namespace autoscan
