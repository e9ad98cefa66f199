#include "harness/config/cpu_features.h"

#include <algorithm>
#include <fstream>
#include <string>

namespace autoscan {

bool HasCpuFeature(std::string_view name) {
  static const std::string kFlagsLine = [] {
    std::ifstream file("/proc/cpuinfo");
    std::string line;
    while (std::getline(file, line) && !line.starts_with("flags")) continue;
    return line + ' ';
  }();
  return kFlagsLine.contains(' ' + std::string(name) + ' ');
}

const Names& ListCpuFeatureNames() {
  static const Names kNames = {
      "sse4_1",      "sse4_2",   "avx",      "avx2",     "fma",        "f16c",        "avx_vnni",
      "avx512f",     "avx512bw", "avx512dq", "avx512vl", "avx512vbmi", "avx512_vnni", "avx512_bf16",
      "avx512_fp16", "amx_tile", "amx_int8", "amx_bf16", "amx_fp16"};
  return kNames;
}

}  // namespace autoscan
