// Tests the writers on reports that are built in memory.
#include "reports/writers/writers.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include <cmath>
#include <random>

#include "ops/base/file.h"
#include "ops/json/case_json.h"
#include "reports/analysis/diff.h"
#include "reports/model/text.h"
#include "reports/writers/details.h"
#include "reports/writers/report_directory.h"
#include "reports/writers/report_json.h"
#include "reports/writers/terminal.h"

namespace autoscan {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

Finding MakeFinding(const std::string& op) {
  const Json json = Json::parse(R"({"op": "Add", "inputs": [
      {"dtype": "f32", "shape": [2], "data": [1, 2]}, {"dtype": "f32", "shape": [1], "data": [5]}]})");
  return {.id = op + "-id",
          .op = op,
          .backend = "b",
          .reproducer = ReadCase({json, "case"}),
          .message = "Y[0] is 0",
          .count = 7};
}

Report MakeReport(std::vector<Finding> findings) {
  return {.backends = {{"b"}},
          .results = {{"Add", "b", {.passed = 10, .nonempty = 10}}},
          .findings = std::move(findings),
          .program = "autoscan"};
}

std::string FormatTerminal(const Report& report, bool is_full = false) {
  return FormatTerminalReport(report, "out", {.is_full = is_full});
}

std::string GenerateBytes(std::mt19937& random, size_t count) {
  std::string bytes(count, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

class ReportFiles : public testing::Test {
 protected:
  ~ReportFiles() override { remove_all(path_); }

  void WriteReport(const Report& report) const {
    ReportDirectory(path_, OldReportPolicy::kRemove).Write(report);
  }

  const std::filesystem::path path_ =
      std::filesystem::temp_directory_path() / fmt::format("autoscan-writers-{}", getpid());
};

TEST_F(ReportFiles, ReadBackEvidenceAndTextOfArbitraryBytes) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (int iteration = 0; iteration < 8; ++iteration) {
    Report report = MakeReport({});
    for (const DtypeInfo& info : kDtypes) {
      Finding& finding = report.findings.emplace_back(MakeFinding(std::string(info.name)));
      Tensor actual = MakeZeroTensor(info.dtype, {48});
      for (std::byte& byte : actual.bytes) byte = static_cast<std::byte>(random());
      finding.evidence = MakeEvidence("Y", actual, MakeZeroTensor(info.dtype, {48}), {0, 47});
      finding.message = GenerateBytes(random, 40);
      finding.log = GenerateBytes(random, 40);
      finding.max_error = HUGE_VAL;
      ++report.results[0].kernels[GenerateBytes(random, 1)];
    }
    WriteReport(report);
    const Report parsed = ReadReport(path_);
    ASSERT_EQ(parsed.findings.size(), kDtypes.size());
    for (size_t i = 0; i < kDtypes.size(); ++i) {
      EXPECT_EQ(ToJson(parsed.findings[i].evidence.value().actual),
                ToJson(report.findings[i].evidence.value().actual));
      EXPECT_EQ(parsed.findings[i].message, MakeValidUtf8(report.findings[i].message));
    }
    size_t kernel_case_count = 0;
    for (const auto& entry : parsed.results[0].kernels) kernel_case_count += entry.second;
    EXPECT_EQ(kernel_case_count, kDtypes.size());
  }
}

TEST_F(ReportFiles, RejectFailuresWithoutFinding) {
  Report report = MakeReport({});
  report.results[0].counts.failed = 3;
  WriteReport(report);
  EXPECT_THAT([&] { ReadReport(path_); },
              testing::ThrowsMessage<InputError>(HasSubstr(R"("failed" is 3 for Add on b)")));
}

TEST_F(ReportFiles, StoreFindingIdInCaseFile) {
  WriteReport(MakeReport({MakeFinding("Add")}));
  const Json json = Json::parse(ReadFile(path_ / "cases/Add-id.json"));
  EXPECT_EQ(ReadCase({json, "case"}).finding_id, "Add-id");
}

TEST_F(ReportFiles, ContainNoLogCommandOrBidirectionalOverride) {
  const std::string right_to_left_override = {'\xe2', '\x80', '\xae'};
  const std::string text = "a\n::error::b\n \u00a0::error::c ##[error]d" + right_to_left_override;
  Report report = MakeReport({MakeFinding("Add")});
  report.findings[0].message = report.findings[0].log = report.findings[0].kernel = text;
  report.findings[0].reproducer.inputs[0].name = text;
  WriteReport(report);
  for (const char* name : {"report.json", "junit.xml", "summary.md", "report.html"})
    EXPECT_THAT(ReadFile(path_ / name), Not(HasSubstr(right_to_left_override))) << name;
  EXPECT_EQ(ReadReport(path_).findings[0].kernel, text);
  EXPECT_THAT(FormatTerminal(report),
              AllOf(Not(testing::ContainsRegex("\n[^!-~]*::")), Not(HasSubstr("##[")),
                    Not(HasSubstr(right_to_left_override))));
}

TEST(FindingText, StatesWhetherConditionWasValidated) {
  Finding finding = MakeFinding("Add");
  const auto format_condition = [&] {
    const ConditionText text = FormatCondition(finding);
    return text.condition + " | " + text.validation;
  };
  EXPECT_EQ(format_condition(), "not determined | ");
  finding.condition = finding.match_condition = "rank(Y) == 1";
  EXPECT_EQ(format_condition(), "rank(Y) == 1 | not validated");
  finding.validation = {60, 60, 400, 0, 0};
  EXPECT_EQ(format_condition(), "rank(Y) == 1 | 60 of 60 new cases inside fail, 0 of 400 outside");
  finding.condition.clear();
  finding.validation = {60, 20, 400, 9, 3};
  EXPECT_EQ(format_condition(),
            "not determined; best candidate: rank(Y) == 1 | 20 of 60 new cases inside fail, 9 of "
            "400 outside, not counting 3 failures of other findings");
}

TEST(FindingText, ShowsEveryInputOfUntriagedExamples) {
  Finding finding = MakeFinding("Add");
  finding.is_untriaged = true;
  finding.variants = {finding.reproducer};
  EXPECT_THAT(FormatTerminal(MakeReport({finding})),
              AllOf(HasSubstr("7 failures not triaged"), HasSubstr("with A = [1 2], B = [5]"),
                    Not(HasSubstr("condition"))));
}

TEST(FindingText, ShowsOneEntryForEachGroup) {
  Report report = MakeReport({MakeFinding("Add"), MakeFinding("Mul")});
  for (Finding& finding : report.findings) {
    finding.kind = FailureKind::kError;
    finding.signature = "error: the rank is not supported";
    finding.condition = finding.match_condition = "rank(Y) == 1";
  }
  report.findings[1].patterns = {"MulAdd"};
  EXPECT_THAT(FormatTerminal(report),
              AllOf(HasSubstr("NEW Add, Mul, MulAdd on b: error, 14 cases"),
                    Not(HasSubstr("NEW Mul")), HasSubstr("2 new findings in 1 group")));
  EXPECT_THAT(FormatMarkdownReport(report, "out"),
              AllOf(HasSubstr("### Add-id"), Not(HasSubstr("### Mul-id")),
                    HasSubstr("replay out/cases/Mul-id.json")));
  EXPECT_EQ(
      ToJson(report, "out")["groups"],
      Json::parse(R"([{"findings": ["Add-id", "Mul-id"], "ops": ["Add", "Mul", "MulAdd"]}])"));
}

TEST(TerminalReport, IsShortUnlessFull) {
  Report report = MakeReport({});
  for (int64_t i = 0; i < 200; ++i) {
    const std::string op = fmt::format("Op{}", i);
    report.results.push_back({op, "b", {.passed = 9, .known = 7, .nonempty = 9}});
    report.rules.push_back({.index = i, .passing_count = 9});
    Finding& finding = report.findings.emplace_back(MakeFinding(op));
    finding.is_known = true;
    finding.rule = i;
  }
  EXPECT_LE(std::ranges::count(FormatTerminal(report), '\n'), 20);
  EXPECT_THAT(FormatTerminal(report, /*is_full=*/true),
              AllOf(HasSubstr("\nOp199 "), HasSubstr("known Op199"), HasSubstr("rules[199]")));
}

TEST(ReportDiff, ListsRuleCountChangesThatSamplingDoesNotExplain) {
  const auto list_changes = [](uint64_t seed, int64_t failing_count) {
    Report before = MakeReport({});
    Report after = before;
    before.rules = {{.index = 0, .reason = "pads", .failing_count = 95, .passing_count = 479}};
    after.rules = {{.index = 1,
                    .reason = "pads",
                    .failing_count = failing_count,
                    .passing_count = 574 - failing_count}};
    after.seed = seed;
    return DiffReports(before, after).rule_counts;
  };
  EXPECT_THAT(list_changes(1, 170),
              ElementsAre("rules[1]: 170 of 574 matching cases fail, was 95 of 574 (pads)"));
  EXPECT_THAT(list_changes(1, 110), IsEmpty());
  EXPECT_THAT(list_changes(0, 96), testing::SizeIs(1));
  EXPECT_THAT(list_changes(0, 95), IsEmpty());
}

}  // namespace
}  // namespace autoscan
