cmake_minimum_required(VERSION 4.4)
project(autoscan VERSION 0.1.0 LANGUAGES C CXX)

# GCC 16 is the primary compiler. GPU hosts have GCC 13. Clang lints and fuzzes.
if(NOT (CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
   AND NOT (CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 22))
  message(FATAL_ERROR
    "autoscan requires GCC 13 or later, or Clang 22 or later, but ${CMAKE_CXX_COMPILER} is "
    "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}. "
    "Set CXX to a newer compiler and delete ${PROJECT_BINARY_DIR}/CMakeCache.txt.")
endif()

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

option(BUILD_TESTING "Build the tests and benchmarks" ON)

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # ccache caches users of a precompiled header only with this setting.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros "${CCACHE}")
endif()

# Fused multiply-adds that the source does not ask for would make generated data and error bounds
# depend on the compiler. Nothing reads floating-point flags or errno, which keep loops scalar.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffp-contract=off
  -fno-trapping-math -fno-math-errno)
# Executables get -fPIC too, not -fPIE, so that they can share the precompiled headers.
add_compile_options(-fPIC)
include_directories("${PROJECT_SOURCE_DIR}")
add_compile_definitions(AUTOSCAN_VERSION="${PROJECT_VERSION}")

find_package(CLI11 REQUIRED)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(fmt REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED)
find_package(rapidcheck REQUIRED)
find_package(Threads REQUIRED)

include(cmake/Embed.cmake)
include(cmake/Libraries.cmake)
include(cmake/Testing.cmake)

# The program and its backends, without the tests.
add_custom_target(product)

add_subdirectory(ops)
if(AUTOSCAN_FUZZ)
  return()
endif()
add_subdirectory(reference)
add_subdirectory(backends)
add_subdirectory(reports)
add_subdirectory(harness)
add_subdirectory(examples)
include(cmake/Package.cmake)
