#include "harness/integration_tests/cli_fixture.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "ops/base/file.h"

namespace autoscan {

int64_t CommandResult::SumCount(const std::string& count_name) const {
  int64_t total = 0;
  for (const Json& result : report.at("results")) total += result.at(count_name).get<int64_t>();
  return total;
}

CliFixture::CliFixture() {
  std::string name = std::filesystem::temp_directory_path() / "autoscan-XXXXXX";
  if (mkdtemp(name.data()) == nullptr)
    throw ScanError("cannot create the temporary directory {}", name);
  path_ = name;
}

CliFixture::~CliFixture() {
  std::error_code ignored;
  remove_all(path_, ignored);
}

void CliFixture::WriteFile(const std::filesystem::path& name, const std::string& text) const {
  create_directories((path_ / name).parent_path());
  std::ofstream(path_ / name) << text;
}

CommandResult CliFixture::RunShell(const std::string& command) const {
  const std::filesystem::path report_path = path_ / "autoscan-out/report.json";
  const auto previous_write_time =
      exists(report_path) ? last_write_time(report_path) : std::filesystem::file_time_type::min();
  const std::string script =
      fmt::format("cd \"$1\" && PATH=\"$2:$PATH\" && ({}\n) </dev/null >.out 2>.err", command);
  const std::filesystem::path program_directory = GetProgramPath().parent_path();
  const pid_t pid = fork();
  if (pid == 0) {
    execl("/bin/sh", "sh", "-c", script.c_str(), "sh", path_.c_str(), program_directory.c_str(),
          nullptr);
    _exit(127);
  }
  int status = 0;
  rusage usage{};
  wait4(pid, &status, 0, &usage);
  const auto to_seconds = [](timeval time) {
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
  };
  const bool has_new_report =
      exists(report_path) && last_write_time(report_path) != previous_write_time;
  return {WEXITSTATUS(status),
          ReadFile(path_ / ".out"),
          ReadFile(path_ / ".err"),
          has_new_report ? Json::parse(ReadFile(report_path)) : Json(),
          to_seconds(usage.ru_utime) + to_seconds(usage.ru_stime),
          static_cast<double>(usage.ru_maxrss) / 1024};
}

std::filesystem::path GetProgramPath() { return AUTOSCAN_PROGRAM; }

std::filesystem::path GetX86BackendPath() {
  return GetProgramPath().parent_path() / "backends/libautoscan_x86.so";
}

std::filesystem::path GetSourcePath(const std::filesystem::path& name) {
  return AUTOSCAN_SOURCE / name;
}

bool HasBackendVersion(const std::string& backend, const std::string& version) {
  return CliFixture().RunAutoscan("list backends --backends " + backend).out.contains(version);
}

std::string FormatPlantedBackend(const std::string& options) {
  return AUTOSCAN_PLANTED ":" + options;
}

std::vector<PlantedFault> ListPlantedFaults() {
  std::istringstream listing(
      CliFixture().RunAutoscan("list devices --backends " AUTOSCAN_PLANTED).out);
  std::vector<PlantedFault> faults;
  listing.ignore(100, '\n');
  for (PlantedFault fault; listing >> fault.name >> fault.op >> fault.kind;) {
    fault.name.erase(0, fault.name.rfind('=') + 1);
    faults.push_back(fault);
  }
  return faults;
}

const std::vector<std::string>& ListPlantedPairs() {
  static const std::vector<std::string> kPairs = {
      "mean-counts-overhang+depth-padding-everywhere",
      "same-lower-as-upper+pointwise-drops-bias",
      "drops-last-channel-block+pointwise-drops-bias",
      "vector-reversed+drops-term-1000",
      "negative-axis-off-by-one+sum-without-tail",
      "tiles-if-both-broadcast+tail-forgets-addend",
      "tail-forgets-addend+trusts-outer-stride",
      "i64-through-double+tiles-if-both-broadcast",
      "tiles-condition+selects-by-product",
      "clamps-away-nan+stores-whole-vector",
      "two-passes-in-place+no-maximum-subtracted",
      "16-ulp-on-one-lane+computes-on-padding",
      "f16-accumulator+vector-reversed",
      "skips-tail+reads-one-past-end",
      "empty-axes-ignore-noop+scalar-as-vector",
      "magnitude-of-minimum+16-bit-index",
      "same-ignores-dilation+starts-from-lowest",
      "column-as-scalar+assumes-one-layout",
  };
  return kPairs;
}

CommandResult ScanPlanted(const std::string& faults, uint64_t seed) {
  static const std::vector<PlantedFault> kFaults = ListPlantedFaults();
  const PlantedFault& first_fault =
      *std::ranges::find(kFaults, faults.substr(0, faults.find('+')), &PlantedFault::name);
  return CliFixture().RunAutoscan(fmt::format("run --ops {} --backends {} --seed {} --timeout 2",
                                              first_fault.op,
                                              FormatPlantedBackend("fault=" + faults), seed));
}

}  // namespace autoscan
