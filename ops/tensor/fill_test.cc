#include "ops/tensor/fill.h"

#include <gmock/gmock.h>

#include <string>

#include "ops/base/names.h"

namespace autoscan {
namespace {

TEST(Fill, IsDeterministicAndDependsOnSeed) {
  for (const DtypeInfo& info : kDtypes) {
    for (size_t mode = 0; mode < kFillModeNames.size(); ++mode) {
      const auto generate_tensor = [&](uint64_t seed) {
        return GenerateTensor(info.dtype, {9, 31}, {seed, static_cast<FillMode>(mode)});
      };
      EXPECT_EQ(generate_tensor(1), generate_tensor(1));
      EXPECT_TRUE(
          generate_tensor(1) != generate_tensor(2) || generate_tensor(1) != generate_tensor(3) ||
          generate_tensor(1) != generate_tensor(4) || generate_tensor(1) != generate_tensor(5));
    }
  }
}

// Saved cases store a fill instead of their data, so the generated data must never change.
TEST(Fill, MatchesGoldenHash) {
  using enum Dtype;
  std::string bytes;
  for (const Dtype dtype :
       {kF64, kF32, kF16, kBf16, kI8, kI16, kI32, kI64, kU8, kU16, kU32, kU64, kBool}) {
    for (size_t mode = 0; mode < kFillModeNames.size(); ++mode) {
      for (const std::byte byte :
           GenerateTensor(dtype, {5, 7}, {7, static_cast<FillMode>(mode)}).bytes)
        bytes += static_cast<char>(byte);
    }
  }
  EXPECT_EQ(HashName(bytes), 3847032640487992982U);
}

TEST(Fill, GeneratesValuesInDomain) {
  for (uint64_t seed = 0; seed < 50; ++seed) {
    for (const double value : WidenElements<double>(
             GenerateTensor(Dtype::kF16, {40}, {seed, FillMode::kSpecial, Domain{-0.1, 300.3}}))) {
      ASSERT_TRUE(value >= -0.1 && value <= 300.3) << value << " with seed " << seed;
    }
  }
}

}  // namespace
}  // namespace autoscan
