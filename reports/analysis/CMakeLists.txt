autoscan_library(reports_analysis
  SOURCES
    diff.cc
    finding_groups.cc
    gate.cc
    merge.cc
    scan_warnings.cc
  LIBRARIES reports_model)

autoscan_test(reports_analysis_test
  SOURCES
    merge_test.cc
  LIBRARIES reports_analysis rapidcheck)
