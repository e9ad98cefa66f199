find_package(pugixml REQUIRED)

# A directory may include only the directories listed before it. ci/lint checks this.
add_subdirectory(model)
add_subdirectory(analysis)
add_subdirectory(writers)
