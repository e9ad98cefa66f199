autoscan_library(reference_bounds
  HOT_SOURCES
    sums.cc
  LIBRARIES ops_definitions)
# At -O0, fmt's `#pragma GCC optimize` leaves __OPTIMIZE__ defined after the precompiled header.
# <xmmintrin.h> then selects a _mm_prefetch, used by Eigen, that compiles only with optimization.
if(NOT CMAKE_BUILD_TYPE MATCHES "Rel")
  set_source_files_properties(sums.cc PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
endif()
autoscan_test(reference_bounds_test
  SOURCES
    bounded_test.cc
  LIBRARIES rapidcheck reference_bounds)
