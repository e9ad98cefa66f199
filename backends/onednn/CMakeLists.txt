# Found without its CMake package, which on Debian asks for OpenCL too. To build against another
# oneDNN, give its prefix as DNNL_ROOT.
find_path(DNNL_INCLUDE_DIR oneapi/dnnl/dnnl.hpp HINTS "${DNNL_ROOT}/include")
find_library(DNNL_LIBRARY dnnl HINTS "${DNNL_ROOT}/lib")
if(NOT DNNL_INCLUDE_DIR OR NOT DNNL_LIBRARY)
  message(STATUS "oneDNN is missing, so the onednn backend is left out")
  return()
endif()

autoscan_backend(onednn
  elementwise.cc
  execute.cc
  linear.cc
  memory_descriptors.cc
  movement.cc
  normalize.cc
  onednn_adapter.cc
  post_ops.cc
  primitive_factory.cc
  product_operands.cc
  window.cc
)
target_include_directories(autoscan_onednn SYSTEM PRIVATE "${DNNL_INCLUDE_DIR}")
target_link_libraries(autoscan_onednn PRIVATE "${DNNL_LIBRARY}")
