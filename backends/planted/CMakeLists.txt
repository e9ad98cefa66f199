add_library(planted MODULE control_faults.cc geometry_faults.cc memory_faults.cc numeric_faults.cc
  intercepted_call.cc planted.cc)
target_link_libraries(planted PRIVATE backends_adapter ${CMAKE_DL_LIBS})
target_compile_definitions(planted PRIVATE AUTOSCAN_X86_LIBRARY="$<TARGET_FILE:autoscan_x86>")
autoscan_optimize(planted cold)
add_dependencies(planted autoscan_x86)
