#include "backends/opencl/operators.h"

#include <map>

#include "backends/lowering/copy_operations.h"
#include "backends/lowering/elementwise_functions.h"
#include "ops/definitions/registry.h"

namespace autoscan::opencl {

std::map<std::string_view, void (*)(Device&, const NodeInvocation&)> MakeOperatorTable() {
  std::map<std::string_view, void (*)(Device&, const NodeInvocation&)> table = {
      {"Cast", RunCast},
      {"CastLike", RunCast},
      {"Where", RunWhere},
      {"Clip", RunVariadic},
      {"Softmax", RunSoftmax},
      {"LogSoftmax", RunLogSumExp},
      {"ReduceLogSumExp", RunLogSumExp},
      {"ArgMax", RunArgReduce},
      {"ArgMin", RunArgReduce},
      {"MatMul", RunMatMul},
      {"Gemm", RunMatMul},
      {"Conv", RunConv},
      {"MaxPool", RunMaxPool},
      {"AveragePool", RunAveragePool},
      {"Resize", RunResize},
      {"Shape", RunShapeOrSize},
      {"Size", RunShapeOrSize},
  };
  for (const Operator& op : GetOperators()) {
    if (op.family == "elementwise" && op.name != "BitCast")
      table.emplace(op.name, op.inputs[0].is_variadic ? RunVariadic : RunElementwise);
  }
  for (const auto& entry : GetReductionDescriptors()) table[entry.first] = RunReduce;
  for (const std::string_view op : GetCopyOperatorNames()) table[op] = RunCopies;
  return table;
}

}  // namespace autoscan::opencl
