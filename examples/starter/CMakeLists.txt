cmake_minimum_required(VERSION 3.20)
project(mine CXX)
set(CMAKE_CXX_STANDARD 17)

find_package(autoscan REQUIRED)
autoscan_add_backend(mine backend.cc)

enable_testing()
autoscan_add_scan(scan BACKEND mine)
