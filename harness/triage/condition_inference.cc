#include "harness/triage/condition_inference.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <utility>

#include "ops/base/error.h"

namespace autoscan {
namespace {

constexpr size_t kMaxTerms = 6;
// Greedy search often starts with a predicate that only approximates two better ones.
constexpr size_t kBeamWidth = 12;
// These costs are in units of one passing sample inside the condition. Among thousands of
// predicates, some exclude a few passing samples by chance, so a term must exclude several.
constexpr double kTermCost = 1.5;
// Upper bounds, exact values, unusual remainders, strides, and thresholds on the data fit by chance
// more often than they are the cause.
constexpr double kUnusualTermCost = 6;
// Even a failing neighbor may show another fault, so a condition may exclude one. It must gain
// far more than it loses, or an inexpressible condition would split into many precise parts.
constexpr double kConnectedMissCost = 12;
constexpr double kUnrelatedMissCost = 0.4;
// Each term multiplies the cost of the passing samples that remain. Where many remain, some
// predicate always excludes a few of them by chance.
constexpr double kPassingCostGrowth = 1.25;
// Each term of a covering condition risks excluding a failure that was not sampled.
constexpr double kCoveringTermCostFactor = 3;
// Breaks ties in favor of the predicates that are listed first.
constexpr double kRankCost = 1e-4;

using SampleSet = std::vector<uint64_t>;

double GetTermCost(const Predicate& predicate, const Feature& feature) {
  const bool is_number = predicate.operand.is_number() && feature.kind != FeatureKind::kSelector &&
                         feature.kind != FeatureKind::kData;
  const bool is_unusual =
      (is_number && predicate.relation == Relation::kAtMost && predicate.operand.real() > 1) ||
      (is_number && predicate.relation == Relation::kEqual && predicate.operand.real() > 0) ||
      !std::has_single_bit(static_cast<uint64_t>(std::max<int64_t>(predicate.modulus, 1))) ||
      (predicate.relation == Relation::kRemainderEqual && predicate.operand.integer() != 0) ||
      feature.kind == FeatureKind::kStride ||
      (feature.kind == FeatureKind::kData && predicate.operand.is_number());
  return is_unusual ? kUnusualTermCost : kTermCost;
}

// A beam search for the conjunction of `candidates` with the lowest cost.
struct ConjunctionSearch {
  struct Conjunction {
    std::vector<size_t> terms;
    SampleSet matches;
    double cost = 0;
  };

  // The cost of `base` with one more term, whose matches are `term`.
  double ComputeSampleCost(const SampleSet& base, const SampleSet& term,
                           double passing_cost) const {
    int passing_count = 0;
    int connected_miss_count = 0;
    int unrelated_miss_count = 0;
    for (size_t i = 0; i < base.size(); ++i) {
      const uint64_t inside = base[i] & term[i];
      passing_count += std::popcount(inside & passing[i]);
      connected_miss_count += std::popcount(~inside & connected[i]);
      unrelated_miss_count += std::popcount(~inside & unrelated[i]);
    }
    return passing_cost * passing_count + miss_cost * connected_miss_count +
           kUnrelatedMissCost * unrelated_miss_count;
  }

  std::vector<Conjunction> Extend(const std::vector<Conjunction>& beam) const {
    std::vector<std::tuple<double, const Conjunction*, size_t>> extensions;
    for (const Conjunction& base : beam) {
      const double passing_cost = std::pow(kPassingCostGrowth, base.terms.size() + 1);
      double base_cost = 0;
      for (const size_t term : base.terms) base_cost += term_costs[term];
      for (size_t term = 0; term < candidates.size(); ++term)
        extensions.emplace_back(ComputeSampleCost(base.matches, candidates[term], passing_cost) +
                                    base_cost + term_costs[term],
                                &base, term);
    }
    // Most extensions are poor, and duplicates take at most a few times the beam's width.
    const size_t kept_count = std::min(extensions.size(), 20 * kBeamWidth);
    std::ranges::partial_sort(extensions, extensions.begin() + static_cast<ptrdiff_t>(kept_count));
    extensions.resize(kept_count);
    std::vector<Conjunction> next_beam;
    for (const auto& [cost, base, term] : extensions) {
      if (next_beam.size() == kBeamWidth) break;
      Conjunction extended{base->terms, base->matches, cost};
      extended.terms.push_back(term);
      for (size_t i = 0; i < all.size(); ++i) extended.matches[i] &= candidates[term][i];
      if (extended.matches != base->matches &&
          !std::ranges::contains(next_beam, extended.matches, &Conjunction::matches))
        next_beam.push_back(std::move(extended));
    }
    return next_beam;
  }

