// The arguments of a reference formula, and the tables that map operators to formulas.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "ops/graph/operator.h"
#include "reference/bounds/bounded_tensor.h"

namespace autoscan {

// The arithmetic that a kernel may use, as the node's tolerance rule describes it.
struct Precision {
  // The unit roundoff of the accumulator, or 0 under the rules "exact" and "allclose".
  double unit_roundoff = 0;
  double underflow_error = 0;  // The maximum absolute error of one underflow.
  double ulps = 0;
  Dtype dtype = Dtype::kF32;  // The accumulator's dtype.
  long double highest = 0;    // The accumulator's maximum finite value.

  // Returns the precision of a step that ONNX specifies in `step_dtype`, which may be narrower than
  // the accumulator.
  Precision LimitToDtype(Dtype step_dtype) const {
    if (unit_roundoff == 0) return {0, 0, ulps, Dtype::kF64, HUGE_VALL};
    if (IsFloat(dtype) && GetEpsilon(step_dtype) <= GetEpsilon(dtype)) return *this;
    return {GetEpsilon(step_dtype) / 2, std::max(underflow_error, GetMinSubnormal(step_dtype)),
            ulps, step_dtype, GetDtypeInfo(step_dtype).highest};
  }
};

template <typename Real>
struct NodeEvaluation {
  const Node& node;
  Inputs operands;
  std::vector<const BoundedTensor<Real>*> inputs;  // Null for an omitted input.
  // On entry, dtype and shape are set and every value is 0.
  std::span<BoundedTensor<Real>> outputs;
  Precision precision;
  // A kernel may fuse an addition or a scaling of the graph into this node's sums.
  bool may_reassociate = false;
  // A kernel may fold a constant addend or scale into this node's weights, in the weights' dtype.
  bool may_fold_constants = false;

  const BoundedTensor<Real>& x() const { return *inputs[0]; }
  BoundedTensor<Real>& y() const { return outputs[0]; }
  Real GetRealAttribute(std::string_view name) const { return node[name].real(); }
};

// How the error bounds of a node's inputs reach the node's outputs.
enum class ErrorPropagation : uint8_t {
  kUnbounded,  // Any input error makes every output element unbounded.
  kAnalytic,   // The formula's compute function propagates the input errors.
  // The formula is nondecreasing in each input, so evaluating it at the endpoints of the input
  // intervals bounds the output. A node with several outputs is treated as kUnbounded.
  kMonotone,
};

// The part that an operator can take when a graph optimizer or a fused kernel combines nodes.
enum class FusionRole : uint8_t {
  kNone,
  kSumOfProducts,  // A matrix product or convolution, into which the next two roles may be fused.
  kAddition,       // Adds or subtracts its inputs.
  kScaling,        // Multiplies or divides an input by a factor, and may add an offset.
};

// The properties of a formula that apply only in a graph of several nodes.
struct GraphProperties {
  FusionRole fusion_role = FusionRole::kNone;
  // The input in which the sign of a zero decides the sign of an infinite result.
  std::optional<size_t> divisor_input_index;
};

// The reference implementation of one operator.
template <typename Real>
struct Formula {
  using ComputeFunction = void (*)(NodeEvaluation<Real>& evaluation);

  // The constructor makes `propagation` mandatory. Aggregate initialization would silently set an
  // omitted member to kUnbounded, and graphs that contain the operator would become undecided.
  Formula(std::string_view operator_name, ComputeFunction compute_function,
          ErrorPropagation propagation, GraphProperties properties = {})
      : name(operator_name),
        compute(compute_function),
        error_propagation(propagation),
        graph_properties(properties) {}

  std::string_view name;
  ComputeFunction compute;
  ErrorPropagation error_propagation;
  GraphProperties graph_properties;
};

// Each function is defined in the source file of the same name in reference/formulas.
// clang-format off
template <typename Real> std::vector<Formula<Real>> MakeArithmeticFormulas();
template <typename Real> std::vector<Formula<Real>> MakeAttentionFormulas();
template <typename Real> std::vector<Formula<Real>> MakeIndexFormulas();
template <typename Real> std::vector<Formula<Real>> MakeLinearFormulas();
template <typename Real> std::vector<Formula<Real>> MakeLossFormulas();
template <typename Real> std::vector<Formula<Real>> MakeMovementFormulas();
template <typename Real> std::vector<Formula<Real>> MakeNormalizeFormulas();
template <typename Real> std::vector<Formula<Real>> MakeQuantizeFormulas();
template <typename Real> std::vector<Formula<Real>> MakeRecurrentFormulas();
template <typename Real> std::vector<Formula<Real>> MakeReduceFormulas();
template <typename Real> std::vector<Formula<Real>> MakeResampleFormulas();
template <typename Real> std::vector<Formula<Real>> MakeSampleFormulas();
template <typename Real> std::vector<Formula<Real>> MakeSelectionFormulas();
template <typename Real> std::vector<Formula<Real>> MakeSignalFormulas();
template <typename Real> std::vector<Formula<Real>> MakeUnaryFormulas();
template <typename Real> std::vector<Formula<Real>> MakeWindowFormulas();
// clang-format on

}  // namespace autoscan
