// The `sweep` command, which runs a unary operator on every input and reports the maximum error.
#include <atomic>
#include <cstring>
#include <future>

#include "harness/cli/commands.h"
#include "harness/worker/backend.h"
#include "ops/definitions/registry.h"
#include "ops/json/case_json.h"
#include "reports/model/text.h"
#include "reports/writers/progress.h"

namespace autoscan {
namespace {

constexpr int64_t kChunkSize = 1 << 16;
constexpr int64_t kNoChunk = INT64_MAX;
// A larger failing case is not printed.
constexpr int64_t kMaxPrintedElementCount = 256;

bool IsUnary(const Operator& op) {
  return op.family == "elementwise" && op.max_input_count() == 1 && op.infer == InferSameAsInput &&
         op.inputs[0].types.Contains(Dtype::kF32);
}

struct ElementError {
  double ulps = -1;
  double input = 0;
  double actual = 0;
  double expected = 0;
};

// The accumulated result of one or more chunks of inputs.
struct SweepResult {
  ElementError max_error;
  int64_t compared_count = 0;
  int64_t failed_chunk = kNoChunk;  // The lowest failing chunk index, or kNoChunk.
  std::string unsupported_reason;

  void Add(const SweepResult& other) {
    const auto get_sort_key = [](const ElementError& error) {
      return std::pair(error.ulps, -std::abs(error.input));
    };
    if (get_sort_key(other.max_error) > get_sort_key(max_error)) max_error = other.max_error;
    compared_count += other.compared_count;
    failed_chunk = std::min(failed_chunk, other.failed_chunk);
    if (unsupported_reason.empty()) unsupported_reason = other.unsupported_reason;
  }
};

Case MakeUnaryCase(const Operator& op, int opset, Tensor input) {
  Case test_case{
      .opset = opset, .nodes = {{&op, {0}}}, .inputs = {{.name = std::string(op.inputs[0].name)}}};
  test_case.inputs[0].SetData(std::move(input));
  ResolveCase(test_case);
  return test_case;
}

// Returns a tensor whose elements have the bit patterns [first, first + count).
Tensor MakeBitPatternTensor(Dtype dtype, int64_t first, int64_t count) {
  Tensor tensor = MakeZeroTensor(dtype, {count});
  const size_t bytes = GetDtypeInfo(dtype).byte_count;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t bits = first + i;
    std::memcpy(&tensor.bytes[i * bytes], &bits, bytes);
  }
  return tensor;
}

class Sweep {
 public:
  Sweep(const ScanContext& context, Backend& backend, const Operator& op, Dtype dtype)
      : backend_(backend),
        op_(op),
        dtype_(dtype),
        opset_(context.GetSpec(op.name).opsets[0]),
        tolerance_(context.GetTolerance(backend.config(), op, dtype)),
        chunk_count_((int64_t{1} << 8 * GetDtypeInfo(dtype).byte_count) / kChunkSize) {}

  SweepResult Run(int job_count) {
    std::vector<std::future<SweepResult>> futures;
    for (int64_t job = 0; job < std::min<int64_t>(job_count, chunk_count_); ++job)
      futures.push_back(std::async(std::launch::async, [this] { return ProcessChunks(); }));
    ProgressBar bar(stderr);
    const auto start = std::chrono::steady_clock::now();
    SweepResult total;
    for (std::future<SweepResult>& future : futures) {
      while (future.wait_for(std::chrono::milliseconds(200)) != std::future_status::ready) {
        bar.Show({GetElapsedSeconds(start),
                  static_cast<double>(next_chunk_) / static_cast<double>(chunk_count_),
                  next_chunk_});
      }
      total.Add(future.get());
    }
    return total;
  }

