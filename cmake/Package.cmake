# The install rules, the .deb and the archive. The program, its backends and its CMake package are
# installed in lib/autoscan, with the same layout as in the build directory. bin/ holds a symbolic link
# to the program.
add_library(autoscan_backend INTERFACE)
target_include_directories(autoscan_backend INTERFACE
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/backends>" $<INSTALL_INTERFACE:include>)
set_target_properties(autoscan_backend PROPERTIES EXPORT_NAME backend)
install(TARGETS autoscan autoscan_backend EXPORT autoscanTargets DESTINATION lib/autoscan)
install(FILES backends/autoscan_backend.h backends/autoscan_plugin.h DESTINATION include)

include(CMakePackageConfigHelpers)
set(config_directory "${PROJECT_BINARY_DIR}/cmake")
configure_file(cmake/autoscanConfig.cmake "${config_directory}/autoscanConfig.cmake" COPYONLY)
write_basic_package_version_file("${config_directory}/autoscanConfigVersion.cmake"
  COMPATIBILITY SameMinorVersion)
export(EXPORT autoscanTargets NAMESPACE autoscan:: FILE "${config_directory}/autoscanTargets.cmake")
install(EXPORT autoscanTargets NAMESPACE autoscan:: DESTINATION lib/autoscan/cmake)
install(FILES cmake/autoscanConfig.cmake "${config_directory}/autoscanConfigVersion.cmake"
  DESTINATION lib/autoscan/cmake)

set(generated_directory "${PROJECT_BINARY_DIR}/package")
file(CONFIGURE OUTPUT "${generated_directory}/autoscan.pc" @ONLY CONTENT [[
prefix=${pcfiledir}/../..

Name: autoscan
Description: The interface between autoscan and a backend
Version: @PROJECT_VERSION@
Cflags: -I${prefix}/include
]])
file(MAKE_DIRECTORY "${generated_directory}/bin")
file(CREATE_LINK ../lib/autoscan/autoscan "${generated_directory}/bin/autoscan" SYMBOLIC)
add_custom_command(OUTPUT "${generated_directory}/autoscan.1" "${generated_directory}/completion"
  DEPENDS autoscan
  COMMAND autoscan manual > "${generated_directory}/autoscan.1"
  COMMAND autoscan completion > "${generated_directory}/completion")
add_custom_target(manual ALL DEPENDS "${generated_directory}/autoscan.1")
add_dependencies(product manual)
install(DIRECTORY "${generated_directory}/bin" DESTINATION .)
install(FILES "${generated_directory}/autoscan.pc" DESTINATION share/pkgconfig)
install(FILES "${generated_directory}/autoscan.1" DESTINATION share/man/man1)
install(FILES "${generated_directory}/completion"
  DESTINATION share/bash-completion/completions RENAME autoscan)
install(FILES ci/known.json reports/report.schema.json specs/spec.schema.json DESTINATION share/autoscan)
install(DIRECTORY examples python DESTINATION share/autoscan
  REGEX "_test[.]py$|__pycache__|egg-info|/build$" EXCLUDE)
install(DIRECTORY docs DESTINATION share/doc/autoscan)
install(FILES README.md CHANGELOG.md DESTINATION share/doc/autoscan)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_DIRECTORY "${CMAKE_BINARY_DIR}")
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The autoscan project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Conformance and fuzz testing for tensor operators")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "pocl-opencl-icd | opencl-icd")
include(CPack)
