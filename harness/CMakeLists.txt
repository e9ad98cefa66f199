add_library(autoscan_harness STATIC
  accept_command.cc
  arguments.cc
  atoms.cc
  backend.cc
  bench_cases.cc
  bench_command.cc
  build_case.cc
  call.cc
  case_commands.cc
  check_spec_command.cc
  commands.cc
  compare.cc
  draw_case.cc
  draw_indices.cc
  draw_layout.cc
  draw_scope.cc
  draws.cc
  edits.cc
  executor.cc
  explain.cc
  export_benchdnn.cc
  export_command.cc
  export_gtest.cc
  forking.cc
  generator.cc
  group.cc
  guarded_memory.cc
  help_commands.cc
  in_process.cc
  interrupt.cc
  investigate.cc
  judge.cc
  known.cc
  list_command.cc
  model.cc
  needs.cc
  node_cases.cc
  options.cc
  oracle.cc
  placed.cc
  plugin.cc
  preload.cc
  process.cc
  project.cc
  protocol.cc
  publish.cc
  report_commands.cc
  reproduce.cc
  rule_scope.cc
  scan.cc
  scan_commands.cc
  server.cc
  setup_commands.cc
  shrink.cc
  shrink_values.cc
  spec.cc
  spec_book.cc
  spec_parts.cc
  spec_places.cc
  stand_in.cc
  support.cc
  sweep_command.cc
  track.cc
  triage.cc
  variant.cc
  watchdog.cc
  worker.cc
  worker_main.cc
)
autoscan_hot(autoscan_harness
  build_case.cc call.cc compare.cc draw_case.cc draw_indices.cc draw_layout.cc draw_scope.cc draws.cc executor.cc
  generator.cc guarded_memory.cc judge.cc placed.cc server.cc sweep_command.cc track.cc)
file(GLOB specs CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/specs/*/*.json")
autoscan_embed(autoscan_harness BuiltInSpecs ${specs})
autoscan_embed(autoscan_harness ExportedTestFiles exported_test.h "${PROJECT_SOURCE_DIR}/backends/autoscan_backend.h")
autoscan_embed(autoscan_harness StarterFiles
  "${PROJECT_SOURCE_DIR}/examples/starter/CMakeLists.txt" "${PROJECT_SOURCE_DIR}/examples/starter/backend.cc")
set_property(SOURCE variant.cc PROPERTY COMPILE_DEFINITIONS
  AUTOSCAN_ONNXRUNTIME_LIBRARY="$<$<BOOL:${ONNXRUNTIME_LIBRARY}>:${ONNXRUNTIME_LIBRARY}>")
target_link_libraries(autoscan_harness
  PUBLIC autoscan_onnx autoscan_reference autoscan_reports rapidcheck Threads::Threads ${CMAKE_DL_LIBS})

add_executable(autoscan main.cc)
target_link_libraries(autoscan PRIVATE autoscan_harness CLI11::CLI11)
autoscan_hot(autoscan)
add_dependencies(product autoscan)
set_target_properties(autoscan PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")

if(NOT BUILD_TESTING)
  return()
endif()

add_library(autoscan_sandbox STATIC sandbox.cc)
target_link_libraries(autoscan_sandbox PUBLIC autoscan_harness)
target_compile_definitions(autoscan_sandbox PRIVATE
  AUTOSCAN_PROGRAM="$<TARGET_FILE:autoscan>"
  AUTOSCAN_PLANTED="$<TARGET_FILE:planted>"
  AUTOSCAN_SOURCE="${PROJECT_SOURCE_DIR}")
target_compile_options(autoscan_sandbox PRIVATE -O0)

autoscan_pytest(spec_schema_test.py)
autoscan_test(harness_test
  SOURCES
    atoms_test.cc
    command_line_test.cc
    compare_test.cc
    export_test.cc
    gate_test.cc
    generator_test.cc
    oracle_test.cc
    own_kernels_test.cc
    pattern_test.cc
    planted_test.cc
    report_folder_test.cc
    scan_test.cc
    shard_test.cc
    spec_test.cc
  LIBRARIES autoscan_sandbox)
autoscan_bench(harness_bench
  SOURCES benchdnn_bench.cc kernel_bench.cc planted_bench.cc problems.cc scan_bench.cc
  LIBRARIES autoscan_sandbox)

find_package(OpenCL)
find_library(CLBLAST_LIBRARY clblast)
if(OpenCL_FOUND AND CLBLAST_LIBRARY)
  autoscan_bench(gpu_bench SOURCES gpu_bench.cc
    LIBRARIES autoscan_sandbox OpenCL::OpenCL "${CLBLAST_LIBRARY}")
  target_compile_definitions(gpu_bench PRIVATE
    CL_HPP_ENABLE_EXCEPTIONS CL_HPP_MINIMUM_OPENCL_VERSION=120 CL_HPP_TARGET_OPENCL_VERSION=120)
endif()
