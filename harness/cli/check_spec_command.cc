// The `check-spec` command, which reports a spec's errors, rejection rate and unreached choices.
#include <fmt/format.h>

#include <set>

#include "harness/cli/commands.h"
#include "harness/generate/draw_scope.h"
#include "harness/spec/generator_functions.h"
#include "ops/base/error.h"
#include "reports/model/text.h"

namespace autoscan {
namespace {

constexpr double kMaxRejectionRate = 0.05;

// Records the choices, inputs and attributes that the generated cases have used.
class SpecCoverage {
 public:
  explicit SpecCoverage(const Spec& spec) : spec_(spec) {}

  void Add(const GeneratedCase& generated) {
    for (const Choice& choice : generated.choices) {
      ObservedChoice& observed = choices_[{choice.name, choice.column}];
      observed.high = std::max(observed.high, choice.high);
      if (observed.values.size() < kMaxValueCount) observed.values.insert(choice.value);
    }
    for (const Operand& input : generated.test_case.inputs) {
      if (input.is_present) used_names_.insert(input.name);
    }
    for (const Node& node : generated.test_case.nodes) {
      for (const Attribute& attribute : node.attributes) {
        if (attribute.is_explicit) used_names_.emplace(attribute.name);
      }
    }
  }

  std::vector<std::string> ListUnreached() const {
    std::vector<std::string> lines;
    for (const TypeVariable& variable : spec_.types) {
      for (size_t i = 0; i < variable.dtypes.size(); ++i) {
        if (!WasReached(variable.name, 0, i))
          lines.push_back(fmt::format("types.{}: {} is never drawn", variable.name,
                                      GetName(variable.dtypes[i])));
      }
    }
    for (size_t i = 0; i < spec_.opsets.size(); ++i) {
      if (!WasReached("opset", 0, i))
        lines.push_back(fmt::format("opsets: {} is never drawn", spec_.opsets[i]));
    }
    for (const SpecExpression& draw : std::span(spec_.draws).first(spec_.top_level_draw_count))
      AddUnreachedCalls(draw, lines);
    for (size_t i = 0; i < spec_.inputs.size(); ++i) {
      const InputSpec& input = spec_.inputs[i];
      const std::optional<SpecExpression>& source = input.shape ? input.shape : input.value;
      if (source) AddUnreachedDefinition(*source, input.name, lines);
    }
    for (const auto& [name, expression] : spec_.attributes)
      AddUnreachedDefinition(expression, name, lines);
    if (spec_.outputs) AddUnreachedCalls(*spec_.outputs, lines);
    return lines;
  }

 private:
  // Bounds the memory for a choice with a wide range.
  static constexpr size_t kMaxValueCount = 256;

  struct ObservedChoice {
    int64_t high = 0;
    std::set<int64_t> values;
  };

  bool WasReached(std::string_view name, uint32_t column, size_t value) const {
    const auto observed = choices_.find({name, column});
    return observed != choices_.end() &&
           observed->second.values.contains(static_cast<int64_t>(value));
  }

  void AddUnreachedCalls(const SpecExpression& definition, std::vector<std::string>& lines) const {
    for (const auto& [function, column] : definition.expression.GetUsedFunctions()) {
      const std::string_view name = kGeneratorFunctions[function].name;
      const auto observed = choices_.find({definition.name, column});
      const std::string prefix =
          fmt::format("{}: {}() at column {}", definition.name, name, column);
      if (observed == choices_.end()) {
        lines.push_back(prefix + " is never reached");
      } else if (name == "choice" || name == "chance") {
        for (int64_t option = 0; option <= observed->second.high; ++option) {
          if (observed->second.values.contains(option)) continue;
          lines.push_back(name == "chance"
                              ? fmt::format("{} is never {}", prefix, option == 1)
                              : fmt::format("{} never takes option {}", prefix, option + 1));
        }
      }
    }
  }

  void AddUnreachedDefinition(const SpecExpression& definition, std::string_view name,
                              std::vector<std::string>& lines) const {
    if (!used_names_.contains(std::string(name)))
      lines.push_back(fmt::format("{}: {} is always omitted", definition.name, name));
    AddUnreachedCalls(definition, lines);
  }

  const Spec& spec_;
  std::map<std::pair<std::string_view, uint32_t>, ObservedChoice> choices_;
  std::set<std::string> used_names_;
};

ExitStatus CheckSpec(const ScanContext& context, const std::string& op, int64_t case_count) {
  Generator generator = context.MakeGenerator(op);
  SpecCoverage coverage(generator.spec());
  for (int64_t index = 0; index < case_count; ++index) coverage.Add(generator.Generate(index));
  const double rejection_rate = static_cast<double>(generator.rejection_count()) /
                                static_cast<double>(generator.rejection_count() + case_count);
  // A pattern intentionally restricts the spec that it extends, so its unreached choices are not
  // problems.
  const Spec& spec = generator.spec();
  std::vector<std::string> lines = spec.op != nullptr && spec.op->name != op
                                       ? std::vector<std::string>()
                                       : coverage.ListUnreached();
  if (rejection_rate > kMaxRejectionRate)
    lines.push_back(fmt::format(
        "more than {:.0f}% of the draws are rejected; construct valid cases in \"draw\" instead",
        100 * kMaxRejectionRate));
  fmt::print("{:<27}{:<10}{:5.1f}% rejected   {}\n", op, lines.empty() ? "ok" : "PROBLEMS",
             100 * rejection_rate, SanitizeText(generator.spec().file));
  for (const std::string& line : lines) fmt::print("  {}\n", SanitizeText(line));
  return lines.empty() ? kExitSuccess : kExitGateFailure;
}

}  // namespace

ExitStatus RunCheckSpecCommand(const Arguments& arguments) {
  ScanConfig config = MakeScanConfig(arguments);
  if (!arguments.operands.empty()) config.specs = ReadSpecDirectory(arguments.operands[0]);
  config.config = {};
  config.seed = arguments.seed.value_or(0);
  const ScanContext context(config);
  ExitStatus status = kExitSuccess;
  std::vector<std::string> ops = ListRequestedOperators(arguments, context);
  // A directory that contains only base specs affects the built-in specs, so all specs are then
  // checked.
  const auto is_in_directory = [&](const std::string& op) {
    return std::ranges::contains(config.specs, context.GetSpec(op).file, &SourceFile::name);
  };
  if (arguments.ops.empty() && std::ranges::any_of(ops, is_in_directory))
    std::erase_if(ops, std::not_fn(is_in_directory));
  for (const std::string& op : ops) {
    try {
      status =
          std::max(status, CheckSpec(context, op, arguments.cases.value_or(kDefaultCaseCount)));
    } catch (const InputError& error) {
      fmt::print("{:<27}BROKEN\n", op);
      std::fflush(stdout);
      fmt::print(stderr, "autoscan: {}\n", SanitizeText(error.what()));
      status = kExitInputError;
    }
  }
  return status;
}

}  // namespace autoscan
