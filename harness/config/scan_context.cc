#include "harness/config/scan_context.h"

#include <algorithm>

#include "ops/json/json_cursor.h"

namespace autoscan {

ScanContext::ScanContext(ScanConfig config)
    : config_(std::move(config)), specs_(config_.specs), rule_names_{{}, GetNames(spec_entries())} {
  for (const SpecEntry& entry : spec_entries()) rule_names_.families.push_back(entry.family);
  if (!config_.where.empty())
    where_.emplace(config_.where, "--where").CheckOperatorNames(rule_names_.ops);
  if (!config_.config.name.empty()) ReadConfigFile();
  if (config_.known.name.empty()) return;
  known_rules_ = {config_.known, rule_names_};
  // Every worker parses this text when it starts.
  if (config_.known.text.contains("\"passes\""))
    config_.known.text = RemovePassingCases(config_.known);
}

// The command line reads the other keys, and rejects unknown ones.
void ScanContext::ReadConfigFile() {
  const Json json = ParseJson(config_.config.text, config_.config.name);
  const JsonCursor document(json, config_.config.name);
  CheckFormat(document);
  if (const auto aliases = document.Find("variants")) {
    for (const auto& [name, field] : aliases->GetMembers()) {
      const std::string& text = field.GetString();
      if (name.find_first_of(":,/'\" ") != std::string::npos)
        field.Fail("a variant's name must be one word, without colons, commas, slashes or quotes");
      if (field.WithErrorContext([&] { return ParseBackendConfigs(text); }).size() != 1)
        field.ThrowTypeError("one backend");
      rule_names_.backend_aliases[name] =
          ResolvePluginPaths(text, std::filesystem::path(config_.config.name).parent_path());
    }
  }
  if (const auto tolerances = document.Find("tolerances")) {
    for (const JsonCursor& item : tolerances->GetItems())
      tolerance_overrides_.Add(item, rule_names_);
  }
}

const Tolerance& ScanContext::GetTolerance(const BackendConfig& backend, const Operator& op,
                                           Dtype dtype, const std::string& pattern) const {
  if (op.infer == nullptr && !std::ranges::contains(rule_names_.ops, op.name))
    throw InputError("{} is not an ONNX operator, so it needs its spec, with --specs", op.name);
  return tolerance_overrides_.Apply(specs_[op.name].tolerance, backend, op.name, pattern, dtype);
}

Generator ScanContext::MakeGenerator(const std::string& op,
                                     const OperatorConstraints& operator_constraints) const {
  std::vector<Condition> constraints;
  if (where_) constraints.push_back(*where_);
  if (const auto found = config_.model_conditions.find(op); found != config_.model_conditions.end())
    constraints.emplace_back(found->second, "--model");
  if (!operator_constraints.accepts.empty())
    constraints.emplace_back(operator_constraints.accepts,
                             fmt::format("the backend's `accepts` for {}", op));
  return {specs_[op], config_.seed, std::move(constraints), operator_constraints.layouts};
}

std::string ScanContext::GetFilterReason(const std::string& op) const {
  if (!where_ || MakeGenerator(op).CanGenerate()) return "";
  const std::string_view missing_name =
      specs_[op].op != nullptr ? where_->FindMissingName(*specs_[op].op) : "";
  return missing_name.empty()
             ? "no case that satisfies --where was found"
             : fmt::format("--where refers to {}, which this operator does not have", missing_name);
}

}  // namespace autoscan
