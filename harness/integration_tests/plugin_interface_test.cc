// Tests of the current C interface: version negotiation and declared dtypes.
#include <gmock/gmock.h>

#include "backends/autoscan_backend.h"
#include "harness/integration_tests/cli_fixture.h"

namespace autoscan {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class PluginInterface : public testing::Test {
 protected:
  // Builds plugins/identity_plugin.c with the compiler flags `defines`, and scans Identity and
  // Relu. A glob selects Relu, because the plugin does not implement it.
  CommandResult BuildAndScan(const std::string& defines) const {
    const CommandResult build = fixture_.RunShell(
        fmt::format("cc -std=c99 -shared -fPIC -I'{}' {} '{}' -o libplugin.so",
                    GetSourcePath("backends").string(), defines,
                    GetSourcePath("harness/integration_tests/plugins/identity_plugin.c").string()));
    EXPECT_EQ(build.status, 0) << build.err;
    return fixture_.RunAutoscan(
        "run --ops 'Identity,Rel[u]' --cases 300 --seed 1 --backends ./libplugin.so");
  }

  CliFixture fixture_;
};

Json GetResult(const CommandResult& scan, const std::string& op) {
  for (const Json& result : scan.report.at("results")) {
    if (result.at("op") == op) return result;
  }
  return Json::object();
}

std::vector<std::string> ListScannedDtypes(const CommandResult& scan, const std::string& op) {
  const Json cells = GetResult(scan, op).at("cells");
  std::vector<std::string> dtypes;
  for (const auto& cell : cells.items()) dtypes.push_back(cell.key());
  return dtypes;
}

TEST_F(PluginInterface, GeneratesOnlyTheDeclaredDtype) {
  const CommandResult scan = BuildAndScan("-DDTYPES=AUTOSCAN_I32 -DDTYPE_COUNT=1");
  ASSERT_EQ(scan.status, 0) << scan.out << scan.err;
  EXPECT_THAT(ListScannedDtypes(scan, "Identity"), ElementsAre("i32"));
  EXPECT_EQ(GetResult(scan, "Identity")["passed"], 300);
  EXPECT_EQ(GetResult(scan, "Relu")["accepts"], "false");
}

TEST_F(PluginInterface, ReplayCountsUndeclaredDtypeAsUnsupported) {
  ASSERT_EQ(BuildAndScan("-DDTYPES=AUTOSCAN_I32 -DDTYPE_COUNT=1").status, 0);
  fixture_.WriteFile("cases.json",
                     R"([{"op": "Identity", "inputs": [{"dtype": "i32", "shape": [3]}]},
      {"op": "Identity", "inputs": [{"dtype": "f64", "shape": [3]}]}])");
  const CommandResult replay = fixture_.RunAutoscan("replay cases.json --backends ./libplugin.so");
  ASSERT_EQ(replay.status, 0) << replay.out << replay.err;
  EXPECT_EQ(replay.SumCount("passed"), 1);
  EXPECT_EQ(replay.SumCount("unsupported"), 1);
}

TEST_F(PluginInterface, IntersectsDeclaredDtypesWithAccepts) {
  const CommandResult scan = BuildAndScan(
      R"(-DDTYPES=AUTOSCAN_F32,AUTOSCAN_I32 -DDTYPE_COUNT=2 -DACCEPTS="\"dtype(X) == 'f64' or dtype(X) == 'f32'\"")");
  ASSERT_EQ(scan.status, 0) << scan.out << scan.err;
  EXPECT_THAT(ListScannedDtypes(scan, "Identity"), ElementsAre("f32"));
}

TEST_F(PluginInterface, NullDtypeListSelectsVersion1Dtypes) {
  const CommandResult scan = BuildAndScan("");
  ASSERT_EQ(scan.status, 1) << scan.out << scan.err;
  EXPECT_THAT(ListScannedDtypes(scan, "Identity"),
              testing::UnorderedElementsAre("f64", "f32", "f16", "bf16", "i8", "i16", "i32", "i64",
                                            "u8", "u16", "u32", "u64", "bool"));
}

TEST_F(PluginInterface, EmptyDtypeListDisablesOperator) {
  const CommandResult scan = BuildAndScan("-DDTYPES=AUTOSCAN_F32 -DDTYPE_COUNT=0");
  ASSERT_EQ(scan.status, 3) << scan.out << scan.err;
  EXPECT_EQ(GetResult(scan, "Identity")["accepts"], "false");
}

TEST_F(PluginInterface, RejectsInvalidDtypeValue) {
  const CommandResult scan = BuildAndScan("-DDTYPES=AUTOSCAN_F32,9999 -DDTYPE_COUNT=2");
  EXPECT_EQ(scan.status, 3);
  EXPECT_THAT(scan.err, HasSubstr("autoscan_backend.dtypes() lists 9999"));
}

TEST_F(PluginInterface, RejectsUnsupportedVersions) {
  for (const auto& [version, advice] :
       {std::pair{AUTOSCAN_INTERFACE_VERSION + 1, "upgrade autoscan"},
        {0, "set autoscan_backend.version"}}) {
    const CommandResult scan = BuildAndScan(fmt::format("-DVERSION={}", version));
    EXPECT_EQ(scan.status, 3) << version;
    EXPECT_THAT(scan.err,
                HasSubstr(fmt::format(
                    "interface version {}, but this autoscan supports versions 1 to {}; {}",
                    version, AUTOSCAN_INTERFACE_VERSION, advice)));
  }
}

TEST_F(PluginInterface, CppWrapperDeclaresDtypesPerKernel) {
  fixture_.WriteFile("plugin.cc", R"(#include <autoscan_plugin.h>
      template <typename T>
      void RunKernel(autoscan::plugin::Call& call) {
        const auto x = call.input<T>(0);
        const auto y = call.output<T>(0, x.shape());
        const bool is_relu = std::strcmp(call.raw().name, "Relu") == 0;
        for (int64_t i = 0; i < x.size(); ++i) y[i] = is_relu && x[i] < 0 ? 0 : x[i];
      }
      AUTOSCAN_PLUGIN({"Identity", RunKernel<float>, nullptr, AUTOSCAN_ROW_MAJOR, {AUTOSCAN_F32}},
                      {"Relu", RunKernel<int8_t>, nullptr, AUTOSCAN_ROW_MAJOR, {AUTOSCAN_I8}}))");
  const CommandResult scan = fixture_.RunShell(fmt::format(
      "c++ -std=c++17 -Wall -Wextra -Werror -shared -fPIC -I'{}' plugin.cc -o libplugin.so && "
      "autoscan run --ops Identity,Relu --cases 300 --seed 1 --backends ./libplugin.so",
      GetSourcePath("backends").string()));
  ASSERT_EQ(scan.status, 0) << scan.out << scan.err;
  EXPECT_THAT(ListScannedDtypes(scan, "Identity"), ElementsAre("f32"));
  EXPECT_THAT(ListScannedDtypes(scan, "Relu"), ElementsAre("i8"));
  EXPECT_EQ(scan.SumCount("passed"), 600);
}

}  // namespace
}  // namespace autoscan
