// Writes junit.xml: one suite per backend with one test per operator, and one suite for the gate.
#include <fmt/format.h>

#include <pugixml.hpp>
#include <sstream>

#include "reports/analysis/gate.h"
#include "reports/model/text.h"
#include "reports/writers/details.h"
#include "reports/writers/writers.h"

namespace autoscan {
namespace {

void SetAttribute(pugi::xml_node node, const char* name, const std::string& value) {
  node.append_attribute(name) = SanitizeText(value).c_str();
}

pugi::xml_node AddTest(pugi::xml_node suite, const std::string& name) {
  pugi::xml_node test = suite.append_child("testcase");
  SetAttribute(test, "classname", suite.attribute("name").value());
  SetAttribute(test, "name", name);
  SetAttribute(test, "time", "0");
  return test;
}

pugi::xml_node AddOutcome(pugi::xml_node test, const char* outcome, const std::string& message,
                          const std::string& body = "") {
  pugi::xml_node node = test.append_child(outcome);
  SetAttribute(node, "message", message);
  // GitLab displays only the body.
  node.text() = SanitizeText(body.empty() ? message : body).c_str();
  return node;
}

void SetCountAttributes(pugi::xml_node node) {
  for (const auto& [name, element] : {std::pair{"tests", "testcase"},
                                      {"failures", "failure"},
                                      {"errors", "error"},
                                      {"skipped", "skipped"}}) {
    node.append_attribute(name) = node.select_nodes(fmt::format(".//{}", element).c_str()).size();
  }
}

// JUnit readers display one failure per test, so that failure lists all the operator's findings.
void AddResult(const Report& report, const TargetResult& result,
               const std::filesystem::path& directory, pugi::xml_node suite) {
  pugi::xml_node test = AddTest(suite, result.op);
  const Finding* first_new_finding = nullptr;
  std::string body;
  std::string system_output = FormatCounts(result.counts);
  for (const Finding& finding : report.findings) {
    if (finding.op != result.op || finding.backend != result.backend) continue;
    if (finding.is_known) {
      system_output += fmt::format("\nknown {}: {}", GetName(finding.kind), finding.reason);
      continue;
    }
    if (first_new_finding == nullptr) first_new_finding = &finding;
    body += fmt::format("{}  [{}]\n{}\n", DescribeFinding(finding), finding.id,
                        FormatFindingDetails(report, finding, directory, DetailLevel::kFull));
  }
  if (first_new_finding != nullptr) {
    SetAttribute(AddOutcome(test, "failure", DescribeFinding(*first_new_finding), body), "type",
                 std::string(GetName(first_new_finding->kind)));
  } else if (result.counts.failed != 0) {
    AddOutcome(test, "failure", "The failures are attributed to one of the pattern's operators");
  } else if (result.counts.compared() == 0) {
    AddOutcome(test, "skipped", "No case was compared");
  }
  test.append_child("system-out").text() = SanitizeText(system_output).c_str();
}

// Adds the gate failures, so that some test fails whenever the exit status is not 0.
void AddGateSuite(const Report& report, pugi::xml_node root) {
  pugi::xml_node suite = root.append_child("testsuite");
  SetAttribute(suite, "name", "gate");
  for (const std::string& line : ListGateFailures(report))
    AddOutcome(AddTest(suite, line), "error", line);
  for (const std::string& line : ListSupportRegressions(report))
    AddOutcome(AddTest(suite, line), "failure", "Lost support: " + line);
  for (const OperatorSpeed& speed : report.speed.value_or(SpeedReport()).operators) {
    const pugi::xml_node test = AddTest(suite, "speed of " + speed.op);
    if (speed.is_slower)
      AddOutcome(test, "failure", "The time ratio is " + FormatRatio(speed.ratio));
  }
  if (suite.first_child().empty()) root.remove_child(suite);
}

}  // namespace

std::string FormatJunitReport(const Report& report, const std::filesystem::path& directory) {
  pugi::xml_document document;
  pugi::xml_node root = document.append_child("testsuites");
  SetAttribute(root, "name", "autoscan");
  SetAttribute(root, "time", fmt::format("{:.3f}", report.seconds));
  for (const BackendInfo& backend : report.backends) {
    pugi::xml_node suite = root.append_child("testsuite");
    SetAttribute(suite, "name", backend.label);
    for (const TargetResult& result : report.results) {
      if (result.backend == backend.label) AddResult(report, result, directory, suite);
    }
  }
  AddGateSuite(report, root);
  for (const pugi::xml_node suite : root.children()) SetCountAttributes(suite);
  SetCountAttributes(root);
  std::ostringstream text;
  document.save(text, " ");
  return text.str();
}

}  // namespace autoscan
