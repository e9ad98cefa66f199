// The onednn backend, which runs oneDNN's CPU primitives directly on the generated layouts.
#include <fmt/core.h>
#include <oneapi/dnnl/dnnl_debug.h>

#include "backends/onednn/operators.h"
#include "backends/onednn/post_ops.h"

namespace autoscan {
namespace {

// True if an i32 result or intermediate value may exceed 2^24, above which f32 cannot represent
// every integer.
constexpr const char* kExceedsF32IntegerRange = R"(dtype(X) == "i32" and 16777216 < (
    max_abs(inputs[0]) * max(1, max_abs(inputs[1])) if op in ["Mul", "PRelu"] else
    max_abs(A) + max_abs(B) if op in ["Add", "Sub"] else
    max_abs(X) * size(X) / size(Y) if op in ["ReduceSum", "ReduceMean"] else
    max_abs(X) * 16777216 if op == "ReduceProd" else
    max([max_abs(t) for t in inputs if t != null])) and op != "Shape")";

constexpr const char* kSumExceedsF32IntegerRange = R"(op in ["MatMulInteger", "ConvInteger"] and
    16777216 < 255 * 255 * (dim(A, -1) if op == "MatMulInteger" else product(shape(w)[1:])))";
// True if a NaN input affects an output without propagating to it.
constexpr const char* kHasUnpropagatedNan = R"((op == "PRelu" or dtype(outputs[0]) == "bool") and
    any([has_nan(t) for t in inputs]))";
constexpr const char* kNanWaiverSource =
    "oneDNN Developer Guide, \"Input validation notes\": NaN inputs may have unexpected "
    "consequences";
constexpr const char* kF32WaiverSource =
    "oneDNN Developer Guide, \"General numerical behavior\": every result passes through f32";

class OneDnnAdapter : public NodeAdapter {
 public:
  OneDnnAdapter() {
    for (const onednn::OperatorTable& table :
         {onednn::MakeElementwiseTable(), onednn::MakeLinearTable(), onednn::MakeMovementTable(),
          onednn::MakeNormalizeTable(), onednn::MakeWindowTable()})
      operators_.insert(table.begin(), table.end());
    // Cases rarely repeat, so maintaining the primitive cache costs more time than it saves.
    dnnl::set_primitive_cache_capacity(0);
    dnnl_set_jit_profiling_flags(0);
    const dnnl::version_t& library_version = *dnnl::version();
    version = fmt::format("{}.{}.{}", library_version.major, library_version.minor,
                          library_version.patch);
    description =
        fmt::format("oneDNN {}, {}", version, dnnl_cpu_isa2str(dnnl_get_effective_cpu_isa()));
    is_fork_safe = true;
    waivers = {
        {"nan-inputs", AUTOSCAN_WAIVE_NAN, nullptr, kNanWaiverSource},
        {"nan-operands", AUTOSCAN_WAIVE_VALUES, kHasUnpropagatedNan, kNanWaiverSource},
        {"bf16-subnormals", AUTOSCAN_WAIVE_SUBNORMALS,
         R"(dtype(X) == "bf16" or dtype(outputs[0]) == "bf16")",
         "oneDNN 3 Developer Guide, \"Rounding mode and denormal handling\": low-precision "
         "acceleration flushes denormals"},
        {"faithful-rounding", AUTOSCAN_WAIVE_ROUNDING, R"(dtype(Y) in ["bf16", "f16"])",
         "oneDNN 3 Developer Guide, \"General numerical behavior\": the conversion to the "
         "destination's type gives one of the two closest values"},
        {"i32-through-f32", AUTOSCAN_WAIVE_VALUES, kExceedsF32IntegerRange, kF32WaiverSource},
        {"sums-through-f32", AUTOSCAN_WAIVE_VALUES, kSumExceedsF32IntegerRange, kF32WaiverSource},
    };
    const std::string_view isa = dnnl_cpu_isa2str(dnnl_get_effective_cpu_isa());
    if (isa.ends_with("sse41") || isa.ends_with("avx") || isa.ends_with("avx2") ||
        isa.ends_with("avx512_core")) {
      waivers.push_back({"int8-saturation", AUTOSCAN_WAIVE_VALUES,
                         R"(("Integer" in op or "QLinear" in op) and "ref" not in kernel)",
                         "oneDNN Developer Guide, \"Nuances of int8 computations\": without VNNI, "
                         "pairs of products saturate at 16 bits"});
    }
  }

  bool HasKernel(std::string_view op) const override { return operators_.contains(op); }

  bool CanFuse(const NodeInvocation& invocation, const Epilogue& epilogue) const override {
    return onednn::CanFuseAsPostOp(invocation, epilogue);
  }

  // Running any other node unfused would only repeat the single-operator cases.
  bool CanRunUnfused(const Node& node) const override { return node.op->name == "Shape"; }

  void RunNode(const NodeInvocation& invocation) override {
    try {
      operators_.at(invocation.node.op->name)(
          invocation.epilogues.empty() ? factory_
                                       : onednn::AddEpiloguePostOps(factory_, invocation),
          invocation);
    } catch (const dnnl::error& error) {
      throw BackendStatusError{
          error.status == dnnl_unimplemented ? AUTOSCAN_UNSUPPORTED : AUTOSCAN_ERROR,
          fmt::format("{}: {}", dnnl_status2str(error.status), error.what())};
    }
  }

 private:
  onednn::PrimitiveFactory factory_;
  onednn::OperatorTable operators_;
};

}  // namespace

// The harness converts the option `threads` to OMP_NUM_THREADS, which must be set before oneDNN is
// loaded.
std::unique_ptr<Adapter> OpenAdapter(const BackendOptions& options) {
  options.AllowNames({"isa", "threads"});
  const std::string isa = options.GetString("isa", "");
  if (!isa.empty()) {
    const auto isas = onednn::ListIsas();
    Names names;
    for (const auto& entry : isas) names.push_back(entry.first);
    dnnl::set_max_cpu_isa(isas[RequireName("isa", isa, names)].second);
  }
  return std::make_unique<OneDnnAdapter>();
}

}  // namespace autoscan
