// The JSON serialization of cases and tensors.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string_view>

#include "ops/graph/case.h"
#include "ops/json/json_cursor.h"

namespace autoscan {

enum class DataEncoding : uint8_t {
  kText,    // Lists of numbers, for files.
  kBinary,  // Raw bytes, for CBOR between processes.
};

Json ToJson(const Tensor& tensor, DataEncoding encoding = DataEncoding::kText);
Json ToJson(const Case& test_case, DataEncoding encoding = DataEncoding::kText);

// Serializes `attribute` for another program: a real stays a JSON real, with every digit of its
// double value.
Json ToFullPrecisionJson(const Value& attribute);

// These throw InputError. ReadCase returns a resolved case.
LayoutKinds ReadLayoutKinds(const JsonCursor& names);
Tensor ReadTensor(const JsonCursor& cursor);
std::string ReadFindingId(const JsonCursor& cursor);  // The id must be usable as a file name.
Case ReadCase(const JsonCursor& cursor);

// Calls `on_case` for each case in `text`, which contains one case, a list of cases, or one case
// per line. `source` is the file name for error messages.
void ReadCases(std::string_view text, const std::string& source,
               const std::function<void(Case)>& on_case);

}  // namespace autoscan
