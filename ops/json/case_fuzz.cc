// Fuzzes the case reader: any text either throws InputError or gives cases that survive a JSON
// round trip.
#include <cstdlib>

#include "ops/json/testing.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer requires this name.
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  std::vector<autoscan::Case> cases;
  autoscan::GetInputErrorMessage([&] { cases = autoscan::ParseCases({data, size}); });
  for (const autoscan::Case& test_case : cases) {
    const autoscan::Json json = ToJson(test_case);
    if (ToJson(autoscan::ParseCase(autoscan::SerializeJson(json))) != json) std::abort();
    for (const autoscan::Operand& input : test_case.inputs) {
      if (input.is_present && autoscan::CountElementsIgnoringZeroAxes(input.shape) < 4096)
        input.data();
    }
  }
  return 0;
}
