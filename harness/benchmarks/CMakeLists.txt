autoscan_bench(harness_bench
  SOURCES accept_bench.cc benchdnn_bench.cc benchmark_cases.cc kernel_bench.cc planted_backend.cc
    planted_bench.cc scan_bench.cc triage_bench.cc
  LIBRARIES cli_fixture harness_cli)

find_package(OpenCL)
find_library(CLBLAST_LIBRARY clblast)
if(OpenCL_FOUND AND CLBLAST_LIBRARY)
  autoscan_bench(gpu_bench SOURCES gpu_bench.cc
    LIBRARIES cli_fixture harness_cli OpenCL::OpenCL "${CLBLAST_LIBRARY}")
  target_compile_definitions(gpu_bench PRIVATE
    CL_HPP_ENABLE_EXCEPTIONS CL_HPP_MINIMUM_OPENCL_VERSION=120 CL_HPP_TARGET_OPENCL_VERSION=120)
endif()