  // Bisects a failing chunk for as long as one half still fails.
  std::pair<Case, Verdict> BisectChunk(int64_t chunk) {
    int64_t first = chunk * kChunkSize;
    Case test_case = MakeUnaryCase(op_, opset_, MakeBitPatternTensor(dtype_, first, kChunkSize));
    Verdict verdict = backend_.worker().CheckCase(test_case);
    for (int64_t count = kChunkSize / 2; count > 0; count /= 2) {
      bool has_failing_half = false;
      for (const int64_t start : {first, first + count}) {
        Case half = MakeUnaryCase(op_, opset_, MakeBitPatternTensor(dtype_, start, count));
        Verdict result = backend_.worker().CheckCase(half);
        has_failing_half = result.failed();
        if (!has_failing_half) continue;
        std::tie(first, test_case, verdict) = std::tuple(start, std::move(half), std::move(result));
        break;
      }
      if (!has_failing_half) break;
    }
    return {test_case, verdict};
  }

 private:
  SweepResult ProcessChunks() {
    WorkerClient worker = backend_.MakeWorker();
    SweepResult sweep_result;
    for (int64_t chunk = next_chunk_++; chunk < chunk_count_; chunk = next_chunk_++) {
      const Case test_case =
          MakeUnaryCase(op_, opset_, MakeBitPatternTensor(dtype_, chunk * kChunkSize, kChunkSize));
      std::vector<ExecutionResult> runs = worker.ExecuteCase(test_case);
      const Verdict verdict =
          backend_.checker().CheckCase(test_case, [&](const Case&) { return runs; });
      if (verdict.failed()) sweep_result.failed_chunk = std::min(sweep_result.failed_chunk, chunk);
      if (verdict.outcome == Outcome::kUnsupported)
        sweep_result.unsupported_reason = verdict.message;
      if (runs[0].outputs.size() == 1 && runs[0].outputs[0].shape == test_case.outputs[0].shape) {
        MeasureError(test_case, runs[0].outputs[0], sweep_result);
      } else {
        next_chunk_ =
            chunk_count_;  // Stop all jobs: the remaining chunks would also be rejected or crash.
      }
    }
    return sweep_result;
  }

  // Updates the maximum error. For an error within the tolerance's absolute floor or flush
  // threshold, one ULP is at least that floor.
  void MeasureError(const Case& test_case, const Tensor& output, SweepResult& sweep_result) const {
    const std::vector<double> inputs = WidenElements<double>(test_case.inputs[0].data());
    const std::vector<double> actual = WidenElements<double>(output);
    const ReferenceResult reference = backend_.checker().ComputeExpected(test_case);
    const std::vector<double>& expected = std::get<0>(reference)[0].value;
    const UlpCalculator<double> spacing(dtype_);
    const Dtype accumulator = tolerance_.GetAccumulator(dtype_);
    const double floor = tolerance_.floor * GetEpsilon(accumulator) +
                         (tolerance_.flush ? GetMinNormal(accumulator) : 0);
    const auto highest = static_cast<double>(GetDtypeInfo(dtype_).highest);
    const double overflow = highest + spacing(highest);
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (std::isnan(expected[i])) continue;
      // Infinity counts as the value after the largest finite value.
      const double clamped_expected = std::clamp(expected[i], -overflow, overflow);
      const double absolute_error =
          std::isnan(actual[i])
              ? HUGE_VAL
              : std::abs(std::clamp(actual[i], -overflow, overflow) - clamped_expected);
      const double ulps =
          absolute_error / std::max(spacing(std::min(std::abs(clamped_expected), highest)),
                                    absolute_error <= floor ? floor : 0);
      if (ulps >= sweep_result.max_error.ulps)
        sweep_result.Add({{ulps, inputs[i], actual[i], expected[i]}});
    }
    sweep_result.compared_count += std::ssize(inputs);
  }

  Backend& backend_;
  const Operator& op_;
  Dtype dtype_;
  int opset_;
  const Tolerance& tolerance_;
  int64_t chunk_count_;
  std::atomic<int64_t> next_chunk_ = 0;
};

std::vector<Dtype> ParseSweepDtypes(const Arguments& arguments) {
  const Names names = {"f16", "bf16", "f32"};
  std::vector<Dtype> dtypes;
  for (const std::string& name : SplitList(arguments.dtypes)) {
    if (!FindName(name, names))
      throw InputError("--dtypes: {}", FormatUnknownName("dtype to sweep", name, names));
    dtypes.push_back(ParseDtype(name));
  }
  return dtypes;
}

