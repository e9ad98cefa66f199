#include "harness/cli/options.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <stdexcept>

#include "ops/json/json_cursor.h"

namespace autoscan {
namespace {

using enum OptionSource;

constexpr std::string_view kListValueName = "A,B";

Option MakeTextOption(std::string Arguments::* member, std::string_view name,
                      std::string_view value_name, OptionSource source, std::string help) {
  return {member,
          name,
          value_name,
          source,
          std::move(help),
          [=](Arguments& arguments, const std::string& text) {
            // An empty value usually comes from an unset shell variable, and must not select the
            // default.
            if (text.empty()) throw InputError("the value is empty; expected {}", value_name);
            arguments.*member = text;
          }};
}

Option MakeFlagOption(bool Arguments::* member, std::string_view name, OptionSource source,
                      std::string help) {
  return {member,
          name,
          "",
          source,
          std::move(help),
          [=](Arguments& arguments, const std::string& text) {
            arguments.*member = RequireName("value", text, Names{"false", "true"}) == 1;
          }};
}

template <typename Number>
Option MakeNumberOption(std::optional<Number> Arguments::* member, std::string_view name,
                        std::string_view value_name, OptionSource source,
                        std::type_identity_t<Number> min, std::type_identity_t<Number> max,
                        std::string help) {
  return {
      member,
      name,
      value_name,
      source,
      std::move(help),
      [=](Arguments& arguments, const std::string& text) {
        Number number{};
        const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
        if (error != std::errc() || *end != '\0' || !(number >= min && number <= max)) {
          throw InputError("expected {} from {} to {}, not \"{}\"",
                           std::is_integral_v<Number> ? "an integer" : "a number", min, max, text);
        }
        arguments.*member = number;
      }};
}

const auto& GetOptionTable() {
  using A = Arguments;
  static const std::array kOptions = {
      MakeTextOption(&A::ops, "ops", kListValueName, kCommandLineOrConfig,
                     "Operators, patterns, families or globs (default: all)"),
      MakeTextOption(&A::backends, "backends", kListValueName, kCommandLineOrConfig,
                     "x86, onednn, opencl, onnxruntime, pipe or a plugin path, each with optional "
                     ":NAME=VALUE options"),
      MakeTextOption(&A::reference, "reference", "BACKEND", kCommandLineOrConfig,
                     "Take the expected values from this backend"),
      MakeTextOption(&A::dtypes, "dtypes", kListValueName, kCommandLine,
                     "f16, bf16 or f32 (default: f16,bf16)"),
      MakeTextOption(&A::model, "model", "FILE", kCommandLine,
                     "Test the operators of this ONNX model, at its shapes and at similar shapes"),
      MakeTextOption(&A::where, "where", "EXPR", kCommandLineOrConfig,
                     "Use only the cases that satisfy this condition"),
      MakeTextOption(&A::specs, "specs", "DIR", kCommandLineOrConfig,
                     "Specs that extend or replace the built-in specs"),
      MakeTextOption(&A::known, "known", "FILE", kCommandLineOrConfig,
                     "Rules for known divergences, which do not fail the scan"),
      MakeTextOption(&A::corpus, "corpus", "DIR", kCommandLineOrConfig,
                     "Saved cases to replay before the generated cases"),
      MakeTextOption(&A::support, "support", "FILE", kCommandLineOrConfig,
                     "Fail if a backend has lost support that this support matrix records"),
      MakeTextOption(&A::config, "config", "FILE", kCommandLine,
                     "The config file (default: autoscan.json, if it exists)"),
      MakeTextOption(&A::shard, "shard", "I/N", kCommandLine,
                     "Run only shard I of N, counting from 0"),
      MakeTextOption(
          &A::out, "out", "DIR", kCommandLineOrConfig,
          fmt::format("The output directory (default for a report: {})", kDefaultOutputDirectory)),
      MakeTextOption(&A::format, "format", "NAME", kCommandLine, "onnx, npy, benchdnn or gtest"),
      MakeTextOption(&A::ids, "ids", kListValueName, kCommandLine,
                     "The ids of the findings to accept (default: all new findings)"),
      MakeTextOption(&A::reason, "reason", "TEXT", kCommandLine,
                     "The reason to record in each rule"),
      MakeTextOption(&A::link, "link", "URL", kCommandLine,
                     "The URL of the issue that tracks the fault"),
      MakeTextOption(&A::expires, "expires", "DATE", kCommandLine,
                     "The last day on which the rules apply, as YYYY-MM-DD"),
      MakeNumberOption(&A::cases, "cases", "N", kCommandLineOrConfig, 1, int64_t{1} << 40,
                       fmt::format("The number of cases per operator (default for a scan: {})",
                                   kDefaultCaseCount)),
      MakeNumberOption(&A::seconds, "seconds", "T", kCommandLineOrConfig, 0.001, 1e8,
                       "Start no more cases after this many seconds"),
      MakeNumberOption(&A::seed, "seed", "S", kCommandLineOrConfig, 0, UINT64_MAX,
                       "The seed that determines the generated cases (default: random)"),
      MakeNumberOption(&A::jobs, "jobs", "J", kCommandLineOrConfig, 1, 1024,
                       "The number of parallel jobs (default: the number of cores)"),
      MakeNumberOption(&A::timeout, "timeout", "SECONDS", kCommandLineOrConfig, 0.001, 1e8,
                       fmt::format("Report a call that takes longer as a hang (default: {})",
                                   ScanConfig().timeout)),
      MakeNumberOption(
          &A::threshold, "threshold", "PERCENT", kCommandLine, 0, 1e6,
          fmt::format("Fail on a statistically significant slowdown above this (default: {})",
                      kDefaultThresholdPercent)),
      MakeFlagOption(&A::strict, "strict", kCommandLineOrConfig,
                     "Ignore the waivers that backends declare"),
      MakeFlagOption(&A::data, "data", kCommandLine,
                     "Print the input elements instead of the fill that generates them"),
      MakeFlagOption(&A::verbose, "verbose", kCommandLine, "Show the output of the backends"),
      MakeFlagOption(&A::full, "full", kCommandLine,
                     "Also print the table of operators, the waivers and the known findings"),
      MakeFlagOption(&A::in_process, "in-process", kCommandLine,
                     "Load the backend into this process, for a debugger"),
  };
  return kOptions;
}

// Converts to any type, so that it can initialize any member of an aggregate.
struct AnyInitializer {
  template <typename T>
  operator T() const {  // NOLINT(google-explicit-constructor)
    return T();
  }
};

template <typename Aggregate, typename... Initializers>
consteval size_t CountMembers() {
  if constexpr (requires { Aggregate{Initializers()..., AnyInitializer()}; }) {
    return CountMembers<Aggregate, Initializers..., AnyInitializer>();
  } else {
    return sizeof...(Initializers);
  }
}

// Arguments::argv and Arguments::operands.
constexpr size_t kNonOptionMemberCount = 2;
static_assert(std::tuple_size_v<std::remove_cvref_t<decltype(GetOptionTable())>> +
                      kNonOptionMemberCount ==
                  CountMembers<Arguments>(),
              "each option member of Arguments needs one row in GetOptionTable()");

Names ListConfigKeys() {
  Names keys;
  for (const Option& option : GetOptionTable()) {
    if (option.source == kCommandLineOrConfig) keys.push_back(option.name);
  }
  // ScanContext reads these keys.
  keys.insert(keys.end(), {"format", "tolerances", "variants"});
  return keys;
}

// Returns `setting` in command-line syntax, with paths resolved relative to `config_path`.
std::string FormatSetting(const Option& option, const JsonCursor& setting,
                          const std::string& config_path) {
  std::vector<std::string> items;
  for (const JsonCursor& item :
       option.value_name == kListValueName ? setting.GetOneOrMoreItems() : std::vector{setting}) {
    if (item.json().is_structured()) item.ThrowTypeError("a string, a number, true or false");
    // An integer option accepts 2.0 and 1e4, which fmt prints without a decimal point.
    const std::string text = item.json().is_string()         ? item.GetString()
                             : item.json().is_number_float() ? fmt::format("{}", item.GetReal())
                                                             : SerializeJson(item.json());
    if (option.name == "backends" || option.name == "reference") {
      items.push_back(item.WithErrorContext([&] {
        return ResolvePluginPaths(text, std::filesystem::path(config_path).parent_path());
      }));
      continue;
    }
    const bool is_path = option.value_name == "FILE" || option.value_name == "DIR";
    items.push_back(is_path && !text.empty() ? ResolveConfigRelativePath(config_path, text) : text);
  }
  return fmt::format("{}", fmt::join(items, ","));
}

}  // namespace

const Option& GetOption(OptionId id) {
  for (const Option& option : GetOptionTable()) {
    if (option.id == id) return option;
  }
  // The table has as many rows as there are options, so only a duplicate row leads here.
  throw std::logic_error("two rows of GetOptionTable() have the same member of Arguments");
}

void ApplyConfigSettings(const std::vector<OptionId>& ids, Arguments& arguments) {
  const SourceFile config = ReadConfigFile(arguments);
  if (config.name.empty()) return;
  const Json json = ParseJson(config.text, config.name);
  const JsonCursor document(json, config.name);
  document.AllowKeys(ListConfigKeys());
  for (const OptionId id : ids) {
    const Option& option = GetOption(id);
    if (option.source != kCommandLineOrConfig) continue;
    const std::optional<JsonCursor> setting = document.Find(option.name);
    if (!setting) continue;
    const std::string text = FormatSetting(option, *setting, config.name);
    setting->WithErrorContext([&] { option.parse(arguments, text); });
  }
}

}  // namespace autoscan
