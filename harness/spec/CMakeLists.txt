autoscan_library(harness_spec
  SOURCES
    pattern_parser.cc
    spec.cc
    spec_parts.cc
    spec_registry.cc
  LIBRARIES ops_json)
file(GLOB specs CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/specs/*/*.json")
autoscan_embed(harness_spec BuiltInSpecs ${specs})
autoscan_test(harness_spec_test
  SOURCES
    spec_test.cc
  LIBRARIES harness_spec)
autoscan_pytest(spec_schema_test.py)
