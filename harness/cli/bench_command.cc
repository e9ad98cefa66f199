// The `bench` command, which alternately times two backends on the cases that pass on both.
#include <cmath>

#include "harness/cli/bench_cases.h"
#include "harness/cli/commands.h"
#include "harness/cli/publish.h"
#include "harness/core/interrupt.h"
#include "harness/scan/scan.h"
#include "reports/model/text.h"
#include "reports/writers/progress.h"

namespace autoscan {
namespace {

// The number of measurements per case and backend in each round.
constexpr int kMeasurementCount = 3;

struct TimedCase {
  const Case* test_case;
  size_t group;
  Timing timing;
  std::array<RoundValues, 2> seconds{};
};

// Returns the list of the two backends to time. A backend may be listed twice to measure the
// machine's noise; an unused environment variable then makes the second label distinct.
std::string GetBackendPair(const Arguments& arguments, const ScanContext& context) {
  const std::string& list = arguments.backends;
  const std::string first = list.substr(0, list.size() / 2);
  if (list == first + "," + first) return list + ":env.AUTOSCAN_AGAIN=1";
  if (list.empty() || ParseBackendConfigs(list, context.rule_names().backend_aliases).size() != 2)
    throw InputError(
        "--backends is \"{}\", but bench needs exactly two backends: BASELINE,CANDIDATE", list);
  return list;
}

void AddPassingCases(const BenchCases& list, std::deque<Backend>& backends,
                     std::vector<TimedCase>& timed_cases) {
  const size_t first_group = timed_cases.empty() ? 0 : timed_cases.back().group + 1;
  for (size_t i = 0; i < list.cases.size(); ++i) {
    const Case& test_case = list.cases[i];
    const std::array verdicts = {backends[0].worker().CheckCase(test_case),
                                 backends[1].worker().CheckCase(test_case)};
    if (std::ranges::count(verdicts, Outcome::kPassed, &Verdict::outcome) != 2) continue;
    const std::string features = GetCoverageFeatures(test_case);
    const auto [dtype, layout] = GetDtypeAndLayout(features);
    timed_cases.push_back(
        {&test_case,
         first_group + (std::ranges::upper_bound(list.group_ends, i) - list.group_ends.begin()),
         {.op = test_case.name(),
          .summary = FormatCaseSummary(test_case),
          .dtype = std::string(dtype),
          .layout = std::string(layout),
          .operation_count = std::max(
              {test_case.operation_count, static_cast<double>(GetMaxElementCount(test_case)), 1.0}),
          .kernels = {verdicts[0].kernel, verdicts[1].kernel}}});
  }
}

// Noise only adds time, so each round keeps the minimum of its measurements.
void TimeRounds(std::deque<Backend>& backends, std::vector<TimedCase>& timed_cases) {
  ProgressBar bar(stderr);
  const auto start = std::chrono::steady_clock::now();
  int64_t completed_count = 0;
  for (int round = 0; round < kRoundCount; ++round) {
    for (Backend& backend : backends) backend.worker().Restart();
    for (TimedCase& timed_case : timed_cases) {
      for (int measurement = 0; measurement < 2 * kMeasurementCount; ++measurement) {
        const size_t backend_index = (measurement + round) % 2;
        const double seconds =
            std::max(backends[backend_index].worker().TimeCase(*timed_case.test_case,
                                                               /*is_same_case=*/measurement > 1),
                     1e-9);
        timed_case.seconds[backend_index][round] =
            measurement > 1 ? std::min(timed_case.seconds[backend_index][round], seconds) : seconds;
      }
      if (++completed_count % 16 == 0)
        bar.Show({GetElapsedSeconds(start),
                  static_cast<double>(completed_count) /
                      static_cast<double>(kRoundCount * timed_cases.size()),
                  completed_count});
    }
  }
}

void SummarizeTimings(std::vector<TimedCase>& timed_cases, SpeedReport& speed) {
  std::map<std::string, std::pair<int64_t, RoundValues>> totals;
  size_t group_start = 0;
  for (size_t i = 0; i < timed_cases.size(); ++i) {
    TimedCase& timed_case = timed_cases[i];
    auto& [count, total] = totals[timed_case.timing.op];
    ++count;
    RoundValues log_ratios;
    for (int round = 0; round < kRoundCount; ++round)
      total[round] += log_ratios[round] =
          std::log(timed_case.seconds[1][round] / timed_case.seconds[0][round]);
    timed_case.timing.ratio = EstimateRatio(log_ratios);
    timed_case.timing.seconds = {std::ranges::min(timed_case.seconds[0]),
                                 std::ranges::min(timed_case.seconds[1])};
    speed.timings.push_back(timed_case.timing);
    if (i + 1 == timed_cases.size() || timed_cases[i + 1].group != timed_case.group)
      MarkCliffs(std::span(speed.timings).subspan(std::exchange(group_start, i + 1)));
  }
  for (auto& [op, sums] : totals) {
    auto& [count, log_ratios] = sums;
    for (double& log_ratio : log_ratios) log_ratio /= static_cast<double>(count);
    const Ratio ratio = EstimateRatio(log_ratios);
    speed.operators.push_back({op, count, ratio, ratio.low > 1 + speed.threshold});
  }
}

}  // namespace

ExitStatus RunBenchCommand(const Arguments& arguments) {
  const auto start = std::chrono::steady_clock::now();
  ReportDirectory directory = OpenReportDirectory(arguments);
  const ScanContext context(MakeScanConfig(arguments));
  Report report = MakeEmptyReport(arguments, context);
  report.is_generated = arguments.operands.empty();
  std::deque<Backend> backends =
      OpenBackends(context, GetBackendPair(arguments, context), report.skipped_items);
  const std::map<std::string, BenchCases> cases_by_operator =
      SelectBenchCases(arguments, context, backends, report.skipped_items);
  PrintHeading(arguments, "Timing " + FormatCount(std::ssize(cases_by_operator), "operator"),
               backends, report);
  std::deque<ScanTarget> targets;
  for (const auto& [op, list] : cases_by_operator) {
    for (const Backend& backend : backends)
      targets.emplace_back(context, backend, op, CaseSources{.explicit_cases = list.cases});
  }
  InstallInterruptHandlers();
  try {
    if (const auto error = RunScan(backends, targets, {.jobs = GetJobCount(arguments)}, report))
      std::rethrow_exception(error);
    // The case count is too small to show that a rule is stale, broad or unreached.
    std::erase_if(report.rules, [](const RuleUsage& rule) { return !rule.is_expired; });
    std::vector<TimedCase> timed_cases;
    for (const auto& list : cases_by_operator) AddPassingCases(list.second, backends, timed_cases);
    TimeRounds(backends, timed_cases);
    report.speed = {{backends[0].config().label, backends[1].config().label},
                    arguments.threshold.value_or(kDefaultThresholdPercent) / 100};
    SummarizeTimings(timed_cases, *report.speed);
  } catch (const InputError&) {
    throw;
  } catch (const std::runtime_error& cause) {
    report.is_partial = true;
    report.stop_reason = cause.what();
  }
  report.seconds = GetElapsedSeconds(start);
  return PublishReport(arguments, report, directory);
}

}  // namespace autoscan
