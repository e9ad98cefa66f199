find_package(OpenCL)
find_path(OPENCL_HPP_INCLUDE_DIR CL/opencl.hpp)
if(NOT OpenCL_FOUND OR NOT OPENCL_HPP_INCLUDE_DIR)
  message(STATUS "The OpenCL loader or CL/opencl.hpp is missing, so the opencl backend is left out")
  return()
endif()

autoscan_backend(opencl
  binding.cc
  bound_kernels.cc
  device.cc
  device_buffer.cc
  elementwise.cc
  index_plan.cc
  kernel_launch.cc
  opencl_adapter.cc
  operators.cc
  reduce.cc
  window.cc
)
# The files are concatenated into one program in this order.
autoscan_embed(autoscan_opencl GetOpenClSources
  memory.cl functions.cl elementwise.cl image.cl tiled_matmul.cl reduce.cl window.cl)
target_link_libraries(autoscan_opencl PRIVATE backends_lowering OpenCL::OpenCL)
target_include_directories(autoscan_opencl SYSTEM PRIVATE "${OPENCL_HPP_INCLUDE_DIR}")
target_compile_definitions(autoscan_opencl PRIVATE
  CL_HPP_ENABLE_EXCEPTIONS CL_HPP_MINIMUM_OPENCL_VERSION=120 CL_HPP_TARGET_OPENCL_VERSION=120)
