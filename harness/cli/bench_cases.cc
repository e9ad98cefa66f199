#include "harness/cli/bench_cases.h"

#include <set>

#include "harness/core/row_major_case.h"
#include "harness/scan/model_scan.h"

namespace autoscan {
namespace {

constexpr int64_t kDefaultBenchCaseCount = 30;

// Adds one group: `test_case`, its row-major and channels-last forms, and two perturbed shapes.
void AddNeighborGroup(const Case& test_case, RandomSource& random, BenchCases& bench_cases) {
  const Case row_major = MakeRowMajorCase(test_case);
  Case channels_last = row_major;
  for (std::vector<Operand>* operands : {&channels_last.inputs, &channels_last.outputs}) {
    for (Operand& operand : *operands) {
      const size_t rank = operand.shape.size();
      if (rank > 2 && rank == test_case.inputs[0].shape.size())
        operand.layout.tag = FormatLayoutTag(MakeChannelsLastOrder(rank));
    }
  }
  ComputeOperandStorage(channels_last);
  std::set<std::string> summaries;
  for (const Case& neighbor :
       {test_case, row_major, channels_last, PerturbDimension(row_major, random),
        PerturbDimension(row_major, random)}) {
    if (summaries.insert(FormatCaseSummary(neighbor)).second) bench_cases.cases.push_back(neighbor);
  }
  bench_cases.group_ends.push_back(bench_cases.cases.size());
}

void AddGeneratedCases(Generator generator, int64_t case_count, RandomSource& random,
                       BenchCases& bench_cases) {
  // Even attempts use the last index of a block, which generates a large case.
  for (int64_t attempt = 0; generator.CanGenerate() && std::ssize(bench_cases.cases) < case_count &&
                            attempt < 4 * case_count;
       ++attempt) {
    Case test_case =
        generator.Generate(attempt * kBlockSize + (attempt % 2 == 0 ? kBlockSize - 1 : 0))
            .test_case;
    for (Operand& input : test_case.inputs) {
      if (!input.has_generated_data) continue;
      // Subnormal inputs would dominate the measured time.
      input.fill.mode = FillMode::kOrdinary;
      input.cached_data.reset();
    }
    test_case.repeat_count = 1;
    if (CountElements(test_case.outputs[0].shape) != 0)
      AddNeighborGroup(test_case, random, bench_cases);
  }
}

}  // namespace

std::map<std::string, BenchCases> SelectBenchCases(const Arguments& arguments,
                                                   const ScanContext& context,
                                                   const std::deque<Backend>& backends,
                                                   std::vector<SkippedItem>& skipped_items) {
  std::map<std::string, BenchCases> cases_by_operator;
  RandomSource random(rc::Random({context.config().seed, 0, 0, 0}), 0, 1);
  if (!arguments.operands.empty()) {
    for (const Case& test_case : ReadCasesFromOperands(arguments))
      cases_by_operator[test_case.name()].cases.push_back(test_case);
    // The cases with the same dtype form one group.
    for (auto& [op, bench_cases] : cases_by_operator) {
      const auto get_dtype = [](const Case& test_case) { return test_case.inputs[0].dtype; };
      std::ranges::stable_sort(bench_cases.cases, {}, get_dtype);
      for (size_t end = 1; end <= bench_cases.cases.size(); ++end) {
        if (end == bench_cases.cases.size() ||
            get_dtype(bench_cases.cases[end]) != get_dtype(bench_cases.cases[end - 1]))
          bench_cases.group_ends.push_back(end);
      }
    }
    return cases_by_operator;
  }
  const std::vector<std::string> ops = SelectOperators(arguments, context, skipped_items);
  if (!arguments.model.empty()) {
    for (const Case& test_case : ReadModelCases(arguments.model, skipped_items)) {
      if (std::ranges::contains(ops, test_case.name()))
        AddNeighborGroup(test_case, random, cases_by_operator[test_case.name()]);
    }
    return cases_by_operator;
  }
  for (const std::string& op : ops) {
    OperatorConstraints intersection;
    for (const Backend& backend : backends) {
      const OperatorConstraints& constraints = backend.capabilities().operator_constraints.at(op);
      intersection.layouts &= constraints.layouts;
      if (constraints.accepts.empty() || intersection.accepts == "false") continue;
      intersection.accepts =
          intersection.accepts.empty() || constraints.accepts == "false"
              ? constraints.accepts
              : fmt::format("({}) and ({})", intersection.accepts, constraints.accepts);
    }
    AddGeneratedCases(context.MakeGenerator(op, intersection),
                      arguments.cases.value_or(kDefaultBenchCaseCount), random,
                      cases_by_operator[op]);
    if (cases_by_operator[op].cases.empty()) cases_by_operator.erase(op);
  }
  return cases_by_operator;
}

}  // namespace autoscan
