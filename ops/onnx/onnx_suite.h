// Reads ONNX's node tests, each a directory with a model and its inputs and expected outputs.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "ops/graph/case.h"

namespace autoscan {

struct OnnxTest {
  std::string name;
  std::string op;           // Empty if the model does not have exactly one node.
  std::string skip_reason;  // Empty if `test_case` is valid.
  Case test_case;
  // An entry is nullopt if the node omits that output.
  std::vector<std::optional<Tensor>> expected_outputs;
};

// Reads every data set under `directory`, sorted by path. Throws InputError for a malformed file.
std::vector<OnnxTest> ReadOnnxTests(const std::filesystem::path& directory);

// Describes the first difference between `outputs` and the expected outputs, under the tolerance of
// the ONNX backend test runner. Returns "" if they match.
std::string DescribeOnnxMismatch(const OnnxTest& test, const std::vector<Tensor>& outputs);

}  // namespace autoscan
