autoscan_library(harness_generate
  SOURCES
    choice_mutations.cc
  HOT_SOURCES
    build_case.cc
    choice_sequence.cc
    draw_case.cc
    draw_indices.cc
    draw_layout.cc
    draw_scope.cc
    generator.cc
  LIBRARIES harness_spec rapidcheck)
autoscan_test(harness_generate_test
  SOURCES
    generator_test.cc
  LIBRARIES harness_generate)
