autoscan_library(harness_worker
  SOURCES
    backend.cc
    closing_runner.cc
    exit_diagnosis.cc
    fatal_signals.cc
    file_descriptor.cc
    fork_server.cc
    process.cc
    protocol.cc
    reference_backend.cc
    watchdog.cc
    worker_client.cc
    worker_log.cc
    worker_main.cc
  HOT_SOURCES
    worker_server.cc
  LIBRARIES harness_compare harness_execute Threads::Threads)
autoscan_test(harness_worker_test
  SOURCES
    protocol_test.cc
  LIBRARIES harness_worker rapidcheck)
