// The `doctor` and `new-backend` commands, which help with setting up.
#include <fmt/format.h>
#include <unistd.h>

#include <sstream>

#include "harness/cli/commands.h"
#include "harness/worker/backend.h"
#include "ops/base/embedded_file.h"
#include "reports/model/text.h"
#include "reports/writers/report_directory.h"

namespace autoscan {

std::vector<EmbeddedFile> GetStarterFiles();

namespace {

namespace fs = std::filesystem;

void PrintStatusLine(bool is_found, std::string_view name, const std::string& text) {
  fmt::print("  {:<9}{:<13}{}\n", is_found ? "found" : "missing", name, SanitizeText(text));
}

// Returns "" if `program` is not in any directory of PATH.
std::string FindExecutable(const char* program) {
  const char* path = std::getenv("PATH");
  std::istringstream directories(path == nullptr ? "" : path);
  for (std::string directory; std::getline(directories, directory, ':');) {
    if (access((fs::path(directory) / program).c_str(), X_OK) == 0)
      return fs::path(directory) / program;
  }
  return "";
}

// Opens the backend `name`, prints its status, and returns true if it is available.
bool ProbeBackend(const ScanContext& context, const std::string& name) {
  try {
    const Backend backend(context,
                          ParseBackendConfigs(name, context.rule_names().backend_aliases)[0]);
    PrintStatusLine(true, name, backend.capabilities().description);
    return true;
  } catch (const ScanError& error) {
    PrintStatusLine(false, name, error.what());
    return false;
  }
}

fs::path GetCmakePackageDirectory() { return GetExecutablePath().parent_path() / "cmake"; }

}  // namespace

ExitStatus RunDoctorCommand(const Arguments& arguments) {
  const ScanContext context(MakeScanConfig(arguments));
  fmt::print("autoscan {} at {}, with {}\nBackends\n", AUTOSCAN_VERSION,
             SanitizeText(GetExecutablePath().string()),
             FormatCount(GetJobCount(arguments), "core"));
  bool has_backend = false;
  for (const BuiltInBackend& backend : GetBuiltInBackends()) {
    if (backend.name != "pipe") has_backend |= ProbeBackend(context, std::string(backend.name));
  }
  for (const auto& variant : context.rule_names().backend_aliases)
    has_backend |= ProbeBackend(context, variant.first);
  fmt::print("For your own kernels\n");
  const bool has_package = exists(GetCmakePackageDirectory() / "autoscanConfig.cmake");
  PrintStatusLine(has_package, "headers",
                  has_package
                      ? "find_package(autoscan) is in " + GetCmakePackageDirectory().string()
                      : "reinstall autoscan");
  for (const auto& [program, advice] :
       {std::pair{"c++", "g++, to build a plugin"},
        {"cmake", "cmake, to build a plugin"},
        {"python3", "python3, for the pipe backend's module"},
        {"gdb", "gdb, for replay --in-process"},
        {"valgrind", "valgrind, for replay --in-process"},
        {"oclgrind", "oclgrind, to check OpenCL's memory accesses"}}) {
    const std::string path = FindExecutable(program);
    PrintStatusLine(!path.empty(), program, path.empty() ? std::string("install ") + advice : path);
  }
  if (!has_backend) throw ScanError("no backend is available");
  return kExitSuccess;
}

ExitStatus RunNewBackendCommand(const Arguments& arguments) {
  const fs::path directory = arguments.operands[0];
  if (exists(directory) && !fs::is_empty(directory))
    throw InputError("{} exists and is not empty; choose a new or empty directory",
                     directory.string());
  fs::create_directories(directory);
  for (const EmbeddedFile& file : GetStarterFiles()) {
    std::string text(file.text);
    const std::string find_package_call = "find_package(autoscan REQUIRED";
    if (const size_t position = text.find(find_package_call); position != std::string::npos)
      text.insert(position + find_package_call.size(),
                  fmt::format(" PATHS [==[{}]==]", GetCmakePackageDirectory().string()));
    ReplaceFile(directory / fs::path(file.name).filename(), text);
  }
  fmt::print(
      "Put your kernel in {}, and then:\n  {}\n  cmake -B build && cmake --build build\n  autoscan "
      "run --backends build/libmine.so\n",
      SanitizeText((directory / "backend.cc").string()),
      SanitizeText(FormatShellCommand({"cd", directory})));
  return kExitSuccess;
}

}  // namespace autoscan
