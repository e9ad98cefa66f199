// Propagates error bounds between the nodes of a graph, and allows for the fusion of nodes.
#pragma once

#include "ops/graph/case.h"
#include "reference/bounds/node_evaluation.h"

namespace autoscan {

// Graph optimizers and fused kernels move additions and scalings into an adjacent sum of products.
// If `formula` is a sum of products, sets evaluation.may_reassociate and may_fold_constants from
// the nodes of `test_case`, adjacent or not. Must be called before formula.compute.
template <typename Real>
void AllowFusion(const Case& test_case, const Formula<Real>& formula,
                 NodeEvaluation<Real>& evaluation);

// The remaining functions modify an output that formula.compute has already computed.

// Widens the first output's error to cover the results of `formula` with all inputs at the lower
// endpoints of their intervals, and with all inputs at the upper endpoints.
template <typename Real>
void PropagateMonotoneError(const Formula<Real>& formula, const NodeEvaluation<Real>& evaluation);

// If `formula` is an addition or a scaling of a sum with which it may be fused, adds the error of
// that reassociation to the first output.
template <typename Real>
void AddReassociationError(const Formula<Real>& formula, const NodeEvaluation<Real>& evaluation);

// A kernel may give a computed zero either sign. If such a zero is the divisor of `formula`,
// accepts either infinity as the quotient.
template <typename Real>
void AllowEitherZeroSign(const Case& test_case, const Formula<Real>& formula,
                         const NodeEvaluation<Real>& evaluation);

// Prepares the output `y` for use as the input of another node. A fused kernel may round `y` to its
// dtype or keep it in higher precision, so the bound covers both.
template <typename Real>
void AddIntermediateRoundingError(BoundedTensor<Real>& y);

}  // namespace autoscan
