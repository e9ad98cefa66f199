// The cases of one operator on one backend, by index.
#pragma once

#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "harness/reduce/reproduce.h"

namespace autoscan {

// The spans must outlive the scan.
struct CaseSources {
  std::span<const Case> corpus_cases;  // These have negative indices.
  bool uses_generator = false;
  // These follow `generated_count` generated cases, so that a fault is first found in a case that
  // can be shrunk.
  std::span<const Case> explicit_cases;
  int64_t generated_count = 0;
};

class CaseSource {
 public:
  // `passing_cases` are those that known rules store. They count as corpus cases, and run first.
  CaseSource(const CaseSources& sources, std::optional<Generator> generator,
             std::vector<Case> passing_cases);

  // False if the backend accepts no case of the operator.
  bool has_cases() const { return has_cases_; }
  int64_t corpus_case_count() const {
    return std::ssize(passing_cases_) + std::ssize(sources_.corpus_cases);
  }
  int64_t first_explicit_index() const { return first_explicit_index_; }
  // The index after the last case, or nothing if cases are generated without end.
  std::optional<int64_t> GetEndIndex() const;
  // About the number of pairs of choices in a case. A timed scan divides its time by this weight.
  double ComputeSchedulingWeight();

  bool IsGenerated(int64_t index) const { return index >= 0 && index < first_explicit_index_; }
  bool IsPassingCase(int64_t index) const { return index < -std::ssize(sources_.corpus_cases); }
  // The stored cases from `index` to the end of its list.
  std::span<const Case> GetStoredCases(int64_t index) const;
  // Thread-safe.
  PrecedingCase GetCase(int64_t index);

 private:
  CaseSources sources_;
  std::vector<Case> passing_cases_;
  int64_t first_explicit_index_ = 0;
  std::mutex generator_mutex_;
  std::optional<Generator> generator_;
  bool has_cases_ = true;
};

}  // namespace autoscan
