// The settings that the parent process and every worker must agree on.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "harness/spec/spec_registry.h"

namespace autoscan {

// Files are held as text, so that editing one during a scan has no effect.
struct ScanConfig {
  std::filesystem::path program;  // The executable that workers are started from.
  uint64_t seed = 0;
  std::vector<SourceFile> specs;
  SourceFile config;      // autoscan.json
  SourceFile known;       // The known-divergence rules.
  std::string reference;  // The backend that replaces the built-in reference, or "".
  std::string where;
  bool strict = false;
  std::map<std::string, std::string> model_conditions;  // By operator, from --model.
  double timeout = 20;                                  // In seconds.
  bool verbose = false;
};

// A relative path in a config file is relative to the directory of that file.
inline std::string ResolveConfigRelativePath(const std::string& config_path,
                                             const std::string& path) {
  return std::filesystem::path(config_path).parent_path() / path;
}

}  // namespace autoscan
