autoscan_library(harness_compare
  HOT_SOURCES
    compare.cc
    result_checker.cc
  LIBRARIES harness_config)
autoscan_test(harness_compare_test
  SOURCES
    compare_test.cc
  LIBRARIES harness_compare)
