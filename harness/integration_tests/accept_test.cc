// The rules that `accept` and `tighten` write, and what they may and may not hide.
#include <gmock/gmock.h>

#include "harness/config/cpu_features.h"
#include "harness/integration_tests/cli_fixture.h"
#include "ops/base/file.h"

namespace autoscan {
namespace {

using testing::HasSubstr;

class KnownRuleTest : public testing::Test {
 protected:
  CommandResult Scan(const std::string& op, const std::string& faults, const std::string& options) {
    return fixture_.RunAutoscan(fmt::format("run --ops {} --backends {} --timeout 2 {}", op,
                                            FormatPlantedBackend("forks=1:fault=" + faults),
                                            options));
  }

  // Returns the first rule. The rules apply whichever faults are enabled.
  Json Accept(const std::string& op, const std::string& fault) {
    EXPECT_EQ(Scan(op, fault, "--seed 1").status, 1);
    const CommandResult accept =
        fixture_.RunAutoscan("accept --reason planted --cases 6000 --known drafted.json");
    EXPECT_EQ(accept.status, 0) << accept.err;
    const Json rules = Json::parse(ReadFile(fixture_.path() / "drafted.json"))["rules"];
    WriteRules(rules);
    return rules[0];
  }

  void WriteRules(Json rules) {
    for (Json& rule : rules)
      rule.update({{"backend", FormatPlantedBackend("forks=1")}, {"reason", "planted"}});
    fixture_.WriteFile("known.json", SerializeJson({{"rules", rules}}));
  }

  CliFixture fixture_;
};

TEST_F(KnownRuleTest, AcceptedFaultPassesOnFreshSeedAndSecondFaultFails) {
  Accept("MaxPool", "same-ignores-dilation");
  EXPECT_EQ(Scan("MaxPool", "same-ignores-dilation", "--seed 2 --known known.json").status, 0);
  EXPECT_EQ(Scan("MaxPool", "same-ignores-dilation+pads-with-zeros",
                 "--seed 2 --cases 300 --known known.json")
                .status,
            1);
}

TEST_F(KnownRuleTest, AcceptKeepsKindAndLimitsError) {
  const Json rule = Accept("Exp", "16-ulp-on-one-lane");
  EXPECT_EQ(rule["kind"], Json({"inaccurate"}));
  EXPECT_LT(rule.value("max_error", 1.0), 0.5);
}

TEST_F(KnownRuleTest, AcceptDraftsMessageOfError) {
  const Json rule = Accept("Resize", "refuses-negative-axes");
  EXPECT_GT(rule.value("message", "").size(), 8);
}

TEST_F(KnownRuleTest, AcceptMarksStatefulFaultAsIntermittent) {
  EXPECT_EQ(Accept("Transpose", "stale-plan")["intermittent"], true);
  EXPECT_EQ(Scan("Transpose", "stale-plan", "--seed 2 --cases 300 --known known.json").status, 0);
  EXPECT_EQ(
      Scan("Transpose", "stale-plan+copy-if-shape-stays", "--seed 2 --known known.json").status, 1);
}

TEST_F(KnownRuleTest, AcceptRefusesUntriagedFailures) {
  ASSERT_EQ(Scan("Relu", "skips-tail", "--seed 1 --cases 200").status, 1);
  Json report = Json::parse(ReadFile(fixture_.path() / "autoscan-out/report.json"));
  for (Json& finding : report["findings"]) finding["untriaged"] = true;
  fixture_.WriteFile("untriaged.json", SerializeJson(report));
  const CommandResult accept =
      fixture_.RunAutoscan("accept untriaged.json --reason planted --known drafted.json");
  EXPECT_EQ(accept.status, 1);
  EXPECT_THAT(accept.err, HasSubstr("not triaged"));
  EXPECT_FALSE(exists(fixture_.path() / "drafted.json"));
}

TEST_F(KnownRuleTest, StoredPassingCasesCatchRegressionInsideBroadRule) {
  WriteRules({{{"op", "MaxPool"}, {"kind", "wrong-value"}}});
  const std::string both_faults = "same-ignores-dilation+pads-with-zeros";
  ASSERT_EQ(Scan("MaxPool", both_faults, "--seed 2 --cases 200 --known known.json").status, 0);
  const CommandResult tighten = fixture_.RunAutoscan(
      "tighten --known known.json --cases 500 --seed 1 --backends " +
      FormatPlantedBackend("forks=1:fault=same-ignores-dilation") + " > tight.json");
  ASSERT_EQ(tighten.status, 0) << tighten.err;
  EXPECT_EQ(
      Scan("MaxPool", "same-ignores-dilation", "--seed 2 --cases 200 --known tight.json").status,
      0);
  const CommandResult regression =
      Scan("MaxPool", both_faults, "--seed 2 --cases 200 --known tight.json");
  EXPECT_EQ(regression.status, 1);
  EXPECT_THAT(regression.out, HasSubstr("passed when rules[0] was written"));
}

TEST_F(KnownRuleTest, ErrorLimitExcludesLargeErrors) {
  WriteRules({{{"op", "Softmax"}, {"kind", "wrong-value"}, {"max_error", 1e-4}}});
  EXPECT_EQ(
      Scan("Softmax", "negative-axis-off-by-one", "--seed 1 --cases 100 --known known.json").status,
      1);
}

TEST_F(KnownRuleTest, RuleAppliesOnlyWithItsCpuFeaturesAndDevice) {
  const auto get_status = [&](const Json& restriction) {
    Json rule = {{"op", "Relu"}, {"kind", {"unwritten", "wrong-value"}}};
    rule.update(restriction);
    WriteRules(Json::array({rule}));
    return Scan("Relu", "skips-tail", "--seed 1 --cases 100 --known known.json").status;
  };
  EXPECT_EQ(get_status({{"cpu", "sse4_1"}}), 0);
  EXPECT_EQ(get_status({{"cpu", {"sse4_1", "amx_fp16"}}}), HasCpuFeature("amx_fp16") ? 0 : 1);
  EXPECT_EQ(get_status({{"cpu", "amx"}}), 2);
  EXPECT_EQ(get_status({{"device", "planted faults"}}), 0);
  EXPECT_EQ(get_status({{"device", "H200"}}), 1);
}

}  // namespace
}  // namespace autoscan
