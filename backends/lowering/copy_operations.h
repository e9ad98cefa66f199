// Lowers data movement operators to copies that are described by offset tables.
#pragma once

#include <vector>

#include "backends/adapter/adapter.h"

namespace autoscan {

// A copy of elements. Each axis has the same length in `source_offsets` and `destination_offsets`.
struct CopyOperation {
  const TensorView* source;  // Null to write zeros.
  AxisOffsets source_offsets;
  const TensorView* destination;
  AxisOffsets destination_offsets;
};

Names GetCopyOperatorNames();
// Returns the copies in execution order. No copy is empty, and the copies also clear the block
// padding of the outputs.
std::vector<CopyOperation> LowerToCopies(const NodeInvocation& invocation);
// Returns the output elements of a Shape or Size node as one offset table.
Offsets ComputeShapeOrSize(const NodeInvocation& invocation);

}  // namespace autoscan
