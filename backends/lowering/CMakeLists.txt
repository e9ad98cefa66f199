autoscan_library(backends_lowering
  HOT_SOURCES
    copy_operations.cc
    elementwise_functions.cc
    taps.cc
  LIBRARIES backends_adapter)
