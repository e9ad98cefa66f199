autoscan_library(ops_onnx
  HOT_SOURCES
    onnx_model.cc
    onnx_proto.cc
    onnx_suite.cc
    onnx_writer.cc
  LIBRARIES ops_json onnx_proto)
autoscan_test(ops_onnx_test
  SOURCES
    onnx_model_test.cc
  LIBRARIES ops_onnx)
