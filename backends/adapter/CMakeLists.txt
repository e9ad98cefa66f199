autoscan_library(backends_adapter
  HOT_SOURCES
    adapter.cc
    tensor_view.cc
  LIBRARIES ops_json)
