autoscan_library(ops_condition
  HOT_SOURCES
    condition.cc
    literal_check.cc
  LIBRARIES ops_definitions)
autoscan_fuzzer(expression_fuzz ops_json)
autoscan_test(ops_condition_test
  SOURCES
    condition_test.cc
  LIBRARIES ops_json)
