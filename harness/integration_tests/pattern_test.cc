#include <gmock/gmock.h>

#include <map>
#include <set>

#include "harness/integration_tests/cli_fixture.h"
#include "ops/base/file.h"
#include "ops/definitions/registry.h"
#include "ops/graph/operator.h"
#include "ops/json/testing.h"

namespace autoscan {
namespace {

using testing::HasSubstr;

// Builds plugins/node_fault_plugin.c as ./libnode_fault.so.
CommandResult BuildNodeFaultPlugin(const CliFixture& fixture) {
  return fixture.RunShell(
      fmt::format(R"(cc -shared -fPIC -I'{}' -DX86_LIBRARY='"{}"' '{}' -ldl -o libnode_fault.so)",
                  GetSourcePath("backends").string(), GetX86BackendPath().string(),
                  GetSourcePath("harness/integration_tests/plugins/node_fault_plugin.c").string()));
}

std::vector<std::string> ListNodeOperators(const Json& test_case) {
  std::vector<std::string> ops;
  for (const Json& node : test_case.at("nodes")) ops.push_back(node.at("op"));
  return ops;
}

TEST(Pattern, BuiltInKernelsPassNonemptyCasesOf26Patterns) {
  const CommandResult scan =
      CliFixture().RunAutoscan("run --ops pattern --cases 300 --seed 2 --backends x86,opencl");
  ASSERT_EQ(scan.status, 0) << scan.out << scan.err;
  std::map<std::string, int> compared_pattern_counts;
  int fused_result_count = 0;
  for (const Json& result : scan.report["results"]) {
    if (result["nonempty"] >= 100) ++compared_pattern_counts[result["backend"]];
    if (result["op"] == "ConvPostOps" || result["op"] == "MatMulPostOps") {
      EXPECT_THAT(SerializeJson(result["kernels"]), HasSubstr("epilogue")) << result["backend"];
      ++fused_result_count;
    }
  }
  EXPECT_GE(compared_pattern_counts["x86"], 26);
  EXPECT_GE(compared_pattern_counts["opencl"], 26);
  EXPECT_EQ(fused_result_count, 4);
}

TEST(Pattern, ShrinksPlantedFusionFaultToRequiredNodes) {
  const CliFixture fixture;
  const CommandResult build = BuildNodeFaultPlugin(fixture);
  ASSERT_EQ(build.status, 0) << build.err;
  fixture.WriteFile("specs/ReluAddChain.json", R"j({"pattern": "ReluAddChain", "opsets": [14, 22],
      "types": {"T": ["f32"]}, "inputs": [{"name": "X", "dtype": "T", "shape": "shape(1, 3)"}],
      "nodes": ["relu", {"op": "Add", "inputs": ["_", {"dtype": "type", "shape": "dims"}]},
                "residual?", "post_op?", "post_op?", "post_op?"]})j");
  size_t max_unshrunk_node_count = 0;
  for (const int seed : {1, 2, 3}) {
    const std::string arguments = fmt::format("--specs specs --ops ReluAddChain --seed {}", seed);
    const CommandResult scan =
        fixture.RunAutoscan("run --cases 200 --backends ./libnode_fault.so " + arguments);
    ASSERT_EQ(scan.status, 1) << scan.out << scan.err;
    ASSERT_EQ(scan.findings().size(), 1) << scan.out;
    const Json& finding = scan.findings()[0];
    EXPECT_EQ(finding["kind"], "wrong-value");
    EXPECT_EQ(finding["unfused"], "passed");
    EXPECT_THAT(ListNodeOperators(finding["case"]), testing::ElementsAre("Relu", "Add"));
    const CommandResult unshrunk = fixture.RunAutoscan(fmt::format(
        "gen {} --cases {} | tail -n 1", arguments, finding["first_index"].get<int>() + 1));
    max_unshrunk_node_count =
        std::max(max_unshrunk_node_count, Json::parse(unshrunk.out)["nodes"].size());
  }
  EXPECT_GT(max_unshrunk_node_count, 2) << "no seed required the shrinker to remove a node";
}

TEST(Opset, SeparatesPlantedAveragePoolFindingsByOpset) {
  const CliFixture fixture;
  const CommandResult build = BuildNodeFaultPlugin(fixture);
  ASSERT_EQ(build.status, 0) << build.err;
  const CommandResult scan =
      fixture.RunAutoscan("run --ops AveragePool --seed 1 --backends ./libnode_fault.so");
  ASSERT_EQ(scan.status, 1) << scan.out << scan.err;
  std::vector<int> opsets;
  for (const Json& finding : scan.findings()) opsets.push_back(finding["case"]["opset"]);
  EXPECT_THAT(opsets, testing::UnorderedElementsAre(testing::Lt(19), testing::Ge(19))) << scan.out;
}

TEST(OneDnn, ShrinksFusionFaultToRequiredNodes) {
  if (!HasBackendVersion("onednn", "2.6.3")) GTEST_SKIP() << "the fault is in oneDNN 2.6.3";
  const CommandResult scan = CliFixture().RunAutoscan(
      "run --ops ActivationPostOps --seed 1 --backends onednn --where 'rank(Y) == 1 and "
      "row_major(X) and row_major(Y)'");
  const auto is_fusion_fault = [](const Json& finding) {
    return finding["kind"] == "unwritten" && finding["case"]["nodes"].size() == 2 &&
           finding["unfused"] == "passed";
  };
  EXPECT_TRUE(std::ranges::any_of(scan.findings(), is_fusion_fault)) << scan.out;
}

TEST(Pattern, UserPatternIsCheckedAgainstItsGraph) {
  const CliFixture fixture;
  fixture.WriteFile("specs/SwiGLU.json",
                    ReadFile(GetSourcePath("examples/fused/specs/SwiGLU.json")));
  const Case test_case =
      ParseCase(fixture.RunAutoscan("gen --specs specs --ops SwiGLU --cases 1").out);
  EXPECT_EQ(test_case.name(), "SwiGLU");
  EXPECT_EQ(test_case.nodes.size(), 3);
  const std::string scan =
      "run --specs specs --ops SwiGLU --seed 1 --backends x86,opencl:kernels=" +
      GetSourcePath("examples/fused").string();
  const CommandResult correct = fixture.RunAutoscan(scan);
  EXPECT_EQ(correct.status, 0) << correct.out << correct.err;
  EXPECT_GT(correct.SumCount("passed"), 3500);
  fixture.RunShell(fmt::format("cp -r '{}' bad && sed -i 's/exp(/exp2(/' bad/swiglu.cl",
                               GetSourcePath("examples/fused").string()));
  const CommandResult faulty =
      fixture.RunAutoscan("run --specs specs --ops SwiGLU --seed 1 --backends opencl:kernels=bad");
  ASSERT_EQ(faulty.status, 1);
  EXPECT_EQ(faulty.findings()[0]["case"]["nodes"].size(), 3);
}

TEST(Pattern, ReportsInvalidNodes) {
  for (const auto& [nodes, message] :
       {std::pair{R"(["activaton"])",
                  R"(nodes[0]: unknown step "activaton"; did you mean "activation"?)"},
        {R"([{"op": "Add", "inputs": ["_", "Z"]}])", R"(nodes[0].inputs[1]: unknown value "Z")"},
        {R"([{"op": "Relu", "attributes": {"alpha": 1}}])",
         R"(nodes[0].attributes.alpha: unknown attribute "alpha")"}}) {
    const CliFixture fixture;
    fixture.WriteFile("mine/P.json",
                      fmt::format(R"({{"pattern": "P", "base": "Conv", "nodes": {}}})", nodes));
    EXPECT_THAT(fixture.RunAutoscan("gen --specs mine --ops P").err, HasSubstr(message));
  }
}

TEST(Pattern, RegressionCorpusPassesOnBuiltInKernels) {
  const CommandResult replay = CliFixture().RunAutoscan("replay --backends x86,opencl " +
                                                        GetSourcePath("ci/corpus").string());
  EXPECT_EQ(replay.status, 0) << replay.out << replay.err;
  EXPECT_GT(replay.SumCount("passed"), 60);
}

TEST(OnnxRuntime, Compares150OperatorsWithOnlyKnownFindings) {
  if (!HasBackendVersion("onnxruntime", "1.24.2"))
    GTEST_SKIP() << "ONNX Runtime 1.24.2 is not installed";
  const CommandResult scan =
      CliFixture().RunAutoscan("run --backends onnxruntime --cases 200 --seed 1 --known " +
                               GetSourcePath("ci/known.json").string());
  EXPECT_EQ(scan.status, 0) << scan.out << scan.err;
  const auto is_compared_operator = [](const Json& result) {
    return result["passed"] > 0 &&
           FindName(result["op"].get<std::string>(), GetNames(GetOperators()));
  };
  EXPECT_GE(std::ranges::count_if(scan.report["results"], is_compared_operator), 150);
}

TEST(OnnxRuntime, SeparatesAveragePoolFindingsByOpset) {
  if (!HasBackendVersion("onnxruntime", "1.24.2"))
    GTEST_SKIP() << "ONNX Runtime 1.24.2 is not installed";
  const CommandResult scan =
      CliFixture().RunAutoscan("run --backends onnxruntime --ops AveragePool --seed 1");
  std::set<bool> is_before_opset_19;
  for (const Json& finding : scan.findings()) {
    const Json& test_case = finding["case"];
    if (finding["kind"] == "wrong-value" &&
        test_case["attributes"].value("count_include_pad", 0) == 1)
      is_before_opset_19.insert(test_case["opset"] < 19);
  }
  EXPECT_EQ(is_before_opset_19.size(), 2);
}

}  // namespace
}  // namespace autoscan
