#include "harness/scan/case_source.h"

#include <cmath>

#include "harness/execute/shared_worker_state.h"

namespace autoscan {

CaseSource::CaseSource(const CaseSources& sources, std::optional<Generator> generator,
                       std::vector<Case> passing_cases)
    : sources_(sources),
      passing_cases_(std::move(passing_cases)),
      generator_(std::move(generator)) {
  if (!generator_) return;
  // A block holds either generated or stored cases.
  first_explicit_index_ =
      sources.explicit_cases.empty()
          ? INT64_MAX
          : (sources.generated_count + kBlockSize - 1) / kBlockSize * kBlockSize;
  has_cases_ = generator_->CanGenerate();
}

std::optional<int64_t> CaseSource::GetEndIndex() const {
  if (first_explicit_index_ == INT64_MAX) return std::nullopt;
  return first_explicit_index_ + std::ssize(sources_.explicit_cases);
}

double CaseSource::ComputeSchedulingWeight() {
  const std::scoped_lock lock(generator_mutex_);
  return generator_ && has_cases_ ? 1 + std::pow(generator_->EstimateChoiceCount(), 2) : 1;
}

std::span<const Case> CaseSource::GetStoredCases(int64_t index) const {
  if (IsPassingCase(index)) return std::span(passing_cases_).subspan(index + corpus_case_count());
  return index < 0 ? sources_.corpus_cases.last(-index)
                   : sources_.explicit_cases.subspan(index - first_explicit_index_);
}

PrecedingCase CaseSource::GetCase(int64_t index) {
  if (!IsGenerated(index)) return {{GetStoredCases(index)[0]}};
  const std::scoped_lock lock(generator_mutex_);
  return {generator_->Generate(index), &*generator_};
}

}  // namespace autoscan
