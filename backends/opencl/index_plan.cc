#include "backends/opencl/index_plan.h"

namespace autoscan::opencl {

IndexPlan::IndexPlan(const Shape& shape) {
  rows_.push_back({static_cast<int32_t>(shape.size()), static_cast<int32_t>(CountElements(shape))});
  auto next_row_index = static_cast<int32_t>(1 + shape.size());
  for (const int64_t size : shape) {
    rows_.push_back({static_cast<int32_t>(size), next_row_index});
    next_row_index += static_cast<int32_t>(size);
  }
  rows_.resize(next_row_index);
}

IndexPlan::IndexPlan(const Shape& shape, const std::vector<AxisOffsets>& tensors)
    : IndexPlan(shape) {
  for (size_t column = 0; column < tensors.size(); ++column) {
    for (size_t axis = 0; axis < tensors[column].size(); ++axis) {
      SetColumn(column, axis, tensors[column][axis]);
    }
  }
}

void IndexPlan::SetColumn(size_t column, size_t axis, const Offsets& offsets) {
  for (size_t i = 0; i < offsets.size(); ++i) rows_[rows_[1 + axis][1] + i][column] = offsets[i];
}

void IndexPlan::StartTaps(size_t axis, int64_t position) {
  current_row_index_ = rows_[1 + axis][1] + position;
  rows_[current_row_index_][2] = static_cast<int32_t>(rows_.size());
}

void IndexPlan::AddTap(PlanRow tap) {
  ++rows_[current_row_index_][3];
  rows_.push_back(tap);
}

void IndexPlan::MarkOutside() { rows_[current_row_index_][3] = -1; }

}  // namespace autoscan::opencl
