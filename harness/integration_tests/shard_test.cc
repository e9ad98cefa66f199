#include <gmock/gmock.h>

#include "harness/integration_tests/cli_fixture.h"

namespace autoscan {
namespace {

using testing::HasSubstr;

class Shards : public testing::Test {
 protected:
  Shards() {
    const auto make_rule = [](const char* op, const char* when) {
      return Json{{"backend", "libplanted.so"},
                  {"op", op},
                  {"kind", "unwritten"},
                  {"when", when},
                  {"reason", "planted"}};
    };
    fixture_.WriteFile(
        "known.json",
        SerializeJson({{"rules", {make_rule("Relu", "true"), make_rule("Exp", "rank(X) > 1")}}}));
  }

  static Json RemoveRunSpecificFields(Json report) {
    report.erase("seconds");
    report.erase("program");
    // Each shard shrinks its own first failure, so only what identifies a finding must agree.
    report.erase("groups");
    Json findings = Json::object();
    for (const Json& finding : report["findings"])
      findings[finding["id"].get<std::string>()] = {finding["signature"], finding["count"],
                                                    finding["known"]};
    report["findings"] = findings;
    return report;
  }

  CommandResult RunShard(const std::string& shard,
                         const std::string& extra_arguments = "--seed 5") {
    return fixture_.RunAutoscan(fmt::format("run {} --shard {} --out shard{} {}", scan_arguments_,
                                            shard, shard[0], extra_arguments));
  }

  CliFixture fixture_;
  const std::string scan_arguments_ =
      "--ops Relu,Add,Conv,Exp --cases 1000 --known known.json --backends x86," +
      FormatPlantedBackend("fault=skips-tail+tail-forgets-addend+pointwise-drops-bias");
};

TEST_F(Shards, MergeEqualsUnshardedReport) {
  const CommandResult unsharded = fixture_.RunAutoscan("run --seed 5 " + scan_arguments_);
  ASSERT_EQ(unsharded.findings().size(), 3);
  for (const char* shard : {"0/4", "1/4", "2/4", "3/4"})
    EXPECT_THAT(RunShard(shard).out, testing::Not(HasSubstr("stale")));
  const CommandResult merged =
      fixture_.RunAutoscan("merge shard3 shard0 shard2/report.json shard1");
  EXPECT_EQ(merged.status, 1);
  EXPECT_THAT(merged.out, HasSubstr("rules[1] is stale"));
  EXPECT_EQ(
      Json::diff(RemoveRunSpecificFields(unsharded.report), RemoveRunSpecificFields(merged.report)),
      Json::array());
}

TEST_F(Shards, SlurmMergeEqualsUnshardedReport) {
  const CommandResult unsharded = fixture_.RunAutoscan("run --seed 5 " + scan_arguments_);
  const CommandResult merged = fixture_.RunShell(
      fmt::format("AUTOSCAN=$(command -v autoscan) '{0}/with-slurm' '{0}/slurm-scan' 4 "
                  "autoscan-out --seed 5 {1}",
                  GetSourcePath("ci").string(), scan_arguments_));
  ASSERT_EQ(merged.status, 1) << merged.out << merged.err;
  EXPECT_EQ(
      Json::diff(RemoveRunSpecificFields(unsharded.report), RemoveRunSpecificFields(merged.report)),
      Json::array());
}

TEST_F(Shards, MergeRejectsMissingDuplicateAndMismatchedShards) {
  RunShard("0/2");
  RunShard("1/2", "--seed 6");
  for (const auto& [shard_directories, message] : {std::pair{"shard0", "shard 1 of 2 is missing"},
                                                   {"shard0 shard0", "shard 0/2 is repeated"},
                                                   {"shard0 shard1", "they differ in --seed"},
                                                   {"shard0 shard7", "shard7: cannot be read"}}) {
    const CommandResult merged = fixture_.RunAutoscan(std::string("merge ") + shard_directories);
    EXPECT_EQ(merged.status, 2);
    EXPECT_THAT(merged.err, HasSubstr(message));
  }
}

TEST_F(Shards, MergeFailsIfNoShardComparedACase) {
  for (const char* shard : {"0", "1"})
    fixture_.RunAutoscan(
        fmt::format("run --ops Relu --seed 1 --cases 9 --shard {0}/2 --out {0} --backends x86,{1}",
                    shard, FormatPlantedBackend("accepts=false")));
  const CommandResult merged = fixture_.RunAutoscan("merge 0 1");
  EXPECT_EQ(merged.status, 3);
  EXPECT_THAT(merged.err, HasSubstr("compared nothing"));
}

}  // namespace
}  // namespace autoscan
