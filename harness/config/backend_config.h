// A backend with its options, parsed from --backends.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace autoscan {

struct BackendConfig {
  std::string label;  // As the user wrote it: "x86:isa=avx2".
  std::string name;   // "x86", or a plugin's path.
  std::map<std::string, std::string> options;
  std::map<std::string, std::string> environment;
  std::map<std::string, std::string> default_options;  // Used for the options that `options` omits.
  std::string preload;                                 // The value of LD_PRELOAD for its workers.

  std::map<std::string, std::string> GetAllOptions() const;
  bool is_plugin() const { return name.find('/') != std::string::npos || name.ends_with(".so"); }
  // Whether `pattern` names the same library, with a subset of these options and environment
  // variables.
  bool Matches(const BackendConfig& pattern) const;
};

struct BuiltInBackend {
  std::string_view name;
  std::string_view packages;  // The packages that are required to build it.
  bool is_default = true;
};

const std::vector<BuiltInBackend>& GetBuiltInBackends();

// The name of the built-in reference. Only `eval` and `onnx-suite` run it as a backend.
inline constexpr std::string_view kReferenceName = "reference";

// The "variants" of autoscan.json: each alias, and the backend text that it expands to.
using BackendAliases = std::map<std::string, std::string>;

// Parses a list such as "x86:isa=avx2,./mine.so:path='a,b'". Throws InputError.
std::vector<BackendConfig> ParseBackendConfigs(std::string_view list,
                                               const BackendAliases& aliases = {});

// Returns the backend list `list` with each plugin path that starts with a dot made relative to
// `directory`. The paths are quoted, so that ParseBackendConfigs reads `directory` literally.
std::string ResolvePluginPaths(std::string_view list, const std::filesystem::path& directory);

// Built-in backends are in the directory "backends" next to this executable.
std::filesystem::path GetExecutablePath();
std::filesystem::path GetLibraryPath(const BackendConfig& backend_config,
                                     const std::filesystem::path& program);

}  // namespace autoscan
