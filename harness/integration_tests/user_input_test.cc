// Tests of the files, paths and names that users write, and of the pipe backend's error handling.
#include <gmock/gmock.h>

#include "harness/integration_tests/cli_fixture.h"

namespace autoscan {
namespace {

using testing::HasSubstr;

// Implements f32 Identity and offers the names in argv[2:]. argv[1] selects a protocol violation.
constexpr const char* kPipeCommand = R"(
import json, sys

def read_frame():
    sizes = sys.stdin.buffer.readline().split()[1:] or sys.exit()
    return [sys.stdin.buffer.read(int(size)) for size in sizes]

def write_frame(header, data=b""):
    text = json.dumps(header).encode()
    sys.stdout.buffer.write(b"AUTOSCAN %d %d\n" % (len(text), len(data)) + text + data)
    sys.stdout.buffer.flush()

read_frame()
offer = {"accepts": "dtype(X) == 'float32' and size(X) < 100 and not in_place"}
write_frame({"protocol": 1, "ops": dict.fromkeys(sys.argv[2:], offer)})
while True:
    request, data = read_frame()
    reply = {"outputs": [{"dtype": "float32", "shape": json.loads(request)["inputs"][0]["shape"]}]}
    if sys.argv[1] == "error":
        reply = {"error": "kernel failed", "unsupported": ""}
    write_frame(reply, data + b"1234" * (sys.argv[1] == "surplus"))
)";

constexpr const char* kIdentityCase =
    R"({"op": "Identity", "inputs": [{"dtype": "f32", "data": [1, 2]}]})";

class UserInput : public testing::Test {
 protected:
  CommandResult RunWithPipe(const std::string& command, const std::string& pipe_arguments) const {
    fixture_.WriteFile("command.py", kPipeCommand);
    fixture_.WriteFile("case.json", kIdentityCase);
    return fixture_.RunAutoscan(
        fmt::format(R"({} --jobs 1 --backends "pipe:command='python3 command.py {}'")", command,
                    pipe_arguments));
  }

  CliFixture fixture_;
};

TEST_F(UserInput, ReadsUtf16WithByteOrderMark) {
  fixture_.WriteFile(
      "case.txt",
      "\xEF\xBB\xBF"
      R"({"op": "Neg", "comment": "é😀", "inputs": [{"dtype": "i8", "data": [3]}]})");
  for (const char* encoding : {"UTF-8", "UTF-16LE", "UTF-16BE"}) {
    const CommandResult eval = fixture_.RunShell(fmt::format(
        "iconv -f UTF-8 -t {} case.txt | autoscan eval - --backends reference", encoding));
    EXPECT_THAT(eval.out, HasSubstr(R"("data":[-3])")) << encoding << eval.err;
  }
  fixture_.WriteFile("truncated.json", "\xFF\xFE{");
  EXPECT_THAT(fixture_.RunAutoscan("replay truncated.json").err,
              HasSubstr("truncated.json: invalid UTF-16 at byte 2"));
}

TEST_F(UserInput, SpecAndConfigAcceptDtypeAliases) {
  fixture_.WriteFile("specs/Relu.json",
                     R"({"op": "Relu", "base": "Relu", "types": {"T": ["bfloat16"]},
      "inputs": [{"dtype": "torch.half", "shape": "[3] if T == 'bfloat16' else [4]"}],
      "tolerance": {"accumulator": {"half": "double"}}})");
  fixture_.WriteFile(
      "autoscan.json",
      R"({"specs": "specs", "seed": 1e3, "tolerances": [{"dtype": "FLOAT16", "tolerance": {"ulps": 1}},],})");
  const CommandResult gen = fixture_.RunAutoscan("gen --ops Relu --cases 1");
  ASSERT_EQ(gen.status, 0) << gen.err;
  const Json input = Json::parse(gen.out)["inputs"][0];
  EXPECT_EQ(input["dtype"], "f16");
  EXPECT_EQ(input["shape"], Json::array({3}));
}

TEST_F(UserInput, ConfigDirectoryMayContainSeparatorsAndQuotes) {
  const std::filesystem::path directory = R"(a,b:c'd"e)";
  fixture_.WriteFile("case.json", kIdentityCase);
  fixture_.WriteFile(
      directory / "autoscan.json",
      R"({"variants": {"mine": "./lib.so"}, "backends": ["./lib.so:threads=1", "mine"]})");
  std::filesystem::create_symlink(GetX86BackendPath(), fixture_.path() / directory / "lib.so");
  const CommandResult replay = fixture_.RunAutoscan("replay case.json --config a*/autoscan.json");
  ASSERT_EQ(replay.status, 0) << replay.err;
  EXPECT_EQ(replay.SumCount("passed"), 2);
}

TEST_F(UserInput, WhereRejectsUnknownOperatorLiteral) {
  const CommandResult gen = fixture_.RunAutoscan(R"(gen --ops Relu --where 'op != "Rleu"')");
  EXPECT_EQ(gen.status, 2);
  EXPECT_THAT(gen.err, HasSubstr(R"(--where: unknown operator "Rleu"; did you mean "Relu"?)"));
}

