// Writes report.html: the files under page/, with the report embedded as JSON.
#include <fmt/format.h>

#include "ops/base/embedded_file.h"
#include "reports/analysis/gate.h"
#include "reports/model/text.h"
#include "reports/writers/details.h"
#include "reports/writers/report_json.h"
#include "reports/writers/writers.h"

namespace autoscan {

std::vector<EmbeddedFile> GetPageFiles();

namespace {

// Serializes the elements as text, because a JavaScript number parsed from JSON cannot represent
// every 64-bit integer or negative zero.
Json MakeTensorJson(const std::string& name, const Tensor& excerpt, const Shape& shape,
                    int64_t first_index) {
  return {{"name", name},
          {"dtype", GetName(excerpt.dtype)},
          {"shape", shape},
          {"from", first_index},
          {"data", fmt::format("{}", fmt::join(FormatElements(excerpt), " "))}};
}

// Converts `json`, the finding as report.json has it, to the form that the page displays.
void ConvertFindingForPage(const Report& report, const Finding& finding,
                           const std::filesystem::path& directory, Json& json) {
  for (const char* key : {"covers", "kernels", "kinds"}) json.erase(key);
  json["description"] = DescribeFinding(finding);
  json["case"] = FormatCaseSummary(finding.reproducer);
  const ConditionText condition = FormatCondition(finding);
  json["needs"] = condition.condition;
  json["validation"] = condition.validation;
  if (finding.nearest_pass) json["nearest_pass"] = FormatNearestPass(finding);
  if (finding.failing_node) json["failing_node"] = FormatCaseSummary(*finding.failing_node);
  json["variants"] = Json::array();
  for (const Case& variant : finding.variants)
    json["variants"].push_back(FormatCaseWithData(variant));
  const std::string file = FormatPathOperand(GetCaseFilePath(finding, directory));
  json["export"] = FormatShellCommand(
      {report.program, "export", file, "--format", "onnx", "--out", "reproducer"});
  json["accept"] =
      FormatShellCommand({report.program, "accept", FormatPathOperand(directory), "--ids",
                          finding.id, "--known", "known.json", "--reason", "REASON"});
  Json& inputs = json["inputs"] = Json::array();
  for (const Operand& input : finding.reproducer.inputs) {
    if (!input.is_present) continue;
    const bool has_output_shape =
        finding.evidence && finding.evidence->heat_map.shape == input.shape;
    const int64_t first_index = has_output_shape ? finding.evidence->first_index : 0;
    inputs.push_back(MakeTensorJson(input.name, ExtractExcerpt(input.data(), first_index),
                                    input.shape, first_index));
  }
  if (const std::optional<Evidence>& evidence = finding.evidence) {
    for (const char* key : {"wanted", "got"}) json["evidence"].erase(key);
    json["evidence"]["expected"] = MakeTensorJson("expected", evidence->expected,
                                                  evidence->heat_map.shape, evidence->first_index);
    json["evidence"]["actual"] =
        MakeTensorJson("actual", evidence->actual,
                       evidence->actual.shape == evidence->expected.shape ? evidence->heat_map.shape
                                                                          : evidence->actual.shape,
                       evidence->first_index);
  }
}

std::string SerializePageData(const Report& report, const std::filesystem::path& directory) {
  Json json = ToJson(report, directory);
  json["seed"] = std::to_string(report.seed);
  json["totals"] = FormatTotals(report);
  json["gate_failures"] = ListGateFailures(report);
  json["losses"] = ListSupportRegressions(report);
  for (size_t i = 0; i < report.rules.size(); ++i)
    json["rules"][i]["warning"] = report.rules[i].GetRuleWarning();
  for (size_t i = 0; i < report.findings.size(); ++i)
    ConvertFindingForPage(report, report.findings[i], directory, json["findings"][i]);
  std::string text;
  // Only a "<" can terminate the script element that contains the data.
  for (const char c : SanitizeText(SerializeJson(json)))
    c == '<' ? text.append("\\u003c") : text.append(1, c);
  return text;
}

}  // namespace

std::string FormatHtmlReport(const Report& report, const std::filesystem::path& directory) {
  std::map<std::string, std::string> text_by_extension;
  for (const EmbeddedFile& file : GetPageFiles())
    text_by_extension[std::filesystem::path(file.name).extension()] += file.text;
  return fmt::format(fmt::runtime(text_by_extension[".html"]),
                     fmt::arg("style", text_by_extension[".css"]),
                     fmt::arg("script", text_by_extension[".js"]),
                     fmt::arg("data", SerializePageData(report, directory)));
}

}  // namespace autoscan
