// Fuzzes conditions: any text either throws InputError or can be evaluated on a case.
#include "ops/condition/condition.h"
#include "ops/json/testing.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer requires this name.
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  static const autoscan::Case kCase = autoscan::ParseCase(R"({"op": "Conv", "inputs": [
    {"dtype": "f32", "shape": [1, 2, 3], "layout": "aBc4b", "data": [1, 0, 3, 4, "nan", "-inf"]},
    {"dtype": "f32", "shape": [4, 2, 1]}]})");
  autoscan::GetInputErrorMessage([&] {
    const autoscan::Condition condition({data, size}, "the input");
    condition.Evaluate(kCase).ToString();
    condition.ComputeDistance(kCase);
  });
  return 0;
}
