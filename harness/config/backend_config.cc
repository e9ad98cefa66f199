#include "harness/config/backend_config.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "ops/base/error.h"
#include "ops/base/names.h"

namespace autoscan {
namespace {

// The parts keep their quotes, and lose surrounding spaces.
std::vector<std::string_view> SplitOutsideQuotes(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  size_t start = 0;
  for (size_t i = 0; i <= text.size(); ++i) {
    if (i == text.size() || text[i] == separator) {
      std::string_view part = text.substr(start, i - start);
      while (part.starts_with(' ')) part.remove_prefix(1);
      while (part.ends_with(' ')) part.remove_suffix(1);
      parts.push_back(part);
      start = i + 1;
    } else if (text[i] == '"' || text[i] == '\'') {
      i = text.find(text[i], i + 1);
      if (i == std::string_view::npos) throw InputError("unterminated quote in {}", text);
    }
  }
  return parts;
}

std::string RemoveQuotes(std::string_view text) {
  const bool is_quoted =
      text.size() > 1 && (text[0] == '"' || text[0] == '\'') && text.back() == text[0];
  return std::string(is_quoted ? text.substr(1, text.size() - 2) : text);
}

// A name that starts with a quote may consist of several quoted parts, as in a shell, so that it
// can contain both kinds of quotes. The quotes in `text` are balanced.
std::string UnquoteName(std::string_view text) {
  std::string name;
  while (text.starts_with('"') || text.starts_with('\'')) {
    const size_t end = text.find(text[0], 1);
    name += text.substr(1, end - 1);
    text.remove_prefix(end + 1);
  }
  return name.append(text);
}

std::string QuoteName(const std::string& name) {
  if (name.find_first_of(",:'\"") == std::string::npos && !name.starts_with(' ')) return name;
  std::string quoted = "'";
  for (const char c : name) quoted += c == '\'' ? R"('"'"')" : std::string(1, c);
  return quoted + "'";
}

BackendConfig ParseBackendConfig(std::string_view text, const BackendAliases& aliases) {
  const std::vector<std::string_view> parts = SplitOutsideQuotes(text, ':');
  BackendConfig backend_config{std::string(text), UnquoteName(parts[0])};
  if (const auto alias = aliases.find(backend_config.name); alias != aliases.end()) {
    backend_config =
        ParseBackendConfig(alias->second + std::string(text.substr(parts[0].size())), {});
    backend_config.label = text;
    return backend_config;
  }
  if (!backend_config.is_plugin()) {
    Names names = GetNames(GetBuiltInBackends());
    names.push_back(kReferenceName);
    for (const auto& entry : aliases) names.push_back(entry.first);
    const auto found = FindName(backend_config.name, names);
    if (!found) {
      throw InputError("{} (a plugin is named by its path: ./libmine.so)",
                       FormatUnknownName("backend", backend_config.name, names));
    }
    if (*found > GetBuiltInBackends().size())
      return ParseBackendConfig(std::string(names[*found]).append(text.substr(parts[0].size())),
                                aliases);
    backend_config.name = names[*found];
    backend_config.label.replace(0, parts[0].size(), backend_config.name);
  }
  for (const std::string_view option : std::span(parts).subspan(1)) {
    const size_t equals = option.find('=');
    if (equals == 0 || equals == std::string_view::npos) {
      throw InputError("option \"{}\" in {} must have the form NAME=VALUE", option, text);
    }
    std::string_view name = option.substr(0, equals);
    const bool is_variable = name.starts_with("env.");
    if (is_variable) name.remove_prefix(4);
    if (!(is_variable ? backend_config.environment : backend_config.options)
             .emplace(name, RemoveQuotes(option.substr(equals + 1)))
             .second) {
      throw InputError("option {} is given twice in {}", name, text);
    }
  }
  // ResolvePreloads inspects this library before a worker starts, so the parent needs its default.
  if (backend_config.name == "onnxruntime")
    backend_config.default_options = {{"library", AUTOSCAN_ONNXRUNTIME_LIBRARY}};
  return backend_config;
}

}  // namespace

std::map<std::string, std::string> BackendConfig::GetAllOptions() const {
  std::map<std::string, std::string> all_options = options;
  all_options.insert(default_options.begin(), default_options.end());
  return all_options;
}

bool BackendConfig::Matches(const BackendConfig& pattern) const {
  // Only file names are compared, so that a rule also applies to another build of the backend.
  return GetLibraryPath(*this, "").filename() == GetLibraryPath(pattern, "").filename() &&
         std::ranges::includes(options, pattern.options) &&
         std::ranges::includes(environment, pattern.environment);
}

const std::vector<BuiltInBackend>& GetBuiltInBackends() {
  static const std::vector<BuiltInBackend> kBackends = {
      {"x86", "libhwy-dev"},
      {"onednn", "libdnnl-dev"},
      {"opencl", "ocl-icd-opencl-dev opencl-clhpp-headers pocl-opencl-icd"},
      {"onnxruntime", "conda-forge's onnxruntime-cpp, name its prefix to CMake as ONNXRUNTIME_ROOT",
       false},
      {"pipe", "all of autoscan", false}};
  return kBackends;
}

std::vector<BackendConfig> ParseBackendConfigs(std::string_view list,
                                               const BackendAliases& aliases) {
  std::vector<BackendConfig> backend_configs;
  for (const std::string_view text : SplitOutsideQuotes(list, ',')) {
    BackendConfig backend_config = ParseBackendConfig(text, aliases);
    if (std::ranges::contains(backend_configs, backend_config.label, &BackendConfig::label)) {
      throw InputError("backend {} is listed twice", backend_config.label);
    }
    backend_configs.push_back(std::move(backend_config));
  }
  return backend_configs;
}

std::string ResolvePluginPaths(std::string_view list, const std::filesystem::path& directory) {
  std::vector<std::string> items;
  for (const std::string_view text : SplitOutsideQuotes(list, ',')) {
    const std::string_view quoted_name = SplitOutsideQuotes(text, ':')[0];
    const std::string name = UnquoteName(quoted_name);
    items.push_back(name.starts_with('.')
                        ? QuoteName(directory / name).append(text.substr(quoted_name.size()))
                        : std::string(text));
  }
  return fmt::format("{}", fmt::join(items, ","));
}

std::filesystem::path GetExecutablePath() {
  return std::filesystem::read_symlink("/proc/self/exe");
}

std::filesystem::path GetLibraryPath(const BackendConfig& backend_config,
                                     const std::filesystem::path& program) {
  if (backend_config.is_plugin()) return std::filesystem::absolute(backend_config.name);
  return program.parent_path() / "backends" / fmt::format("libautoscan_{}.so", backend_config.name);
}

}  // namespace autoscan
