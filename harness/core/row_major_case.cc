#include "harness/core/row_major_case.h"

namespace autoscan {

Case MakeRowMajorCase(Case test_case) {
  for (std::vector<Operand>* operands : {&test_case.inputs, &test_case.outputs}) {
    for (Operand& operand : *operands) {
      if (ClassifyLayout(operand.layout, operand.storage, operand.shape) == kZeroStrides)
        operand.SetData(operand.data());
      operand.layout = {};
    }
  }
  test_case.repeat_count = 1;
  test_case.preceding_cases.clear();
  ComputeOperandStorage(test_case);
  return test_case;
}

}  // namespace autoscan
