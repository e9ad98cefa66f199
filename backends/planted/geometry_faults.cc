// Faults in windows, axes, broadcasts and the preconditions of shortcuts.
#include <algorithm>

#include "backends/planted/faults.h"

namespace autoscan::planted {
namespace {

// Sets `axis.pad_begin` as close to `begin` as possible while preserving the total padding, and
// therefore the output shape.
void ShiftPadding(WindowAxis& axis, int64_t begin) {
  const int64_t total = axis.pad_begin + axis.pad_end;
  axis.pad_begin = std::min(begin, total);
  axis.pad_end = total - axis.pad_begin;
}

bool HasSamePadding(const InterceptedCall& call) {
  return call.node()["auto_pad"].string().starts_with("SAME");
}

void CountOverhang(InterceptedCall& call) {
  call.Run();
  if (!call.node()["count_include_pad"].boolean()) return;
  const std::vector<WindowAxis> window = call.ComputeWindow();
  call.TransformOutput([&](int64_t i, long double mean) {
    const Shape position = UnravelIndex(call.output_shape(), i);
    for (size_t a = 0; a < window.size(); ++a) {
      const WindowAxis& axis = window[a];
      if (position[2 + a] != axis.output - 1 || axis.end_overhang() <= axis.pad_end) continue;
      const int64_t overhang_tap_count =
          (axis.end_overhang() - axis.pad_end + axis.dilation - 1) / axis.dilation;
      mean *= static_cast<long double>(axis.kernel - overhang_tap_count) / axis.kernel;
    }
    return mean;
  });
}

void IgnoreDilationInSamePadding(InterceptedCall& call) {
  if (HasSamePadding(call) && CountElements(call.output_shape()) != 0) {
    std::vector<WindowAxis> window = call.ComputeWindow();
    for (WindowAxis& axis : window) {
      if (axis.dilation > 1) ShiftPadding(axis, (axis.kernel - 1) / 2);
    }
    call.SetPads(window);
  }
  call.Run();
}

void UseDepthPaddingOnAllAxes(InterceptedCall& call) {
  std::vector<WindowAxis> window = call.ComputeWindow();
  if (window.size() == 3 && CountElements(call.output_shape()) != 0 &&
      !call.node()["ceil_mode"].boolean()) {
    for (WindowAxis& axis : window) ShiftPadding(axis, window[0].pad_begin);
    call.SetPads(window);
  }
  call.Run();
}

void TreatSameLowerAsUpper(InterceptedCall& call) {
  if (HasSamePadding(call)) call.SetAttribute("auto_pad", "SAME_UPPER");
  call.Run();
}

void PadWithZeros(InterceptedCall& call) {
  call.Run();
  const WindowAxis axis = call.ComputeWindow().back();
  call.TransformOutput([&](int64_t i, long double maximum) {
    return i % axis.output * axis.stride < axis.pad_begin ? std::max(maximum, 0.0L) : maximum;
  });
}

void IgnoreCeilMode(InterceptedCall& call) {
  call.SetAttribute("ceil_mode", 0);
  call.Run();
}

void DropBiasIfPointwise(InterceptedCall& call) {
  if (call.HasInput(2) && CountElements(call.node()["kernel_shape"].integers()) == 1)
    call.OmitInput(2);
  call.Run();
}

void CopyIfShapeIsUnchanged(InterceptedCall& call) {
  call.Run();
  if (call.output_shape() == call.input().shape) call.WriteOutput(call.ReadInput(0));
}

// Treats a column vector as a scalar factor that could be constant-folded.
void TreatColumnAsScalar(InterceptedCall& call) {
  const TensorView& b = call.input(1);
  if (b.size() > 1 && b.shape.back() == 1)
    call.SetInput(1, b.shape, Values(b.size(), call.ReadInput(1)[0]));
  call.Run();
}

void ReverseVectorOperand(InterceptedCall& call) {
  if (call.input(1).shape.size() == 1) {
    Values b = call.ReadInput(1);
    std::ranges::reverse(b);
    call.SetInput(1, call.input(1).shape, b);
  }
  call.Run();
}

void RejectNegativeAxes(InterceptedCall& call) {
  const Value& axes = call.node()["axes"];
  if (!axes.is_null() && std::ranges::min(axes.integers()) < 0)
    return call.SetErrorStatus(AUTOSCAN_ERROR, "axis out of range");
  call.Run();
}

void ShiftNegativeAxisByOne(InterceptedCall& call) {
  const int64_t axis = call.node()["axis"].integer();
  if (axis < -1) call.SetAttribute("axis", axis + 1);
  call.Run();
}

void RejectOutOfRangeStart(InterceptedCall& call) {
  if (call.node()["start"].integer() < -std::ssize(call.input().shape))
    return call.SetErrorStatus(AUTOSCAN_ERROR, "bad start");
  call.Run();
}

void IgnoreNoop(InterceptedCall& call) {
  if (call.HasInput(1)) call.SetAttribute("noop_with_empty_axes", 0);
  call.Run();
}

void ReturnScalarAsVector(InterceptedCall& call) {
  if (call.output_shape().empty()) return call.AllocateOutput({1});
  call.Run();
}

// Repeats the whole operand, which equals broadcasting only if the broadcast axes are the leading
// axes.
void TileInsteadOfBroadcast(InterceptedCall& call, size_t input_index) {
  const Values values = call.ReadInput(input_index);
  Values tiled(CountElements(call.output_shape()));
  for (size_t i = 0; i < tiled.size(); ++i) tiled[i] = values[i % values.size()];
  call.SetInput(input_index, call.output_shape(), tiled);
}

void TileFirstOperand(InterceptedCall& call) {
  TileInsteadOfBroadcast(call, 0);
  call.Run();
}

void TileIfBothBroadcast(InterceptedCall& call) {
  const int64_t element_count = CountElements(call.output_shape());
  if (call.input(0).size() < element_count && call.input(1).size() < element_count) {
    TileInsteadOfBroadcast(call, 0);
    TileInsteadOfBroadcast(call, 1);
  }
  call.Run();
}

}  // namespace

std::vector<Fault> ListGeometryFaults() {
  return {
      // Window and padding arithmetic.
      {"mean-counts-overhang", "AveragePool", "wrong-value", CountOverhang},
      {"same-ignores-dilation", "MaxPool", "wrong-value", IgnoreDilationInSamePadding},
      {"depth-padding-everywhere", "AveragePool", "wrong-value", UseDepthPaddingOnAllAxes},
      {"same-lower-as-upper", "Conv", "wrong-value", TreatSameLowerAsUpper},
      {"pads-with-zeros", "MaxPool", "wrong-value", PadWithZeros},
      {"ignores-ceil-mode", "MaxPool", "wrong-shape", IgnoreCeilMode},
      // The preconditions of fused and folded forms.
      {"pointwise-drops-bias", "Conv", "wrong-value", DropBiasIfPointwise},
      {"copy-if-shape-stays", "Transpose", "wrong-value", CopyIfShapeIsUnchanged},
      {"column-as-scalar", "Mul", "wrong-value", TreatColumnAsScalar},
      {"vector-reversed", "MatMul", "wrong-value", ReverseVectorOperand},
      // Negative and extreme axes.
      {"refuses-negative-axes", "Resize", "error", RejectNegativeAxes},
      {"negative-axis-off-by-one", "Softmax", "wrong-value", ShiftNegativeAxisByOne},
      {"refuses-wide-start", "Shape", "error", RejectOutOfRangeStart},
      {"empty-axes-ignore-noop", "ReduceSum", "wrong-shape", IgnoreNoop},
      // Rank 0.
      {"scalar-as-vector", "ReduceSum", "wrong-shape", ReturnScalarAsVector},
      // Broadcasting.
      {"tiles-condition", "Where", "wrong-value", TileFirstOperand},
      {"tiles-if-both-broadcast", "Add", "wrong-value", TileIfBothBroadcast},
  };
}

}  // namespace autoscan::planted
