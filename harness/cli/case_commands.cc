// The `gen` and `eval` commands, which print cases and outputs as JSON Lines.
#include "harness/cli/commands.h"
#include "harness/worker/backend.h"
#include "ops/json/case_json.h"

namespace autoscan {
namespace {

Json SerializeOutputs(const std::vector<Tensor>& outputs) {
  Json line;
  for (const Tensor& output : outputs) line["outputs"].push_back(ToJson(output));
  return line;
}

// Includes the outputs even if the execution had a fault, such as an out-of-bounds write.
Json SerializeExecutionResult(const Case& test_case, const ExecutionResult& result) {
  const Verdict& verdict = result.verdict;
  if (verdict.outcome == Outcome::kUnsupported) return {{"unsupported", verdict.message}};
  const std::string fault = fmt::format("{}: {}", GetName(verdict.kind), verdict.message);
  if (result.outputs.size() != test_case.outputs.size()) return {{"error", fault}};
  Json line = SerializeOutputs(result.outputs);
  if (verdict.failed()) line["fault"] = fault;
  if (!verdict.kernel.empty()) line["kernel"] = verdict.kernel;
  return line;
}

}  // namespace

ExitStatus RunGenCommand(const Arguments& arguments) {
  const ScanContext context(MakeScanConfig(arguments));
  std::vector<SkippedItem> skipped_items;
  const std::vector<std::string> ops = SelectOperators(arguments, context, skipped_items);
  if (!arguments.seed) fmt::print(stderr, "seed {}\n", context.config().seed);
  for (const SkippedItem& item : skipped_items)
    fmt::print(stderr, "{} is skipped: {}\n", item.name, item.reason);
  for (const std::string& op : ops) {
    Generator generator = context.MakeGenerator(op);
    for (int64_t index = 0; index < arguments.cases.value_or(kDefaultCaseCount); ++index) {
      Case test_case = generator.Generate(index).test_case;
      for (Operand& input : test_case.inputs) {
        if (arguments.data && input.is_present) input.SetData(input.data());
      }
      fmt::print("{}\n", SerializeJson(ToJson(test_case)));
    }
  }
  return kExitSuccess;
}

ExitStatus RunEvalCommand(const Arguments& arguments) {
  if (arguments.backends.empty())
    throw InputError("eval needs --backends, with one backend or \"reference\"");
  const ScanContext context(MakeScanConfig(arguments));
  std::vector<Case> cases = ReadCasesFromOperands(arguments);
  std::vector<SkippedItem> skipped_items;
  std::deque<Backend> backends;
  if (!EqualsIgnoreCase(arguments.backends, kReferenceName)) {
    backends = OpenBackends(context, arguments.backends, skipped_items);
    if (backends.size() != 1)
      throw InputError("--backends: eval takes one backend, but \"{}\" names {}",
                       arguments.backends, backends.size());
  }
  for (Case& stored_case : cases) {
    const Case test_case = std::move(stored_case);  // Frees the data after this iteration.
    if (!backends.empty() && !test_case.preceding_cases.empty()) backends[0].worker().Restart();
    fmt::print("{}\n",
               SerializeJson(backends.empty()
                                 ? SerializeOutputs(ComputeReferenceOutputs(test_case))
                                 : SerializeExecutionResult(
                                       test_case, backends[0].worker().ExecuteCase(test_case)[0])));
  }
  return kExitSuccess;
}

}  // namespace autoscan
