# The optimization levels, their precompiled headers, and the function that defines a library.

# Code that runs for every case is "hot" and gets the build type's optimization. Other product code
# is "cold": -O1 halves its compile time. Optimizing test code takes longer than running it.
set(autoscan_hot_options "")
set(autoscan_cold_options $<$<CONFIG:Release>:-O1>)
set(autoscan_test_options -O0)

# A precompiled header is valid only for the options that it was built with, so each level has one.
function(autoscan_precompiled_header level)
  file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/empty.cc" CONTENT "")
  add_library(precompiled_${level} OBJECT EXCLUDE_FROM_ALL "${PROJECT_BINARY_DIR}/empty.cc")
  target_compile_options(precompiled_${level} PRIVATE ${autoscan_${level}_options})
  target_link_libraries(precompiled_${level} PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
  target_precompile_headers(precompiled_${level} PRIVATE "${PROJECT_SOURCE_DIR}/cmake/precompiled.h" ${ARGN})
endfunction()
autoscan_precompiled_header(hot)
# Every user of a precompiled header instantiates its templates, which takes over a second for these.
# Most cold and test sources include them anyway, and most hot ones do not.
set(autoscan_expensive_headers <chrono> <filesystem> <mutex> <nlohmann/json.hpp>)
autoscan_precompiled_header(cold ${autoscan_expensive_headers})

# autoscan_optimize(TARGET hot|cold|test)
function(autoscan_optimize target level)
  target_compile_options(${target} PRIVATE ${autoscan_${level}_options})
  target_precompile_headers(${target} REUSE_FROM precompiled_${level})
endfunction()

# autoscan_library(NAME [SOURCES FILE...] [HOT_SOURCES FILE...] LIBRARIES TARGET...) defines the
# library of one directory. Each source is listed once, so a missing hot source is an error.
function(autoscan_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;HOT_SOURCES;LIBRARIES")
  add_library(${name} STATIC ${arg_SOURCES})
  autoscan_optimize(${name} cold)
  target_link_libraries(${name} PUBLIC ${arg_LIBRARIES})
  if(arg_HOT_SOURCES)
    add_library(${name}_hot OBJECT ${arg_HOT_SOURCES})
    autoscan_optimize(${name}_hot hot)
    target_link_libraries(${name}_hot PRIVATE ${arg_LIBRARIES})
    target_sources(${name} PRIVATE $<TARGET_OBJECTS:${name}_hot>)
  endif()
endfunction()