  // Returns indices into `candidates`, in ascending order.
  std::vector<size_t> Run() const {
    Conjunction best{{}, all, ComputeSampleCost(all, all, 1)};
    std::vector<Conjunction> beam = {best};
    for (size_t term_count = 1; term_count <= kMaxTerms && !beam.empty(); ++term_count) {
      beam = Extend(beam);
      if (!beam.empty() && beam[0].cost < best.cost) best = beam[0];
    }
    std::ranges::sort(best.terms);
    return best.terms;
  }

  SampleSet all;
  SampleSet passing;
  SampleSet connected;  // The failing samples, by their provenance.
  SampleSet unrelated;
  double miss_cost = 0;
  std::vector<SampleSet> candidates;
  std::vector<double> term_costs;  // Of each candidate.
};

}  // namespace

std::string FailureCondition::Format() const {
  return terms.empty() ? "true" : fmt::format("{}", fmt::join(terms, " and "));
}

ConditionLearner::ConditionLearner(const Case& reproducer, std::vector<Feature> features)
    : features_(std::move(features)) {
  // A feature that the reproducer lacks yields no predicate.
  std::erase_if(features_, [&](const Feature& feature) {
    return feature.expression.Evaluate(reproducer).is_null();
  });
  values_.resize(features_.size());
  AddSample(reproducer, /*fails=*/true);
}

void ConditionLearner::AddSample(const Case& test_case, bool fails, Provenance provenance) {
  samples_.push_back({fails, provenance});
  for (size_t i = 0; i < features_.size(); ++i)
    values_[i].push_back(features_[i].expression.Evaluate(test_case));
}

FailureCondition ConditionLearner::InferCondition() const {
  return SearchConditions(/*covers_all_failures=*/false);
}

FailureCondition ConditionLearner::InferCoveringCondition() const {
  return SearchConditions(/*covers_all_failures=*/true);
}

FailureCondition ConditionLearner::SearchConditions(bool covers_all_failures) const {
  const size_t word_count = (samples_.size() + 63) / 64;
  const auto select_samples = [&](const auto& filter) {
    SampleSet set(word_count);
    for (size_t i = 0; i < samples_.size(); ++i) set[i / 64] |= uint64_t{filter(i)} << (i % 64);
    return set;
  };
  const auto is_failing = [&](size_t i, Provenance provenance) {
    return samples_[i].fails && samples_[i].provenance == provenance;
  };
  ConjunctionSearch search{
      .all = select_samples([](size_t) { return true; }),
      .passing = select_samples([&](size_t i) { return !samples_[i].fails; }),
      .connected = select_samples([&](size_t i) { return is_failing(i, Provenance::kConnected); }),
      .unrelated = select_samples([&](size_t i) { return is_failing(i, Provenance::kUnrelated); }),
      .miss_cost =
          covers_all_failures ? 10 * static_cast<double>(samples_.size()) : kConnectedMissCost};

  std::vector<Predicate> predicates;
  std::map<SampleSet, double> lowest_costs = {{search.all, 0}};
  for (size_t f = 0; f < features_.size(); ++f) {
    const std::vector<Value>& values = values_[f];
    Value::List failing_values;
    for (size_t i = 0; i < samples_.size(); ++i) {
      if (samples_[i].fails) failing_values.push_back(values[i]);
    }
    for (Predicate& predicate :
         ListCandidatePredicates(f, features_[f], values[0], failing_values)) {
      if (covers_all_failures && features_[f].kind == FeatureKind::kData) predicate.AddMargin();
      SampleSet matches = select_samples([&](size_t i) { return predicate.Matches(values[i]); });
      // Of predicates that the samples cannot tell apart, the most natural one is kept.
      const double cost = GetTermCost(predicate, features_[f]) *
                              (covers_all_failures ? kCoveringTermCostFactor : 1) +
                          kRankCost * static_cast<double>(predicates.size());
      const auto [lowest, is_new] = lowest_costs.try_emplace(matches, cost);
      if (!is_new && lowest->second <= cost) continue;
      lowest->second = cost;
      search.term_costs.push_back(cost);
      search.candidates.push_back(std::move(matches));
      predicates.push_back(std::move(predicate));
    }
  }

  FailureCondition condition;
  for (const size_t index : search.Run()) {
    const Predicate& predicate = predicates[index];
    const Feature& feature = features_[predicate.feature_index];
    condition.terms.push_back(predicate.Format(feature));
    const bool is_threshold =
        predicate.relation == Relation::kAtLeast || predicate.relation == Relation::kAtMost;
    condition.signature += is_threshold ? fmt::format("{}:{};", feature.expression.text(),
                                                      std::to_underlying(predicate.relation))
                                        : condition.terms.back() + ';';
  }
  return condition;
}

}  // namespace autoscan
