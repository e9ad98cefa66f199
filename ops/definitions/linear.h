// The dimensions of a matrix product.
#pragma once

#include "ops/tensor/shape.h"

namespace autoscan {

// The dimensions of a MatMul after its vector operands are promoted to matrices, as in NumPy.
struct MatMulDimensions {
  Shape a_batch;
  Shape b_batch;
  Shape batch;
  int64_t m;
  int64_t k;
  int64_t n;
};

MatMulDimensions ComputeMatMulDimensions(const Shape& a, const Shape& b);

// Returns the shape of the product of operands with shapes `a` and `b`.
Shape ComputeMatMulShape(const Shape& a, const Shape& b);

}  // namespace autoscan
