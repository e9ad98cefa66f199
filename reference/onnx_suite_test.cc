#include "ops/onnx/onnx_suite.h"

#include <gmock/gmock.h>

#include <set>

#include "ops/definitions/registry.h"
#include "ops/graph/operator.h"
#include "reference/reference.h"

namespace autoscan {
namespace {

// Installed by Debian's libonnx-testdata package.
constexpr const char* kSuiteDirectory = "/usr/share/libonnx-testdata/data/node";

TEST(Reference, PassesOnnxNodeTests) {
  std::set<std::string> tested_operators;
  for (const OnnxTest& test : ReadOnnxTests(kSuiteDirectory)) {
    if (test.skip_reason.empty()) {
      EXPECT_EQ(DescribeOnnxMismatch(test, ComputeReferenceOutputs(test.test_case)), "")
          << test.name;
      tested_operators.insert(test.op);
    } else if (FindName(test.op, GetNames(GetOperators()))) {
      EXPECT_THAT(test.skip_reason,
                  testing::ContainsRegex(
                      "supported dtypes|not have a tensor type|is random|opsets .*, not 11"))
          << test.name;
    }
  }
  // The remaining operators are newer than this suite, or have no test in it.
  EXPECT_GE(tested_operators.size(), 145);
}

TEST(OnnxSuite, ReportsMismatchedOutput) {
  const OnnxTest test = ReadOnnxTests(std::filesystem::path(kSuiteDirectory) / "test_relu").at(0);
  EXPECT_THAT(DescribeOnnxMismatch(test, {test.test_case.inputs[0].data()}),
              testing::HasSubstr("expected 0"));
}

}  // namespace
}  // namespace autoscan
