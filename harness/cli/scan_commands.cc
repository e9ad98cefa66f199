// The `run`, `replay` and `onnx-suite` commands, which build the scan targets from the arguments.
#include <charconv>
#include <functional>
#include <map>
#include <ranges>

#include "harness/cli/backend_names.h"
#include "harness/cli/commands.h"
#include "harness/cli/publish.h"
#include "harness/core/interrupt.h"
#include "harness/scan/model_scan.h"
#include "harness/scan/scan.h"
#include "harness/scan/support_matrix.h"
#include "ops/base/file.h"
#include "ops/json/case_json.h"
#include "ops/onnx/onnx_suite.h"
#include "reports/model/text.h"

namespace autoscan {
namespace {

ScanLimits MakeScanLimits(const Arguments& arguments) {
  ScanLimits limits{arguments.cases, arguments.seconds, GetJobCount(arguments)};
  if (!limits.cases && !limits.seconds) limits.cases = kDefaultCaseCount;
  if (arguments.shard.empty()) return limits;
  const char* const end = arguments.shard.data() + arguments.shard.size();
  const auto index_result = std::from_chars(arguments.shard.data(), end, limits.shard);
  const auto count_result = *index_result.ptr == '/'
                                ? std::from_chars(index_result.ptr + 1, end, limits.shard_count)
                                : index_result;
  if (index_result.ec != std::errc() || *index_result.ptr != '/' ||
      count_result.ec != std::errc() || count_result.ptr != end || limits.shard < 0 ||
      limits.shard >= limits.shard_count) {
    throw InputError("--shard: expected I/N with I from 0 to N - 1, such as 0/4, not \"{}\"",
                     arguments.shard);
  }
  return limits;
}

ScanConfig MakeModelScanConfig(const Arguments& arguments, ModelScan& model) {
  ScanConfig config = MakeScanConfig(arguments);
  if (!arguments.model.empty()) model = PlanModelScan(arguments.model, config);
  return config;
}

// Adds the results of checking the reference against each test's stored outputs. The backends are
// checked against the reference.
void AddReferenceResults(const std::vector<OnnxTest>& tests, Report& report) {
  report.backends.push_back(
      {std::string(kReferenceName), "checked against the stored outputs of the tests"});
  std::map<std::string, Counts> counts;
  for (const OnnxTest& test : tests) {
    const std::string mismatch =
        DescribeOnnxMismatch(test, ComputeReferenceOutputs(test.test_case));
    Counts& test_counts = counts[test.op];
    ++(mismatch.empty() ? test_counts.passed : test_counts.failed);
    const bool is_nonempty = HasOutputElements(test.test_case);
    test_counts.nonempty += mismatch.empty() && is_nonempty ? 1 : 0;
    test_counts.empty_failures += !mismatch.empty() && !is_nonempty ? 1 : 0;
    if (mismatch.empty()) continue;
    report.findings.push_back(
        {.id = FormatFindingId(test.op, FailureKind::kWrongValue, HashName(test.name)),
         .op = test.op,
         .backend = std::string(kReferenceName),
         .reproducer = test.test_case,
         .message = fmt::format("{}: {}", test.name, mismatch),
         .count = 1});
  }
  for (const auto& [op, operator_counts] : counts)
    report.results.push_back({op, std::string(kReferenceName), operator_counts});
}

// Returns true if the spec of `op` and --where allow only empty outputs. No backend has a part in
// this, so a backend whose `accepts` admits only empty cases still fails the gate.
bool GeneratesOnlyEmptyOutputs(const ScanContext& context, const std::string& op) {
  // If 1 case in 10 has elements, all of these are empty with a probability of about 1 in 1,000.
  constexpr int64_t kSampleSize = 64;
  Generator generator = context.MakeGenerator(op);
  if (!generator.CanGenerate()) return false;
  for (int64_t index = 0; index < kSampleSize; ++index) {
    if (HasOutputElements(generator.Generate(index).test_case)) return false;
  }
  return true;
}

// Adds the files under the directory `path` that ReadCasesFromPath ignores. Hidden files, such as
// .gitkeep, are not listed.
void AddIgnoredFiles(const std::string& path, std::vector<SkippedItem>& skipped_items) {
  if (!std::filesystem::is_directory(path)) return;
  std::set<std::string> ignored_files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(path)) {
    const std::filesystem::path& file = entry.path();
    if (!entry.is_directory() && !file.filename().native().starts_with('.') &&
        !FindName(file.extension().native(), Names{".json", ".jsonl"}))
      ignored_files.insert(file);
  }
  for (const std::string& file : ignored_files)
    skipped_items.push_back({file, "the name of a case file must end in .json or .jsonl"});
}

using CasesByName = std::map<std::string, std::vector<Case>>;

class ScanCommand {
 public:
  explicit ScanCommand(const Arguments& arguments)
      : arguments_(arguments),
        directory_(OpenReportDirectory(arguments)),
        limits_(MakeScanLimits(arguments)),
        context_(MakeModelScanConfig(arguments, model_)),
        report_(MakeEmptyReport(arguments, context_)) {
    report_.shard = {limits_.shard, limits_.shard_count};
  }

