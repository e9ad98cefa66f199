#include "ops/definitions/registry.h"

namespace autoscan {
namespace {

std::vector<Operator> MakeAllOperators() {
  std::vector<Operator> all_operators;
  const auto add_family = [&](std::string_view family, std::vector<Operator> operators) {
    for (Operator& op : operators) all_operators.emplace_back(std::move(op)).family = family;
  };
  add_family("elementwise", MakeElementwiseOperators());
  add_family("normalize", MakeNormalizeOperators());
  add_family("reduce", MakeReduceOperators());
  add_family("linear", MakeLinearOperators());
  add_family("window", MakeWindowOperators());
  add_family("resample", MakeResampleOperators());
  add_family("movement", MakeMovementOperators());
  add_family("index", MakeIndexOperators());
  add_family("quantize", MakeQuantizeOperators());
  add_family("recurrent", MakeRecurrentOperators());
  add_family("attention", MakeAttentionOperators());
  add_family("loss", MakeLossOperators());
  add_family("signal", MakeSignalOperators());

  return all_operators;
}

}  // namespace

const std::vector<Operator>& GetOperators() {
  static const std::vector<Operator> kOperators = MakeAllOperators();
  return kOperators;
}

const Operator& FindOperator(std::string_view name) {
  static const Names kNames = GetNames(GetOperators());
  return GetOperators()[RequireName("operator", name, kNames)];
}

}  // namespace autoscan
