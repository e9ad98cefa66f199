#include "harness/reduce/shrink.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "harness/config/scan_context.h"
#include "harness/generate/choice_mutations.h"

namespace autoscan {
namespace {

RC_GTEST_PROP(Shrinking, PreservesFailureAndNeverRaisesComplexity, (uint64_t seed)) {
  const std::string op =
      *rc::gen::element<std::string>("Add", "Softmax", "MatMul", "MaxPool", "Transpose");
  const int64_t min_element_count = *rc::gen::inRange(1, 40);
  const auto fails = [&](const Case& test_case) {
    return CountElements(test_case.outputs[0].shape) >= min_element_count;
  };
  const ScanContext context({.seed = seed});
  Generator generator = context.MakeGenerator(op);
  const GeneratedCase original = generator.Generate(*rc::gen::inRange(0, 60));
  RC_PRE(fails(original.test_case));

  const auto run = [&](const Case& test_case) {
    return fails(test_case) ? MakeFailure(FailureKind::kError, "") : Verdict();
  };
  InterestingnessTest interestingness(
      generator, {run, FailureKind::kError, [](const Case&, const Verdict&) { return true; }});
  interestingness.SetBudget(200);
  const GeneratedCase shrunk = ShrinkStructure(original, interestingness);
  RC_ASSERT(fails(shrunk.test_case));
  RC_ASSERT(ComputeComplexity(shrunk.choices) <= ComputeComplexity(original.choices));
  RC_ASSERT(ComputeFingerprint(generator.RebuildCase(shrunk.choices)->test_case) ==
            ComputeFingerprint(shrunk.test_case));
  if (GetMaxElementCount(original.test_case) > 1000)
    RC_ASSERT(GetMaxElementCount(shrunk.test_case) < GetMaxElementCount(original.test_case));
}

}  // namespace
}  // namespace autoscan
