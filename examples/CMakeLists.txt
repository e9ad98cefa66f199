# Each example is a separate project, which examples_test.py builds against the installed package.
# This target only compiles the sources, so that the project's warnings and clang-tidy cover them.
if(BUILD_TESTING)
  add_library(examples OBJECT plugin/rms_norm.cc starter/backend.cc)
  target_include_directories(examples PRIVATE "${PROJECT_SOURCE_DIR}/backends")
endif()
autoscan_pytest(examples_test.py)
