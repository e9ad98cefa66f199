autoscan_library(harness_config
  SOURCES
    backend_config.cc
    cpu_features.cc
    known_rules.cc
    preload.cc
    rule_scope.cc
    scan_context.cc
    tolerance_overrides.cc
  LIBRARIES harness_core harness_generate ${CMAKE_DL_LIBS})
set_property(SOURCE backend_config.cc PROPERTY COMPILE_DEFINITIONS
  AUTOSCAN_ONNXRUNTIME_LIBRARY="$<$<BOOL:${ONNXRUNTIME_LIBRARY}>:${ONNXRUNTIME_LIBRARY}>")
