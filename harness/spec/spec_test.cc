#include "harness/spec/spec.h"

#include <gmock/gmock.h>

#include "ops/json/testing.h"

namespace autoscan {
namespace {

Tolerance ParseAccumulators(const Json& accumulators) {
  const Json json = {{"accumulator", accumulators}};
  Tolerance tolerance;
  ReadTolerance(JsonCursor(json, "tolerance"), tolerance);
  return tolerance;
}

TEST(ReadTolerance, SetsAccumulatorOfOnlyTheNamedDtype) {
  const Tolerance tolerance = ParseAccumulators({{"bf16", "f64"}});
  for (const DtypeInfo& info : kDtypes) {
    const Dtype expected =
        info.dtype == Dtype::kBf16 ? Dtype::kF64 : Tolerance().GetAccumulator(info.dtype);
    EXPECT_EQ(tolerance.GetAccumulator(info.dtype), expected) << info.name;
  }
}

TEST(ReadTolerance, AcceptsOnlyFloatDtypesInAccumulator) {
  for (const DtypeInfo& info : kDtypes) {
    const std::string name(info.name);
    for (const Json& accumulators : {Json{{name, "f32"}}, Json{{"f32", name}}}) {
      const std::string message = GetInputErrorMessage([&] { ParseAccumulators(accumulators); });
      EXPECT_EQ(message.empty(), IsFloat(info.dtype)) << accumulators << ": " << message;
    }
  }
}

}  // namespace
}  // namespace autoscan
