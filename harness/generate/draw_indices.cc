#include "harness/generate/draw_indices.h"

#include <numeric>
#include <utility>

#include "ops/base/error.h"

namespace autoscan {

Tensor DrawIndices(const Operand& operand, const IndexConstraints& constraints) {
  const Shape& sizes = constraints.sizes;
  CheckShape(sizes);
  const int64_t element_count = CountElements(operand.shape);
  const uint64_t flat_index_count = CountElements(sizes);
  if (element_count == 0) return MakeZeroTensor(operand.dtype, operand.shape);
  if (flat_index_count == 0 || sizes.empty() || element_count % std::ssize(sizes) != 0)
    throw InputError(
        "shape {} cannot hold index tuples for axes of sizes {}; expected at least 1 axis, no axis "
        "of size 0, and an element count that is a multiple of the axis count",
        ToString(operand.shape), ToString(sizes));
  const int64_t tuple_count = element_count / std::ssize(sizes);
  // Each line is an arithmetic progression modulo `flat_index_count`. Its step is coprime to that
  // modulus, so no tuple repeats within a line.
  AxisSplit lines{tuple_count, 1, 1};
  if (constraints.distinct.is_integer()) {
    lines = SplitAtAxis(operand.shape,
                        NormalizeAxis(constraints.distinct.integer(), operand.shape.size()));
  } else if (constraints.distinct.boolean()) {
    lines = {1, tuple_count, 1};
  }
  if (std::cmp_greater(lines.length, flat_index_count))
    throw InputError(
        "\"distinct\" requires {} different index tuples, but axes of sizes {} have only {}",
        lines.length, ToString(sizes), flat_index_count);
  std::vector<double> values(element_count);
  for (int64_t line = 0; line < lines.outer * lines.inner; ++line) {
    const uint64_t bits = GenerateRandomBits(operand.fill.seed, line);
    uint64_t step = 0;
    if (lines.length > 1) {
      for (step = (bits >> 32) % flat_index_count; std::gcd(step, flat_index_count) != 1;) ++step;
    }
    uint64_t flat_index = bits % flat_index_count;
    const int64_t first_tuple =
        line / lines.inner * lines.length * lines.inner + line % lines.inner;
    for (int64_t i = 0; i < lines.length; ++i) {
      uint64_t quotient = flat_index;
      for (size_t k = sizes.size(); k-- > 0;) {
        const size_t offset = (first_tuple + i * lines.inner) * sizes.size() + k;
        const auto index = static_cast<int64_t>(k == 0 ? quotient : quotient % sizes[k]);
        if (k > 0) quotient /= sizes[k];
        const bool is_negative =
            constraints.allows_negative && GenerateRandomBits(bits, offset) % 2 == 0;
        values[offset] = static_cast<double>(is_negative ? index - sizes[k] : index);
      }
      flat_index += step;
      if (flat_index >= flat_index_count) flat_index -= flat_index_count;
    }
  }
  Tensor tensor = MakeZeroTensor(operand.dtype, operand.shape);
  StoreElements<double>(values, 0, tensor);
  return tensor;
}

}  // namespace autoscan
