autoscan_library(harness_triage
  SOURCES
    failure_analysis.cc
    failure_bucket.cc
    features.cc
    generalization.cc
    signature.cc
    triage.cc
    value_range.cc
  HOT_SOURCES
    condition_inference.cc
    predicates.cc
  LIBRARIES harness_reduce)
autoscan_test(harness_triage_test
  SOURCES
    predicates_test.cc
    triage_test.cc
  LIBRARIES harness_triage)
