autoscan_library(ops_json
  HOT_SOURCES
    case_reader.cc
    case_writer.cc
    json_cursor.cc
    json_extensions.cc
    json_parser.cc
  LIBRARIES ops_condition nlohmann_json::nlohmann_json)
autoscan_fuzzer(case_fuzz ops_json)
autoscan_test(ops_json_test
  SOURCES
    case_json_test.cc
    case_round_trip_test.cc
  LIBRARIES ops_json rapidcheck)
