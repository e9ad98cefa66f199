autoscan_library(ops_expression
  HOT_SOURCES
    compared_literals.cc
    expression.cc
    expression_builtins.cc
    expression_parser.cc
    value.cc
  LIBRARIES ops_tensor)
autoscan_test(ops_expression_test
  SOURCES
    expression_test.cc
  LIBRARIES ops_json rapidcheck)
