if(BUILD_TESTING)
  enable_testing()
  find_package(benchmark REQUIRED)
  find_package(GTest REQUIRED)
  include(GoogleTest)
  autoscan_precompiled_header(test ${autoscan_expensive_headers} <gmock/gmock.h>)
  target_link_libraries(precompiled_test PRIVATE GTest::gmock)
endif()

# autoscan_test(NAME SOURCES FILE... LIBRARIES TARGET...) adds one GoogleTest program.
function(autoscan_test name)
  if(NOT BUILD_TESTING)
    return()
  endif()
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gmock_main)
  autoscan_optimize(${name} test)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES 
    PROPERTIES TIMEOUT 900 ENVIRONMENT RC_PARAMS=seed=1)
endfunction()

# autoscan_pytest(FILE) adds a file of Python tests. They need Debian's python3-* packages.
function(autoscan_pytest file)
  if(NOT BUILD_TESTING)
    return()
  endif()
  find_program(TEST_PYTHON python3 HINTS /usr/bin)
  add_test(NAME ${file}
    COMMAND "${TEST_PYTHON}" -B -m pytest -q -p no:cacheprovider "${CMAKE_CURRENT_SOURCE_DIR}/${file}")
  set_tests_properties(${file} PROPERTIES
    ENVIRONMENT "AUTOSCAN_BUILD=${PROJECT_BINARY_DIR}" TIMEOUT 900)
endfunction()

# autoscan_bench(NAME SOURCES FILE... LIBRARIES TARGET...) adds one Google Benchmark program.
function(autoscan_bench name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} benchmark::benchmark_main)
  # A benchmark times the autoscan program, not its own code.
  autoscan_optimize(${name} test)
endfunction()

# autoscan_fuzzer(NAME LIBRARY) adds a libFuzzer program from NAME.cc. Only the preset "fuzz" links
# it; the others compile it, so that it cannot rot.
function(autoscan_fuzzer name library)
  if(AUTOSCAN_FUZZ)
    add_executable(${name} ${name}.cc)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  elseif(BUILD_TESTING)
    add_library(${name} OBJECT ${name}.cc)
  else()
    return()
  endif()
  target_link_libraries(${name} PRIVATE ${library})
endfunction()
