#include "reports/model/coverage.h"

#include <algorithm>

#include "ops/graph/operator.h"

namespace autoscan {
namespace {

// Maps an attribute value to one of a few classes, so that lists and large integers do not create a
// feature per value.
std::string ClassifyAttributeValue(const Attribute& attribute) {
  const Value& value = attribute.value;
  if (value.is_string()) return value.string().substr(0, 30);
  if (value.is_tensor()) return std::string(GetName(value.tensor().dtype));
  if (value.is_integer()) return std::abs(value.real()) > 16 ? "large" : value.ToString();
  if (!value.is_list()) return value.ToString();
  if (!attribute.is_explicit) return "default";
  const Value::List& items = value.list();
  return std::ranges::adjacent_find(items, std::not_equal_to()) == items.end() ? "uniform"
                                                                               : "mixed";
}

}  // namespace

std::string GetCoverageFeatures(const Case& test_case) {
  std::string text;
  const auto add_feature = [&](std::string_view name, std::string_view value,
                               bool is_present = true) {
    if (is_present) text.append(name).append(1, '=').append(value).append(1, '\n');
  };
  // If the first input is a mask, the second input is the one that selects the kernel.
  const bool starts_with_mask = test_case.inputs[0].dtype == Dtype::kBool &&
                                test_case.inputs.size() > 1 && test_case.inputs[1].is_present &&
                                test_case.inputs[1].has_generated_data;
  const Operand& input = test_case.inputs[starts_with_mask ? 1 : 0];
  const int64_t last_dimension = input.shape.empty() ? 1 : input.shape.back();
  add_feature("dtype", GetName(input.dtype));
  add_feature("layout", kLayoutKindNames[ClassifyLayout(input.layout, input.storage, input.shape)]);
  add_feature("rank", std::to_string(input.shape.size()));
  add_feature("edge", "empty", CountElements(input.shape) == 0);
  add_feature("edge", "size-1-axis", std::ranges::contains(input.shape, 1));
  add_feature("edge", "whole-vectors", last_dimension > 0 && last_dimension % 8 == 0);
  add_feature("edge", "vector-tail", last_dimension > 8 && last_dimension % 8 != 0);
  add_feature("edge", "large", GetMaxElementCount(test_case) > (1 << 16));
  add_feature("edge", "in-place", test_case.outputs[0].is_in_place);
  add_feature("edge", "special-values",
              input.has_generated_data && input.fill.mode >= FillMode::kSpecial);
  for (const Node& node : test_case.nodes) {
    add_feature("node", node.op->name, !test_case.pattern.empty());
    for (const Attribute& attribute : node.attributes)
      add_feature(attribute.name, ClassifyAttributeValue(attribute));
  }
  return text;
}

std::pair<std::string_view, std::string_view> GetDtypeAndLayout(std::string_view features) {
  const auto parse_next_value = [&] {
    features.remove_prefix(features.find('=') + 1);
    return features.substr(0, features.find('\n'));
  };
  return {parse_next_value(), parse_next_value()};
}

Coverage::Row* Coverage::FindOrAddRow(std::string_view feature) {
  if (const auto found = rows_.find(feature); found != rows_.end()) return &found->second;
  return rows_.size() == kMaxFeatures ? nullptr
                                      : &rows_.emplace(feature, Row{rows_.size()}).first->second;
}

void Coverage::Add(const std::vector<std::string>& features,
                   const std::vector<std::string>& matrix) {
  std::vector<Row*> rows;
  rows.reserve(features.size());
  for (const std::string& feature : features) rows.push_back(FindOrAddRow(feature));
  for (size_t i = 0; i < std::min(rows.size(), matrix.size()); ++i) {
    for (size_t j = 0; j < std::min(rows.size(), matrix[i].size()); ++j) {
      if (rows[i] == nullptr || rows[j] == nullptr || matrix[i][j] == '.') continue;
      rows[i]->generated_with.set(rows[j]->bit_index);
      if (matrix[i][j] == '#') rows[i]->compared_with.set(rows[j]->bit_index);
    }
  }
}

void Coverage::Add(std::string_view features, bool was_compared) {
  std::bitset<kMaxFeatures> case_features;
  std::vector<Row*> rows;
  rows.reserve(32);
  for (size_t end = 0; (end = features.find('\n')) != std::string_view::npos;
       features.remove_prefix(end + 1)) {
    Row* row = FindOrAddRow(features.substr(0, end));
    if (row == nullptr) continue;
    case_features.set(row->bit_index);
    rows.push_back(row);
  }
  for (Row* row : rows) {
    row->generated_with |= case_features;
    if (was_compared) row->compared_with |= case_features;
  }
}

bool Coverage::WasCompared(std::string_view feature) const {
  const auto found = rows_.find(feature);
  return found != rows_.end() && found->second.compared_with.any();
}

std::vector<std::string> Coverage::features() const {
  std::vector<std::string> names;
  names.reserve(rows_.size());
  for (const auto& row : rows_) names.push_back(row.first);
  return names;
}

std::vector<std::string> Coverage::FormatMatrix() const {
  std::vector<std::string> matrix;
  for (const auto& [name, row] : rows_) {
    std::string& row_text = matrix.emplace_back();
    for (const auto& [other_name, other] : rows_) {
      row_text += row.compared_with[other.bit_index]    ? '#'
                  : row.generated_with[other.bit_index] ? 'o'
                                                        : '.';
    }
  }
  return matrix;
}

std::vector<std::string> Coverage::ListCoverageGaps() const {
  std::vector<std::string> gaps;
  for (const auto& [name, row] : rows_) {
    if (row.compared_with.none()) gaps.push_back(name);
  }
  for (const auto& [name, row] : rows_) {
    for (const auto& [other_name, other] : rows_) {
      if (name < other_name && row.compared_with.any() && other.compared_with.any() &&
          row.generated_with[other.bit_index] && !row.compared_with[other.bit_index]) {
        gaps.push_back(std::string(name).append(" and ").append(other_name));
      }
    }
  }
  return gaps;
}

}  // namespace autoscan
