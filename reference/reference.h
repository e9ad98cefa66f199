// Computes the expected outputs of a case, with the errors that its tolerance rules allow.
#pragma once

#include <functional>
#include <variant>
#include <vector>

#include "ops/graph/case.h"
#include "reference/bounds/bounded_tensor.h"
#include "reference/bounds/tolerance.h"

namespace autoscan {

// One BoundedTensor for each output of the case.
using ReferenceResult =
    std::variant<std::vector<BoundedTensor<double>>, std::vector<BoundedTensor<long double>>>;

// Returns the tolerance of a node whose first output has `dtype`.
using ToleranceProvider = std::function<const Tolerance&(const Operator& op, Dtype dtype)>;

ReferenceResult ComputeReference(const Case& test_case, const ToleranceProvider& get_tolerance);

// Returns bounds centered on `outputs`, the results of a reference backend. That backend may
// deviate from the exact values as far as the tolerance allows, and so twice as far from the kernel
// under test. The tolerance of a custom (non-ONNX) operator is applied without doubling.
ReferenceResult MakeBoundsAroundOutputs(const std::vector<Tensor>& outputs, const Case& test_case,
                                        const ToleranceProvider& get_tolerance);

// Returns the expected values without bounds, rounded to the outputs' dtypes.
std::vector<Tensor> ComputeReferenceOutputs(const Case& test_case);

}  // namespace autoscan