TEST_F(UserInput, RuleNamesPatternWithoutSpecByPrefix) {
  fixture_.WriteFile("case.json",
                     R"({"pattern": "Mine", "inputs": [{"name": "x", "dtype": "f32", "data": [1]}],
      "nodes": [{"op": "Relu", "inputs": ["x"], "outputs": ["y"]}]})");
  const auto replay_with_rule = [&](const std::string& op, const std::string& when) {
    const Json rule = {
        {"backend", "pipe"}, {"op", op}, {"kind", "error"}, {"when", when}, {"reason", "test"}};
    fixture_.WriteFile("command.py", kPipeCommand);
    fixture_.WriteFile("known.json", SerializeJson({{"rules", Json::array({rule})}}));
    return fixture_.RunAutoscan(
        R"(replay case.json --known known.json --backends "pipe:command='python3 command.py error Mine'")");
  };
  EXPECT_EQ(replay_with_rule("pattern/Mine", "op == 'Mine'").SumCount("known"), 1);
  EXPECT_THAT(replay_with_rule("Mine", "true").err, HasSubstr(R"(write "pattern/NAME")"));
  EXPECT_THAT(replay_with_rule("Relu", "op == 'Rleu'").err, HasSubstr(R"(did you mean "Relu"?)"));
}

TEST_F(UserInput, UnknownOfferEndsScan) {
  for (const auto& [command, offers, message] :
       std::initializer_list<std::tuple<const char*, const char*, const char*>>{
           {"run", "Identity Cube", R"(unknown operator "Cube")"},
           {"run --ops Softmax", "SoftMaxx", R"(did you mean "Softmax"?)"},
           {"run --ops Identity", "Identity abs", R"(did you mean "Abs"?)"}}) {
    const CommandResult scan = RunWithPipe(command, fmt::format("valid {}", offers));
    EXPECT_EQ(scan.status, 2) << offers;
    EXPECT_THAT(scan.err, HasSubstr(message));
  }
}

TEST_F(UserInput, SelectiveScanNeedsNoSpecForOtherOffers) {
  for (const char* command : {"run --ops Identity --cases 20 --seed 1", "replay case.json"}) {
    const CommandResult scan = RunWithPipe(command, "valid Identity GeGLU");
    EXPECT_EQ(scan.status, 0) << scan.out << scan.err;
  }
}

TEST_F(UserInput, MisspelledBindingEndsScan) {
  fixture_.WriteFile("kernels/relu.cl", "");
  fixture_.WriteFile("kernels/relu.json", R"({"op": "Rleu", "arguments": [], "global": [1]})");
  const CommandResult scan = fixture_.RunAutoscan("run --backends opencl:kernels=kernels");
  EXPECT_EQ(scan.status, 2);
  EXPECT_THAT(scan.err, HasSubstr(R"(unknown operator "Rleu"; did you mean "Relu"?)"));
}

TEST_F(UserInput, BoundKernelReportsNoVersion) {
  fixture_.WriteFile("case.json",
                     R"({"op": "Identity", "inputs": [{"dtype": "f32", "data": [7]}]})");
  fixture_.WriteFile("kernels/store.cl",
                     "\xEF\xBB\xBFkernel void store(global float* y, float value) { *y = value; }");
  fixture_.WriteFile(
      "kernels/store.json",
      R"({"op": "Identity", "arguments": [{"buffer": "Y"}, {"float": 7}], "global": [1]})");
  const CommandResult replay =
      fixture_.RunAutoscan("replay case.json --backends opencl:kernels=kernels");
  ASSERT_EQ(replay.status, 0) << replay.out << replay.err;
  EXPECT_EQ(replay.report["backends"][0].value("version", ""), "");
}

TEST_F(UserInput, MisspelledPluginKernelEndsScan) {
  fixture_.WriteFile("plugin.cc", R"(#include "autoscan_plugin.h"
      AUTOSCAN_PLUGIN({"Rleu", [](autoscan::plugin::Call&) {}}))");
  const CommandResult scan =
      fixture_.RunShell(fmt::format("c++ -std=c++17 -shared -fPIC -I'{}' plugin.cc -o plugin.so && "
                                    "autoscan run --backends ./plugin.so",
                                    GetSourcePath("backends").string()));
  EXPECT_EQ(scan.status, 2);
  EXPECT_THAT(scan.err, HasSubstr(R"(did you mean "Relu"?)"));
  EXPECT_THAT(fixture_.RunAutoscan("run --backends ./plugin.so:isa=avx2").err,
              HasSubstr(R"(unknown option "isa")"));
}

TEST_F(UserInput, InvalidPipeReplyIsFinding) {
  for (const auto& [violation, message] :
       {std::pair{"surplus", "4 bytes after the last output"}, {"error", "kernel failed"}}) {
    const CommandResult replay =
        RunWithPipe("replay case.json", fmt::format("{} Identity", violation));
    EXPECT_EQ(replay.status, 1) << violation;
    EXPECT_THAT(replay.out, HasSubstr(message));
  }
}

TEST_F(UserInput, KillingAutoscanEndsGrandchildOfPipeCommand) {
  // Only the grandchild holds the FIFO open for writing, so `cat` ends when the grandchild does.
  fixture_.WriteFile("test.sh", R"(mkfifo fifo
      autoscan run --ops Neg --backends "pipe:command='sleep 30 > fifo; true'" &
      exec 3< fifo
      kill -$1 $!
      timeout 10 cat <&3)");
  for (const char* signal : {"TERM", "KILL"})
    EXPECT_EQ(
        fixture_.RunShell(fmt::format("rm -f fifo; timeout 20 bash test.sh {}", signal)).status, 0)
        << signal;
}

}  // namespace
}  // namespace autoscan
