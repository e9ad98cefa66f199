// Data movement operators, Shape and Size.

#include "backends/lowering/copy_operations.h"
#include "backends/x86/operators.h"

namespace autoscan::x86 {

void RunCopies(const CpuTarget& target, const NodeInvocation& invocation) {
  target.ReportKernel(invocation, "gather");
  for (const CopyOperation& copy : LowerToCopies(invocation)) {
    const size_t element_size = GetDtypeInfo(copy.destination->dtype).byte_count;
    const Offsets destination_offsets = ExpandOffsets(copy.destination_offsets);
    std::vector<std::byte> elements(destination_offsets.size() * element_size);
    if (copy.source != nullptr)
      GatherBytes(copy.source->memory(), ExpandOffsets(copy.source_offsets), element_size,
                  elements.data());
    ScatterBytes(elements.data(), destination_offsets, element_size, copy.destination->memory());
  }
}

void RunShapeOrSize(const CpuTarget& target, const NodeInvocation& invocation) {
  target.ReportKernel(invocation, "shape");
  const Offsets sizes = ComputeShapeOrSize(invocation);
  WriteRowMajorBytes(
      std::as_bytes(std::span<const int64_t>(Shape(sizes.begin(), sizes.end()))).data(),
      *invocation.outputs[0]);
}

}  // namespace autoscan::x86
