// The x86 backend, which runs Highway kernels for a selectable ISA.
#include <hwy/targets.h>

#include <algorithm>
#include <array>

#include "backends/lowering/copy_operations.h"
#include "backends/lowering/elementwise_functions.h"
#include "backends/x86/operators.h"
#include "ops/base/error.h"
#include "ops/definitions/registry.h"

namespace autoscan {
namespace x86 {
namespace {

struct Isa {
  std::string_view name;
  int64_t targets;
};

// Ordered from best to worst. Among Highway's x86 targets, a better target has a lower bit.
constexpr auto kIsas = std::to_array<Isa>({{"avx512", HWY_AVX3},
                                           {"avx2", HWY_AVX2},
                                           {"sse4", HWY_SSE4},
                                           {"scalar", HWY_EMU128 | HWY_SCALAR}});

class X86Adapter : public NodeAdapter {
 public:
  explicit X86Adapter(const BackendOptions& options) {
    options.AllowNames({"isa", "threads"});
    const int64_t supported_targets = hwy::SupportedTargets();
    const auto is_supported = [&](const Isa& isa) {
      return (isa.targets & supported_targets) != 0;
    };
    const Isa& best_isa = *std::ranges::find_if(kIsas, is_supported);
    const Isa& isa =
        kIsas[RequireName("isa", options.GetString("isa", best_isa.name), GetNames(kIsas))];
    if (!is_supported(isa)) {
      ThrowUnsupported(
          fmt::format("this CPU lacks {}; its best ISA is {}", isa.name, best_isa.name));
    }
    hwy::DisableTargets((isa.targets & -isa.targets) - 1);
    target_ = {isa.name, GetBestKernels(), options.GetInteger("threads", 1, 1, 1024)};
    version = AUTOSCAN_VERSION;
    description = fmt::format("Highway kernels, {}", isa.name);
    for (const Isa& candidate : kIsas) {
      if (is_supported(candidate)) devices.push_back(fmt::format("isa={}", candidate.name));
    }
    for (const Operator& op : GetOperators()) {
      if (op.family == "elementwise" && op.name != "BitCast")
        operators_.emplace(op.name, RunElementwise);
    }
    for (const auto& entry : GetReductionDescriptors()) operators_[entry.first] = RunReduce;
    for (const std::string_view op : GetCopyOperatorNames()) operators_[op] = RunCopies;
  }

  bool HasKernel(std::string_view op) const override { return operators_.contains(op); }

  bool CanFuse(const NodeInvocation& invocation, const Epilogue& epilogue) const override {
    return CanFuseEpilogue(invocation, epilogue);
  }

  void RunNode(const NodeInvocation& invocation) override {
    if (invocation.has_only_empty_outputs()) return invocation.AppendKernelName("empty");
    RunTimed(invocation.call,
             [&, run = operators_.at(invocation.node.op->name)] { run(target_, invocation); });
  }

 private:
  CpuTarget target_;
  std::map<std::string_view, void (*)(const CpuTarget&, const NodeInvocation&)> operators_ = {
      {"Where", RunWhere},
      {"Cast", RunCast},
      {"Softmax", RunSoftmax},
      {"CastLike", RunCast},
      {"LogSoftmax", RunLogSumExp},
      {"ReduceLogSumExp", RunLogSumExp},
      {"ArgMax", RunArgReduce},
      {"ArgMin", RunArgReduce},
      {"Gemm", RunGemm},
      {"MatMul", RunMatMul},
      {"Conv", RunConv},
      {"MaxPool", RunMaxPool},
      {"AveragePool", RunAveragePool},
      {"Resize", RunResize},
      {"Size", RunShapeOrSize},
      {"Shape", RunShapeOrSize},
  };
};

}  // namespace

}  // namespace x86

std::unique_ptr<Adapter> OpenAdapter(const BackendOptions& options) {
  return std::make_unique<x86::X86Adapter>(options);
}

}  // namespace autoscan
