autoscan_library(harness_core
  SOURCES
    interrupt.cc
    row_major_case.cc
    single_node_cases.cc
  LIBRARIES reference reports_model)
