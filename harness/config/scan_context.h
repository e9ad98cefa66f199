// A ScanConfig with its files parsed. The parent process and each worker build their own.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/config/known_rules.h"
#include "harness/config/scan_config.h"
#include "harness/config/tolerance_overrides.h"
#include "harness/generate/generator.h"

namespace autoscan {

// The cases of one operator that a backend accepts.
struct OperatorConstraints {
  std::string accepts;  // A condition, or "" for every case.
  LayoutKinds layouts = kDefaultLayouts;
};

// The const functions are thread-safe.
class ScanContext {
 public:
  // Throws InputError for a mistake in the specs, the config file, the rules or --where.
  explicit ScanContext(ScanConfig config);

  const ScanConfig& config() const { return config_; }
  const std::vector<SpecEntry>& spec_entries() const { return specs_.entries(); }
  const RuleNames& rule_names() const { return rule_names_; }
  const KnownRules& known_rules() const { return known_rules_; }

  const Spec& GetSpec(std::string_view op) const { return specs_[op]; }
  // The spec's tolerance, with the config file's overrides applied.
  const Tolerance& GetTolerance(const BackendConfig& backend, const Operator& op, Dtype dtype,
                                const std::string& pattern = "") const;
  std::vector<ToleranceOverride> ListToleranceOverrides() const {
    return tolerance_overrides_.ListForReport();
  }

  // A generator that also obeys --where and --model.
  Generator MakeGenerator(const std::string& op,
                          const OperatorConstraints& operator_constraints = {}) const;
  // Why --where excludes every case of `op`, or "" if it does not.
  std::string GetFilterReason(const std::string& op) const;

 private:
  void ReadConfigFile();

  ScanConfig config_;
  SpecRegistry specs_;
  RuleNames rule_names_;
  KnownRules known_rules_;
  ToleranceOverrides tolerance_overrides_;
  std::optional<Condition> where_;
};

}  // namespace autoscan
