#include <gmock/gmock.h>

#include "harness/integration_tests/cli_fixture.h"

namespace autoscan {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

TEST(CommandLine, ReportsInvalidArguments) {
  for (const auto& [arguments, message] :
       std::initializer_list<std::pair<const char*, const char*>>{
           {"rn", R"(did you mean "run"?)"},
           {"run --ops Covn", R"(--ops: unknown operator "Covn"; did you mean "Conv"?)"},
           {"run --backend x86", R"(did you mean "--backends"?)"},
           {"run --backends onedn", R"(did you mean "onednn"?)"},
           {"run --backends x86:isa=avx3", R"(did you mean "avx2"?)"},
           {"run --cases -1", "--cases: expected an integer from 1"},
           {"run --ops ''", "the value is empty"},
           {"run --seed 1 --shard 2/2", "--shard: expected I/N"},
           {"run --where 'rank(X) = 1'", "--where: column 9: write == to compare"},
           {"run --ops Relu --where 'rank(X) > 7'", "no case that satisfies --where was found"},
           {"run --known none.json", "none.json: cannot be read"},
           {"replay", "needs a FILE"},
           {"sweep --ops Add", "cannot be swept"}}) {
    const CommandResult result = CliFixture().RunAutoscan(arguments);
    EXPECT_EQ(result.status, 2) << arguments;
    EXPECT_THAT(result.err, HasSubstr(message)) << arguments;
  }
}

TEST(CommandLine, NamesPackageOfMissingBackend) {
  const CliFixture fixture;
  const std::string command_without_opencl =
      "env OCL_ICD_VENDORS=/nowhere autoscan run --ops Shape --cases 10";
  const CommandResult explicit_backend =
      fixture.RunShell(command_without_opencl + " --backends opencl");
  EXPECT_EQ(explicit_backend.status, 3);
  EXPECT_THAT(explicit_backend.err, HasSubstr("install pocl-opencl-icd"));
  const CommandResult default_backends = fixture.RunShell(command_without_opencl);
  EXPECT_EQ(default_backends.status, 0);
  EXPECT_THAT(default_backends.out, HasSubstr("skipped opencl"));
  EXPECT_EQ(fixture.RunAutoscan("run --backends ./none.so").status, 3);
  EXPECT_EQ(fixture.RunAutoscan("run --backends x86 --out /dev/null/report").status, 3);
}

TEST(CommandLine, EvalPrintsOneLinePerCase) {
  const CliFixture fixture;
  fixture.WriteFile(
      "cases.jsonl",
      R"({"op": "Relu", "inputs": [{"dtype": "f64", "shape": [2], "data": [-1, "inf"]}]})"
      "\n");
  for (const std::string backend : {"reference", "x86", "opencl"}) {
    EXPECT_EQ(
        Json::parse(fixture.RunAutoscan("eval cases.jsonl --backends " + backend).out)["outputs"],
        Json::parse(R"([{"dtype": "f64", "shape": [2], "data": [0, "inf"]}])"));
  }
  EXPECT_THAT(fixture.RunAutoscan("eval cases.jsonl --backends onednn").out,
              testing::StartsWith(R"({"unsupported":)"));
  EXPECT_THAT(fixture
                  .RunAutoscan("eval cases.jsonl --backends " +
                               FormatPlantedBackend("fault=always-crashes"))
                  .out,
              testing::StartsWith(R"({"error":"crash: SIGABRT)"));
}

TEST(CommandLine, GenPrintsTheCasesThatRunExecutes) {
  const CliFixture fixture;
  const std::string backend = " --backends " + FormatPlantedBackend("fault=skips-tail");
  const CommandResult scan = fixture.RunAutoscan("run --ops Relu --cases 100 --seed 9" + backend);
  const CommandResult replay = fixture.RunShell(
      "autoscan gen --ops Relu --cases 100 --seed 9 | autoscan replay -" + backend);
  EXPECT_GT(scan.SumCount("failed"), 0);
  EXPECT_EQ(replay.report["results"], scan.report["results"]);
}

TEST(CommandLine, PrintsShellQuotedReplayCommand) {
  const CliFixture fixture;
  const CommandResult scan =
      fixture.RunAutoscan("run --ops Relu --seed 1 --out \"it's \\$here\" --backends " +
                          FormatPlantedBackend("fault=skips-tail"));
  const size_t start = scan.out.find("autoscan replay");
  ASSERT_NE(start, std::string::npos) << scan.out;
  const CommandResult replay =
      fixture.RunShell(scan.out.substr(start, scan.out.find('\n', start) - start));
  EXPECT_EQ(replay.status, 1) << replay.err;
  EXPECT_THAT(replay.out, HasSubstr("Y[8] was not written"));
}

TEST(CommandLine, UsesColorOnlyOnTerminal) {
  const CliFixture fixture;
  const std::string command = "autoscan run --ops Relu --backends x86 --cases 9";
  EXPECT_THAT(fixture.RunShell(command).out, Not(HasSubstr("\x1b[")));
  EXPECT_THAT(fixture.RunShell("NO_COLOR= script -qc '" + command + "' /dev/null").out,
              HasSubstr("\x1b[32m"));
  EXPECT_THAT(fixture.RunShell("NO_COLOR=1 script -qc '" + command + "' /dev/null").out,
              Not(HasSubstr("\x1b[")));
}

TEST(CommandLine, ListsOperatorsBackendsAndSupport) {
  const CommandResult list = CliFixture().RunAutoscan("list --ops Relu --backends x86,onednn");
  EXPECT_THAT(list.out, ContainsRegex("Relu +elementwise +exact"));
  EXPECT_THAT(list.out, HasSubstr("x86:isa=scalar"));
  EXPECT_THAT(list.out, HasSubstr("| Relu | 100%: f64 f32 f16 bf16 i8 i16 i32 i64 |"));
}

TEST(CommandLine, ExpandsOperatorFamiliesAndGlobs) {
  const auto list_scanned_operators = [](const std::string& ops) {
    std::vector<std::string> names;
    const CommandResult scan =
        CliFixture().RunAutoscan("run --backends x86 --cases 9 --ops " + ops);
    for (const Json& result : scan.report["results"]) names.push_back(result["op"]);
    return names;
  };
  EXPECT_THAT(list_scanned_operators("linear,matmul"),
              testing::UnorderedElementsAre("Einsum", "Gemm", "MatMul"));
  EXPECT_THAT(list_scanned_operators("'ReduceL?',Relu"),
              testing::ElementsAre("ReduceL1", "ReduceL2", "Relu"));
}

TEST(CommandLine, RunsOnnxNodeTestsOnReferenceAndBackend) {
  const std::string suite =
      "onnx-suite /usr/share/libonnx-testdata/data/node --ops Relu --backends ";
  const CommandResult correct = CliFixture().RunAutoscan(suite + "reference,x86");
  EXPECT_EQ(correct.status, 0) << correct.err;
  EXPECT_EQ(correct.SumCount("passed"), 2);
  EXPECT_EQ(CliFixture().RunAutoscan(suite + FormatPlantedBackend("fault=always-crashes")).status,
            1);
}

TEST(CommandLine, SweepsEveryInput) {
  const CommandResult correct = CliFixture().RunAutoscan("sweep --ops Exp --backends x86");
  EXPECT_EQ(correct.status, 0);
  EXPECT_THAT(correct.out, ContainsRegex("Exp +f16 +x86 +ok +65,536 inputs, worst 0.500 ULP"));
  const CommandResult faulty =
      CliFixture().RunAutoscan("sweep --ops Sigmoid --dtypes bf16 --backends " +
                               FormatPlantedBackend("fault=clamps-away-nan"));
  EXPECT_EQ(faulty.status, 1);
  EXPECT_THAT(faulty.out, HasSubstr(R"("data":["nan"])"));
}

}  // namespace
}  // namespace autoscan
