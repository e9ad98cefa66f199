find_package(hwy)
find_package(OpenMP REQUIRED COMPONENTS CXX)
if(NOT hwy_FOUND)
  message(STATUS "Highway is missing, so the x86 backend is left out")
  return()
endif()

autoscan_backend(x86
  dense_tensors.cc
  elementwise.cc
  filter.cc
  kernels.cc
  linear.cc
  map_kernels.cc
  movement.cc
  reduce.cc
  resample.cc
  window.cc
  x86_adapter.cc
)
target_link_libraries(autoscan_x86 PRIVATE backends_lowering hwy::hwy OpenMP::OpenMP_CXX)
# The precompiled header is built without OpenMP.
set_target_properties(autoscan_x86 PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
target_compile_definitions(autoscan_x86 PRIVATE HWY_DISABLED_TARGETS=HWY_SSSE3)
