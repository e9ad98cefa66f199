autoscan_library(ops_tensor
  HOT_SOURCES
    dtype.cc
    fill.cc
    layout.cc
    shape.cc
    tensor.cc
  LIBRARIES ops_base Eigen3::Eigen)
autoscan_test(ops_tensor_test
  SOURCES
    dtype_test.cc
    fill_test.cc
    layout_test.cc
  LIBRARIES ops_json rapidcheck)
