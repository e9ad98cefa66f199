// The JSON file that describes how to call a kernel in a user's .cl file (docs/opencl.md).
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "ops/condition/condition.h"

namespace autoscan::opencl {

struct KernelParameter {
  enum Kind : uint8_t { kBuffer, kImage, kLocal, kScalar };

  Kind kind;
  // Only for kScalar. A list value is passed as an OpenCL vector of this dtype.
  Dtype dtype;
  Condition value;
};

struct Binding {
  std::string file;
  std::string op;
  std::string kernel;
  std::string source;
  std::string options;
  std::vector<std::pair<std::string, Condition>> defines;
  Condition accepts;
  LayoutKinds layouts;
  // The expressions for the dtype and the shape of each output.
  std::vector<std::pair<Condition, Condition>> outputs;
  std::vector<KernelParameter> parameters;
  Condition global;
  Condition local;
};

// Reads the bindings of the .json files in `directory`, in file name order. Throws InputError for
// an invalid binding or if there is no such file.
std::vector<Binding> ReadBindings(const std::filesystem::path& directory);

}  // namespace autoscan::opencl
