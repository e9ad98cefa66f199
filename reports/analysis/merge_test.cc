// Property tests of MergeShards() on generated shard reports.
#include "reports/analysis/merge.h"

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <array>
#include <map>
#include <ranges>

#include "ops/json/case_json.h"

namespace autoscan {
namespace {

constexpr auto kOperators = std::to_array<const char*>({"Relu", "Neg"});
constexpr auto kBackends = std::to_array<const char*>({"first", "second"});
constexpr auto kCountMembers =
    std::to_array({&Counts::passed, &Counts::failed, &Counts::known, &Counts::unsupported,
                   &Counts::undecided, &Counts::skipped, &Counts::nonempty});

// Returns a value in [min, max], whatever RapidCheck's current size is.
int64_t GenerateInteger(int64_t min, int64_t max) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(min, max + 1));
}

bool GenerateBool() { return GenerateInteger(0, 1) == 1; }

Counts GenerateCounts() {
  Counts counts;
  for (const auto member : kCountMembers) counts.*member = GenerateInteger(0, 1000);
  return counts;
}

TargetResult GenerateResult(const std::string& op, const std::string& backend) {
  TargetResult result{op, backend, GenerateCounts()};
  for (const std::string dtype : {"f16", "f32"}) {
    if (GenerateBool()) continue;
    result.cells[dtype]["row-major"] = GenerateCounts();
    result.kernels[dtype] = GenerateInteger(1, 1000);
    result.unsupported_reasons[dtype] = GenerateInteger(1, 1000);
    result.accuracy.Add(static_cast<double>(GenerateInteger(0, 300)), 0.5);
    result.coverage.Add(fmt::format("dtype={}\nrank=1\n", dtype), GenerateBool());
  }
  return result;
}

// Ids, conditions and case indices come from small sets, so that findings of different shards
// share an id, explain each other, and tie in their order.
Finding GenerateFinding(const TargetResult& result) {
  const Json json = {{"op", result.op},
                     {"inputs", {{{"dtype", "f32"}, {"shape", {GenerateInteger(1, 3)}}}}}};
  const std::string condition = fmt::format("size(X) >= {}", GenerateInteger(1, 3));
  return {.id = FormatFindingId(result.op, FailureKind::kWrongValue,
                                HashName(result.backend + condition)),
          .op = result.op,
          .backend = result.backend,
          .reproducer = ReadCase(JsonCursor(json, "the generated case")),
          .count = GenerateInteger(1, 1000),
          .match_condition = condition,
          .first_index = GenerateInteger(0, 3)};
}

// Returns all the shards of one scan, in the order of their indices.
std::vector<Shard> GenerateShards() {
  const int64_t shard_count = GenerateInteger(2, 4);
  std::vector<Shard> shards;
  for (int64_t index = 0; index < shard_count; ++index) {
    Report report{.shard = {index, shard_count},
                  .seconds = static_cast<double>(GenerateInteger(0, 100)),
                  .is_partial = GenerateBool(),
                  .probe_count = GenerateInteger(0, 1000)};
    report.AddRuleUsage({.index = GenerateInteger(0, 1),
                         .failing_count = GenerateInteger(0, 1000),
                         .passing_count = GenerateInteger(0, 1000)});
    for (const char* backend : kBackends) {
      report.backends.push_back({backend, fmt::format("host {}", GenerateInteger(0, 2))});
      for (const char* op : kOperators) {
        const TargetResult& result = report.results.emplace_back(GenerateResult(op, backend));
        if (GenerateBool()) report.findings.push_back(GenerateFinding(result));
      }
    }
    shards.push_back({fmt::format("shard-{}", index), std::move(report)});
  }
  return shards;
}

using CountsByName = std::map<std::string, int64_t>;

// Adds every additive count of `report` to `totals`, under a name that identifies the count.
void AccumulateCounts(const Report& report, CountsByName& totals) {
  const auto add_counts = [&](const std::string& prefix, const Counts& counts) {
    for (const auto [index, member] : std::views::enumerate(kCountMembers))
      totals[fmt::format("{} member {}", prefix, index)] += counts.*member;
  };
  totals["probes"] += report.probe_count;
  for (const RuleUsage& rule : report.rules) {
    totals[fmt::format("rule {} failing", rule.index)] += rule.failing_count;
    totals[fmt::format("rule {} passing", rule.index)] += rule.passing_count;
  }
  for (const Finding& finding : report.findings)
    totals[fmt::format("{} {} findings", finding.op, finding.backend)] += finding.count;
  for (const TargetResult& result : report.results) {
    const std::string target = fmt::format("{} {}", result.op, result.backend);
    add_counts(target, result.counts);
    for (const auto& [dtype, layouts] : result.cells) {
      for (const auto& [layout, counts] : layouts)
        add_counts(fmt::format("{} {} {}", target, dtype, layout), counts);
    }
    for (const auto& [kernel, count] : result.kernels)
      totals[fmt::format("{} kernel {}", target, kernel)] += count;
    for (const auto& [reason, count] : result.unsupported_reasons)
      totals[fmt::format("{} reason {}", target, reason)] += count;
    for (const auto [bucket, count] : std::views::enumerate(result.accuracy.ulps))
      totals[fmt::format("{} ULP bucket {}", target, bucket)] += count;
  }
}

CountsByName CollectCounts(const Report& report) {
  CountsByName counts;
  AccumulateCounts(report, counts);
  return counts;
}

// Formats the parts of `report` that are not sums, in their order in the report.
std::vector<std::string> FormatNonAdditiveFields(const Report& report) {
  std::vector<std::string> lines = {fmt::format("{} s; {}", report.seconds, report.stop_reason)};
  for (const BackendInfo& backend : report.backends) lines.push_back(backend.description);
  for (const TargetResult& result : report.results) {
    lines.push_back(fmt::format("{} ULP; {}; {}", result.accuracy.worst_ulps,
                                fmt::join(result.coverage.features(), " "),
                                fmt::join(result.coverage.FormatMatrix(), " ")));
  }
  for (const Finding& finding : report.findings) {
    lines.push_back(fmt::format("{}: {} cases from index {}; {}", finding.id, finding.count,
                                finding.first_index, FormatCaseSummary(finding.reproducer)));
  }
  return lines;
}

RC_GTEST_PROP(MergeShards, DoesNotDependOnShardOrder, ()) {
  std::vector<Shard> shards = GenerateShards();
  const Report expected = MergeShards(shards);
  // Fisher-Yates shuffle.
  for (int64_t index = std::ssize(shards) - 1; index > 0; --index)
    std::iter_swap(shards.begin() + index, shards.begin() + GenerateInteger(0, index));
  const Report actual = MergeShards(shards);
  RC_ASSERT(FormatNonAdditiveFields(actual) == FormatNonAdditiveFields(expected));
  RC_ASSERT(CollectCounts(actual) == CollectCounts(expected));
}

RC_GTEST_PROP(MergeShards, SumsTheCountsOfAllShards, ()) {
  const std::vector<Shard> shards = GenerateShards();
  CountsByName expected;
  for (const Shard& shard : shards) AccumulateCounts(shard.report, expected);
  RC_ASSERT(CollectCounts(MergeShards(shards)) == expected);
}

}  // namespace
}  // namespace autoscan
