// Convolution, deconvolution, pooling and resampling.
#include "ops/definitions/window.h"

#include <algorithm>

#include "backends/onednn/operators.h"
#include "backends/onednn/product_operands.h"
#include "ops/definitions/resample.h"

namespace autoscan::onednn {
namespace {

// oneDNN has no ceil_mode, so the overhang of the last window is passed as padding.
WindowGeometry ComputeWindowGeometry(const NodeInvocation& invocation,
                                     const std::vector<WindowAxis>& window) {
  RejectEmptyReduction(invocation);
  if (invocation.inputs[0]->shape.size() > 5)
    ThrowUnsupported("oneDNN supports at most 3 spatial axes");
  WindowGeometry geometry;
  for (const WindowAxis& axis : window) {
    const int64_t overhang = axis.end_overhang();
    if (overhang > axis.pad_end && invocation.node["count_include_pad"].boolean()) {
      ThrowUnsupported("oneDNN would count the overhang of ceil_mode as padding");
    }
    const bool has_excess_padding = axis.pad_end >= overhang + axis.stride;
    geometry.kernel.push_back(axis.kernel);
    geometry.strides.push_back(axis.stride);
    geometry.dilations.push_back(axis.dilation - 1);
    geometry.pad_begin.push_back(axis.pad_begin);
    geometry.pad_end.push_back(has_excess_padding ? overhang : std::max(axis.pad_end, overhang));
  }
  return geometry;
}

void RunConv(const PrimitiveFactory& factory, const NodeInvocation& invocation) {
  const bool is_transposed = invocation.node.op->name == "ConvTranspose";
  const int64_t group_count = invocation.node["group"].integer();
  // The scale mask refers to the destination's axes in oneDNN 2, and to the weights' axes in oneDNN
  // 3.
  const ProductOperands operands = GetProductOperands(invocation, !IsVersionAtLeast(300) ? 2
                                                                  : group_count == 1     ? 1
                                                                                         : 3);
  const std::vector<WindowAxis> window =
      is_transposed ? ComputeTransposedWindowAxes(invocation.node, invocation.operands)
                    : ComputeWindowAxes(invocation.node, invocation.inputs[0]->shape);
  if (is_transposed && std::ranges::any_of(window, [](const WindowAxis& axis) {
        return std::min(axis.pad_begin, axis.pad_end) < 0;
      }))
    ThrowUnsupported("the deconvolution primitive requires non-negative padding");
  const WindowGeometry geometry = ComputeWindowGeometry(invocation, window);
  if (operands.w->size() == 0)
    ThrowUnsupported("oneDNN's manual defines empty weights as an error");
  const MemoryDescriptor x = DescribeView(*operands.x);
  const MemoryDescriptor untransposed_w = group_count == 1
                                              ? DescribeView(*operands.w)
                                              : DescribeGroupedWeights(*operands.w, group_count);
  const MemoryDescriptor w =
      is_transposed ? SwapAdjacentAxes(untransposed_w, group_count == 1 ? 0 : 1) : untransposed_w;
  const MemoryDescriptor b =
      operands.bias != nullptr ? DescribeView(*operands.bias) : MemoryDescriptor();
  const MemoryDescriptor y = DescribeView(*invocation.outputs[0]);
  operands.Run(
      factory, invocation, x, w, b, y,
      [&](const PrimitiveFactory& configured_factory, const MemoryDescriptor& requested_weights) {
        return is_transposed
                   ? configured_factory.MakeDeconvolution(x, requested_weights, b, y, geometry)
                   : configured_factory.MakeConvolution(x, requested_weights, b, y, geometry);
      });
}

void RunPool(const PrimitiveFactory& factory, const NodeInvocation& invocation) {
  if (invocation.outputs.size() > 1)
    ThrowUnsupported("the pooling primitive does not expose the Indices output");
  const Algorithm algorithm = invocation.node.op->name == "MaxPool" ? Algorithm::pooling_max
                              : invocation.node["count_include_pad"].boolean()
                                  ? Algorithm::pooling_avg_include_padding
                                  : Algorithm::pooling_avg_exclude_padding;
  const MemoryDescriptor x = DescribeView(*invocation.inputs[0]);
  const MemoryDescriptor y = DescribeView(*invocation.outputs[0]);
  ExecutePrimitive(
      factory, invocation,
      factory.MakePooling(
          algorithm, x, y,
          ComputeWindowGeometry(invocation,
                                ComputeWindowAxes(invocation.node, invocation.inputs[0]->shape))),
      x, y);
}

// Returns true if Resize samples `axis` at the coordinates of the resampling primitive: half-pixel
// centers, with the scale equal to the ratio of the sizes.
bool MatchesResamplingCoordinates(const Node& node, const ResizeAxis& axis) {
  if (axis.is_identity()) return true;
  const std::string& transformation = node["coordinate_transformation_mode"].string();
  const bool is_nearest = node["mode"].string() == "nearest";
  return (transformation.starts_with("half_pixel") ||
          (transformation == "pytorch_half_pixel" && axis.output > 1)) &&
         static_cast<double>(axis.input) * axis.scale_numerator ==
             static_cast<double>(axis.output) * axis.scale_denominator &&
         (is_nearest ? node["nearest_mode"].string().starts_with("round")
                     : !node["antialias"].boolean() || axis.output > axis.input);
}

void RunResize(const PrimitiveFactory& factory, const NodeInvocation& invocation) {
  const std::vector<ResizeAxis> axes = ComputeResizeAxes(invocation.node, invocation.operands);
  const std::string& mode = invocation.node["mode"].string();
  if (axes.size() < 3 || axes.size() > 5 || !axes[0].is_identity() || !axes[1].is_identity()) {
    ThrowUnsupported(
        "the resampling primitive requires rank 3 to 5 and cannot resize axes 0 and 1");
  }
  if (mode == "cubic" || !std::ranges::all_of(axes, [&](const ResizeAxis& axis) {
        return MatchesResamplingCoordinates(invocation.node, axis);
      })) {
    ThrowUnsupported(
        "the resampling primitive requires nearest or linear mode, half-pixel coordinates and "
        "scales equal to the size ratios");
  }
  if (invocation.inputs[0]->layout != invocation.outputs[0]->layout) {
    ThrowUnsupported("the resampling primitive requires the same layout for input and output");
  }
  const MemoryDescriptor x = DescribeView(*invocation.inputs[0]);
  const MemoryDescriptor y = DescribeView(*invocation.outputs[0]);
  const Algorithm algorithm =
      mode == "nearest" ? Algorithm::resampling_nearest : Algorithm::resampling_linear;
  ExecutePrimitive(factory, invocation, factory.MakeResampling(algorithm, x, y), x, y);
}

}  // namespace

OperatorTable MakeWindowTable() {
  return {{"Conv", RunConv},        {"ConvTranspose", RunConv}, {"ConvInteger", RunConv},
          {"QLinearConv", RunConv}, {"MaxPool", RunPool},       {"AveragePool", RunPool},
          {"Resize", RunResize}};
}

}  // namespace autoscan::onednn
