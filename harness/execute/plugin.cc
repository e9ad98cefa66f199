#include "harness/execute/plugin.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/execute/abi.h"
#include "harness/execute/fork_guard.h"
#include "ops/base/error.h"

namespace autoscan {
namespace {

// The width of Verdict::waiver_mask.
constexpr size_t kMaxWaivers = 32;

autoscan_backend LoadBackend(const BackendConfig& backend_config,
                             const std::filesystem::path& program) {
  const std::string library_path = GetLibraryPath(backend_config, program);
  // The library is never unloaded, since dlclose crashes one that has started threads.
  void* library = dlopen(library_path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    const std::string cause = dlerror();
    const auto built_in =
        std::ranges::find(GetBuiltInBackends(), backend_config.name, &BuiltInBackend::name);
    if (cause.contains("undefined symbol: __asan")) {
      throw ScanError(
          "{}; link the library with -fsanitize=address, and under Clang with -shared-libasan too",
          cause);
    }
    if (built_in == GetBuiltInBackends().end()) throw ScanError("{}", cause);
    throw ScanError("install {} and rebuild autoscan ({})", built_in->packages, cause);
  }
  const auto entry =
      reinterpret_cast<decltype(&autoscan_backend_entry)>(dlsym(library, "autoscan_backend_entry"));
  if (entry == nullptr) {
    throw ScanError("{} does not export autoscan_backend_entry; see autoscan_backend.h",
                    library_path);
  }
  const autoscan_backend* exported = entry();
  const autoscan_backend backend =
      exported == nullptr ? autoscan_backend{} : ReadBackendStruct(exported);
  if (backend.run == nullptr) {
    throw ScanError("autoscan_backend_entry() in {} returned NULL or a backend whose run is NULL",
                    library_path);
  }
  return backend;
}

// Returns the condition `accepts` ("" for no restriction), restricted to cases whose inputs and
// outputs all have a dtype in `dtypes`. Callers compare the result with "false" to skip an
// operator.
std::string RestrictToDtypes(const std::string& accepts, const DtypeSet& dtypes) {
  if (dtypes.all()) return accepts;
  if (dtypes.none() || accepts == "false") return "false";
  std::vector<std::string_view> names;
  for (const DtypeInfo& info : kDtypes) {
    if (dtypes[std::to_underlying(info.dtype)]) names.push_back(info.name);
  }
  const std::string condition = fmt::format(
      "all([dtype(t) in ['{}'] for t in inputs + outputs if t != null])", fmt::join(names, "', '"));
  return accepts.empty() ? condition : fmt::format("({}) and {}", accepts, condition);
}

}  // namespace

Plugin::Plugin(const BackendConfig& backend_config, const std::filesystem::path& program,
               SharedWorkerState& shared_state)
    : shared_state_(shared_state) {
  std::fegetenv(&host_float_environment_);
  shared_state_.call_start = GetMonotonicNanoseconds();
  const ForkGuard fork_guard(shared_state_.has_child_returned);
  backend_ = LoadBackend(backend_config, program);
  std::vector<autoscan_option> options;
  const std::map<std::string, std::string> option_values = backend_config.GetAllOptions();
  for (const auto& [name, value] : option_values) {
    if (backend_.open == nullptr && name != "threads") {
      throw InputError(
          "unknown option \"{}\"; the backend has no open function, so it takes no options", name);
    }
    options.push_back({name.c_str(), value.c_str()});
  }
  const autoscan_status status = backend_.open == nullptr
                                     ? AUTOSCAN_OK
                                     : backend_.open(options.size(), options.data(), &session_);
  fork_guard.ExitIfChild();
  session_ = ReadSessionStruct(session_, backend_.version);
  shared_state_.call_start = 0;
  std::fegetenv(&backend_float_environment_);
  std::fesetenv(&host_float_environment_);
  if (session_.description == nullptr)
    session_.description =
        status == AUTOSCAN_OK ? "" : "open() failed and did not set autoscan_session.description";
  if (status == AUTOSCAN_ERROR) throw InputError("{}", session_.description);
  if (status != AUTOSCAN_OK) throw ScanError("{}", session_.description);
  if (session_.waiver_count > kMaxWaivers) {
    throw ScanError("autoscan_session.waiver_count is {}; the maximum is {}", session_.waiver_count,
                    kMaxWaivers);
  }
}

Plugin::~Plugin() {
  if (backend_.close == nullptr) return;
  shared_state_.is_closing = true;
  shared_state_.region_count = 0;
  shared_state_.kernel.Set("");
  backend_.close(session_.state);
  shared_state_.is_closing = false;
}

OperatorConstraints Plugin::GetOperatorConstraints(const std::string& op) const {
  // Queried first, since a later call into the backend may overwrite the text that accepts returns.
  const DtypeSet dtypes = QueryDtypes(backend_, session_.state, op);
  const char* accepts =
      backend_.accepts == nullptr ? nullptr : backend_.accepts(session_.state, op.c_str());
  return {
      RestrictToDtypes(accepts == nullptr ? "" : accepts, dtypes),
      backend_.layouts == nullptr ? kDefaultLayouts : backend_.layouts(session_.state, op.c_str())};
}

autoscan_status Plugin::Run(autoscan_call& call) {
  ++shared_state_.call_count;
  const ForkGuard fork_guard(shared_state_.has_child_returned);
  std::fesetenv(&backend_float_environment_);
  const int64_t start = GetMonotonicNanoseconds();
  shared_state_.call_start = start;
  const autoscan_status status = backend_.run(session_.state, &call);
  last_run_nanoseconds_ = GetMonotonicNanoseconds() - start;
  std::fesetenv(&host_float_environment_);
  fork_guard.ExitIfChild();
  shared_state_.call_start = 0;
  shared_state_.slowest_call = std::max(
      shared_state_.slowest_call, last_run_seconds() / std::max(shared_state_.case_weight, 1.0));
  if (!fork_guard.WaitForReturnedChild()) return status;
  call.explain(&call, "run() also returned in a child process that it forked");
  return AUTOSCAN_ERROR;
}

}  // namespace autoscan
