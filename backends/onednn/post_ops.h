// Maps elementwise nodes to oneDNN algorithms, for standalone primitives and for post-ops.
#pragma once

#include <map>
#include <optional>

#include "backends/onednn/execute.h"

namespace autoscan::onednn {

struct EltwiseParameters {
  Algorithm algorithm;
  float alpha = 0;
  float beta = 0;
};

// Keyed by operator name. The node's attributes and inputs may override `alpha` and `beta`.
const std::map<std::string_view, EltwiseParameters>& GetEltwiseTable();
const std::map<std::string_view, Algorithm>& GetBinaryTable();

// `node` must be in GetEltwiseTable(). Throws BackendStatusError if oneDNN does not support the
// node's dtype or parameters.
EltwiseParameters GetEltwiseParameters(const Node& node,
                                       const std::vector<const TensorView*>& inputs);
Algorithm GetBinaryAlgorithm(const Node& node, const std::vector<const TensorView*>& inputs);

bool CanFuseAsPostOp(const NodeInvocation& invocation, const Epilogue& epilogue);
// Returns `factory` with the epilogues of `invocation` as post-ops. For a sum post-op, also copies
// the addend into the destination.
PrimitiveFactory AddEpiloguePostOps(const PrimitiveFactory& factory,
                                    const NodeInvocation& invocation);

}  // namespace autoscan::onednn
