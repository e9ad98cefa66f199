#include "harness/config/preload.h"

#include <dlfcn.h>

#include <array>
#include <cstdio>
#include <memory>
#include <stdexcept>

#include "reports/model/text.h"

namespace autoscan {
namespace {

// The paths that the dynamic loader resolves. It prints each as "NAME => PATH (ADDRESS)".
std::vector<std::string> ListDependencies(const BackendConfig& backend_config,
                                          const std::string& library) {
  std::vector<std::string> command = {"env"};
  for (const auto& [name, value] : backend_config.environment)
    command.push_back(std::string(name).append("=").append(value));
  command.insert(command.end(), {"/lib64/ld-linux-x86-64.so.2", "--list", library});
  const std::unique_ptr<FILE, int (*)(FILE*)> pipe(
      // NOLINTNEXTLINE(bugprone-command-processor): JoinShellWords quotes every word.
      popen((JoinShellWords(command) + " 2>/dev/null").c_str(), "re"), pclose);
  std::vector<std::string> paths;
  for (std::array<char, 8192> buffer;
       pipe && std::fgets(buffer.data(), buffer.size(), pipe.get()) != nullptr;) {
    const std::string_view line = buffer.data();
    const size_t start = line.find(" => /");
    if (start != std::string_view::npos)
      paths.emplace_back(line.substr(start + 4, line.rfind(" (") - start - 4));
  }
  return paths;
}

bool IsOtherLibstdcxx(const std::filesystem::path& path) {
  Dl_info loaded_library{};
  dladdr(reinterpret_cast<void*>(&std::terminate), &loaded_library);
  std::error_code ignored;
  return path.filename().string().starts_with("libstdc++") &&
         !equivalent(path, loaded_library.dli_fname, ignored);
}

}  // namespace

BackendConfig ResolvePreloads(BackendConfig backend_config, const std::filesystem::path& program) {
  std::vector<std::string> libraries = {GetLibraryPath(backend_config, program)};
  if (const std::string option_library = backend_config.GetAllOptions()["library"];
      !option_library.empty())
    libraries.push_back(option_library);
  for (const std::string& library : libraries) {
    for (const std::filesystem::path path : ListDependencies(backend_config, library)) {
      const std::string name = path.filename();
      if (name.starts_with("libasan") || name.starts_with("libclang_rt.asan"))
        backend_config.preload.insert(0, path.string() + ' ');
      if (IsOtherLibstdcxx(path)) backend_config.preload += path.string() + ' ';
    }
  }
  return backend_config;
}

std::map<std::string, std::string> MakeWorkerEnvironment(const BackendConfig& backend_config) {
  std::map<std::string, std::string> environment = backend_config.environment;
  // The jobs already occupy every core, and results must not depend on the core count.
  const auto threads = backend_config.options.find("threads");
  environment.emplace("OMP_NUM_THREADS",
                      threads == backend_config.options.end() ? "1" : threads->second);
  // Spin-waiting threads slow the other jobs down a hundredfold.
  environment.emplace("OMP_WAIT_POLICY", "passive");
  // A case allocates hundreds of short vectors, and glibc's thread cache holds only 7 of each size.
  environment.emplace("GLIBC_TUNABLES", "glibc.malloc.tcache_count=256:glibc.malloc.mxfast=0");
  if (backend_config.preload.empty()) return environment;
  environment["LD_PRELOAD"].insert(0, backend_config.preload);
  // Workers are killed, not shut down, so their remaining allocations are not leaks.
  environment["ASAN_OPTIONS"].insert(0, "detect_leaks=0:print_legend=0:");
  return environment;
}

}  // namespace autoscan
