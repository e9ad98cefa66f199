#include "harness/rules/rule_draft.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "harness/triage/condition_inference.h"

namespace autoscan {
namespace {

// A regression that breaks 5% of the passing cases in a region breaks one of these with probability
// 96%.
constexpr size_t kMaxStoredPasses = 64;
constexpr size_t kMaxKernels = 8;
constexpr int kMinFailuresPerKernel = 5;
constexpr size_t kMaxLearnerPasses = 1000;
constexpr int64_t kMaxLearnerElements = 1 << 14;
constexpr size_t kMaxMessageLength = 100;

bool IsIntermittent(const Finding& finding) {
  return finding.kind == FailureKind::kNondeterministic ||
         !finding.reproducer.preceding_cases.empty();
}

// Without a condition, only the reproducer's own dtypes, shapes and strides are accepted.
std::string ChooseRegion(const Finding& finding) {
  if (IsIntermittent(finding)) return "true";
  if (!finding.match_condition.empty())
    return finding.match_condition.contains(" or ") ? "(" + finding.match_condition + ")"
                                                    : finding.match_condition;
  std::vector<std::string> terms;
  for (const char* feature : {"dtype", "shape", "strides"}) {
    const std::string text = fmt::format("[{}(t) for t in inputs + outputs]", feature);
    terms.push_back(fmt::format(
        "{} == {}", text, Condition(text, "the draft").Evaluate(finding.reproducer).ToString()));
  }
  return fmt::format("{}", fmt::join(terms, " and "));
}

// The longest stretch of the message's first line that has no number, and so recurs in every case.
std::string ChooseMessage(const Finding& finding, const Verdict& verdict) {
  if (finding.kind == FailureKind::kOutOfBounds && verdict.message.contains(verdict.fault_site))
    return verdict.fault_site;
  if (finding.kind != FailureKind::kCrash && finding.kind != FailureKind::kError &&
      finding.kind != FailureKind::kBuildError)
    return "";
  std::string_view rest = std::string_view(verdict.message).substr(0, verdict.message.find('\n'));
  std::string_view longest;
  while (!rest.empty()) {
    const size_t length =
        std::ranges::find_if(rest,
                             [](char character) {
                               return character < ' ' || character > '~' ||
                                      std::string_view("0123456789[]{}-").contains(character);
                             }) -
        rest.begin();
    if (length > longest.size()) longest = rest.substr(0, length);
    rest.remove_prefix(std::min(length + 1, rest.size()));
  }
  return std::string(longest.substr(0, kMaxMessageLength));
}

// The CPU feature that every kernel's name refers to, or "".
std::string_view FindRequiredCpuFeature(const std::set<std::string>& kernels) {
  for (const auto& [isa, feature] :
       {std::pair{"amx", "amx_tile"}, {"avx512", "avx512f"}, {"avx2", "avx2"}}) {
    if (!kernels.empty() && std::ranges::all_of(kernels, [&](const std::string& kernel) {
          return kernel.contains(isa);
        }))
      return feature;
  }
  return "";
}

// Our own OpenCL kernels are correct, so their failures belong to a driver and its device. A user's
// kernel has its fault everywhere.
std::string GetDeviceName(const Backend& backend) {
  if (backend.config().name != "opencl" || backend.config().options.contains("kernels")) return "";
  const std::string& description = backend.capabilities().description;
  return description.substr(0, description.find_first_of(",("));
}

OrderedJson FormatKinds(std::set<FailureKind> kinds) {
  if (kinds.contains(FailureKind::kWrongValue)) kinds.erase(FailureKind::kInaccurate);
  OrderedJson names = OrderedJson::array();
  for (const FailureKind kind : kinds) names.push_back(GetName(kind));
  return names;
}

}  // namespace

RuleDraft::RuleDraft(const Finding& finding, const Verdict& verdict)
    : finding_(&finding),
      finding_region_(ChooseRegion(finding), finding.id),
      rule_{.when = finding_region_,
            .kinds = {finding.kind},
            .message = ChooseMessage(finding, verdict),
            .is_intermittent = IsIntermittent(finding)} {
  // A scan sees an intermittent fault as the kinds of its single runs.
  if (rule_.is_intermittent) std::ranges::copy(finding.kinds, std::back_inserter(rule_.kinds));
}

void RuleDraft::CollectFailures(std::span<const SampledCase> pool) {
  evidence_ = CollectRuleEvidence(pool, rule_);
}

bool RuleDraft::Covers(const SampledCase& sample) const {
  return rule_.MatchesSymptom(sample.verdict) && IsInRegion(rule_.when, sample);
}

bool RuleDraft::IsReachedBy(const Case& shrunk, const Verdict& failure) const {
  return rule_.MatchesSymptom(failure) &&
         (finding_region_.Matches(shrunk) ||
          FormatCaseSummary(shrunk) == FormatCaseSummary(finding_->reproducer));
}

void RuleDraft::ExtendToCover(const SampledCase& sample, std::span<const SampledCase> pool) {
  std::vector<Feature> features = ListStructureFeatures(finding_->reproducer);
  std::ranges::move(ListDataFeatures(finding_->reproducer), std::back_inserter(features));
  ConditionLearner learner(finding_->reproducer, std::move(features));
  const auto add_sample = [&](const SampledCase& added) {
    learner.AddSample(Case(added.generated.test_case), added.verdict.failed());
  };
  add_sample(sample);
  for (const SampledCase* failure : evidence_.failures) add_sample(*failure);
  const auto is_small_pass = [](const SampledCase& candidate) {
    return !candidate.verdict.failed() &&
           GetMaxElementCount(candidate.generated.test_case) <= kMaxLearnerElements;
  };
  for (const SampledCase& pass :
       pool | std::views::filter(is_small_pass) | std::views::take(kMaxLearnerPasses))
    add_sample(pass);
  rule_.when = learner.InferCoveringCondition().Parse();
  CollectFailures(pool);
}

std::string RuleDraft::FindImprecision(std::span<const SampledCase> pool) const {
  const size_t pass_count = std::ranges::count_if(
      pool, [](const SampledCase& sample) { return !sample.verdict.failed(); });
  const bool limits_symptom = finding_->kind != FailureKind::kWrongValue || rule_.is_intermittent ||
                              evidence_.ChooseErrorLimit();
  if (limits_symptom || evidence_.passes.size() <= evidence_.failures.size() ||
      2 * evidence_.passes.size() <= pass_count)
    return "";
  return fmt::format(
      "the best condition, {}, would accept any wrong value in {} of {} passing cases, and only {} "
      "cases inside it fail; write this rule by hand",
      region(), evidence_.passes.size(), pass_count, evidence_.failures.size());
}

std::string RuleDraft::DescribePrecision(std::span<const SampledCase> pool) const {
  if (rule_.is_intermittent)
    return fmt::format("{}: accepted only where the case passes in isolation", finding_->id);
  if (finding_->kind == FailureKind::kHang)
    return fmt::format("{}: the reproducer hangs for the full timeout", finding_->id);
  const RuleEvidence evidence = CollectRuleEvidence(pool, rule_);
  const size_t inside_count = evidence.failures.size() + evidence.passes.size();
  const bool is_broad = evidence.passes.size() > evidence.failures.size();
  return fmt::format(
      "{}{}: {} of {} new cases inside the rule fail{}", is_broad ? "warning: " : "", finding_->id,
      evidence.failures.size(), inside_count,
      is_broad ? "; only the stored passing cases guard the rest against a regression" : "");
}

// Empty unless the fault is confined to a few kernels, each seen often enough that no other is
// likely.
std::set<std::string> RuleDraft::ListRequiredKernels(std::span<const SampledCase> pool) const {
  std::map<std::string, int> failure_counts;
  for (const SampledCase* failure : evidence_.failures) ++failure_counts[failure->verdict.kernel];
  if (pool.empty()) failure_counts[finding_->kernel] = kMinFailuresPerKernel;
  std::set<std::string> kernels = {finding_->kernel};
  for (const auto& [kernel, count] : failure_counts) {
    if (count < kMinFailuresPerKernel) return {};
    kernels.insert(kernel);
  }
  return failure_counts.empty() || kernels.size() > kMaxKernels || kernels.contains("")
             ? std::set<std::string>()
             : kernels;
}

std::vector<OrderedJson> RuleDraft::FormatRules(const Backend& backend,
                                                std::span<const SampledCase> pool) const {
  const BackendCapabilities& capabilities = backend.capabilities();
  const std::set<std::string> kernels = ListRequiredKernels(pool);
  OrderedJson rule = {{"backend", finding_->backend}};
  if (!capabilities.version.empty()) rule["version"] = capabilities.version;
  if (const std::string device = GetDeviceName(backend); !device.empty()) rule["device"] = device;
  if (const std::string_view feature = FindRequiredCpuFeature(kernels); !feature.empty())
    rule["cpu"] = feature;
  rule["op"] = finding_->op;
  rule["kind"] = FormatKinds({rule_.kinds.begin(), rule_.kinds.end()});
  std::string when = region();
  if (!kernels.empty()) {
    const std::string kernel_test =
        "kernel in " + Value(Value::List(kernels.begin(), kernels.end())).ToString();
    when = when == "true" ? kernel_test : fmt::format("{} and {}", when, kernel_test);
  }
  rule["when"] = when;
  if (rule_.is_intermittent) rule["intermittent"] = true;

  std::vector<OrderedJson> rules = {rule};
  if (!rule_.message.empty()) rules[0]["message"] = rule_.message;
  if (const auto limit = IsSameFailureClass(finding_->kind, FailureKind::kWrongValue)
                             ? evidence_.ChooseErrorLimit()
                             : std::nullopt)
    rules[0]["max_error"] = *limit;
  RuleEvidence stored = evidence_;
  std::erase_if(stored.passes, [&](const SampledCase* pass) {
    return rule_.is_intermittent || (!kernels.empty() && !kernels.contains(pass->verdict.kernel));
  });
  if (const Json passes = stored.SelectPassingCases(kMaxStoredPasses); !passes.empty())
    rules[0]["passes"] = OrderedJson(passes);
  if (!masked_kinds_.empty()) rules.emplace_back(rule)["kind"] = FormatKinds(masked_kinds_);
  return rules;
}

}  // namespace autoscan
