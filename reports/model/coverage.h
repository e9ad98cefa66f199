// Tracks which case features, and which pairs of features, were generated and which were compared.
#pragma once

#include <bitset>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "ops/graph/case.h"

namespace autoscan {

// Returns one feature per line, such as "dtype=f32", "layout=blocked", "rank=4", "edge=empty" or
// "mode=linear".
std::string GetCoverageFeatures(const Case& test_case);

// Returns the values of the first two lines of `features`, a result of GetCoverageFeatures().
std::pair<std::string_view, std::string_view> GetDtypeAndLayout(std::string_view features);

class Coverage {
 public:
  // Records one case. `features` is a result of GetCoverageFeatures().
  void Add(std::string_view features, bool was_compared);
  // Merges the results of features() and FormatMatrix() of another Coverage.
  void Add(const std::vector<std::string>& features, const std::vector<std::string>& matrix);

  bool WasCompared(std::string_view feature) const;
  // Returns the feature names in alphabetical order.
  std::vector<std::string> features() const;
  // Returns one row per feature, with one character per feature in each row: '#' if the pair was
  // compared, 'o' if it was generated but never compared, and '.' if it was never generated.
  std::vector<std::string> FormatMatrix() const;
  // Returns the features that were generated but never compared, followed by such pairs of the
  // remaining features.
  std::vector<std::string> ListCoverageGaps() const;

 private:
  static constexpr size_t kMaxFeatures = 256;

  struct Row {
    size_t bit_index;  // Of this feature, in the bitsets of every row.
    std::bitset<kMaxFeatures> generated_with;
    std::bitset<kMaxFeatures> compared_with;
  };

  // Returns null if `feature` is new and there are already kMaxFeatures rows.
  Row* FindOrAddRow(std::string_view feature);

  std::map<std::string, Row, std::less<>> rows_;
};

}  // namespace autoscan
