#include "backends/lowering/copy_operations.h"

#include <algorithm>
#include <map>

#include "ops/definitions/movement.h"

namespace autoscan {
namespace {

using CopyList = std::vector<CopyOperation>;

CopyList MakeCopyToOutput(const NodeInvocation& invocation, AxisOffsets source_offsets) {
  return {{invocation.inputs[0], std::move(source_offsets), invocation.outputs[0],
           invocation.outputs[0]->ComputeOffsets()}};
}

AxisOffsets FlattenOffsets(const TensorView& view) {
  return {ExpandOffsets(view.ComputeOffsets())};
}

AxisOffsets SliceOffsets(AxisOffsets axes, size_t axis, int64_t start, int64_t count) {
  axes[axis] = {axes[axis].begin() + start, axes[axis].begin() + start + count};
  return axes;
}

CopyList LowerReshape(const NodeInvocation& invocation) {
  return {{invocation.inputs[0], FlattenOffsets(*invocation.inputs[0]), invocation.outputs[0],
           FlattenOffsets(*invocation.outputs[0])}};
}

CopyList LowerBroadcast(const NodeInvocation& invocation) {
  return MakeCopyToOutput(invocation, BroadcastOffsets(invocation.inputs[0]->ComputeOffsets(),
                                                       invocation.outputs[0]->shape));
}

CopyList LowerTranspose(const NodeInvocation& invocation) {
  return MakeCopyToOutput(invocation, SelectByIndex(invocation.inputs[0]->ComputeOffsets(),
                                                    invocation.node["perm"].integers()));
}

CopyList LowerTile(const NodeInvocation& invocation) {
  AxisOffsets axes = invocation.inputs[0]->ComputeOffsets();
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    for (size_t i = 0; std::ssize(axes[axis]) < invocation.outputs[0]->shape[axis]; ++i)
      axes[axis].push_back(axes[axis][i]);
  }
  return MakeCopyToOutput(invocation, axes);
}

// Maps `index` into [0, size) according to the Pad mode: "edge", "wrap" or "reflect".
int64_t MapPaddedIndex(int64_t index, int64_t size, std::string_view mode) {
  while (index < 0 || index >= size) {
    if (mode == "edge" || size == 1) return index < 0 ? 0 : size - 1;
    if (mode == "wrap") {
      index += index < 0 ? size : -size;
    } else {
      index = index < 0 ? -index : 2 * (size - 1) - index;
    }
  }
  return index;
}

// If part of the output is outside the input, the first copy fills the output with the pad value.
CopyList LowerSliceOrPad(const NodeInvocation& invocation) {
  const TensorView& x = *invocation.inputs[0];
  const TensorView& y = *invocation.outputs[0];
  const bool is_pad = invocation.node.op->name == "Pad";
  const std::string mode = is_pad ? invocation.node["mode"].string() : "constant";
  const AxisOffsets x_offsets = x.ComputeOffsets();
  const AxisOffsets y_offsets = y.ComputeOffsets();
  CopyOperation copy{&x, AxisOffsets(x_offsets.size()), &y, AxisOffsets(x_offsets.size())};
  size_t axis = 0;
  for (const AxisSlice& slice : ComputeAxisSlices(invocation.node, invocation.operands)) {
    for (int64_t i = 0, index = slice.start; i < slice.count; ++i, index += slice.step) {
      if (mode == "constant" && (index < 0 || index >= x.shape[axis])) continue;
      copy.source_offsets[axis].push_back(
          x_offsets[axis][MapPaddedIndex(index, x.shape[axis], mode)]);
      copy.destination_offsets[axis].push_back(y_offsets[axis][i]);
    }
    ++axis;
  }
  if (copy.destination_offsets == y_offsets) return {copy};
  return {{is_pad ? invocation.inputs[2] : nullptr, BroadcastOffsets({}, y.shape), &y, y_offsets},
          copy};
}

CopyList LowerConcat(const NodeInvocation& invocation) {
  const TensorView& y = *invocation.outputs[0];
  const size_t axis = GetAxisAttribute(invocation.node, y.shape.size());
  CopyList copies;
  int64_t start = 0;
  for (const TensorView* x : invocation.inputs) {
    copies.push_back({x, x->ComputeOffsets(), &y,
                      SliceOffsets(y.ComputeOffsets(), axis, start, x->shape[axis])});
    start += x->shape[axis];
  }
  return copies;
}

CopyList LowerSplit(const NodeInvocation& invocation) {
  const TensorView& x = *invocation.inputs[0];
  const size_t axis = GetAxisAttribute(invocation.node, x.shape.size());
  CopyList copies;
  int64_t start = 0;
  for (const TensorView* y : invocation.outputs) {
    copies.push_back({&x, SliceOffsets(x.ComputeOffsets(), axis, start, y->shape[axis]), y,
                      y->ComputeOffsets()});
    start += y->shape[axis];
  }
  return copies;
}

CopyList LowerGather(const NodeInvocation& invocation) {
  CopyOperation copy = MakeCopyToOutput(invocation, invocation.inputs[0]->ComputeOffsets())[0];
  const size_t axis = GetAxisAttribute(invocation.node, copy.source_offsets.size());
  Shape indices = GetIntegerElements(invocation.inputs[1]->data());
  for (int64_t& index : indices) index += index < 0 ? invocation.inputs[0]->shape[axis] : 0;
  copy.source_offsets[axis] = SelectByIndex(copy.source_offsets[axis], indices);
  // Merge the output axes that correspond to the axes of `indices` into one.
  const auto start = copy.destination_offsets.begin() + static_cast<ptrdiff_t>(axis);
  const auto end = start + std::ssize(invocation.inputs[1]->shape);
  const Offsets merged_offsets = ExpandOffsets({start, end});
  copy.destination_offsets.insert(copy.destination_offsets.erase(start, end), merged_offsets);
  return {copy};
}

// Returns one copy for each position in a block, between a subset of the channels of `depth_tensor`
// and the rows and columns of `space_tensor` at stride `block_size`.
template <bool IsDepthToSpace>
CopyList LowerBlockRearrangement(const NodeInvocation& invocation) {
  const TensorView& depth_tensor = IsDepthToSpace ? *invocation.inputs[0] : *invocation.outputs[0];
  const TensorView& space_tensor = IsDepthToSpace ? *invocation.outputs[0] : *invocation.inputs[0];
  const int64_t block_size = invocation.node["blocksize"].integer();
  const bool is_crd_mode = invocation.node["mode"] == Value("CRD");
  const auto keep_strided = [](Offsets& axis, int64_t start, int64_t step, int64_t count) {
    for (int64_t i = 0; i < count; ++i) axis[i] = axis[start + i * step];
    axis.resize(count);
  };
  CopyList copies;
  for (int64_t block_index = 0; block_index < block_size * block_size; ++block_index) {
    CopyOperation& copy =
        copies.emplace_back(CopyOperation{&depth_tensor, depth_tensor.ComputeOffsets(),
                                          &space_tensor, space_tensor.ComputeOffsets()});
    keep_strided(copy.source_offsets[1],
                 is_crd_mode ? block_index : block_index * space_tensor.shape[1],
                 is_crd_mode ? block_size * block_size : 1, space_tensor.shape[1]);
    keep_strided(copy.destination_offsets[2], block_index / block_size, block_size,
                 depth_tensor.shape[2]);
    keep_strided(copy.destination_offsets[3], block_index % block_size, block_size,
                 depth_tensor.shape[3]);
    if (!IsDepthToSpace)
      copy = {copy.destination, copy.destination_offsets, copy.source, copy.source_offsets};
  }
  return copies;
}

const std::map<std::string_view, CopyList (*)(const NodeInvocation&)>& GetLoweringTable() {
  static const std::map<std::string_view, CopyList (*)(const NodeInvocation&)> kTable = {
      {"Identity", LowerBroadcast},
      {"Expand", LowerBroadcast},
      {"Reshape", LowerReshape},
      {"Flatten", LowerReshape},
      {"Squeeze", LowerReshape},
      {"Unsqueeze", LowerReshape},
      {"Transpose", LowerTranspose},
      {"Tile", LowerTile},
      {"Slice", LowerSliceOrPad},
      {"Pad", LowerSliceOrPad},
      {"CenterCropPad", LowerSliceOrPad},
      {"Concat", LowerConcat},
      {"Split", LowerSplit},
      {"Gather", LowerGather},
      {"DepthToSpace", LowerBlockRearrangement<true>},
      {"SpaceToDepth", LowerBlockRearrangement<false>},
  };
  return kTable;
}

}  // namespace

