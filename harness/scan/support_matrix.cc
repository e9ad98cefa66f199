#include "harness/scan/support_matrix.h"

#include <fmt/format.h>

#include <cctype>
#include <sstream>

#include "ops/json/case_json.h"

namespace autoscan {
namespace {

constexpr int64_t kSampledCaseCount = 1024;

// As oneDNN names them: "ref:any", "lnorm_ref:any", "gemm:ref".
bool IsReferenceKernel(const std::string& kernel) {
  std::string words = kernel;
  std::ranges::replace_if(words, [](unsigned char c) { return std::isalpha(c) == 0; }, ' ');
  std::istringstream stream(words);
  for (std::string word; stream >> word;) {
    if (FindName(word, Names{"ref", "reference"})) return true;
  }
  return false;
}

struct Witness {
  bool uses_reference_kernel = true;
  double cost = HUGE_VAL;
  Json probe;
};

std::vector<std::string> MakeProbes(const ScanContext& context, Backend& backend,
                                    const std::string& op) {
  Generator generator =
      context.MakeGenerator(op, backend.capabilities().operator_constraints.at(op));
  std::map<std::string, Witness> best;
  for (int64_t index = 0, hang_count = 0;
       generator.CanGenerate() && index < kSampledCaseCount && hang_count < 2;) {
    const WorkerClient::CheckedBlock block = backend.worker().CheckGeneratedCases(
        op, index, std::min(index + kBlockSize, kSampledCaseCount));
    if (block.error) std::rethrow_exception(block.error);
    for (const WorkerClient::CheckedCase& entry : block.cases) {
      const Case test_case = generator.Generate(index++).test_case;
      hang_count += entry.verdict.failed() && entry.verdict.kind == FailureKind::kHang ? 1 : 0;
      if (entry.verdict.outcome != Outcome::kPassed || !entry.is_nonempty) continue;
      const auto [input_dtype, layout] = GetDtypeAndLayout(entry.coverage_features);
      const std::string_view output_dtype = GetName(test_case.outputs[0].dtype);
      const std::string dtype = input_dtype == output_dtype
                                    ? std::string(input_dtype)
                                    : fmt::format("{}>{}", input_dtype, output_dtype);
      Witness witness{
          IsReferenceKernel(entry.verdict.kernel),
          static_cast<double>(GetMaxElementCount(test_case)) + test_case.operation_count};
      Witness& best_witness = best[fmt::format("{} {}", dtype, layout)];
      if (std::pair(witness.uses_reference_kernel, witness.cost) >=
          std::pair(best_witness.uses_reference_kernel, best_witness.cost))
        continue;
      witness.probe = {{"backend", backend.config().label},
                       {"op", op},
                       {"dtype", dtype},
                       {"layout", layout},
                       {"kernel", entry.verdict.kernel},
                       {"witness", ToJson(test_case)}};
      best_witness = std::move(witness);
    }
  }
  std::vector<std::string> lines;
  lines.reserve(best.size());
  for (const auto& entry : best) lines.push_back(SerializeJson(entry.second.probe));
  return lines;
}

// The probes that were stored for exactly `backend_config`, or else those for the same backend with
// fewer options.
std::vector<JsonCursor> SelectProbes(const BackendConfig& backend_config,
                                     const std::vector<JsonCursor>& probes,
                                     const ScanContext& context) {
  std::vector<JsonCursor> exact_matches;
  std::vector<JsonCursor> partial_matches;
  for (const JsonCursor& probe : probes) {
    const JsonCursor stored_backend = probe["backend"];
    const BackendConfig pattern = stored_backend.WithErrorContext([&] {
      return ParseBackendConfigs(stored_backend.GetString(),
                                 context.rule_names().backend_aliases)[0];
    });
    if (backend_config.Matches(pattern))
      (pattern.Matches(backend_config) ? exact_matches : partial_matches).push_back(probe);
  }
  return exact_matches.empty() ? partial_matches : exact_matches;
}

SupportRegression MakeSupportRegression(const JsonCursor& probe, const std::string& backend,
                                        std::string cause) {
  return {backend, probe["op"].GetString(), probe["dtype"].GetString(), probe["layout"].GetString(),
          std::move(cause)};
}

}  // namespace

std::string MakeSupportMatrix(const ScanContext& context, std::deque<Backend>& backends,
                              const std::vector<std::string>& ops) {
  std::vector<std::string> lines;
  for (Backend& backend : backends) {
    const size_t previous_line_count = lines.size();
    for (const std::string& op : ops)
      std::ranges::move(MakeProbes(context, backend, op), std::back_inserter(lines));
    if (lines.size() == previous_line_count && backend.is_requested)
      throw ScanError("the backend {} passed no case", backend.config().label);
  }
  if (lines.empty()) throw ScanError("no backend passed a case");
  return fmt::format("{{\"format\": 1, \"probes\": [\n{}\n]}}\n", fmt::join(lines, ",\n"));
}

std::vector<Case> CheckSupport(const SourceFile& matrix, const ScanContext& context,
                               std::deque<Backend>& backends, const std::vector<std::string>& ops,
                               Report& report) {
  const Json json = ParseJson(matrix.text, matrix.name);
  const JsonCursor document(json, matrix.name);
  document.AllowKeys({"format", "probes"});
  CheckFormat(document);
  std::vector<JsonCursor> probes = document["probes"].GetItems();
  std::erase_if(probes, [&](const JsonCursor& probe) {
    return !std::ranges::contains(ops, probe["op"].GetString());
  });
  for (const JsonCursor& probe : probes) {
    const std::string backend = probe["backend"].GetString();
    if (std::ranges::contains(report.skipped_items, backend, &SkippedItem::name))
      report.support_regressions.push_back(
          MakeSupportRegression(probe, backend, "the backend is not available"));
  }
  std::map<std::string, Case> failing;  // One per operator is enough for triage.
  for (Backend& backend : backends) {
    std::string hanging_op;
    for (const JsonCursor& probe : SelectProbes(backend.config(), probes, context)) {
      if (probe["op"].GetString() == hanging_op) continue;
      const Case test_case = ReadCase(probe["witness"]);
      const Verdict verdict = backend.worker().CheckCase(test_case);
      ++report.probe_count;
      if (verdict.outcome == Outcome::kUnsupported) {
        report.support_regressions.push_back(
            MakeSupportRegression(probe, backend.config().label, verdict.message));
      } else if (verdict.failed()) {
        failing.emplace(backend.config().label + test_case.name(), test_case);
        if (verdict.kind == FailureKind::kHang) hanging_op = probe["op"].GetString();
      } else if (IsReferenceKernel(verdict.kernel) &&
                 !IsReferenceKernel(probe["kernel"].GetString())) {
        report.support_regressions.push_back(MakeSupportRegression(
            probe, backend.config().label,
            fmt::format("it fell from {} to {}", probe["kernel"].GetString(), verdict.kernel)));
      }
    }
  }
  if (report.probe_count == 0 && report.support_regressions.empty())
    throw InputError(
        "{}: no probe is for these backends and operators; `autoscan support` writes them",
        matrix.name);
  std::vector<Case> cases;
  cases.reserve(failing.size());
  for (auto& entry : failing) cases.push_back(std::move(entry.second));
  return cases;
}

}  // namespace autoscan
