// Converts each node of an ONNX model to a case, with shapes inferred from the model's inputs.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "ops/graph/case.h"

namespace autoscan {

struct ModelNodes {
  std::vector<Case> cases;  // One case per distinct node.
  // For each operator with skipped nodes: their count, and the reason for skipping the first.
  std::map<std::string, std::pair<int, std::string>> skipped_operators;
};

// Computes the outputs of a small case. ReadModel uses it for constant propagation, to resolve the
// shapes that a model computes.
using CaseEvaluator = std::function<std::vector<Tensor>(const Case&)>;

// A dynamic axis gets size 1 if it is the first axis, and size 64 otherwise. Throws InputError.
ModelNodes ReadModel(const std::filesystem::path& path, const CaseEvaluator& evaluate);

}  // namespace autoscan
