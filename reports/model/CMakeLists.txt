autoscan_library(reports_model
  SOURCES
    evidence.cc
    finding.cc
    report.cc
    speed.cc
    text.cc
  HOT_SOURCES
    coverage.cc
  LIBRARIES ops_json)
