#include "harness/scan/model_scan.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "harness/generate/draw_layout.h"
#include "harness/generate/draw_scope.h"
#include "ops/base/error.h"
#include "ops/onnx/onnx_model.h"
#include "reference/reference.h"

namespace autoscan {
namespace {

constexpr int kVariationsPerNode = 6;
constexpr size_t kMaxConditionLength = 9000;

Case RandomizeLayoutsAndData(Case test_case, const Spec& spec, RandomSource& random) {
  const ChoiceSequence no_preset_choices;
  ChoiceRecorder recorder(no_preset_choices, &random);
  LayoutDrawer layouts(recorder, kDefaultLayouts);
  const auto mode = static_cast<FillMode>(random.SampleUniform(0, kFillModeNames.size() - 1));
  uint32_t operand_number = 0;
  for (std::vector<Operand>* list : {&test_case.inputs, &test_case.outputs}) {
    for (Operand& operand : *list) {
      if (!operand.is_present || !operand.has_generated_data) continue;
      operand.layout = layouts.Draw(++operand_number, spec.layouts, operand,
                                    GetAxisIds(Value::List(operand.shape.size())));
      if (list == &test_case.inputs && test_case.IsShapeOrIndexInput(&operand - list->data()))
        continue;
      operand.fill = {static_cast<uint64_t>(random.SampleUniform(0, 999999)), mode,
                      operand.fill.domain};
      operand.cached_data.reset();
    }
  }
  test_case.placement.at_start = random.SampleBernoulli(0.5);
  return test_case;
}

// Large integer tensors of a model are generated, not computed, and a divisor must not be 0.
void AvoidZeroDivisors(Case& test_case) {
  for (Operand& input : std::span(test_case.inputs).subspan(1)) {
    if (input.has_generated_data && IsInteger(input.dtype) && !input.fill.domain &&
        test_case.nodes[0].op->family == "elementwise")
      input.fill.domain = {1, 7};
  }
}

// A condition for cases that resemble one of `cases`. `detail_level` 0 compares the dtype, 1 also
// the rank and the modes, and 2 also the integer lists.
std::string FormatSimilarityCondition(const std::vector<Case>& cases, int detail_level) {
  std::set<std::string> alternatives;
  for (const Case& test_case : cases) {
    std::string alternative =
        fmt::format("dtype(inputs[0]) == '{}'", GetName(test_case.inputs[0].dtype));
    if (detail_level > 0)
      alternative += fmt::format(" and rank(inputs[0]) == {}", test_case.inputs[0].shape.size());
    for (const AttributeInfo& info : test_case.nodes[0].op->attributes) {
      const Value& value = test_case.nodes[0][info.name];
      const bool is_mode =
          info.type == AttributeType::kFlag || (value.is_string() && !info.choices.empty());
      if (!value.is_null() && ((detail_level > 0 && is_mode) ||
                               (detail_level > 1 && info.type == AttributeType::kIntegers)))
        alternative += fmt::format(" and {} == {}", info.name, value.ToString());
    }
    alternatives.insert(alternative);
  }
  return fmt::format("{}", fmt::join(alternatives, " or "));
}

}  // namespace

Case PerturbDimension(const Case& original, RandomSource& random) {
  for (int attempt = 0; attempt < 8 && !original.inputs[0].shape.empty(); ++attempt) {
    Case test_case = original;
    const int64_t size =
        test_case.inputs[0]
            .shape[random.SampleUniform(0, std::ssize(test_case.inputs[0].shape) - 1)];
    const int64_t new_size = size + (size > 1 && random.SampleBernoulli(0.5) ? -1 : 1);
    for (Operand& input : test_case.inputs) {
      if (input.has_generated_data) std::ranges::replace(input.shape, size, new_size);
    }
    try {
      ResolveCase(test_case);
      return test_case;
    } catch (const InputError&) {
      continue;
    }
  }
  return original;
}

std::vector<Case> ReadModelCases(const std::filesystem::path& model,
                                 std::vector<SkippedItem>& skipped_items) {
  ModelNodes nodes = ReadModel(model, ComputeReferenceOutputs);
  for (const auto& [op, skipped] : nodes.skipped_operators)
    skipped_items.push_back({fmt::format("{} ({} node(s))", op, skipped.first), skipped.second});
  std::ranges::for_each(nodes.cases, AvoidZeroDivisors);
  return std::move(nodes.cases);
}

ModelScan PlanModelScan(const std::filesystem::path& model, ScanConfig& config) {
  ModelScan scan;
  for (Case& test_case : ReadModelCases(model, scan.skipped_items))
    scan.cases[test_case.name()].push_back(std::move(test_case));
  const ScanContext context(config);
  for (auto& [op, cases] : scan.cases) {
    for (int detail_level = 2; detail_level >= 0; --detail_level) {
      const std::string condition = FormatSimilarityCondition(cases, detail_level);
      if (condition.size() > kMaxConditionLength || std::ranges::count(condition, '\'') > 200 ||
          !context.MakeGenerator(op, {condition}).CanGenerate())
        continue;
      config.model_conditions[op] = condition;
      break;
    }
    RandomSource random(rc::Random({config.seed, HashName(op), 0, 0}), 0, 1);
    for (size_t i = 0, count = cases.size(); i < count; ++i) {
      for (int variation = 0; variation < kVariationsPerNode; ++variation) {
        Case test_case = RandomizeLayoutsAndData(
            variation % 2 == 0 ? cases[i] : PerturbDimension(cases[i], random), context.GetSpec(op),
            random);
        try {
          ComputeOperandStorage(test_case);
          cases.push_back(std::move(test_case));
        } catch (const SizeLimitError&) {
          continue;
        }
      }
    }
  }
  return scan;
}

}  // namespace autoscan
