// The "tolerances" list of autoscan.json, which changes the tolerances that specs state.
#pragma once

#include <map>
#include <mutex>
#include <string>
#include <tuple>
#include <vector>

#include "harness/config/rule_scope.h"
#include "ops/json/json_cursor.h"
#include "reference/bounds/tolerance.h"
#include "reports/model/report.h"

namespace autoscan {

class ToleranceOverrides {
 public:
  // Adds one item of the list. Throws InputError.
  void Add(const JsonCursor& item, const RuleNames& names);

  // `spec_tolerance` with every matching override applied, in order. `pattern` is "" for a
  // single-node case. Thread-safe; the result lives as long as this object.
  const Tolerance& Apply(const Tolerance& spec_tolerance, const BackendConfig& backend,
                         std::string_view op, const std::string& pattern, Dtype dtype) const;
  const Tolerance& Apply(Tolerance&&, const BackendConfig&, std::string_view, const std::string&,
                         Dtype) const = delete;

  std::vector<ToleranceOverride> ListForReport() const;

 private:
  struct Entry {
    RuleScope scope;
    std::vector<Dtype> dtypes;  // Empty for all.
    Json tolerance;
    std::string location;
  };

  std::vector<Entry> entries_;
  mutable std::mutex mutex_;
  mutable std::map<std::tuple<std::string, std::string, const Tolerance*, Dtype>, Tolerance> cache_;
};

}  // namespace autoscan
