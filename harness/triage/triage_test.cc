#include "harness/triage/triage.h"

#include <gmock/gmock.h>

#include <algorithm>

#include "harness/core/interrupt.h"
#include "harness/triage/fake_runner.h"
#include "harness/triage/signature.h"

namespace autoscan {
namespace {

using enum FailureKind;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

struct Fault {
  std::string when;
  Verdict failure = MakeFailure(kWrongValue, "wrong");
};

Verdict MakeCrash(const std::string& message, const std::string& site) {
  Verdict verdict = MakeFailure(kCrash, message);
  verdict.fault_site = site;
  verdict.worker_died = true;
  return verdict;
}

// The first fault whose condition holds decides. An empty case has no element to be wrong in.
FaultModel MakeModel(const std::vector<Fault>& faults) {
  std::vector<std::pair<Condition, Verdict>> parsed;
  parsed.reserve(faults.size());
  for (const Fault& fault : faults)
    parsed.emplace_back(Condition(fmt::format("size(X) > 0 and ({})", fault.when), "fault"),
                        fault.failure);
  return [parsed](const Case& test_case) {
    const auto fault = std::ranges::find_if(
        parsed, [&](const auto& candidate) { return candidate.first.Matches(test_case); });
    return fault == parsed.end() ? Verdict() : fault->second;
  };
}

struct ScanOptions {
  std::string where;
  int64_t case_count = 400;
  std::optional<FaultModel> rerun_model;  // What reruns see, if not what the scan saw.
};

std::vector<Finding> ScanNeg(const FaultModel& model, const ScanOptions& options = {}) {
  const ScanContext context({.seed = 1, .where = options.where});
  const BackendConfig backend{"fake", "./fake.so"};
  const ResultChecker checker(context, backend, {});
  const KnownRules no_rules;
  Triage triage(no_rules, checker, backend.label,
                [&] { return std::make_unique<FakeRunner>(options.rerun_model.value_or(model)); });
  Generator generator = context.MakeGenerator("Neg");
  for (int64_t index = 0; index < options.case_count; ++index) {
    const GeneratedCase generated = generator.Generate(index);
    const Verdict verdict = model(generated.test_case);
    if (verdict.failed())
      triage.AddFailure({index, generated, &generator, verdict,
                         [](size_t) { return std::vector<PrecedingCase>(); }});
  }
  return triage.MakeFindings("Neg");
}

std::vector<std::string> ListConditions(const std::vector<Finding>& findings) {
  std::vector<std::string> conditions(findings.size());
  std::ranges::transform(findings, conditions.begin(), &Finding::condition);
  return conditions;
}

TEST(Triage, InfersRemainder) {
  EXPECT_THAT(ListConditions(ScanNeg(MakeModel({{"size(X) % 7 == 3"}}))),
              ElementsAre("size(X) % 7 == 3"));
}

TEST(Triage, InfersExactThreshold) {
  EXPECT_THAT(ListConditions(ScanNeg(MakeModel({{"size(X) > 1000"}}))),
              ElementsAre("size(X) > 1000"));
}

TEST(Triage, InfersStride) {
  const std::vector<Finding> findings = ScanNeg(MakeModel({{"rank(X) > 0 and stride(X, -1) > 1"}}));
  EXPECT_THAT(ListConditions(findings), ElementsAre("stride(X, -1) > 1"));
}

TEST(Triage, ShrinksRareValueToOneElementAndInfersItsRange) {
  const std::vector<Finding> findings =
      ScanNeg(MakeModel({{"dtype(X) == 'f32' and has_value_in(X, 0.25, 0.26)"}}));
  ASSERT_EQ(findings.size(), 1);
  EXPECT_EQ(GetMaxElementCount(findings[0].reproducer), 1);
  EXPECT_THAT(findings[0].condition, HasSubstr("has_value_in(X, 0.25, 0.2"));
}

TEST(Triage, SeparatesFaultsWithOneSymptom) {
  const std::vector<Finding> findings =
      ScanNeg(MakeModel({{"rank(X) == 2"}, {"dim(X, -1) > 8 and dim(X, -1) % 8 != 0"}}));
  EXPECT_THAT(ListConditions(findings),
              UnorderedElementsAre("rank(X) == 2", "dim(X, -1) > 8 and dim(X, -1) % 8 != 0"));
}

TEST(Triage, SeparatesCrashesBySignalAndSite) {
  const std::vector<Finding> findings =
      ScanNeg(MakeModel({{"rank(X) == 2", MakeCrash("SIGSEGV", "a")},
                         {"rank(X) == 3", MakeCrash("SIGABRT", "a")},
                         {"rank(X) == 4", MakeCrash("SIGSEGV", "b")}}));
  EXPECT_THAT(ListConditions(findings),
              UnorderedElementsAre("rank(X) == 2", "rank(X) == 3", "rank(X) == 4"));
}

TEST(Triage, DoesNotAttributeLargeErrorToSmallOne) {
  const std::vector<Finding> findings =
      ScanNeg(MakeModel({{"dim(X, -1) > 8"}, {"true", MakeFailure(kInaccurate, "1 ULP")}}));
  EXPECT_THAT(ListConditions(findings), UnorderedElementsAre("true", "dim(X, -1) > 8"));
}

TEST(Triage, DoesNotValidateConditionThatItCannotExpress) {
  const std::vector<Finding> findings =
      ScanNeg(MakeModel({{"(size(X) * 7919 + rank(X) * 31) % 11 < 5"}}), {.case_count = 6});
  ASSERT_FALSE(findings.empty());
  EXPECT_THAT(ListConditions(findings), testing::Each(""));
  EXPECT_GT(findings[0].validation->inside_count, 0);
}

TEST(Triage, ShrinksInsideWhere) {
  const std::string where = "max_abs(X) <= 0.5 and size(X) > 3";
  const std::vector<Finding> findings =
      ScanNeg(MakeModel({{"true"}}), {.where = where, .case_count = 3});
  ASSERT_EQ(findings.size(), 1);
  EXPECT_TRUE(Condition(where, "test").Matches(findings[0].reproducer));
  EXPECT_EQ(GetMaxElementCount(findings[0].reproducer), 4);
}

TEST(Triage, ReportsCrashThatOnlyRerunCauses) {
  const std::vector<Finding> findings = ScanNeg(
      MakeModel({{"size(X) > 4"}}),
      {.case_count = 20,
       .rerun_model = MakeModel({{"size(X) > 4"}, {"size(X) == 1", MakeCrash("SIGFPE", "a")}})});
  ASSERT_EQ(findings.size(), 2);
  EXPECT_TRUE(std::ranges::contains(findings, "SIGFPE", &Finding::message));
}

TEST(Triage, KeepsFailuresWhenRerunIsInterrupted) {
  const std::vector<Finding> findings =
      ScanNeg(MakeModel({{"true"}}), {.case_count = 20, .rerun_model = [](const Case&) -> Verdict {
                                        throw Interruption("SIGTERM");
                                      }});
  ASSERT_EQ(findings.size(), 1);
  EXPECT_TRUE(findings[0].is_untriaged);
  EXPECT_GT(findings[0].count, 10);
}

TEST(Triage, ReportsUnreproducedFailureAsNondeterministic) {
  const std::vector<Finding> findings =
      ScanNeg(MakeModel({{"rank(X) == 2"}}), {.case_count = 40, .rerun_model = MakeModel({})});
  ASSERT_EQ(findings.size(), 1);
  EXPECT_EQ(findings[0].kind, kNondeterministic);
}

TEST(Signature, IgnoresNumbersAndShapesInMessages) {
  EXPECT_EQ(NormalizeMessage("shape {2, -3} at 0x1f\ntrace"),
            NormalizeMessage("shape {17} at 0x2f"));
  EXPECT_NE(NormalizeMessage("axis 1 is invalid"), NormalizeMessage("axis 1 is repeated"));
}

}  // namespace
}  // namespace autoscan
