// Tests that a scan which compared too little fails the gate or prints a warning.
#include <gmock/gmock.h>

#include "harness/integration_tests/cli_fixture.h"
#include "ops/base/file.h"

namespace autoscan {
namespace {

using testing::HasSubstr;
using testing::Not;

class CoverageGate : public testing::Test {
 protected:
  void SetUp() override {
    const CommandResult build = fixture_.RunShell(
        fmt::format("cc -shared -fPIC -I'{}' '{}' -o p.so", GetSourcePath("backends").string(),
                    GetSourcePath("harness/integration_tests/plugins/refusing_plugin.c").string()));
    ASSERT_EQ(build.status, 0) << build.err;
  }

  // `variables` configure plugins/refusing_plugin.c.
  CommandResult RunScan(const std::string& variables, const std::string& arguments,
                        const std::string& backends = "./p.so") const {
    return fixture_.RunShell(fmt::format("{} autoscan run --seed 1 --cases 200 --backends {} {}",
                                         variables, backends, arguments));
  }

  void WriteCase(const std::string& name, const std::string& shape) const {
    fixture_.WriteFile(
        name,
        fmt::format(R"({{"op": "Neg", "inputs": [{{"dtype": "f32", "shape": {}}}]}})", shape));
  }

  CliFixture fixture_;
};

TEST_F(CoverageGate, EmptyCasesAreNotCompared) {
  const CommandResult refused = RunScan("ONLY_EMPTY=1", "--ops Neg");
  EXPECT_EQ(refused.status, 3);
  EXPECT_GT(refused.SumCount("passed"), 0);
  EXPECT_THAT(refused.err, HasSubstr("compared nothing"));
  EXPECT_THAT(refused.err, HasSubstr("with an empty output"));
  EXPECT_EQ(RunScan("ACCEPTS=\"dtype(X) == 'f32' and size(X) == 0\"", "--ops Neg").status, 3);
  EXPECT_EQ(RunScan("", "--ops Neg --reference ./p.so:env.ONLY_EMPTY=1").status, 3);
}

TEST_F(CoverageGate, KnownFailuresOfEmptyCasesAreNotCompared) {
  fixture_.WriteFile("known.json", R"({"rules": [{"backend": "p.so", "op": "Neg", "kind": "error",
                                                  "reason": "planted"}]})");
  const CommandResult scan =
      RunScan("ONLY_EMPTY=1 ERROR_IF_EMPTY=1", "--ops Neg --known known.json");
  EXPECT_EQ(scan.status, 3) << scan.out << scan.err;
  EXPECT_GT(scan.SumCount("known"), 0);
}

TEST_F(CoverageGate, RequestedEmptyCasesPassWithWarning) {
  WriteCase("empty.json", "[0, 3]");
  for (const CommandResult& result :
       {RunScan("", "--ops Neg --where 'size(X) == 0'"),
        fixture_.RunAutoscan("replay empty.json --backends ./p.so")}) {
    EXPECT_EQ(result.status, 0) << result.err;
    EXPECT_THAT(result.out, HasSubstr("no value was compared: Neg"));
  }
}

TEST_F(CoverageGate, NamedOperatorNeedsComparisonOnOneBackend) {
  const CommandResult named = RunScan("REFUSE_ABS=1", "--ops neg,abs");
  EXPECT_EQ(named.status, 3);
  EXPECT_THAT(named.err, HasSubstr("--ops names Abs, but no backend compared it"));
  EXPECT_THAT(ReadFile(fixture_.path() / "autoscan-out/summary.md"), HasSubstr("names Abs"));
  EXPECT_EQ(RunScan("", "--ops Neg,Relu").status, 3);
  EXPECT_EQ(RunScan("REFUSE_ABS=1", "--ops 'Neg,Ab*,quantize'").status, 0);
  EXPECT_EQ(RunScan("", "--ops Neg,Abs", "./p.so:env.REFUSE_ABS=1,./p.so").status, 0);
}