  ExitStatus RunGenerated() {
    if (limits_.shard_count > 1 && !arguments_.seed) {
      throw InputError("--shard needs --seed, because all shards of a scan must use the same seed");
    }
    if (!arguments_.corpus.empty()) ReadCorpus();
    std::vector<std::string> ops = SelectOperators(arguments_, context_, report_.skipped_items);
    if (!arguments_.model.empty())
      std::erase_if(ops, [&](const std::string& op) { return !model_.cases.contains(op); });
    report_.skipped_items.insert(report_.skipped_items.end(), model_.skipped_items.begin(),
                                 model_.skipped_items.end());
    std::erase_if(ops, [&](const std::string& op) {
      const bool lacks_reference =
          arguments_.ops.empty() && arguments_.reference.empty() &&
          std::ranges::find(context_.spec_entries(), op, &SpecEntry::name)->family == "custom";
      if (lacks_reference)
        report_.skipped_items.push_back({op, "not an ONNX operator, so it needs --reference"});
      return lacks_reference;
    });
    report_.cases = limits_.cases;
    for (const std::string& op : ops) {
      if (GeneratesOnlyEmptyOutputs(context_, op)) report_.empty_only_ops.insert(op);
    }
    RecordCasesHash("--corpus", corpus_cases_);
    RecordCasesHash("--model", model_.cases);
    OpenBackendsAndPrintHeading(fmt::format(
        "Scanning {} with seed {}", FormatCount(std::ssize(ops), "operator"), report_.seed));
    if (!arguments_.support.empty()) CheckSupportMatrix(ops);
    for (const std::string& op : ops)
      AddTargets(op, {corpus_cases_[op], true, model_.cases[op],
                      limits_.cases.value_or(kDefaultCaseCount)});
    for (const auto& [op, cases] : corpus_cases_) {
      if (!std::ranges::contains(ops, op)) AddTargets(op, {cases});
    }
    return RunAndPublish();
  }

  ExitStatus RunReplay() {
    for (const std::string& path : arguments_.operands)
      AddIgnoredFiles(path, report_.skipped_items);
    OpenBackendsAndPrintHeading(fmt::format(
        "Replaying {}",
        FormatCount(SelectCases(ReadCasesFromOperands(arguments_), explicit_cases_), "case")));
    return RunExplicitCases();
  }

  ExitStatus RunOnnxSuite() {
    std::vector<OnnxTest> tests = ReadOnnxTests(arguments_.operands[0]);
    const size_t total_test_count = tests.size();
    const std::vector<std::string> ops = ListRequestedOperators(arguments_, context_);
    std::erase_if(tests, [&](const OnnxTest& test) {
      return !arguments_.ops.empty() && !std::ranges::contains(ops, test.op);
    });
    std::map<std::string, int> skipped_counts;
    for (const OnnxTest& test : tests) {
      if (test.skip_reason.empty()) {
        explicit_cases_[test.op].push_back(test.test_case);
      } else {
        ++skipped_counts[test.skip_reason];
      }
    }
    std::erase_if(tests, [](const OnnxTest& test) { return !test.skip_reason.empty(); });
    for (const auto& [reason, count] : skipped_counts)
      report_.skipped_items.push_back({FormatCount(count, "test"), reason});
    AddReferenceResults(tests, report_);
    OpenBackendsAndPrintHeading(
        fmt::format("Running {} of {} ONNX test(s)", tests.size(), total_test_count),
        /*allows_reference=*/true);
    return RunExplicitCases();
  }

 private:
  void ReadCorpus() {
    std::vector<Case> cases = ReadCasesFromPath(arguments_.corpus);
    if (cases.empty())
      report_.skipped_items.push_back({"--corpus " + arguments_.corpus, "it contains no case"});
    AddIgnoredFiles(arguments_.corpus, report_.skipped_items);
    SelectCases(std::move(cases), corpus_cases_);
  }

