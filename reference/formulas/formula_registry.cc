#include "reference/formulas/formula_registry.h"

#include <optional>
#include <vector>

#include "ops/base/error.h"
#include "ops/definitions/registry.h"

namespace autoscan {
namespace {

// Returns the formulas in the order of GetOperators().
template <typename Real>
std::vector<std::optional<Formula<Real>>> MakeFormulaTable() {
  std::vector<std::optional<Formula<Real>>> formulas(GetOperators().size());
  for (const auto& family :
       {MakeArithmeticFormulas<Real>(), MakeAttentionFormulas<Real>(), MakeIndexFormulas<Real>(),
        MakeLinearFormulas<Real>(), MakeLossFormulas<Real>(), MakeMovementFormulas<Real>(),
        MakeNormalizeFormulas<Real>(), MakeQuantizeFormulas<Real>(), MakeRecurrentFormulas<Real>(),
        MakeReduceFormulas<Real>(), MakeResampleFormulas<Real>(), MakeSampleFormulas<Real>(),
        MakeSelectionFormulas<Real>(), MakeSignalFormulas<Real>(), MakeUnaryFormulas<Real>(),
        MakeWindowFormulas<Real>()}) {
    for (const Formula<Real>& formula : family)
      formulas[&FindOperator(formula.name) - GetOperators().data()] = formula;
  }
  return formulas;
}

}  // namespace

template <typename Real>
const Formula<Real>& GetFormula(const Operator& op) {
  static const std::vector<std::optional<Formula<Real>>> kFormulas = MakeFormulaTable<Real>();
  if (op.infer == nullptr)
    throw InputError(
        "{} is not an ONNX operator, so it requires --reference with a backend that runs it",
        op.name);
  const std::optional<Formula<Real>>& formula = kFormulas[&op - GetOperators().data()];
  if (!formula) throw ScanError("the reference has no formula for operator {}", op.name);
  return *formula;
}

template const Formula<double>& GetFormula(const Operator&);
template const Formula<long double>& GetFormula(const Operator&);

}  // namespace autoscan
