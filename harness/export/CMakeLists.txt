autoscan_library(harness_export
  SOURCES
    export_benchdnn.cc
    export_gtest.cc
  LIBRARIES harness_worker)
autoscan_embed(harness_export GetExportedTestFiles
  exported_test.h "${PROJECT_SOURCE_DIR}/backends/autoscan_backend.h")
