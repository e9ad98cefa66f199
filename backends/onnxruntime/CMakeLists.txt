# Only the header is needed to build. The library that is found here is the one that is loaded
# unless onnxruntime:library= names another.
set(prefixes "${ONNXRUNTIME_ROOT}" "${PROJECT_SOURCE_DIR}/build-onnxruntime")
find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_c_api.h HINTS ${prefixes}
  PATH_SUFFIXES include include/onnxruntime include/onnxruntime/core/session)
find_library(ONNXRUNTIME_LIBRARY onnxruntime HINTS ${prefixes} PATH_SUFFIXES lib)
if(NOT ONNXRUNTIME_INCLUDE_DIR)
  message(STATUS "ONNX Runtime is missing, so the onnxruntime backend is left out")
  return()
endif()

autoscan_backend(onnxruntime onnxruntime_adapter.cc runtime.cc)
target_include_directories(autoscan_onnxruntime SYSTEM PRIVATE "${ONNXRUNTIME_INCLUDE_DIR}")
target_link_libraries(autoscan_onnxruntime PRIVATE ops_onnx ${CMAKE_DL_LIBS})
