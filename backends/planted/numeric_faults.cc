// Faults in precision, overflow and special values.
#include <algorithm>
#include <bit>
#include <cmath>

#include "backends/planted/faults.h"
#include "ops/definitions/linear.h"

namespace autoscan::planted {
namespace {

void TransformInput(InterceptedCall& call, size_t input_index,
                    const std::function<long double(int64_t, long double)>& transform) {
  Values values = call.ReadInput(input_index);
  for (int64_t i = 0; i < std::ssize(values); ++i) values[i] = transform(i, values[i]);
  call.SetInput(input_index, call.input(input_index).shape, values);
}

long double ClearLowBits(long double value, uint32_t mask) {
  return std::isnan(value)
             ? value
             : std::bit_cast<float>(std::bit_cast<uint32_t>(static_cast<float>(value)) & ~mask);
}

void AddSixteenUlpsToOneLane(InterceptedCall& call) {
  call.Run();
  if (call.input().dtype != Dtype::kF32) return;
  call.TransformOutput([](int64_t i, long double y) {
    return i % 8 == 5 && std::isnormal(y) ? y + std::scalbn(16.0L, std::ilogb(y) - 23) : y;
  });
}

void AccumulateInF16(InterceptedCall& call) {
  call.Run();
  if (call.input().dtype != Dtype::kF16) return;
  const MatMulDimensions dimensions =
      ComputeMatMulDimensions(call.input(0).shape, call.input(1).shape);
  const Offsets a_matrix_indices = ComputeBroadcastIndices(dimensions.a_batch, dimensions.batch);
  const Offsets b_matrix_indices = ComputeBroadcastIndices(dimensions.b_batch, dimensions.batch);
  const Values a = call.ReadInput(0);
  const Values b = call.ReadInput(1);
  call.TransformOutput([&](int64_t i, long double sum) {
    const int64_t matrix = i / (dimensions.m * dimensions.n);
    sum = 0;
    for (int64_t k = 0; k < dimensions.k; ++k) {
      sum = RoundToDtype(
          Dtype::kF16,
          sum + a[(a_matrix_indices[matrix] * dimensions.m + i / dimensions.n % dimensions.m) *
                      dimensions.k +
                  k] *
                    b[(b_matrix_indices[matrix] * dimensions.k + k) * dimensions.n +
                      i % dimensions.n]);
    }
    return sum;
  });
}

void DropThousandthTerm(InterceptedCall& call) {
  const int64_t k = call.input().shape.back();
  if (k >= 1000)
    TransformInput(call, 0, [&](int64_t i, long double a) { return i % k == 999 ? 0 : a; });
  call.Run();
}

void TruncateInputsToTenBits(InterceptedCall& call) {
  for (const size_t input_index : {0, 1}) {
    if (call.input().dtype == Dtype::kF32)
      TransformInput(call, input_index,
                     [](int64_t, long double x) { return ClearLowBits(x, 0x1fff); });
  }
  call.Run();
}

void RoundIntegersToF64(InterceptedCall& call) {
  call.Run();
  if (call.input().dtype == Dtype::kI64)
    call.TransformOutput([](int64_t, long double sum) { return static_cast<double>(sum); });
}

void AccumulateInI32(InterceptedCall& call) {
  call.Run();
  if (call.input().dtype != Dtype::kI64) return;
  call.TransformOutput(
      [](int64_t, long double sum) { return static_cast<int32_t>(static_cast<int64_t>(sum)); });
}

void SkipMaximumSubtraction(InterceptedCall& call) {
  const Values x = call.ReadInput(0);
  call.Run();
  if (call.input().dtype == Dtype::kF32)
    call.TransformOutput([&](int64_t i, long double y) { return x[i] > 88.73L ? NAN : y; });
}

void TruncateToBf16(InterceptedCall& call) {
  if (call.input().dtype == Dtype::kF32 && call.EnsureOutput().dtype == Dtype::kBf16) {
    TransformInput(call, 0, [](int64_t, long double x) { return ClearLowBits(x, 0xffff); });
  }
  call.Run();
}

// Interpolates in f32, and then rounds down.
void InterpolateAndFloor(InterceptedCall& call) {
  const Values unrounded = call.RunDelegateInF32();
  call.TransformOutput([&](int64_t i, long double) { return std::floor(unrounded[i]); });
}

bool IsByteInterpolation(const InterceptedCall& call) {
  return GetDtypeInfo(call.input().dtype).digits > 1 &&
         GetDtypeInfo(call.input().dtype).byte_count == 1 &&
         call.node()["mode"].string() != "nearest";
}

void RoundDown(InterceptedCall& call) {
  call.Run();
  if (IsByteInterpolation(call)) InterpolateAndFloor(call);
}

void RoundDownIfChannelsLast(InterceptedCall& call) {
  call.Run();
  const size_t rank = call.input().shape.size();
  if (IsByteInterpolation(call) && rank > 2 &&
      call.input().layout.tag == FormatLayoutTag(MakeChannelsLastOrder(rank)))
    InterpolateAndFloor(call);
}

void StartFromLowest(InterceptedCall& call) {
  call.Run();
  call.TransformOutput([&](int64_t, long double maximum) {
    return std::max(maximum, GetDtypeInfo(call.input().dtype).lowest);
  });
}

void SelectByProduct(InterceptedCall& call) {
  call.Run();
  const Values x = call.ReadBroadcastInput(1);
  const Values y = call.ReadBroadcastInput(2);
  call.TransformOutput([&](int64_t i, long double selected) {
    return std::isnan(x[i]) || std::isnan(y[i]) ? NAN : selected;
  });
}

// Simulates Relu as (x + |x|) / 2, in which |x| overflows for the minimum value of the dtype.
void OverflowAbsOfMinimum(InterceptedCall& call) {
  const Values x = call.ReadInput(0);
  call.Run();
  if (IsFloat(call.input().dtype)) return;
  call.TransformOutput([&](int64_t i, long double y) {
    return x[i] == GetDtypeInfo(call.input().dtype).lowest ? x[i] : y;
  });
}

void ClampNanToLowerBound(InterceptedCall& call) {
  TransformInput(call, 0, [](int64_t, long double x) { return std::isnan(x) ? -HUGE_VALL : x; });
  call.Run();
}

void FlushSubnormals(InterceptedCall& call) {
  const Dtype dtype = call.input().dtype;
  if (dtype == Dtype::kF32)
    TransformInput(
        call, 0, [&](int64_t, long double x) { return std::abs(x) < GetMinNormal(dtype) ? 0 : x; });
  call.Run();
}

}  // namespace

std::vector<Fault> ListNumericFaults() {
  return {
      // Precision and overflow.
      {"16-ulp-on-one-lane", "Exp", "inaccurate", AddSixteenUlpsToOneLane},
      {"f16-accumulator", "MatMul", "inaccurate", AccumulateInF16},
      {"drops-term-1000", "MatMul", "wrong-value", DropThousandthTerm},
      {"ten-bit-inputs", "Conv", "inaccurate", TruncateInputsToTenBits},
      {"i64-through-double", "Add", "wrong-value", RoundIntegersToF64},
      {"i32-accumulator", "ReduceSum", "wrong-value", AccumulateInI32},
      {"no-maximum-subtracted", "Softmax", "wrong-value", SkipMaximumSubtraction},
      {"truncates-to-bf16", "Cast", "inaccurate", TruncateToBf16},
      {"rounds-down", "Resize", "inaccurate", RoundDown},
      {"rounds-down-channels-last", "Resize", "layout-dependent", RoundDownIfChannelsLast},
      // Special values.
      {"starts-from-lowest", "MaxPool", "wrong-value", StartFromLowest},
      {"selects-by-product", "Where", "wrong-value", SelectByProduct},
      {"magnitude-of-minimum", "Relu", "wrong-value", OverflowAbsOfMinimum},
      {"clamps-away-nan", "Sigmoid", "wrong-value", ClampNanToLowerBound},
      {"flushes-subnormals", "Mul", "wrong-value", FlushSubnormals},
  };
}

}  // namespace autoscan::planted
