#include "harness/core/single_node_cases.h"

#include "ops/graph/operator.h"
#include "reference/reference.h"

namespace autoscan {

std::vector<Case> SplitIntoSingleNodeCases(const Case& test_case) {
  std::vector<Operand> values = test_case.inputs;
  std::vector<Case> cases;
  for (const Node& node : test_case.nodes) {
    Case& node_case = cases.emplace_back(
        Case{.opset = test_case.opset, .nodes = {node}, .placement = test_case.placement});
    for (int& value_index : node_case.nodes[0].inputs) {
      node_case.inputs.push_back(value_index == kOmitted ? Operand{.is_present = false}
                                                         : values[value_index]);
      value_index = static_cast<int>(node_case.inputs.size()) - 1;
      node_case.inputs.back().name = node.op->GetInputName(value_index);
    }
    const bool is_last_node = &node == &test_case.nodes.back();
    InferTypes(node_case);
    for (size_t i = 0; i < node_case.outputs.size(); ++i) {
      const Operand& result = test_case.outputs[is_last_node ? i : 0];
      if (node_case.outputs[i].shape == result.shape) node_case.outputs[i].layout = result.layout;
    }
    node_case.outputs[0].is_in_place = test_case.outputs[0].is_in_place && node.inputs[0] == 0 &&
                                       node_case.outputs[0].dtype == test_case.outputs[0].dtype &&
                                       node_case.outputs[0].shape == test_case.outputs[0].shape;
    ComputeOperandStorage(node_case);
    if (is_last_node) break;
    std::vector<Tensor> results = ComputeReferenceOutputs(node_case);
    for (size_t i = 0; i < results.size(); ++i)
      values.emplace_back(Operand{.layout = node_case.outputs[i].layout})
          .SetData(std::move(results[i]));
  }
  return cases;
}

}  // namespace autoscan
