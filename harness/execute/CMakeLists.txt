autoscan_library(harness_execute
  SOURCES
    abi.cc
    fork_guard.cc
    plugin.cc
  HOT_SOURCES
    backend_call.cc
    executor.cc
    guarded_memory.cc
    guarded_tensor.cc
  LIBRARIES harness_config)
autoscan_test(harness_execute_test
  SOURCES
    guarded_memory_test.cc
  LIBRARIES harness_execute)
