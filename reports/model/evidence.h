// Summarizes the mismatches of an output in a size that does not depend on the size of the output.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ops/tensor/tensor.h"

namespace autoscan {

// Mismatch density. Each character is one cell, from '0' (no element mismatches) to '9' (all do).
struct HeatMap {
  std::string output;
  Shape shape;
  int64_t mismatch_count = 0;
  // Columns are the last axis; rows are all the other axes, flattened.
  std::vector<std::string> rows;
  std::vector<std::string> axes;  // One projection per axis.
};

struct Evidence {
  HeatMap heat_map;
  // `actual` and `expected` are complete if they are small, and otherwise excerpts that start at
  // this row-major index.
  int64_t first_index = 0;
  Tensor actual;
  Tensor expected;
  std::vector<int64_t> mismatch_indices;  // Relative to `first_index`.
};

// Returns consecutive elements from the row-major index `first_index`, or all of a small tensor.
Tensor ExtractExcerpt(const Tensor& tensor, int64_t first_index);

// `mismatch_indices` holds row-major indices into `expected`, in ascending order.
Evidence MakeEvidence(const std::string& output_name, const Tensor& actual, const Tensor& expected,
                      const std::vector<size_t>& mismatch_indices);

}  // namespace autoscan