Names GetCopyOperatorNames() {
  Names names;
  for (const auto& entry : GetLoweringTable()) names.push_back(entry.first);
  return names;
}

std::vector<CopyOperation> LowerToCopies(const NodeInvocation& invocation) {
  CopyList copies = GetLoweringTable().at(invocation.node.op->name)(invocation);
  for (const TensorView* y : invocation.outputs) {
    if (y->storage.blocks.empty() || y->storage.extent == y->size() ||
        y->memory() == invocation.inputs[0]->memory())
      continue;
    const Shape storage_shape = {y->storage.extent};
    copies.insert(copies.begin(), {nullptr, BroadcastOffsets({}, storage_shape), y,
                                   ComputeRowMajorOffsets(storage_shape)});
  }
  std::erase_if(copies, [](const CopyOperation& copy) {
    return std::ranges::any_of(copy.destination_offsets, &Offsets::empty);
  });
  return copies;
}

Offsets ComputeShapeOrSize(const NodeInvocation& invocation) {
  const Shape& shape = invocation.inputs[0]->shape;
  const Shape sizes = invocation.node.op->name == "Size"
                          ? Shape{CountElements(shape)}
                          : ComputeShapeOutput(invocation.node, shape);
  return {sizes.begin(), sizes.end()};
}

}  // namespace autoscan
