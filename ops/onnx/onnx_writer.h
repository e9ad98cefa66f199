// Serializes cases and tensors in the ONNX file formats.
#pragma once

#include <string>

#include "ops/graph/case.h"

namespace autoscan {

// A value is named by its number: "v0" is the first input of the case.
std::string FormatOnnxValueName(size_t value_number);

// Constant inputs become initializers, and the other inputs become graph inputs in the same order.
// If `has_dynamic_shapes`, only ranks are declared, so one model serves many cases. Parameter
// inputs such as axes and sizes keep static shapes, because ONNX's shape inference needs their
// lengths.
std::string SerializeOnnxModel(const Case& test_case, bool has_dynamic_shapes = false);

std::string SerializeOnnxTensor(const Tensor& tensor, const std::string& name);

}  // namespace autoscan
