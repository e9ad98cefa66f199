#include "harness/triage/triage.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "harness/core/interrupt.h"
#include "harness/reduce/shrink.h"
#include "harness/triage/signature.h"

namespace autoscan {
namespace {

// Beyond these limits, failures that match no finding are counted as untriaged.
constexpr int kMaxAnalysesPerSignature = 12;
// An imprecise condition tends to be followed by more, each a part of the same fault.
constexpr int kImpreciseAnalysisPenalty = 1;
constexpr size_t kMaxBuckets = 64;
constexpr size_t kMaxBucketsOfStoredCases = 200;
constexpr int kMaxIsolationTests = 1000;

constexpr int kMaxAnalysesPerCase = 3;
constexpr int64_t kInterventionSteps = 24;
constexpr int64_t kOwnerSearchSteps = 1000;
// Keeps the disjunction within the length limit of an expression.
constexpr size_t kMaxHangConditions = 8;

// Such an error shows more often on more elements, so a size in its condition is no boundary
// between two faults.
bool IsSporadicRoundingError(const FailureBucket& bucket) {
  const FailureKind kind = bucket.analysis().finding.kind;
  return (kind == FailureKind::kInaccurate || kind == FailureKind::kLayoutDependent) &&
         bucket.analysis().generalization->is_data_sensitive;
}

}  // namespace

const KnownRule* Triage::AddFailure(const FailingCase& failing_case) {
  FailureBucket* bucket = nullptr;
  try {
    bucket = &FindOrCreateBucket(failing_case, *make_runner_());
  } catch (const Interruption&) {
    deadline_ = Clock::time_point::min();
  } catch (const ScanError&) {
    deadline_ = Clock::time_point::min();
    error_ = std::current_exception();
  }
  if (bucket == nullptr)
    bucket = &GetUntriagedBucket(
        failing_case,
        known_rules_.FindActiveRule(failing_case.generated.test_case, failing_case.verdict));
  bucket->AddFailure(failing_case);
  return bucket->rule();
}

FailureBucket& Triage::FindOrCreateBucket(const FailingCase& failing_case, CaseRunner& runner) {
  const Case& test_case = failing_case.generated.test_case;
  const Verdict& failure = failing_case.verdict;
  if (const KnownRule* rule = known_rules_.FindActiveRule(test_case, failure))
    return GetKnownBucket(failing_case, *rule, runner);
  if (const KnownRule* rule = known_rules_.FindIntermittentRule(test_case, failure);
      rule != nullptr && PassesInIsolation(failing_case, runner))
    return GetKnownBucket(failing_case, *rule, runner);
  if (const KnownRule* rule = known_rules_.FindRuleThatExpectsPass(test_case, failure.kernel))
    return GetRegressionBucket(failing_case, *rule, runner);

  if (FailureBucket* bucket = FindMatchingBucket(test_case, failure)) {
    if (failing_case.generator != nullptr && bucket->IsNextFailureSampled() &&
        HasBudget(failing_case)) {
      if (const auto other_failure = FindFailureWithoutCondition(failing_case, runner))
        AnalyzeNewFailure(*other_failure, runner);
    }
    return *bucket;
  }
  if (FailureBucket* bucket = FindIntermittentBucket(failing_case, runner)) return *bucket;
  // Shrinking can slip to a simpler fault. The next attempt excludes that one.
  for (int attempt = 1; HasBudget(failing_case); ++attempt) {
    FailureBucket& bucket = AnalyzeNewFailure(failing_case, runner);
    if (attempt == kMaxAnalysesPerCase || !bucket.analysis().generalization ||
        !bucket.MatchesSymptom(failure) || bucket.Matches(test_case, failure))
      return bucket;
  }
  return GetUntriagedBucket(failing_case, nullptr);
}

// A precise condition is better evidence than an imprecise one, which may contain it.
FailureBucket* Triage::FindMatchingBucket(const Case& test_case, const Verdict& failure) {
  for (const bool is_precise : {true, false}) {
    for (FailureBucket& bucket : buckets_) {
      if (bucket.is_precise() == is_precise && bucket.Matches(test_case, failure)) return &bucket;
    }
  }
  return nullptr;
}

// The experiment behind an attribution: makes the smallest edits that falsify the conditions of
// all findings. A case that still fails has another cause.
std::optional<FailingCase> Triage::FindFailureWithoutCondition(const FailingCase& failing_case,
                                                               CaseRunner& runner) {
  const AnalysisOptions options = MakeOptions(nullptr);
  InterestingnessTest interestingness =
      MakeInterestingnessTest(failing_case, failing_case.verdict, options, runner);
  interestingness.SetBudget(runner.IsSlow() ? 2 : kInterventionSteps);
  const GeneratedCase& original = failing_case.generated;
  for (const Choice& choice : original.choices) {
    for (const ChoiceSequence& choices : ListNeighbors(original.choices, choice)) {
      if (interestingness.IsBudgetExhausted()) return std::nullopt;
      std::optional<GeneratedCase> neighbor = interestingness.RebuildCase(choices);
      if (!neighbor ||
          GetMaxElementCount(neighbor->test_case) > 2 * GetMaxElementCount(original.test_case) ||
          CountElements(neighbor->test_case.outputs[0].shape) == 0 ||
          FindMatchingBucket(neighbor->test_case, failing_case.verdict) != nullptr)
        continue;
      if (interestingness.TestCandidate(neighbor->test_case) != TestOutcome::kFails) break;
      FailingCase other_failure = failing_case;
      other_failure.generated = *std::move(neighbor);
      other_failure.verdict = interestingness.last_verdict();
      other_failure.history = [](size_t) { return std::vector<PrecedingCase>(); };
      return other_failure;
    }
  }
  return std::nullopt;
}

bool Triage::PassesInIsolation(const FailingCase& failing_case, CaseRunner& runner) {
  if (failing_case.verdict.kind == FailureKind::kNondeterministic) return true;
  runner.SetShortTimeout(std::nullopt);
  for (int run = 0; run < 2; ++run) {
    if (!RunInNewWorker(failing_case.generated.test_case, failing_case.verdict, runner, checker_)
             .verdict.failed())
      return true;
  }
  return false;
}

// An intermittent fault has no region of its own, so the experiment is to run the case alone.
FailureBucket* Triage::FindIntermittentBucket(const FailingCase& failing_case, CaseRunner& runner) {
  const auto bucket = std::ranges::find_if(buckets_, [&](const FailureBucket& candidate) {
    return candidate.rule() == nullptr && !candidate.analysis().is_deterministic &&
           (candidate.analysis().finding.kind == FailureKind::kNondeterministic ||
            failing_case.verdict.kind == FailureKind::kNondeterministic ||
            candidate.MatchesSymptom(failing_case.verdict));
  });
  if (bucket == buckets_.end() || failing_case.generator == nullptr || Clock::now() > deadline_)
    return nullptr;
  if (++isolation_test_count_ > kMaxIsolationTests)
    return &GetUntriagedBucket(failing_case, nullptr);
  return PassesInIsolation(failing_case, runner) ? &*bucket : nullptr;
}

FailureBucket& Triage::GetKnownBucket(const FailingCase& failing_case, const KnownRule& rule,
                                      CaseRunner& runner) {
  const auto bucket = std::ranges::find_if(buckets_, [&](const FailureBucket& candidate) {
    return candidate.rule() == &rule &&
           IsSameFailureClass(candidate.analysis().finding.kind, failing_case.verdict.kind);
  });
  if (bucket != buckets_.end()) return *bucket;
  FailureAnalysis analysis =
      DescribeWithoutAnalysis(failing_case.generated.test_case, failing_case.verdict);
  if (!rule.is_intermittent && Clock::now() <= deadline_) {
    FailureAnalysis shrunk = AnalyzeFailure(failing_case, MakeOptions(&rule), runner, checker_);
    if (IsSameFailureClass(shrunk.finding.kind, failing_case.verdict.kind))
      analysis = std::move(shrunk);
  }
  return buckets_.emplace_back(std::move(analysis), failing_case, &rule);
}

// A stored passing case is not shrunk, since any smaller case may fail by the rule's own fault.
FailureBucket& Triage::GetRegressionBucket(const FailingCase& failing_case, const KnownRule& rule,
                                           CaseRunner& runner) {
  FailureBucket*& bucket = regression_buckets_[&rule];
  if (bucket != nullptr) return *bucket;
  FailingCase stored_case = failing_case;
  stored_case.generator = nullptr;
  FailureAnalysis analysis = AnalyzeFailure(stored_case, MakeOptions(nullptr), runner, checker_);
  analysis.finding.message +=
      fmt::format("; this case passed when rules[{}] was written", rule.info.index);
  return *(bucket = &buckets_.emplace_back(std::move(analysis), failing_case, nullptr));
}

FailureBucket& Triage::GetUntriagedBucket(const FailingCase& failing_case, const KnownRule* rule) {
  const std::string signature = ComputeSignature(failing_case.verdict);
  const auto bucket = std::ranges::find_if(buckets_, [&](const FailureBucket& candidate) {
    // A backend that puts a unique text into each message must not create a bucket for each
    // failure.
    return candidate.analysis().finding.is_untriaged && candidate.rule() == rule &&
           (candidate.observed_signature() == signature ||
            (buckets_.size() > kMaxBuckets &&
             candidate.analysis().finding.kind == failing_case.verdict.kind));
  });
  if (bucket != buckets_.end()) return *bucket;
  FailureAnalysis analysis =
      DescribeWithoutAnalysis(failing_case.generated.test_case, failing_case.verdict);
  analysis.finding.is_untriaged = true;
  return buckets_.emplace_back(std::move(analysis), failing_case, rule);
}

bool Triage::HasBudget(const FailingCase& failing_case) {
  if (Clock::now() > deadline_) return false;
  if (failing_case.generator == nullptr) return buckets_.size() < kMaxBucketsOfStoredCases;
  return buckets_.size() < kMaxBuckets &&
         analysis_counts_[ComputeSignature(failing_case.verdict)] < kMaxAnalysesPerSignature;
}

FailureBucket& Triage::AnalyzeNewFailure(const FailingCase& failing_case, CaseRunner& runner) {
  if (failing_case.generator != nullptr) ++analysis_counts_[ComputeSignature(failing_case.verdict)];
  FailureAnalysis analysis = AnalyzeFailure(failing_case, MakeOptions(nullptr), runner, checker_);
  // A rule may describe what the reruns show, such as nondeterminism, and not what the scan saw.
  const KnownRule* rule =
      IsSameFailureClass(analysis.verdict.kind, failing_case.verdict.kind)
          ? nullptr
          : known_rules_.FindActiveRule(failing_case.generated.test_case, analysis.verdict);
  if (rule != nullptr) analysis.generalization.reset();
  FailureBucket bucket(std::move(analysis), failing_case, rule);
  if (bucket.analysis().generalization) {
    if (!bucket.is_precise())
      analysis_counts_[bucket.observed_signature()] += kImpreciseAnalysisPenalty;
    if (FailureBucket* owner = FindOwner(bucket, failing_case, runner))
      bucket.BecomeVariantOf(*owner);
  }
  const auto twin = std::ranges::find_if(buckets_, [&](const FailureBucket& candidate) {
    return !candidate.analysis().generalization && candidate.rule() == rule &&
           candidate.analysis().finding.signature == bucket.analysis().finding.signature &&
           candidate.GetIdentity() == bucket.GetIdentity();
  });
  return twin != buckets_.end() ? *twin : buckets_.emplace_back(std::move(bucket));
}

// No condition describes the fault of `bucket`, and the same may hold for an earlier finding. The
// two are one fault if the reproducer needs all that the earlier one needs, and shrinks into its
// condition. Data-dependent reproducers cannot shrink into each other, so the first test decides.
FailureBucket* Triage::FindOwner(const FailureBucket& bucket, const FailingCase& failing_case,
                                 CaseRunner& runner) {
  const Generalization& generalization = *bucket.analysis().generalization;
  for (FailureBucket& owner : buckets_) {
    const std::optional<Generalization>& earlier = owner.analysis().generalization;
    if (!earlier || owner.is_variant() || !owner.MatchesSymptom(bucket.analysis().verdict))
      continue;
    const bool are_imprecise = !owner.is_precise() && !bucket.is_precise();
    if (IsSporadicRoundingError(owner) && IsSporadicRoundingError(bucket) &&
        (are_imprecise || (owner.HasOptionsOf(bucket) && bucket.HasOptionsOf(owner))))
      return &owner;
    if (!are_imprecise || !bucket.HasOptionsOf(owner)) continue;
    if (earlier->depends_on_data && generalization.depends_on_data) return &owner;
    AnalysisOptions options = MakeOptions(nullptr);
    options.is_excluded = [&, is_excluded = options.is_excluded](const Case& test_case,
                                                                 const Verdict& failure) {
      return !owner.Matches(test_case, failure) && is_excluded(test_case, failure);
    };
    InterestingnessTest interestingness =
        MakeInterestingnessTest(failing_case, bucket.analysis().verdict, options, runner);
    interestingness.SetBudget(runner.IsSlow() ? 10 : kOwnerSearchSteps);
    if (owner.Matches(ShrinkStructure(generalization.shrunk, interestingness).test_case,
                      bucket.analysis().verdict))
      return &owner;
  }
  return nullptr;
}

AnalysisOptions Triage::MakeOptions(const KnownRule* rule) {
  const auto is_excluded = [this, rule](const Case& test_case, const Verdict& failure) {
    return known_rules_.FindActiveRule(test_case, failure) != rule ||
           (rule == nullptr && FindMatchingBucket(test_case, failure) != nullptr);
  };
  const auto observe = [this](const Case& test_case, const Verdict& verdict) {
    if (!verdict.failed() || !verdict.worker_died || verdict.kind == FailureKind::kHang) return;
    const std::string signature = ComputeSignature(verdict);
    if (rerun_crashes_.contains(signature) ||
        known_rules_.FindActiveRule(test_case, verdict) != nullptr)
      return;
    rerun_crashes_.try_emplace(signature, DescribeWithoutAnalysis(test_case, verdict),
                               FailingCase{.verdict = verdict}, nullptr);
  };
  return {is_excluded, observe, rule != nullptr, deadline_};
}

std::string Triage::GetHangCondition() const {
  std::vector<std::string> conditions;
  for (const FailureBucket& bucket : buckets_) {
    if (bucket.analysis().finding.kind == FailureKind::kHang && bucket.analysis().generalization &&
        conditions.size() < kMaxHangConditions)
      conditions.push_back(bucket.analysis().generalization->condition.Format());
  }
  return fmt::format("{}", fmt::join(conditions, " or "));
}

int64_t Triage::CountNewFindings() const {
  return std::ranges::count_if(buckets_, [](const FailureBucket& bucket) {
    return bucket.rule() == nullptr && !bucket.is_variant();
  });
}

std::vector<Finding> Triage::MakeFindings(const std::string& op) const {
  std::vector<const FailureBucket*> reported;
  reported.reserve(buckets_.size());
  for (const FailureBucket& bucket : buckets_) {
    if (!bucket.is_variant()) reported.push_back(&bucket);
  }
  for (const auto& [signature, crash] : rerun_crashes_) {
    const auto reports_crash = [&](const FailureBucket& bucket) {
      return bucket.rule() == nullptr && (bucket.observed_signature() == signature ||
                                          bucket.analysis().finding.signature == signature);
    };
    if (std::ranges::none_of(buckets_, reports_crash)) reported.push_back(&crash);
  }

  std::vector<Finding> findings;
  for (const FailureBucket* bucket : reported) {
    Finding finding = bucket->MakeFinding([&](const Case& test_case, const Verdict& failure) {
      return std::ranges::any_of(buckets_, [&](const FailureBucket& other) {
        return !other.is_variant() && other.Matches(test_case, failure);
      });
    });
    finding.backend = backend_label_;
    finding.op = op;
    // A replayed reproducer keeps its id while it fails in the same way.
    if (finding.reproducer.finding_id.contains(fmt::format("-{}-", GetName(finding.kind))))
      finding.id = finding.reproducer.finding_id;
    for (uint64_t hash = HashName(backend_label_ + '\n' + bucket->GetIdentity());
         finding.id.empty() || std::ranges::contains(findings, finding.id, &Finding::id); ++hash)
      finding.id = FormatFindingId(op, finding.kind, GenerateRandomBits(hash, 0));
    findings.push_back(std::move(finding));
  }
  std::ranges::stable_sort(findings, {}, &Finding::first_index);
  return findings;
}

}  // namespace autoscan
