# autoscan_embed(TARGET FUNCTION FILE...) compiles text files into TARGET. It defines FUNCTION, which
# TARGET declares, to return the files as EmbeddedFile values (ops/base/embedded_file.h).
function(autoscan_embed target function)
  set(initializers "")
  foreach(file IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH file)
    cmake_path(RELATIVE_PATH file BASE_DIRECTORY "${PROJECT_SOURCE_DIR}" OUTPUT_VARIABLE name)
    file(READ "${file}" text)
    string(APPEND initializers "      {\"${name}\", R\"embedded(${text})embedded\"},\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}")
  endforeach()
  set(source "${CMAKE_CURRENT_BINARY_DIR}/${function}.cc")
  file(CONFIGURE OUTPUT "${source}" @ONLY CONTENT [[
#include "ops/base/embedded_file.h"

namespace autoscan {

std::vector<EmbeddedFile> @function@() {
  return {
@initializers@  };
}

}  // namespace autoscan
]])
  target_sources(${target} PRIVATE "${source}")
endfunction()
