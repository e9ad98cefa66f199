#include <gmock/gmock.h>

#include "harness/integration_tests/cli_fixture.h"
#include "ops/base/file.h"

namespace autoscan {
namespace {

using testing::HasSubstr;

constexpr const char* kPassingScan = "run --ops Exp --cases 9 --seed 1 --backends x86";

std::string FormatFaultyScanArguments() {
  return " --ops Relu --seed 1 --backends " + FormatPlantedBackend("fault=skips-tail");
}

// Starts a long scan, and sends it `signal` once its report has a finding. The result's standard
// output lists the workers that are still running afterward.
CommandResult RunScanAndSendSignal(const CliFixture& fixture, const char* signal) {
  return fixture.RunShell(
      fmt::format(R"(env --default-signal autoscan run --seconds 600 {} >log & scan=$!
      until grep -q unwritten autoscan-out/report.json 2>/dev/null; do sleep 0.05; done
      workers=$(cat /proc/$scan/task/*/children); kill -{} $scan; wait $scan; status=$?; sleep 0.3
      for worker in $workers; do grep -s -l '^State:.[^Z]' /proc/$worker/status; done; exit $status)",
                  FormatFaultyScanArguments(), signal));
}

TEST(ReportDirectory, ContainsPartialReportAfterSignal) {
  for (const auto& [signal, status] : {std::pair{"INT", 1}, {"TERM", 1}, {"KILL", 137}}) {
    const CliFixture fixture;
    const CommandResult scan = RunScanAndSendSignal(fixture, signal);
    EXPECT_EQ(scan.status, status) << signal << scan.err;
    EXPECT_EQ(scan.out, "") << signal;
    EXPECT_EQ(scan.report["partial"], true) << signal;
    EXPECT_EQ(fixture.RunAutoscan("replay autoscan-out/cases" + FormatFaultyScanArguments()).status,
              1)
        << signal;
  }
}

TEST(ReportDirectory, ExitsWithStatus3AfterSignalDuringHang) {
  const CommandResult scan = CliFixture().RunShell(
      "timeout --preserve-status 1 autoscan run --ops Relu --timeout 900 --backends " +
      FormatPlantedBackend("fault=always-hangs"));
  EXPECT_EQ(scan.status, 3);
  EXPECT_EQ(scan.report["partial"], true);
}

TEST(ReportDirectory, ContainsNoPassingReportAfterFailedCommand) {
  const CliFixture fixture;
  ASSERT_EQ(fixture.RunShell(fmt::format("autoscan {} --out passed", kPassingScan)).status, 0);
  fixture.WriteFile("config.json", R"({"out": "out", "jobs": "many"})");
  for (const auto& [command, status] : std::vector<std::pair<std::string, int>>{
           {"autoscan run --out out --backends ./missing.so", 3},
           {"autoscan run --out out --ops Exp --where 'rank(X) > 99'", 2},
           {"autoscan run --out out --cases many", 2},
           {"autoscan run --out out --no-such-option", 2},
           {"autoscan run --out out --seed", 2},
           {"autoscan run --config config.json", 2},
           {"autoscan replay missing.json --out out", 2},
           {"autoscan bench --out out", 2},
           {"autoscan merge missing --out out", 2},
           // The temporary file's name contains the process ID, which exec preserves.
           {fmt::format(
                "sh -c 'ln -s /dev/full out/report.html.$$.part; exec autoscan {} --out out'",
                kPassingScan),
            3},
           {fmt::format("rm out/junit.xml; mkfifo out/junit.xml; timeout 9 autoscan {} --out out",
                        kPassingScan),
            3}}) {
    EXPECT_EQ(fixture.RunShell("rm -rf out; cp -r passed out; " + command).status, status)
        << command;
    for (const char* name : {"report.json", "junit.xml", "summary.md", "report.html"})
      EXPECT_FALSE(is_regular_file(fixture.path() / "out" / name)) << command << ": " << name;
  }
}

TEST(ReportDirectory, MergeKeepsShardThatIsItsOutputDirectory) {
  const CliFixture fixture;
  fixture.RunAutoscan(fmt::format("{} --shard 0/2", kPassingScan));
  EXPECT_EQ(fixture.RunAutoscan("merge autoscan-out").status, 2);
  EXPECT_TRUE(exists(fixture.path() / "autoscan-out/report.json"));
}

TEST(ReportDirectory, RefusesSecondScanUntilFirstExits) {
  const CommandResult scans = CliFixture().RunShell(fmt::format(
      R"(autoscan run --ops Exp --backends x86 --jobs 1 --seconds 60 >log & scan=$!
      until test -d autoscan-out/cases; do sleep 0.05; done
      autoscan {0} >log; echo $?; kill -KILL $scan; wait $scan; autoscan {0} >log; echo $?)",
      kPassingScan));
  EXPECT_EQ(scans.out, "3\n0\n");
  EXPECT_THAT(scans.err, HasSubstr("another autoscan process is writing"));
}

TEST(ReportDirectory, PrintsReplayCommandThatRunsForAnyDirectoryName) {
  for (const char* name : {"-out", R"(a\nb)", R"(\033[1m'7)", R"(\377)"}) {
    const CliFixture fixture;
    fixture.WriteFile("case.json", R"({"op": "Relu", "inputs": [{"dtype": "f32", "shape": [9]}]})");
    fixture.WriteFile("script", fmt::format(R"script(
        autoscan replay case.json {} --out="$(printf -- "{}")" >log
        eval "$(sed -n 's/^  replay  *//p' log)")script",
                                            FormatFaultyScanArguments(), name));
    const CommandResult replay = fixture.RunShell("bash script");
    EXPECT_EQ(replay.status, 1) << name << replay.err;
    EXPECT_THAT(replay.out, HasSubstr("was not written")) << name;
  }
}

TEST(ReportDirectory, RemovesStaleReproducersAndKeepsUserFiles) {
  const CliFixture fixture;
  const std::filesystem::path reproducer_path =
      fixture.path() / "autoscan-out/cases" /
      (fixture.RunAutoscan("run" + FormatFaultyScanArguments())
           .findings()[0]["id"]
           .get<std::string>() +
       ".json");
  EXPECT_TRUE(
      fixture.RunAutoscan("replay --backends x86 " + reproducer_path.string()).report.is_null());
  fixture.WriteFile("autoscan-out/cases/mine.json", ReadFile(reproducer_path));
  fixture.RunAutoscan("run --ops Relu --cases 9 --backends x86");
  EXPECT_FALSE(exists(reproducer_path));
  EXPECT_TRUE(exists(reproducer_path.parent_path() / "mine.json"));
  fixture.WriteFile("summary.md", "My notes");
  EXPECT_EQ(fixture.RunAutoscan("run --out ." + FormatFaultyScanArguments()).status, 3);
  EXPECT_EQ(ReadFile(fixture.path() / "summary.md"), "My notes");
}

TEST(ReportDirectory, IsRegeneratedIdenticallyFromJson) {
  const CommandResult comparison = CliFixture().RunShell(
      fmt::format("autoscan run {} >log; mv autoscan-out old; autoscan report old "
                  "--out autoscan-out >log && diff -r old autoscan-out",
                  FormatFaultyScanArguments()));
  EXPECT_EQ(comparison.status, 0) << comparison.out << comparison.err;
}

TEST(ReportDirectory, DiffListsOnlyChanges) {
  const CliFixture fixture;
  const auto run_scan = [&](int seed, const std::string& options) {
    fixture.RunAutoscan(
        fmt::format("run --ops Relu,Add,Exp --seed {0} --out {0} --config c.json --backends {1}",
                    seed, FormatPlantedBackend(options)));
  };
  fixture.WriteFile("c.json", R"({"tolerances": [{"op": "Exp", "tolerance": {"ulps": 40}}]})");
  run_scan(1, "fault=skips-tail");
  run_scan(2, "fault=skips-tail");
  run_scan(3, R"(fault=tail-forgets-addend+16-ulp-on-one-lane:accepts="'dtype(X) != \"i8\"'")");
  EXPECT_EQ(fixture.RunAutoscan("diff 1 2").out, "No change.\n");
  const CommandResult diff = fixture.RunAutoscan("diff 1 3");
  EXPECT_EQ(diff.status, 1);
  for (const char* line :
       {"New\n  Add on", "Fixed\n  Relu on", "Accuracy changed\n  Exp on", " lost i8\n"})
    EXPECT_THAT(diff.out, HasSubstr(line));
}

}  // namespace
}  // namespace autoscan
