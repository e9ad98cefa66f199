autoscan_library(harness_scan
  SOURCES
    case_source.cc
    close_failures.cc
    model_scan.cc
    scan.cc
    support_matrix.cc
  HOT_SOURCES
    block_runner.cc
    scan_statistics.cc
    scan_target.cc
  LIBRARIES harness_triage harness_worker ops_onnx reports_writers)
autoscan_test(harness_scan_test
  SOURCES
    abort_policy_test.cc
  LIBRARIES harness_scan)
