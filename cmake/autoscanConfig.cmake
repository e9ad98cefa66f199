# find_package(autoscan) defines the targets autoscan::backend (the headers) and autoscan::autoscan
# (the program), and the two functions below.
include("${CMAKE_CURRENT_LIST_DIR}/autoscanTargets.cmake")

# autoscan_add_backend(NAME SOURCE...) builds a plugin, libNAME.so.
function(autoscan_add_backend name)
  add_library(${name} MODULE ${ARGN})
  target_link_libraries(${name} PRIVATE autoscan::backend)
endfunction()

# autoscan_add_scan(NAME BACKEND TARGET|BACKENDS [OPS OP...] [SEED S] [ARGS ARGUMENT...]) registers
# a scan as a CTest test. BACKEND is a plugin's target or a value of --backends. The scan runs in the
# source directory, so that it reads the autoscan.json there, and writes its report to the subdirectory
# NAME of the build directory. SEED defaults to 1, so that the test is deterministic.
function(autoscan_add_scan name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "BACKEND;SEED" "OPS;ARGS")
  if(NOT arg_BACKEND OR arg_UNPARSED_ARGUMENTS)
    list(JOIN ARGN " " arguments)
    message(FATAL_ERROR
      "autoscan_add_scan(${name}) requires BACKEND and accepts OPS, SEED and ARGS; got \"${arguments}\"")
  endif()
  if(TARGET "${arg_BACKEND}")
    set(arg_BACKEND "\"$<TARGET_FILE:${arg_BACKEND}>\"")
  endif()
  if(NOT DEFINED arg_SEED)
    set(arg_SEED 1)
  endif()
  if(arg_OPS)
    list(JOIN arg_OPS , ops)
    list(APPEND arg_ARGS --ops "${ops}")
  endif()
  add_test(NAME ${name} WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMAND autoscan::autoscan run --backends "${arg_BACKEND}" --seed ${arg_SEED}
      --out "${CMAKE_CURRENT_BINARY_DIR}/${name}" ${arg_ARGS})
endfunction()
