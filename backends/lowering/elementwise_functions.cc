#include "backends/lowering/elementwise_functions.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

namespace autoscan {

ElementwiseFunction GetElementwiseFunction(const Node& node) {
  const std::string_view op = node.op->name;
  if (op == "Gelu" && node["approximate"].string() == "tanh") return {"GeluTanh"};
  if (op == "BitShift") return {node["direction"].string() == "LEFT" ? "ShiftLeft" : "ShiftRight"};
  if (op == "Mod" && node["fmod"].boolean()) return {"Fmod"};
  if (op == "Sum" || op == "Mean") return {"Add"};
  if (op == "And" || op == "Or" || op == "Xor")
    return {op == "And" ? "BitwiseAnd" : op == "Or" ? "BitwiseOr" : "BitwiseXor"};
  // `alpha` and `beta` are the first two attributes in declaration order, if those are numeric.
  std::array<double, 2> coefficients{};
  for (size_t i = 0; i < std::min(coefficients.size(), node.op->attributes.size()); ++i) {
    const Value& value = node[node.op->attributes[i].name];
    if (value.is_number()) coefficients[i] = value.real();
  }
  return {op, coefficients[0], coefficients[1]};
}

long double ReductionDescriptor::GetIdentityElement(Dtype dtype) const {
  if (combine_function == "Max") return IsFloat(dtype) ? -HUGE_VALL : GetDtypeInfo(dtype).lowest;
  if (combine_function == "Min") return IsFloat(dtype) ? HUGE_VALL : GetDtypeInfo(dtype).highest;
  return combine_function == "Mul" ? 1 : 0;
}

const std::map<std::string_view, ReductionDescriptor>& GetReductionDescriptors() {
  static const std::map<std::string_view, ReductionDescriptor> kDescriptors = {
      {"ReduceSum", {"Copy", "Add", "Copy"}},         {"ReduceMean", {"Copy", "Add", "Div"}},
      {"ReduceProd", {"Copy", "Mul", "Copy"}},        {"ReduceMax", {"Copy", "Max", "Copy"}},
      {"ReduceMin", {"Copy", "Min", "Copy"}},         {"ReduceL1", {"Abs", "Add", "Copy"}},
      {"ReduceSumSquare", {"Mul", "Add", "Copy"}},    {"ReduceL2", {"Mul", "Add", "Sqrt", true}},
      {"ReduceLogSum", {"Copy", "Add", "Log", true}}, {"GlobalAveragePool", {"Copy", "Add", "Div"}},
      {"GlobalMaxPool", {"Copy", "Max", "Copy"}},
  };
  return kDescriptors;
}

}  // namespace autoscan
