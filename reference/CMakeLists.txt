# A directory may include only the directories listed before it. ci/lint checks this.
add_subdirectory(bounds)
add_subdirectory(formulas)

autoscan_library(reference
  HOT_SOURCES
    graph_propagation.cc
    reference.cc
  LIBRARIES reference_formulas)
autoscan_test(reference_test
  SOURCES
    onnx_suite_test.cc
    reference_test.cc
  LIBRARIES ops_onnx reference)
