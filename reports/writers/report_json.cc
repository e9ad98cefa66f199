#include "reports/writers/report_json.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "ops/base/file.h"
#include "ops/json/case_json.h"
#include "reports/analysis/gate.h"
#include "reports/analysis/scan_warnings.h"
#include "reports/model/text.h"
#include "reports/writers/details.h"

namespace autoscan {
namespace {

template <typename T, typename Record>
concept MaybeConst = std::same_as<std::remove_const_t<T>, Record>;

// VisitFields() lists the JSON keys of a record once, for both JsonWriter and JsonReader. A field
// of `VisitSparse` is omitted if it is empty or 0, and the reader then keeps its default.
void VisitFields(auto& visitor, MaybeConst<Counts> auto& record, bool is_sparse = true) {
  visitor.Visit("passed", record.passed, is_sparse);
  visitor.Visit("failed", record.failed, is_sparse);
  visitor.Visit("known", record.known, is_sparse);
  visitor.Visit("unsupported", record.unsupported, is_sparse);
  visitor.Visit("undecided", record.undecided, is_sparse);
  visitor.Visit("skipped", record.skipped, is_sparse);
  visitor.Visit("nonempty", record.nonempty, is_sparse);
  visitor.VisitSparse("empty_failures", record.empty_failures);
}

void VisitFields(auto& visitor, MaybeConst<Accuracy> auto& record) {
  visitor.Visit("ulps", record.ulps);
  visitor.Visit("shares", record.tolerance_fractions);
  visitor.Visit("worst_ulps", record.worst_ulps);
  visitor.Visit("worst_share", record.worst_tolerance_fraction);
}

void VisitFields(auto& visitor, MaybeConst<TargetResult> auto& record) {
  visitor.Visit("op", record.op);
  visitor.Visit("backend", record.backend);
  visitor.VisitSparse("accepts", record.accepts);
  VisitFields(visitor, record.counts, /*is_sparse=*/false);
  visitor.Visit("kernels", record.kernels);
  visitor.Visit("refusals", record.unsupported_reasons);
  visitor.Visit("coverage", record.coverage);
  visitor.Visit("cells", record.cells);
  visitor.Visit("accuracy", record.accuracy);
  visitor.VisitSparse("unsupported_corpus", record.unsupported_corpus_cases);
}

void VisitFields(auto& visitor, MaybeConst<HeatMap> auto& record) {
  visitor.Visit("output", record.output);
  visitor.Visit("shape", record.shape);
  visitor.Visit("wrong", record.mismatch_count);
  visitor.Visit("rows", record.rows);
  visitor.Visit("axes", record.axes);
}

void VisitFields(auto& visitor, MaybeConst<Evidence> auto& record) {
  visitor.Visit("map", record.heat_map);
  visitor.Visit("from", record.first_index);
  visitor.Visit("got", record.actual);
  visitor.Visit("wanted", record.expected);
  visitor.Visit("wrong", record.mismatch_indices);
}

void VisitFields(auto& visitor, MaybeConst<ConditionValidation> auto& record) {
  visitor.Visit("inside", record.inside_count);
  visitor.Visit("inside_failing", record.inside_failure_count);
  visitor.Visit("outside", record.outside_count);
  visitor.Visit("outside_failing", record.outside_failure_count);
  visitor.Visit("other_findings", record.other_finding_count);
}

void VisitFields(auto& visitor, MaybeConst<Finding> auto& record) {
  visitor.Visit("id", record.id);
  visitor.Visit("op", record.op);
  visitor.Visit("backend", record.backend);
  visitor.Visit("kind", record.kind);
  visitor.Visit("known", record.is_known);
  visitor.Visit("case", record.reproducer);
  visitor.Visit("message", record.message);
  visitor.Visit("kernel", record.kernel);
  visitor.Visit("count", record.count);
  visitor.Visit("first_index", record.first_index);
  visitor.Visit("others", record.other_backends);
  visitor.Visit("kernels", record.kernels);
  visitor.Visit("kinds", record.kinds);
  visitor.VisitSparse("rule", record.rule);
  visitor.VisitSparse("reason", record.reason);
  visitor.VisitSparse("link", record.link);
  visitor.VisitSparse("log", record.log);
  visitor.VisitSparse("evidence", record.evidence);
  visitor.VisitSparse("first_map", record.first_heat_map);
  visitor.VisitSparse("needs", record.condition);
  visitor.VisitSparse("nearest_pass", record.nearest_pass);
  visitor.VisitSparse("variants", record.variants);
  visitor.VisitSparse("covers", record.match_condition);
  visitor.VisitSparse("unfused", record.unfused_outcome);
  visitor.VisitSparse("signature", record.signature);
  visitor.VisitSparse("max_error", record.max_error);
  visitor.VisitSparse("validation", record.validation);
  visitor.VisitSparse("untriaged", record.is_untriaged);
  visitor.VisitSparse("failing_node", record.failing_node);
  visitor.VisitSparse("patterns", record.patterns);
}

void VisitFields(auto& visitor, MaybeConst<WaiverUsage> auto& record) {
  visitor.Visit("name", record.name);
  visitor.Visit("when", record.when);
  visitor.Visit("source", record.source);
  visitor.Visit("cases", record.cases);
}

void VisitFields(auto& visitor, MaybeConst<BackendInfo> auto& record) {
  visitor.Visit("name", record.label);
  visitor.Visit("description", record.description);
  visitor.Visit("version", record.version);
  visitor.Visit("asked", record.is_requested);
  visitor.Visit("waivers", record.waivers);
}

void VisitFields(auto& visitor, MaybeConst<SkippedItem> auto& record) {
  visitor.Visit("name", record.name);
  visitor.Visit("reason", record.reason);
}

void VisitFields(auto& visitor, MaybeConst<ToleranceOverride> auto& record) {
  visitor.Visit("scope", record.scope);
  visitor.Visit("tolerance", record.tolerance);
}

void VisitFields(auto& visitor, MaybeConst<RuleUsage> auto& record) {
  visitor.Visit("number", record.index);
  visitor.Visit("when", record.when);
  visitor.Visit("reason", record.reason);
  visitor.Visit("expired", record.is_expired);
  visitor.Visit("failing", record.failing_count);
  visitor.Visit("passing", record.passing_count);
  visitor.VisitSparse("link", record.link);
  visitor.VisitSparse("expires", record.expires);
}

void VisitFields(auto& visitor, MaybeConst<SupportRegression> auto& record) {
  visitor.Visit("backend", record.backend);
  visitor.Visit("op", record.op);
  visitor.Visit("dtype", record.dtype);
  visitor.Visit("layout", record.layout);
  visitor.Visit("cause", record.cause);
}

void VisitFields(auto& visitor, MaybeConst<Ratio> auto& record) {
  visitor.Visit("value", record.value);
  visitor.Visit("low", record.low);
  visitor.Visit("high", record.high);
}

void VisitFields(auto& visitor, MaybeConst<Timing> auto& record) {
  visitor.Visit("op", record.op);
  visitor.Visit("case", record.summary);
  visitor.Visit("dtype", record.dtype);
  visitor.Visit("layout", record.layout);
  visitor.Visit("work", record.operation_count);
  visitor.Visit("seconds", record.seconds);
  visitor.Visit("kernels", record.kernels);
  visitor.Visit("ratio", record.ratio);
  visitor.Visit("cliffs", record.cliffs);
}

void VisitFields(auto& visitor, MaybeConst<OperatorSpeed> auto& record) {
  visitor.Visit("op", record.op);
  visitor.Visit("cases", record.cases);
  visitor.Visit("ratio", record.ratio);
  visitor.Visit("slower", record.is_slower);
}

void VisitFields(auto& visitor, MaybeConst<SpeedReport> auto& record) {
  visitor.Visit("backends", record.backends);
  visitor.Visit("threshold", record.threshold);
  visitor.Visit("operators", record.operators);
  visitor.Visit("timings", record.timings);
}

void VisitFields(auto& visitor, MaybeConst<Report> auto& record) {
  visitor.Visit("autoscan", record.version);
  visitor.Visit("seed", record.seed);
  visitor.Visit("generated", record.is_generated);
  visitor.VisitSparse("cases", record.cases);
  visitor.Visit("shard", record.shard);
  visitor.VisitSparse("idle", record.is_empty_shard);
  visitor.VisitSparse("where", record.where);
  visitor.Visit("strict", record.strict);
  visitor.VisitSparse("reference", record.reference);
  visitor.Visit("inputs", record.inputs);
  visitor.Visit("seconds", record.seconds);
  visitor.Visit("partial", record.is_partial);
  visitor.VisitSparse("stopped", record.stop_reason);
  visitor.Visit("backends", record.backends);
  visitor.Visit("left_out", record.skipped_items);
  visitor.Visit("tolerances", record.overrides);
  visitor.Visit("results", record.results);
  visitor.Visit("findings", record.findings);
  visitor.Visit("rules", record.rules);
  visitor.Visit("probes", record.probe_count);
  visitor.Visit("losses", record.support_regressions);
  visitor.VisitSparse("speed", record.speed);
  visitor.Visit("program", record.program);
  visitor.Visit("replay_options", record.replay_options);
  visitor.VisitSparse("required_ops", record.required_ops);
  visitor.VisitSparse("empty_only_ops", record.empty_only_ops);
}

template <typename T>
concept Optional = requires(T value) { value.has_value(); };
template <typename T>
concept Map = requires { typename T::mapped_type; };
template <typename T>
concept Scalar = std::is_arithmetic_v<T> || std::same_as<T, std::string>;

struct JsonWriter {
  template <typename T>
  static Json Serialize(const T& value) {
    if constexpr (std::is_floating_point_v<T>) {
      // JSON has no infinity or NaN.
      return std::isnan(value) ? 0 : std::clamp(value, -DBL_MAX, DBL_MAX);
    } else if constexpr (Scalar<T>) {
      return value;
    } else if constexpr (MaybeConst<T, FailureKind>) {
      return GetName(value);
    } else if constexpr (MaybeConst<T, Case> || MaybeConst<T, Tensor>) {
      return ToJson(value);
    } else if constexpr (MaybeConst<T, Coverage>) {
      return {{"traits", value.features()},
              {"pairs", value.FormatMatrix()},
              {"holes", value.ListCoverageGaps()}};
    } else if constexpr (Optional<T>) {
      return value ? Serialize(*value) : Json();
    } else if constexpr (Map<T>) {
      Json members = Json::object();
      for (const auto& [name, member] : value) {
        // Names that differ only in invalid UTF-8 would otherwise be written as duplicate keys.
        Json& encoded = members[MakeValidUtf8(name)];
        if constexpr (std::same_as<typename T::mapped_type, int64_t>) {
          encoded = member + (encoded.is_null() ? 0 : encoded.get<int64_t>());
        } else {
          encoded = Serialize(member);
        }
      }
      return members;
    } else if constexpr (std::ranges::range<T>) {
      Json items = Json::array();
      for (const auto& item : value) items.push_back(Serialize(item));
      return items;
    } else {
      JsonWriter writer;
      VisitFields(writer, value);
      return std::move(writer.json);
    }
  }

