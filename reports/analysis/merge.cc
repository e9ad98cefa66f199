#include "reports/analysis/merge.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "ops/base/error.h"
#include "ops/base/names.h"

namespace autoscan {
namespace {

// Returns the parameters that all shards of a scan must share, by their names in error messages.
std::map<std::string, std::string> GetScanParameters(const Report& report) {
  std::map<std::string, std::string> parameters = report.inputs;
  parameters.insert({{"autoscan's version", report.version},
                     {"--seed", report.is_generated ? std::to_string(report.seed) : ""},
                     {"--cases", std::to_string(report.cases.value_or(0))},
                     {"the number of shards", std::to_string(report.shard[1])},
                     {"--where", report.where},
                     {"--reference", report.reference},
                     {"--strict", report.strict ? "on" : "off"}});
  for (const BackendInfo& backend : report.backends)
    parameters["the backends"] += fmt::format("{} {};", backend.label, backend.version);
  for (const TargetResult& result : report.results) parameters["the operators"] += result.op + ' ';
  return parameters;
}

int64_t GetShardIndex(const Shard& shard) { return shard.report.shard[0]; }

// `shards` must be sorted by shard index.
void ValidateShards(const std::vector<Shard>& shards) {
  auto expected_parameters = GetScanParameters(shards[0].report);
  for (const Shard& shard : shards) {
    auto parameters = GetScanParameters(shard.report);
    for (const std::string& name : std::views::keys(expected_parameters))
      parameters.try_emplace(name);
    for (const auto& [name, value] : parameters) {
      if (value == expected_parameters[name]) continue;
      throw InputError(R"({} and {} are from different scans: they differ in {} ("{}" and "{}"))",
                       shards[0].location, shard.location, name,
                       expected_parameters[name].substr(0, 80), value.substr(0, 80));
    }
  }

  const int64_t shard_count = shards[0].report.shard[1];
  if (const auto duplicate = std::ranges::adjacent_find(shards, {}, GetShardIndex);
      duplicate != shards.end()) {
    throw InputError("shard {}/{} is repeated: {} and {}", GetShardIndex(*duplicate), shard_count,
                     duplicate->location, (duplicate + 1)->location);
  }
  constexpr size_t kMaxListedShardCount = 20;
  std::vector<int64_t> missing_indices;
  for (int64_t i = 0; i < shard_count && missing_indices.size() < kMaxListedShardCount; ++i) {
    if (!std::ranges::binary_search(shards, i, {}, GetShardIndex)) missing_indices.push_back(i);
  }
  if (!missing_indices.empty())
    throw InputError("shard {} of {} is missing, counting from 0", fmt::join(missing_indices, ", "),
                     shard_count);
}

template <typename Value>
void Accumulate(std::map<std::string, Value>& total, const std::map<std::string, Value>& addend) {
  for (const auto& [name, value] : addend) total[name] += value;
}

void Accumulate(TargetResult& total, const TargetResult& addend) {
  total.counts += addend.counts;
  total.accuracy += addend.accuracy;
  total.coverage.Add(addend.coverage.features(), addend.coverage.FormatMatrix());
  Accumulate(total.kernels, addend.kernels);
  Accumulate(total.unsupported_reasons, addend.unsupported_reasons);
  for (const auto& [dtype, layouts] : addend.cells) Accumulate(total.cells[dtype], layouts);
}

void Accumulate(Report& total, const Report& addend) {
  total.seconds = std::max(total.seconds, addend.seconds);
  for (size_t i = 0; i < addend.results.size(); ++i)
    Accumulate(total.results[i], addend.results[i]);
  for (size_t i = 0; i < addend.backends.size(); ++i) {
    BackendInfo& backend = total.backends[i];
    if (backend.description.find(addend.backends[i].description) == std::string::npos)
      backend.description += "; " + addend.backends[i].description;
    // A backend can declare different waivers on different hosts.
    for (const WaiverUsage& waiver : addend.backends[i].waivers) {
      const auto usage = std::ranges::find(backend.waivers, waiver.name, &WaiverUsage::name);
      usage == backend.waivers.end() ? backend.waivers.push_back(waiver)
                                     : Accumulate(usage->cases, waiver.cases);
    }
  }
  for (const RuleUsage& rule : addend.rules) total.AddRuleUsage(rule);
  total.probe_count += addend.probe_count;
  total.support_regressions.insert(total.support_regressions.end(),
                                   addend.support_regressions.begin(),
                                   addend.support_regressions.end());
}

// The findings of one shard stay distinct, because its triage could run the backend.
std::vector<Finding> UniteFindings(const std::vector<Shard>& shards) {
  std::vector<Finding> united;
  for (const Shard& shard : shards) {
    const size_t previous_count = united.size();
    for (const Finding& finding : shard.report.findings) {
      const std::span previous = std::span(united).first(previous_count);
      const auto match = std::ranges::find_if(previous, [&](const Finding& candidate) {
        return candidate.op == finding.op && candidate.backend == finding.backend &&
               candidate.rule == finding.rule &&
               (candidate.is_known
                    ? IsSameFailureClass(candidate.kind, finding.kind)
                    : candidate.signature == finding.signature && candidate.IsSameFault(finding));
      });
      if (match != previous.end()) {
        // The finding that an unsharded scan would have reported first represents both.
        Finding duplicate = finding;
        if (duplicate.first_index < match->first_index) {
          duplicate.id = match->id;
          std::swap(duplicate, *match);
        }
        match->MergeFinding(duplicate);
        continue;
      }
      Finding added = finding;
      // The id names the case file, so it must stay unique.
      while (std::ranges::contains(united, added.id, &Finding::id))
        added.id = FormatFindingId(added.op, added.kind, GenerateRandomBits(HashName(added.id), 0));
      united.push_back(std::move(added));
    }
  }
  return united;
}

// Whether `finding` is a failure of `owner`'s operator that another scan target or a stored case
// found.
bool BelongsTo(const Finding& finding, const Finding& owner) {
  const Case& test_case = finding.failing_node ? *finding.failing_node : finding.reproducer;
  if (&owner == &finding || owner.backend != finding.backend || owner.rule != finding.rule ||
      owner.op != test_case.name())
    return false;
  if (finding.is_known)
    return owner.op != finding.op && IsSameFailureClass(owner.kind, finding.kind);
  return (owner.op != finding.op || !finding.validation) &&
         finding.reproducer.preceding_cases.empty() && owner.Predicts(test_case, finding.signature);
}

}  // namespace

void ConsolidateFindings(std::vector<Finding>& findings) {
  for (auto finding = findings.begin(); finding != findings.end();) {
    const auto owner = std::ranges::find_if(
        findings, [&](const Finding& candidate) { return BelongsTo(*finding, candidate); });
    if (owner == findings.end()) {
      ++finding;
      continue;
    }
    owner->MergeFinding(*finding);
    if (owner->op != finding->op) owner->patterns.insert(finding->op);
    finding = findings.erase(finding);
  }
  // A finding that a rerun discovered represents at least its reproducer.
  for (Finding& finding : findings) finding.count = std::max<int64_t>(finding.count, 1);
}

Report MergeShards(std::vector<Shard> shards) {
  std::ranges::stable_sort(shards, {}, GetShardIndex);
  ValidateShards(shards);
  Report total = shards[0].report;
  for (const Shard& shard : std::span(shards).subspan(1)) Accumulate(total, shard.report);
  for (const Shard& shard : shards) {
    if (!shard.report.is_partial) continue;
    total.is_partial = true;
    total.stop_reason = fmt::format("in {}, {}", shard.location, shard.report.stop_reason);
  }
  total.findings = UniteFindings(shards);
  ConsolidateFindings(total.findings);
  total.shard = {0, 1};
  total.is_empty_shard = false;
  for (const char* case_source : {"--corpus", "--model", "the cases"})
    total.inputs.erase(case_source);
  return total;
}

}  // namespace autoscan
