# autoscan_backend(NAME SOURCE...) builds a backend in the directory that the program searches.
function(autoscan_backend name)
  add_library(autoscan_${name} MODULE ${ARGN})
  autoscan_optimize(autoscan_${name} hot)
  target_link_libraries(autoscan_${name} PRIVATE backends_adapter)
  # The adapter library defines the entry point, and no backend source refers to it.
  target_link_options(autoscan_${name} PRIVATE LINKER:--undefined=autoscan_backend_entry)
  add_dependencies(product autoscan_${name})
  set_target_properties(autoscan_${name} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/backends" INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS autoscan_${name} DESTINATION lib/autoscan/backends)
endfunction()

# A directory may include only the directories listed before it. ci/lint checks this.
add_subdirectory(adapter)
add_subdirectory(lowering)
add_subdirectory(x86)
add_subdirectory(onednn)
add_subdirectory(opencl)
add_subdirectory(onnxruntime)
add_subdirectory(pipe)
if(BUILD_TESTING)
  add_subdirectory(planted)
endif()
