add_library(cli_fixture STATIC cli_fixture.cc)
autoscan_optimize(cli_fixture test)
# The precompiled header needs the definitions that come with GoogleTest.
target_link_libraries(cli_fixture PUBLIC ops_json GTest::gmock)
target_compile_definitions(cli_fixture PRIVATE
  AUTOSCAN_PROGRAM="$<TARGET_FILE:autoscan>"
  AUTOSCAN_PLANTED="$<TARGET_FILE:planted>"
  AUTOSCAN_SOURCE="${PROJECT_SOURCE_DIR}")

autoscan_test(integration_test
  SOURCES
    accept_test.cc
    built_in_backends_test.cc
    command_line_test.cc
    execution_test.cc
    coverage_gate_test.cc
    export_test.cc
    gate_test.cc
    pattern_test.cc
    planted_test.cc
    plugin_interface_test.cc
    released_files_test.cc
    report_directory_test.cc
    scan_test.cc
    shard_test.cc
    spec_test.cc
    user_input_test.cc
  LIBRARIES cli_fixture harness_cli)
