// The offset tables with which a work item locates its elements, read by memory.cl and window.cl.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "ops/tensor/shape.h"

namespace autoscan::opencl {

using PlanRow = std::array<int32_t, 4>;

// A plan has one work item for each element of a shape, and one row for each position on each axis.
class IndexPlan {
 public:
  explicit IndexPlan(const Shape& shape);
  // Column i of each row holds the offset in tensor i.
  IndexPlan(const Shape& shape, const std::vector<AxisOffsets>& tensors);

  void SetColumn(size_t column, size_t axis, const Offsets& offsets);
  // Assigns the taps of subsequent AddTap() calls to `position` on `axis`.
  void StartTaps(size_t axis, int64_t position);
  void AddTap(PlanRow tap);
  // Marks the current position as outside the crop, where Resize writes the extrapolation value.
  void MarkOutside();

  int64_t item_count() const { return rows_[0][1]; }
  const std::vector<PlanRow>& rows() const { return rows_; }

 private:
  std::vector<PlanRow> rows_;
  size_t current_row_index_ = 0;
};

}  // namespace autoscan::opencl
