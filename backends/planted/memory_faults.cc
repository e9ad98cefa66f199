// Faults in vector tails, layouts and memory bounds.
#include <algorithm>
#include <csignal>

#include "backends/planted/faults.h"

namespace autoscan::planted {
namespace {

bool IsDense(const TensorView& view) { return view.storage.extent == view.size(); }
bool IsRowMajor(const TensorView& view) {
  return IsDenseInOrder(MakeRowMajorOrder(view.shape.size()), view.storage, view.shape);
}

void ReadByte(const std::byte* address) {
  [[maybe_unused]] const std::byte value = *static_cast<const volatile std::byte*>(address);
}

void SkipTail(InterceptedCall& call) {
  const TensorView& y = call.EnsureOutput();
  const std::vector<std::byte> original_bytes(y.memory(), y.memory() + y.byte_count());
  call.Run();
  if (y.dtype != Dtype::kF32 || !IsDense(y) || y.size() < 8 || y.memory() == call.input().memory())
    return;
  const int64_t body_size = y.size() / 8 * 8 * int64_t{sizeof(float)};
  std::copy(original_bytes.begin() + body_size, original_bytes.end(), y.memory() + body_size);
}

void OmitAddendInTail(InterceptedCall& call) {
  const Shape& shape = call.output_shape();
  const int64_t width = shape.empty() ? 1 : shape.back();
  const Values a = call.ReadBroadcastInput(0);
  call.Run();
  if (width > 16)
    call.TransformOutput(
        [&](int64_t i, long double sum) { return i % width >= width / 16 * 16 ? a[i] : sum; });
}

void DropLastChannelBlock(InterceptedCall& call) {
  const TensorView& w = call.input(1);
  if (!IsRowMajor(call.input()) &&
      call.input().layout.tag == FormatLayoutTag(MakeChannelsLastOrder(w.shape.size())) &&
      w.shape[1] > 4) {
    Values weights = call.ReadInput(1);
    for (int64_t i = 0; i < w.size(); ++i) {
      if (i / SplitAtAxis(w.shape, 1).inner % w.shape[1] >= w.shape[1] / 4 * 4) weights[i] = 0;
    }
    call.SetInput(1, w.shape, weights);
  }
  call.Run();
}

void OmitTailFromSum(InterceptedCall& call) {
  call.Run();
  const AxisSplit split = SplitAtAxis(
      call.input().shape, NormalizeAxis(call.node()["axis"].integer(), call.input().shape.size()));
  if (split.inner != 1 || split.length <= 8 || split.length % 8 == 0) return;
  const Values y = call.ReadOutput();
  Values body_sums(split.outer);
  for (int64_t i = 0; i < std::ssize(y); ++i)
    body_sums[i / split.length] += i % split.length < split.length / 8 * 8 ? y[i] : 0;
  call.TransformOutput([&](int64_t i, long double probability) {
    return probability / body_sums[i / split.length];
  });
}

void ReadOnePastEnd(InterceptedCall& call) {
  if (call.input().size() % 4 == 3) ReadByte(call.input().memory() + call.input().byte_count());
  call.Run();
}

void ReadOneBeforeStart(InterceptedCall& call) {
  if (call.input().size() != 0 && call.ComputeWindow().back().pad_begin > 0)
    ReadByte(call.input().memory() - 1);
  call.Run();
}

void StoreWholeVector(InterceptedCall& call) {
  call.Run();
  const TensorView& y = call.EnsureOutput();
  if (y.dtype == Dtype::kF16)
    std::fill_n(y.memory() + y.byte_count(), (16 - y.byte_count() % 16) % 16, std::byte{0});
}

void ClearGaps(InterceptedCall& call) {
  std::fill_n(call.EnsureOutput().memory(), call.EnsureOutput().byte_count(), std::byte{0});
  call.Run();
}

// Assumes that the outermost stride equals the element count, which need not hold for an axis of
// size 1.
void UseOuterStrideAsSize(InterceptedCall& call) {
  const TensorView& a = call.input();
  if (a.shape.size() > 1 && a.shape[0] == 1 && IsRowMajor(a) && a.storage.strides[0] > a.size() &&
      a.size() > 1) {
    Values shifted = call.ReadInput(0);
    std::ranges::rotate(shifted, shifted.begin() + 1);
    call.SetInput(0, a.shape, shifted);
  }
  call.Run();
}

void IgnoreGaps(InterceptedCall& call) {
  const TensorView& x = call.input();
  if (x.storage.blocks.empty() && !IsDense(x)) call.SetStrides(0, ComputeRowMajorStrides(x.shape));
  call.Run();
}

void AssumeOneLayout(InterceptedCall& call) {
  const TensorView& a = call.input(0);
  const TensorView& b = call.input(1);
  if (a.shape == b.shape && a.storage.blocks.empty() && b.storage.blocks.empty() && IsDense(a) &&
      IsDense(b)) {
    call.SetStrides(1, a.storage.strides);
  }
  call.Run();
}

// Writes exp(0) = 1 to the block padding, which must remain 0.
void ComputeOnPadding(InterceptedCall& call) {
  call.Run();
  const TensorView& y = call.EnsureOutput();
  if (y.storage.blocks.empty()) return;
  const Values result = call.ReadOutput();
  const Tensor ones = MakeTensor(y.dtype, {y.storage.extent}, Values(y.storage.extent, 1));
  std::ranges::copy(ones.bytes, y.memory());
  call.WriteOutput(result);
}

void CrashOnUnalignedInput(InterceptedCall& call) {
  if (call.input().byte_count() >= 16 &&
      reinterpret_cast<uintptr_t>(call.input().memory()) % 16 != 0)
    std::raise(SIGSEGV);
  call.Run();
}

void SubtractMaximumInInput(InterceptedCall& call) {
  call.Run();
  const TensorView& x = call.input();
  if (x.size() > 4 && x.dtype == Dtype::kF32 && call.EnsureOutput().memory() != x.memory())
    *reinterpret_cast<float*>(x.memory()) -= 1;
}

// Leaves the output unwritten if the reduction axis is empty, as if only the accumulation loop
// stored results.
void SkipEmptySum(InterceptedCall& call) {
  if (call.input().shape.back() == 0 && call.EnsureOutput().storage.blocks.empty()) return;
  call.Run();
}

}  // namespace

std::vector<Fault> ListMemoryFaults() {
  return {
      // Vector bodies, tails and pack widths.
      {"skips-tail", "Relu", "unwritten", SkipTail},
      {"tail-forgets-addend", "Add", "wrong-value", OmitAddendInTail},
      {"drops-last-channel-block", "Conv", "wrong-value", DropLastChannelBlock},
      {"sum-without-tail", "Softmax", "wrong-value", OmitTailFromSum},
      {"reads-one-past-end", "Relu", "out-of-bounds", ReadOnePastEnd},
      {"reads-one-before-start", "AveragePool", "out-of-bounds", ReadOneBeforeStart},
      {"stores-whole-vector", "Sigmoid", "out-of-bounds", StoreWholeVector},
      {"aligned-load", "Exp", "crash", CrashOnUnalignedInput},
      // Layouts and strides.
      {"clears-gaps", "Transpose", "out-of-bounds", ClearGaps},
      {"trusts-outer-stride", "Add", "wrong-value", UseOuterStrideAsSize},
      {"ignores-gaps", "Sigmoid", "wrong-value", IgnoreGaps},
      {"assumes-one-layout", "Mul", "wrong-value", AssumeOneLayout},
      {"computes-on-padding", "Exp", "wrong-value", ComputeOnPadding},
      // Aliasing.
      {"works-in-its-input", "Softmax", "input-modified", SubtractMaximumInInput},
      // Empty tensors.
      {"skips-empty-sum", "MatMul", "unwritten", SkipEmptySum},
  };
}

}  // namespace autoscan::planted
