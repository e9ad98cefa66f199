// The `list` and `support` commands, which print the operators, the backends, their devices and
// their support.
#include <fmt/format.h>

#include "harness/cli/commands.h"
#include "harness/scan/scan.h"
#include "harness/scan/support_matrix.h"
#include "reports/model/text.h"

namespace autoscan {
namespace {

constexpr int64_t kProbeCaseCount = 512;

// Returns the names of the dtypes that satisfy `has_dtype`, or "all", or "-" for none.
std::string FormatDtypes(const std::function<bool(Dtype)>& has_dtype) {
  std::vector<std::string_view> names;
  for (const DtypeInfo& info : kDtypes) {
    if (has_dtype(info.dtype)) names.push_back(info.name);
  }
  return names.size() == kDtypes.size() ? "all"
         : names.empty()                ? "-"
                                        : fmt::format("{}", fmt::join(names, " "));
}

void PrintOperators(const ScanContext& context, const std::vector<std::string>& ops) {
  fmt::print("Operators\n");
  for (const std::string& op : ops) {
    const Spec& spec = context.GetSpec(op);
    const auto has_dtype = [&](Dtype dtype) {
      return std::ranges::any_of(spec.types, [&](const TypeVariable& variable) {
        return std::ranges::contains(variable.dtypes, dtype);
      });
    };
    fmt::print("  {:<27}{:<13}{:<12}opsets {:<25}{}\n", op,
               std::ranges::find(context.spec_entries(), op, &SpecEntry::name)->family,
               spec.nodes.empty() && spec.before.empty()
                   ? kToleranceRuleNames[static_cast<size_t>(spec.tolerance.rule)]
                   : "chained",
               fmt::format("{}", fmt::join(spec.opsets.rbegin(), spec.opsets.rend(), " ")),
               FormatDtypes(has_dtype));
  }
}

void PrintBackends(const std::deque<Backend>& backends,
                   const std::vector<SkippedItem>& skipped_items) {
  std::string text = "Backends\n";
  for (const Backend& backend : backends) {
    text += fmt::format("  {:<8} {}\n", backend.config().label, backend.capabilities().description);
    for (const Waiver& waiver : backend.capabilities().waivers)
      text += fmt::format("  {:<8} waiver {}: {}\n", "", waiver.name, waiver.source);
  }
  for (const SkippedItem& item : skipped_items)
    text += fmt::format("  {:<8} {}\n", item.name, item.reason);
  fmt::print("{}", SanitizeText(text));
}

void PrintDevices(const std::deque<Backend>& backends) {
  fmt::print("Devices\n");
  for (const Backend& backend : backends) {
    for (const std::string& device : backend.capabilities().devices) {
      fmt::print("  {}\n", SanitizeText(fmt::format("{}:{}", backend.config().name, device)));
    }
  }
}

// Measures the support with a scan, instead of reading declarations, and prints the Markdown table
// of docs/support.md.
void PrintSupport(const Arguments& arguments, const ScanContext& context,
                  std::deque<Backend>& backends, const std::vector<std::string>& ops) {
  std::deque<ScanTarget> targets;
  for (const Backend& backend : backends) {
    for (const std::string& op : ops)
      targets.emplace_back(context, backend, op, CaseSources{.uses_generator = true});
  }
  Report report;
  const ScanLimits limits{
      .cases = kProbeCaseCount, .jobs = GetJobCount(arguments), .triage_failures = false};
  if (const auto error = RunScan(backends, targets, limits, report)) std::rethrow_exception(error);
  std::string text = fmt::format(
      "The percentage of {} cases that each backend ran, and their dtypes.\n\n| Operator |",
      kProbeCaseCount);
  for (const BackendInfo& backend : report.backends) text += fmt::format(" {} |", backend.label);
  text += "\n|---|";
  for (size_t i = 0; i < backends.size(); ++i) text += "---|";
  for (const std::string& op : ops) {
    text += fmt::format("\n| {} |", op);
    for (const BackendInfo& backend : report.backends) {
      const TargetResult& result = *report.FindResult(op, backend.label);
      const auto has_dtype = [&](Dtype dtype) {
        return result.coverage.WasCompared(fmt::format("dtype={}", GetName(dtype)));
      };
      const int64_t supported_count = result.counts.executed() - result.counts.unsupported;
      text += supported_count == 0
                  ? " - |"
                  : fmt::format(" {}%: {} |", 100 * supported_count / kProbeCaseCount,
                                FormatDtypes(has_dtype));
    }
  }
  fmt::print("{}\n", SanitizeText(text));
}

}  // namespace

ExitStatus RunSupportCommand(const Arguments& arguments) {
  ScanConfig config = MakeScanConfig(arguments);
  config.seed = 0;
  const ScanContext context(config);
  std::vector<SkippedItem> skipped_items;
  const std::vector<std::string> ops = SelectOperators(arguments, context, skipped_items);
  std::deque<Backend> backends = OpenBackends(context, arguments.backends, skipped_items);
  fmt::print("{}", MakeSupportMatrix(context, backends, ops));
  return kExitSuccess;
}

ExitStatus RunListCommand(const Arguments& arguments) {
  const Names topic_names = {"operators", "backends", "devices", "support", "ops"};
  Names topics = {"operators", "backends", "devices", "support"};
  if (!arguments.operands.empty()) {
    const std::string_view topic =
        topic_names[RequireName("topic", arguments.operands[0], topic_names)];
    topics = {topic == "ops" ? "operators" : topic};
  }
  ScanConfig config = MakeScanConfig(arguments);
  config.seed = 0;
  const ScanContext context(config);
  const std::vector<std::string> ops = ListRequestedOperators(arguments, context);
  std::vector<SkippedItem> skipped_items;
  std::deque<Backend> backends;
  if (topics.back() != "operators")
    backends = OpenBackends(context, arguments.backends, skipped_items);
  for (const std::string_view topic : topics) {
    if (topic != topics[0]) fmt::print("\n");
    std::fflush(stdout);
    if (topic == "operators") PrintOperators(context, ops);
    if (topic == "backends") PrintBackends(backends, skipped_items);
    if (topic == "devices") PrintDevices(backends);
    if (topic == "support") PrintSupport(arguments, context, backends, ops);
  }
  return kExitSuccess;
}

}  // namespace autoscan
