// The tables that map ONNX operators to oneDNN primitives, one for each operator family.
#pragma once

#include <functional>
#include <map>

#include "backends/onednn/execute.h"

namespace autoscan::onednn {

using OperatorTable =
    std::map<std::string_view, std::function<void(const PrimitiveFactory&, const NodeInvocation&)>>;

OperatorTable MakeElementwiseTable();
OperatorTable MakeLinearTable();
OperatorTable MakeMovementTable();
OperatorTable MakeNormalizeTable();
OperatorTable MakeWindowTable();

}  // namespace autoscan::onednn