std::vector<const Operator*> SelectUnaryOperators(const Arguments& arguments,
                                                  const ScanContext& context) {
  const std::vector<std::string> explicit_names = SplitList(arguments.ops);
  std::vector<const Operator*> ops;
  for (const std::string& name : ListRequestedOperators(arguments, context)) {
    const auto op = std::ranges::find(GetOperators(), name, &Operator::name);
    if (op != GetOperators().end() && IsUnary(*op)) {
      ops.push_back(&*op);
    } else if (FindName(name, Names(explicit_names.begin(), explicit_names.end()))) {
      throw InputError("--ops: {} is not a unary elementwise operator, so it cannot be swept",
                       name);
    }
  }
  return ops;
}

// Prints one result line, followed by the failing case if there is one.
SweepResult SweepAndPrint(const Arguments& arguments, const ScanContext& context, Backend& backend,
                          const Operator& op, Dtype dtype) {
  Sweep sweep(context, backend, op, dtype);
  const SweepResult sweep_result = sweep.Run(GetJobCount(arguments));
  const bool has_failed = sweep_result.failed_chunk != kNoChunk;
  std::string text =
      fmt::format("{:<16}{:<6}{:<8} ", op.name, GetName(dtype), backend.config().label);
  const ElementError& max_error = sweep_result.max_error;
  if (max_error.ulps >= 0) {
    text += fmt::format("{:<7} {} inputs, worst {:.3f} ULP at {}: actual {}, expected {:.9g}",
                        has_failed ? "FAILED" : "ok", FormatWithCommas(sweep_result.compared_count),
                        max_error.ulps, FormatElement(dtype, max_error.input),
                        FormatElement(dtype, max_error.actual), max_error.expected);
  } else {
    text += has_failed ? "FAILED" : "n/a     " + sweep_result.unsupported_reason;
  }
  if (has_failed) {
    const auto [failing_case, verdict] = sweep.BisectChunk(sweep_result.failed_chunk);
    text += fmt::format("\n  {}: {}",
                        GetName(verdict.failed() ? verdict.kind : FailureKind::kNondeterministic),
                        verdict.message);
    if (GetMaxElementCount(failing_case) <= kMaxPrintedElementCount)
      text += fmt::format("\n  {}", SerializeJson(ToJson(failing_case)));
  }
  fmt::print("{}\n", SanitizeText(text));
  std::fflush(stdout);
  return sweep_result;
}

}  // namespace

ExitStatus RunSweepCommand(const Arguments& arguments) {
  const ScanContext context(MakeScanConfig(arguments));
  const std::vector<const Operator*> ops = SelectUnaryOperators(arguments, context);
  const std::vector<Dtype> dtypes = ParseSweepDtypes(arguments);
  std::vector<SkippedItem> skipped_items;
  std::deque<Backend> backends = OpenBackends(context, arguments.backends, skipped_items);
  for (const SkippedItem& item : skipped_items)
    fmt::print("{} is skipped: {}\n", item.name, SanitizeText(item.reason));
  SweepResult total;
  std::string unused_backend;
  for (Backend& backend : backends) {
    const int64_t previous_count = total.compared_count;
    for (const Operator* op : ops) {
      for (const Dtype dtype : dtypes) {
        if (op->inputs[0].types.Contains(dtype))
          total.Add(SweepAndPrint(arguments, context, backend, *op, dtype));
      }
    }
    if (total.compared_count == previous_count && !arguments.backends.empty())
      unused_backend = backend.config().label;
  }
  if (total.failed_chunk != kNoChunk) return kExitGateFailure;
  if (!unused_backend.empty()) throw ScanError("the backend {} compared nothing", unused_backend);
  if (total.compared_count == 0) throw ScanError("nothing was compared");
  return kExitSuccess;
}

}  // namespace autoscan
