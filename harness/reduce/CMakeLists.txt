autoscan_library(harness_reduce
  SOURCES
    interestingness.cc
    reproduce.cc
    shrink.cc
    shrink_values.cc
  LIBRARIES harness_compare)
autoscan_test(harness_reduce_test
  SOURCES
    interestingness_test.cc
    shrink_test.cc
  LIBRARIES harness_reduce)
