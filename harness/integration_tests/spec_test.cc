#include <gmock/gmock.h>

#include "harness/integration_tests/cli_fixture.h"

namespace autoscan {
namespace {

using testing::HasSubstr;

TEST(Spec, BuiltInSpecsReachAllChoices) {
  const CommandResult check = CliFixture().RunAutoscan("check-spec");
  EXPECT_EQ(check.status, 0) << check.out << check.err;
}

CommandResult RunWithReluSpec(const std::string& spec_text, const std::string& command) {
  const CliFixture fixture;
  fixture.WriteFile("mine/Relu.json", spec_text);
  return fixture.RunAutoscan(command + " --specs mine --ops Relu");
}

TEST(Spec, UserSpecOverridesAndExtendsBuiltInSpec) {
  const CommandResult gen = RunWithReluSpec(
      R"({"op": "Relu", "base": "Relu", "types": {"T": ["bf16"]}, "inputs": [{"dtype": "T", "shape": "[3, 7]"}]})",
      "gen --cases 1");
  const Json input = Json::parse(gen.out)["inputs"][0];
  EXPECT_EQ(input["dtype"], "bf16");
  EXPECT_EQ(input["shape"], Json({3, 7}));
}

TEST(Spec, ErrorNamesFileAndJsonPath) {
  for (
      const auto& [members, message] : std::initializer_list<std::pair<const char*, const char*>>{
          {R"j("inputs": [{"dtype": "T", "shape": "shap(0, 3)"}])j",
           R"(mine/Relu.json: inputs[0].shape: column 1: unknown function "shap"; did you mean "shape"?)"},
          {R"("draw": {"a": "b", "b": "a"})", "the draw depends on itself"},
          {R"("tolerence": {})", R"(did you mean "tolerance"?)"},
          {R"("types": {"T": ["bool"]})", "drew a case that ONNX does not allow"},
          {R"("require": ["false"])", "1000 draws in a row failed"}}) {
    const CommandResult scan = RunWithReluSpec(
        fmt::format(R"({{"op": "Relu", "base": "unary", {}}})", members), "run --backends x86");
    EXPECT_EQ(scan.status, 2) << members;
    EXPECT_THAT(scan.err, HasSubstr(message));
  }
}

TEST(Spec, CheckSpecReportsRejectionRateAndUnreachableChoices) {
  const CommandResult check = RunWithReluSpec(
      R"j({"op": "Relu", "base": "unary", "draw": {"n": "int(1, 4)", "unused": "choice(1, 2)"}, "require": ["n > 2"]})j",
      "check-spec");
  EXPECT_EQ(check.status, 1);
  EXPECT_THAT(check.out, HasSubstr("draw.unused: choice() at column 1 is never reached"));
  EXPECT_THAT(check.out, HasSubstr("more than 5% of the draws are rejected"));
}

}  // namespace
}  // namespace autoscan
