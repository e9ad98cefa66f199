autoscan_library(ops_graph
  HOT_SOURCES
    case.cc
    custom_operator.cc
    operator.cc
  LIBRARIES ops_expression)
