#include "harness/config/tolerance_overrides.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "harness/spec/spec.h"

namespace autoscan {

void ToleranceOverrides::Add(const JsonCursor& item, const RuleNames& names) {
  item.AllowKeys({"backend", "op", "dtype", "tolerance"});
  const JsonCursor tolerance = item["tolerance"];
  Entry entry{ReadRuleScope(item, names), {}, tolerance.json(), tolerance.location()};
  if (const auto dtypes = item.Find("dtype")) {
    for (const JsonCursor& dtype : dtypes->GetOneOrMoreItems()) {
      const std::string& name = dtype.GetString();
      entry.dtypes.push_back(dtype.WithErrorContext([&] { return ParseDtype(name); }));
    }
  }
  // Reports a mistake now, and not when a case first matches the override.
  Tolerance discarded;
  ReadTolerance(tolerance, discarded);
  entries_.push_back(std::move(entry));
}

const Tolerance& ToleranceOverrides::Apply(const Tolerance& spec_tolerance,
                                           const BackendConfig& backend, std::string_view op,
                                           const std::string& pattern, Dtype dtype) const {
  if (entries_.empty()) return spec_tolerance;
  const std::scoped_lock lock(mutex_);
  const auto [cached, is_new] =
      cache_.try_emplace({backend.label, pattern, &spec_tolerance, dtype}, spec_tolerance);
  if (!is_new) return cached->second;
  for (const Entry& entry : entries_) {
    if (entry.scope.Contains(backend) &&
        (entry.scope.Contains(op) || entry.scope.Contains(pattern)) &&
        (entry.dtypes.empty() || std::ranges::contains(entry.dtypes, dtype))) {
      ReadTolerance(JsonCursor(entry.tolerance, entry.location), cached->second);
    }
  }
  return cached->second;
}

std::vector<ToleranceOverride> ToleranceOverrides::ListForReport() const {
  std::vector<ToleranceOverride> overrides;
  for (const Entry& entry : entries_) {
    std::vector<std::string> names;
    names.reserve(entry.scope.backends.size());
    for (const BackendConfig& backend : entry.scope.backends) names.push_back(backend.label);
    names.insert(names.end(), entry.scope.ops.begin(), entry.scope.ops.end());
    for (const Dtype dtype : entry.dtypes) names.emplace_back(GetName(dtype));
    overrides.push_back({names.empty() ? "everything" : fmt::format("{}", fmt::join(names, " ")),
                         SerializeJson(entry.tolerance)});
  }
  return overrides;
}

}  // namespace autoscan
