#include "ops/definitions/selection.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>

#include "ops/base/error.h"

namespace autoscan {
namespace {

struct Box {
  std::array<double, 2> low;
  std::array<double, 2> high;
  double area() const { return (high[0] - low[0]) * (high[1] - low[1]); }
};

Box MakeBox(const double* coordinates, bool is_center_format) {
  Box box{};
  for (size_t i = 0; i < 2; ++i) {
    const double first_edge =
        is_center_format ? coordinates[i] - coordinates[i + 2] / 2 : coordinates[i];
    const double second_edge =
        is_center_format ? coordinates[i] + coordinates[i + 2] / 2 : coordinates[i + 2];
    std::tie(box.low[i], box.high[i]) = std::minmax(first_edge, second_edge);
  }
  return box;
}

// Returns f32, the dtype of iou_threshold, with which the result is compared.
float ComputeIntersectionOverUnion(const Box& a, const Box& b) {
  double intersection = 1;
  for (size_t i = 0; i < 2; ++i)
    intersection *= std::max(std::min(a.high[i], b.high[i]) - std::max(a.low[i], b.low[i]), 0.0);
  return intersection > 0 ? static_cast<float>(intersection / (a.area() + b.area() - intersection))
                          : 0;
}

double GetScalarOrDefault(const Operand* input, double default_value) {
  if (input == nullptr) return default_value;
  RequireSingleElement(input);
  return WidenElements<double>(input->data())[0];
}

template <typename Real>
std::vector<Real> GetSortableElements(const Operand& x) {
  std::vector<Real> values = WidenElements<Real>(x.data());
  if (std::ranges::any_of(values, [](Real value) { return std::isnan(value); }))
    throw UnsupportedFeatureError("inputs: {} contains NaN, for which ONNX defines no sort order",
                                  x.name);
  return values;
}

Shape MakeIndexRange(int64_t count) {
  Shape indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

}  // namespace

Shape FindNonZeroIndices(const Operand& x) {
  const std::vector<double> values = WidenElements<double>(x.data());
  Shape indices = MakeIndexRange(std::ssize(values));
  std::erase_if(indices, [&](int64_t i) { return values[i] == 0; });
  return indices;
}

UniqueResult ComputeUnique(const Node& node, const Operand& x) {
  const std::vector<long double> values = GetSortableElements<long double>(x);
  const AxisSplit split = node["axis"].is_null()
                              ? AxisSplit{1, std::ssize(values), 1}
                              : SplitAtAxis(x.shape, GetAxisAttribute(node, x.shape.size()));
  const auto is_less = [&](int64_t a, int64_t b) {
    for (int64_t i = 0; i < split.outer * split.inner; ++i) {
      const long double* line =
          &values[i / split.inner * split.length * split.inner + i % split.inner];
      if (line[a * split.inner] != line[b * split.inner])
        return line[a * split.inner] < line[b * split.inner];
    }
    return false;
  };
  Shape order = MakeIndexRange(split.length);
  std::ranges::stable_sort(order, is_less);
  UniqueResult result{split, {}, Shape(split.length)};
  for (const int64_t i : order) {
    if (result.first_indices.empty() || is_less(result.first_indices.back(), i))
      result.first_indices.push_back(i);
    result.inverse[i] = result.first_indices.back();
  }
  if (!node["sorted"].boolean()) std::ranges::sort(result.first_indices);
  Shape& output_indices = order;
  for (int64_t i = 0; i < std::ssize(result.first_indices); ++i)
    output_indices[result.first_indices[i]] = i;
  result.counts.resize(result.first_indices.size());
  for (int64_t& index : result.inverse) ++result.counts[index = output_indices[index]];
  return result;
}

Shape SelectBoxes(const Node& node, Inputs inputs) {
  const Shape& shape = inputs[1]->shape;
  const std::vector<double> boxes = GetSortableElements<double>(*inputs[0]);
  const std::vector<double> scores = GetSortableElements<double>(*inputs[1]);
  const double max_box_count = GetScalarOrDefault(inputs[2], 0);
  const double iou_threshold = GetScalarOrDefault(inputs[3], 0);
  const double score_threshold = GetScalarOrDefault(inputs[4], -HUGE_VAL);
  Shape rows;
  for (int64_t batch_class_index = 0; batch_class_index < shape[0] * shape[1];
       ++batch_class_index) {
    const int64_t batch = batch_class_index / shape[1];
    const auto get_score = [&](int64_t box) { return scores[batch_class_index * shape[2] + box]; };
    Shape order = MakeIndexRange(shape[2]);
    std::ranges::stable_sort(order, std::greater(), get_score);
    std::vector<Box> selected_boxes;
    for (const int64_t box_index : order) {
      if (static_cast<double>(selected_boxes.size()) >= max_box_count ||
          (inputs[4] != nullptr && get_score(box_index) <= score_threshold))
        break;
      const Box box =
          MakeBox(&boxes[4 * (batch * shape[2] + box_index)], node["center_point_box"].boolean());
      if (std::ranges::any_of(selected_boxes, [&](const Box& other) {
            return ComputeIntersectionOverUnion(box, other) > iou_threshold;
          }))
        continue;
      selected_boxes.push_back(box);
      rows.insert(rows.end(), {batch, batch_class_index % shape[1], box_index});
    }
  }
  return rows;
}

}  // namespace autoscan