TEST_F(CoverageGate, MergeDecidesWhetherNamedOperatorWasCompared) {
  for (const auto& [variables, status] : {std::pair{"REFUSE_ABS=1", 3}, {"", 0}}) {
    // 200 cases are 4 blocks, so one of the 5 shards has no case of each operator.
    for (int shard = 0; shard < 5; ++shard) {
      EXPECT_EQ(
          RunScan(variables, fmt::format("--ops Neg,Abs --shard {0}/5 --out s{0}", shard)).status,
          0);
    }
    EXPECT_EQ(fixture_.RunAutoscan("merge s?").status, status) << variables;
  }
}

TEST_F(CoverageGate, WarnsIfBackendRefusesMostClaimedCases) {
  const CommandResult scan = RunScan("ONLY_SCALAR=1", "--ops 'Neg,Rel*'");
  EXPECT_EQ(scan.status, 0);
  EXPECT_THAT(scan.out, testing::ContainsRegex("refused most .*: Neg \\(1[0-9]+ of 200\\)\n"));
  EXPECT_EQ(scan.report["warnings"].size(), 1);
  EXPECT_THAT(RunScan("", "--ops 'Neg,Rel*'").out, Not(HasSubstr("warning")));
}

TEST_F(CoverageGate, WarnsIfNoCasePasses) {
  fixture_.WriteFile("known.json", R"({"rules": [{"backend": "libplanted.so", "op": "Relu",
                                                  "kind": "unwritten", "reason": "planted"}]})");
  const CommandResult scan =
      RunScan("",
              "--ops Relu --known known.json --where 'shape(X) == [9] and row_major(X) and "
              "row_major(Y) and not in_place and dtype(X) == \"f32\"'",
              FormatPlantedBackend("fault=skips-tail"));
  EXPECT_EQ(scan.status, 0) << scan.out << scan.err;
  EXPECT_THAT(scan.out, HasSubstr("no case passes and known rules match every failure: Relu"));
}

TEST_F(CoverageGate, CorpusCaseNeedsOneSupportingBackend) {
  WriteCase("corpus/a.json", "[13]");
  const CommandResult refused = RunScan("ONLY_SCALAR=1", "--ops Neg --corpus corpus");
  EXPECT_EQ(refused.status, 3);
  EXPECT_THAT(refused.err, testing::ContainsRegex("no backend supports the corpus case Neg.*13"));
  EXPECT_EQ(RunScan("", "--ops Neg --corpus corpus", "./p.so:env.ONLY_SCALAR=1,./p.so").status, 0);
}

TEST_F(CoverageGate, ListsIgnoredCorpusFiles) {
  WriteCase("corpus/a.ndjson", "[2]");
  const CommandResult scan = RunScan("", "--ops Neg --corpus corpus");
  EXPECT_EQ(scan.status, 0);
  EXPECT_THAT(scan.out, HasSubstr("skipped corpus/a.ndjson"));
  EXPECT_THAT(scan.out, HasSubstr("--corpus corpus: it contains no case"));
}

TEST_F(CoverageGate, CountsCasesThatSecondsLeftOut) {
  const CommandResult scan =
      fixture_.RunAutoscan("run --ops Neg --cases 10000000 --seconds 0.3 --backends ./p.so");
  EXPECT_EQ(scan.SumCount("passed") + scan.SumCount("skipped"), 10000000);
  EXPECT_THAT(scan.out, HasSubstr("planned cases not run"));
}

TEST_F(CoverageGate, MissingRuleFileIsEmptyOnlyInConfigFile) {
  fixture_.WriteFile("autoscan.json", R"({"known": "known.json"})");
  EXPECT_EQ(RunScan("", "--ops Neg").status, 0);
  EXPECT_EQ(RunScan("", "--ops Neg --known known.json").status, 2);
}

}  // namespace
}  // namespace autoscan
