autoscan_library(harness_cli
  SOURCES
    accept_command.cc
    arguments.cc
    backend_names.cc
    bench_cases.cc
    bench_command.cc
    case_commands.cc
    check_spec_command.cc
    commands.cc
    export_command.cc
    help_commands.cc
    in_process.cc
    list_command.cc
    options.cc
    publish.cc
    report_commands.cc
    scan_commands.cc
    setup_commands.cc
    tighten_command.cc
  HOT_SOURCES
    sweep_command.cc
  LIBRARIES harness_export harness_rules harness_scan)
autoscan_embed(harness_cli GetStarterFiles
  "${PROJECT_SOURCE_DIR}/examples/starter/CMakeLists.txt" "${PROJECT_SOURCE_DIR}/examples/starter/backend.cc")

add_executable(autoscan main.cc)
target_link_libraries(autoscan PRIVATE harness_cli CLI11::CLI11)
autoscan_optimize(autoscan cold)
add_dependencies(product autoscan)
set_target_properties(autoscan PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