  template <typename T>
  void Visit(const char* key, const T& value, bool is_sparse = false) {
    Json encoded = Serialize(value);
    const bool is_empty = Optional<T> ? encoded.is_null() : encoded == Json(encoded.type());
    if (!is_sparse || !is_empty) json[key] = std::move(encoded);
  }
  void VisitSparse(const char* key, const auto& value) { Visit(key, value, /*is_sparse=*/true); }

  Json json = Json::object();
};

// A kernel can leave any byte in a bool output, which ReadTensor rejects.
Tensor ReadOutputTensor(const JsonCursor& field) {
  if (field["dtype"].GetString() != GetName(Dtype::kBool)) return ReadTensor(field);
  Json as_bytes = field.json();
  as_bytes["dtype"] = GetName(Dtype::kU8);
  Tensor tensor = field.WithErrorContext([&] { return ReadTensor({as_bytes, "bool tensor"}); });
  tensor.dtype = Dtype::kBool;
  return tensor;
}

struct JsonReader {
  template <typename T>
  static void Read(const JsonCursor& field, T& value) {
    if constexpr (MaybeConst<T, bool>) {
      value = field.GetBool();
    } else if constexpr (MaybeConst<T, uint64_t>) {
      value =
          field.json().is_number_unsigned() ? field.json().get<uint64_t>() : field.GetInteger(0);
    } else if constexpr (MaybeConst<T, int64_t>) {
      value = field.GetInteger(-(int64_t{1} << 53), int64_t{1} << 53);
    } else if constexpr (MaybeConst<T, double>) {
      value = field.GetReal();
    } else if constexpr (MaybeConst<T, std::string>) {
      value = field.GetString();
    } else if constexpr (MaybeConst<T, FailureKind>) {
      value = static_cast<FailureKind>(field.GetEnumIndex("kind", kFailureKindNames));
    } else if constexpr (MaybeConst<T, Case>) {
      value = ReadCase(field);
    } else if constexpr (MaybeConst<T, Tensor>) {
      value = ReadOutputTensor(field);
    } else if constexpr (MaybeConst<T, Coverage>) {
      using Strings = std::vector<std::string>;
      value.Add(Parse<Strings>(field["traits"]), Parse<Strings>(field["pairs"]));
    } else if constexpr (Optional<T>) {
      value = Parse<typename T::value_type>(field);
    } else if constexpr (Map<T>) {
      for (const auto& [name, member] : field.GetMembers()) Read(member, value[name]);
    } else if constexpr (requires { std::tuple_size<T>::value; }) {
      if (field.GetItems().size() != value.size())
        field.ThrowTypeError(fmt::format("{} items", value.size()));
      for (size_t i = 0; i < value.size(); ++i) Read(field.GetItem(i), value[i]);
    } else if constexpr (std::ranges::range<T>) {
      for (const JsonCursor& item : field.GetItems())
        value.insert(value.end(), Parse<typename T::value_type>(item));
    } else {
      JsonReader reader{field};
      VisitFields(reader, value);
    }
  }

