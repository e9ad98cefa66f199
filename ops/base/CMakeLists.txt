autoscan_library(ops_base
  HOT_SOURCES
    file.cc
    names.cc
  LIBRARIES fmt::fmt)
