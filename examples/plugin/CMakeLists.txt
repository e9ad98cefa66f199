cmake_minimum_required(VERSION 3.20)
project(rms_norm CXX)
set(CMAKE_CXX_STANDARD 17)

find_package(autoscan REQUIRED)
autoscan_add_backend(faulty rms_norm.cc)
autoscan_add_backend(mended rms_norm.cc)
target_compile_definitions(mended PRIVATE MENDED)

enable_testing()
autoscan_add_scan(faulty BACKEND faulty)
autoscan_add_scan(mended BACKEND mended)
