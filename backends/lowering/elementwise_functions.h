// Maps nodes to the named elementwise functions that the x86 and OpenCL kernels implement.
#pragma once

#include <map>

#include "ops/graph/operator.h"

namespace autoscan {

struct ElementwiseFunction {
  // The operator's name, unless an attribute selects one of several functions.
  std::string_view name;
  double alpha = 0;
  double beta = 0;
};

// For a variadic operator, returns the binary function that combines two inputs.
ElementwiseFunction GetElementwiseFunction(const Node& node);

// A reduction as a composition of three elementwise functions.
struct ReductionDescriptor {
  std::string_view map_function;  // Applied to each element.
  std::string_view combine_function;
  std::string_view finalize_function;  // Applied to the accumulator and the element count.
  bool is_float_only = false;

  long double GetIdentityElement(Dtype dtype) const;
};

// Keyed by operator name.
const std::map<std::string_view, ReductionDescriptor>& GetReductionDescriptors();

}  // namespace autoscan