  template <typename T>
  static T Parse(const JsonCursor& field) {
    T value{};
    Read(field, value);
    return value;
  }

  // Any key other than kRequiredKeys may be absent, as in the report of an older release.
  void Visit(const char* key, auto& value, bool /*is_sparse*/ = false) {
    static const Names kRequiredKeys = {"seed",    "results", "findings", "op",
                                        "backend", "id",      "kind",     "case"};
    const auto field = std::ranges::contains(kRequiredKeys, key) ? object[key] : object.Find(key);
    if (field) Read(*field, value);
  }
  void VisitSparse(const char* key, auto& value) { Visit(key, value); }

  const JsonCursor& object;
};

Json SerializeGroups(const Report& report) {
  Json groups = Json::array();
  for (const FindingGroup& group : GroupFindings(report.findings)) {
    Json ids = Json::array();
    for (const Finding* finding : group) ids.push_back(finding->id);
    groups.push_back({{"findings", std::move(ids)}, {"ops", ListGroupOperators(group)}});
  }
  return groups;
}

// The gate counts findings, so a report whose findings were removed would pass it. A pattern's
// failures can belong to the finding of another operator, but not to that of another backend.
void CheckFailuresHaveFindings(const Report& report, const JsonCursor& document) {
  if (report.is_partial) return;
  for (size_t i = 0; i < report.results.size(); ++i) {
    const TargetResult& result = report.results[i];
    if (result.counts.failed == 0 ||
        std::ranges::any_of(report.findings, [&](const Finding& finding) {
          return !finding.is_known && finding.backend == result.backend;
        }))
      continue;
    document["results"].GetItem(i).Fail(fmt::format(
        R"("failed" is {} for {} on {}, but "findings" has no new finding for that backend)",
        result.counts.failed, result.op, result.backend));
  }
}

}  // namespace

Json ToJson(const Report& report, const std::filesystem::path& directory) {
  Json json = JsonWriter::Serialize(report);
  json["format"] = 1;
  const GateResult gate_result = EvaluateGate(report);
  json["status"] = gate_result.status;
  json["verdict"] = gate_result.headline;
  json["notes"] = ListRuleWarnings(report);
  json["warnings"] = ListScanWarnings(report);
  json["groups"] = SerializeGroups(report);
  for (size_t i = 0; i < report.findings.size(); ++i)
    json["findings"][i]["replay"] = FormatReplayCommand(report, report.findings[i], directory);
  return json;
}

Report ReadReport(const std::filesystem::path& path) {
  const std::string file = is_directory(path) ? path / "report.json" : path;
  const Json json = ParseJson(ReadFile(file), file);
  const JsonCursor document(json, file);
  CheckFormat(document);
  Report report{.program = "autoscan"};
  JsonReader::Read(document, report);
  for (const JsonCursor& finding : document["findings"].GetItems()) ReadFindingId(finding["id"]);
  if (report.shard[0] < 0 || report.shard[0] >= report.shard[1])
    document["shard"].Fail("expected [I, N] with I from 0 to N - 1");
  CheckFailuresHaveFindings(report, document);
  for (const TargetResult& result : report.results) {
    if (!std::ranges::contains(report.backends, result.backend, &BackendInfo::label))
      report.backends.push_back({result.backend});
  }
  return report;
}

std::filesystem::path GetCaseFilePath(const Finding& finding,
                                      const std::filesystem::path& directory) {
  return directory / "cases" / (finding.id + ".json");
}

std::string FormatReplayCommand(const Report& report, const Finding& finding,
                                const std::filesystem::path& directory) {
  std::vector<std::string> words = {
      report.program, finding.backend == "reference" ? "eval" : "replay",
      FormatPathOperand(GetCaseFilePath(finding, directory)), "--backends", finding.backend};
  words.insert(words.end(), report.replay_options.begin(), report.replay_options.end());
  return FormatShellCommand(words);
}

}  // namespace autoscan