  // Adds the cases that --ops and --where select to `selected`, and returns their count.
  int64_t SelectCases(std::vector<Case> cases, CasesByName& selected) const {
    const std::vector<std::string> ops = ListRequestedOperators(arguments_, context_);
    const Condition where(arguments_.where.empty() ? "true" : arguments_.where, "--where");
    const auto is_requested_node = [&](const Node& node) {
      return std::ranges::contains(ops, node.op->name);
    };
    int64_t count = 0;
    for (Case& test_case : cases) {
      const std::string name = test_case.name();
      const bool is_requested = arguments_.ops.empty() ||
                                std::ranges::any_of(test_case.nodes, is_requested_node) ||
                                std::ranges::contains(ops, name);
      if (!is_requested || !where.Matches(test_case)) continue;
      selected[name].push_back(std::move(test_case));
      ++count;
    }
    return count;
  }

  // Stores a hash of `cases`, so that `merge` can reject shards that had different cases.
  void RecordCasesHash(const std::string& input_name, const CasesByName& cases) {
    if (limits_.shard_count == 1 || cases.empty()) return;
    uint64_t hash = 0;
    for (const std::vector<Case>& operator_cases : std::views::values(cases)) {
      for (const Case& test_case : operator_cases)
        hash = GenerateRandomBits(hash, HashName(SerializeJson(ToJson(test_case))));
    }
    report_.inputs[input_name] = fmt::format("{:016x}", hash);
  }

  void CheckSupportMatrix(const std::vector<std::string>& ops) {
    const SourceFile matrix = {arguments_.support, ReadTextFile(arguments_.support)};
    report_.inputs["--support"] = fmt::format("{:016x}", HashName(matrix.text));
    if (limits_.shard != 0) return;
    for (Case& test_case : CheckSupport(matrix, context_, backends_, ops, report_)) {
      std::vector<Case>& operator_cases = corpus_cases_[test_case.name()];
      operator_cases.push_back(std::move(test_case));
    }
  }

  void AddTargets(const std::string& op, const CaseSources& sources) {
    for (const Backend& backend : backends_) targets_.emplace_back(context_, backend, op, sources);
  }

  ExitStatus RunExplicitCases() {
    report_.is_generated = false;
    RecordCasesHash("the cases", explicit_cases_);
    report_.required_ops = ListNamedOperators(arguments_, context_);
    for (const auto& [op, cases] : explicit_cases_) {
      AddTargets(op, {.explicit_cases = cases});
      if (std::ranges::none_of(cases, HasOutputElements)) report_.empty_only_ops.insert(op);
      // --ops also selects a graph by one of its nodes, and the graph's result has another name.
      for (const Case& test_case : cases) {
        for (const Node& node : test_case.nodes) {
          const std::string node_op(node.op->name);
          if (!explicit_cases_.contains(node_op)) report_.required_ops.erase(node_op);
        }
      }
    }
    return RunAndPublish();
  }

  void OpenBackendsAndPrintHeading(const std::string& heading, bool allows_reference = false) {
    backends_ =
        OpenBackends(context_, arguments_.backends, report_.skipped_items, allows_reference);
    CheckBackendNames(backends_, arguments_, context_);
    PrintHeading(arguments_, heading, backends_, report_);
    if (backends_.empty() && !allows_reference) throw ScanError("no backend is available");
  }

  ExitStatus RunAndPublish() {
    InstallInterruptHandlers();
    const std::exception_ptr error =
        RunScan(backends_, targets_, limits_, report_,
                [&](const Report& partial_report) { directory_.Write(partial_report); });
    if (!error || IsInterrupted()) return PublishReport(arguments_, report_, directory_);
    if (report_.CountNewFindings() != 0) PrintReport(arguments_, report_, directory_);
    directory_.Write(report_);
    std::rethrow_exception(error);
  }

  const Arguments& arguments_;
  ReportDirectory directory_;  // Precedes the members whose construction can fail.
  ScanLimits limits_;
  ModelScan model_;
  ScanContext context_;
  Report report_;
  std::deque<Backend> backends_;
  CasesByName corpus_cases_;
  CasesByName explicit_cases_;
  std::deque<ScanTarget> targets_;
};

}  // namespace

ExitStatus RunScanCommand(const Arguments& arguments) {
  return ScanCommand(arguments).RunGenerated();
}

ExitStatus RunOnnxSuiteCommand(const Arguments& arguments) {
  return ScanCommand(arguments).RunOnnxSuite();
}
ExitStatus RunReplayCommand(const Arguments& arguments) {
  return arguments.in_process ? ReplayInProcess(arguments) : ScanCommand(arguments).RunReplay();
}

}  // namespace autoscan
