#include <gmock/gmock.h>

#include "harness/export/exported_test.h"  // Included so that the compiler and clang-tidy check it.
#include "harness/integration_tests/cli_fixture.h"

namespace autoscan {
namespace {

using testing::HasSubstr;

// A program that loads a sanitized backend must link the sanitizer runtimes too.
#ifdef __SANITIZE_ADDRESS__
constexpr const char* kCompiler = "c++ -fsanitize=address,undefined";
#else
constexpr const char* kCompiler = "c++";
#endif

TEST(Export, WritesGoogleTestThatFailsOnlyOnFaultyCase) {
  const std::string compile_command =
      std::string(kCompiler) + " -std=c++20 test.cc -lgtest -lgtest_main -ldl";
  const CliFixture fixture;
  const std::string faulty_backend = FormatPlantedBackend("fault=same-lower-as-upper");
  ASSERT_EQ(fixture.RunAutoscan("run --ops Conv --seed 1 --backends " + faulty_backend).status, 1);
  const CommandResult built = fixture.RunShell(fmt::format(
      R"(autoscan gen --ops Add,Resize,Pad,LeakyRelu --cases 5 --seed 1 --where 'size(Y) < 99' >more.jsonl
      autoscan export autoscan-out/cases more.jsonl --format gtest --backends {} >test.cc && {})",
      faulty_backend, compile_command));
  ASSERT_EQ(built.status, 0) << built.err;
  const CommandResult failing = fixture.RunShell("./a.out");
  EXPECT_THAT(failing.out, HasSubstr("[  FAILED  ] Reproducer.Case0"));
  EXPECT_THAT(failing.out, HasSubstr("[  PASSED  ] 20 tests"));
  const CommandResult correct =
      fixture.RunShell("AUTOSCAN_BACKEND=" + GetX86BackendPath().string() +
                       " sh -c 'autoscan export autoscan-out/cases --format gtest >test.cc && " +
                       compile_command + " && ./a.out'");
  EXPECT_EQ(correct.status, 0) << correct.out << correct.err;
}

TEST(Export, WritesOnnxTestsThatRoundTrip) {
  const CommandResult suite =
      CliFixture().RunShell(R"(autoscan gen --ops Conv,Resize,Split --cases 20 --seed 1 >cases.jsonl
      autoscan export cases.jsonl --format onnx --out tests && autoscan onnx-suite tests --backends x86)");
  EXPECT_EQ(suite.status, 0) << suite.out << suite.err;
  EXPECT_EQ(suite.SumCount("passed") + suite.SumCount("undecided"), 120);
  EXPECT_THAT(suite.err, HasSubstr("the format has no layouts"));
}

TEST(Export, WritesBenchdnnCommandOrReportsUnsupportedLayout) {
  const CliFixture fixture;
  fixture.WriteFile("pool.json",
                    R"({"op": "MaxPool", "attributes": {"kernel_shape": [2], "pads": [1, 0]},
      "inputs": [{"dtype": "u8", "shape": [1, 3, 5], "layout": "acb"}], "outputs": [{"layout": "nwc"}]})");
  EXPECT_EQ(fixture.RunAutoscan("export pool.json --format benchdnn").out,
            "benchdnn --pool --dir=FWD_I --cfg=u8 --tag=acb --alg=max mb1ic3_iw5ow5kw2sw1dw0pw1\n");
  fixture.WriteFile(
      "blocks.json",
      R"({"op": "Relu", "inputs": [{"dtype": "f32", "shape": [2, 3], "layout": "aB8b"}],
                "outputs": [{"layout": "aB8b"}]})");
  EXPECT_THAT(fixture.RunAutoscan("export blocks.json --format benchdnn").out,
              HasSubstr("--eltwise --allow-enum-tags-only=0 "));
  fixture.WriteFile("fused.json",
                    R"({"nodes": [{"op": "Conv", "inputs": ["x", "w"], "outputs": ["c"]},
      {"op": "Clip", "inputs": ["c", "minimum"], "outputs": ["y"]}],
      "inputs": [{"name": "x", "dtype": "f32", "shape": [1, 2, 3]}, {"name": "w", "dtype": "f32", "shape": [4, 2, 1]},
                 {"name": "minimum", "dtype": "f32", "shape": [], "data": [1]}]})");
  EXPECT_THAT(fixture.RunAutoscan("export fused.json --format benchdnn").out,
              HasSubstr(" --attr-post-ops=clip:1:3e38 mb1ic2oc4_"));
  fixture.WriteFile(
      "gaps.json", R"({"op": "Relu", "inputs": [{"dtype": "f32", "shape": [3], "strides": [2]}]})");
  const CommandResult rejected = fixture.RunAutoscan("export gaps.json --format benchdnn");
  EXPECT_EQ(rejected.status, 2);
  EXPECT_THAT(rejected.err, HasSubstr("benchdnn cannot express the layout of X"));
}

}  // namespace
}  // namespace autoscan
