autoscan_backend(pipe child_process.cc pipe_adapter.cc process_group.cc)
target_link_libraries(autoscan_pipe PRIVATE ops_onnx)
