autoscan_library(harness_rules
  SOURCES
    case_pool.cc
    rule_draft.cc
    rule_drafter.cc
    rule_evidence.cc
    rule_file.cc
  LIBRARIES harness_triage harness_worker)
