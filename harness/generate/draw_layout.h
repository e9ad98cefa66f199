// Draws a memory layout for each operand of a case.
#pragma once

#include <vector>

#include "harness/generate/choice_sequence.h"
#include "harness/spec/spec.h"

namespace autoscan {

// Each operand has separate layout choices. The random values often copy those of the first
// operand, since optimized kernels require equal operand layouts.
class LayoutDrawer {
 public:
  // Only layouts in `supported_layouts`, which the backend declares, are drawn.
  LayoutDrawer(ChoiceRecorder& recorder, LayoutKinds supported_layouts);

  // Sets some strides of `input` to 0, as in a broadcast view, if the backend supports zero
  // strides.
  void ZeroSomeStrides(uint32_t operand_number, Operand& input, const std::vector<AxisId>& axes);

  // `operand_number` is 1-based.
  Layout Draw(uint32_t operand_number, LayoutKinds allowed_layouts, const Operand& tensor,
              const std::vector<AxisId>& axes);

 private:
  template <typename Sample>
  int64_t Choose(Choice choice, const Sample& sample);
  std::vector<size_t> DrawAxisOrder(int64_t form_index, uint32_t operand_number,
                                    const std::vector<AxisId>& axes);
  Shape DrawGappedStrides(uint32_t operand_number, const std::vector<size_t>& order,
                          const Shape& shape, const std::vector<AxisId>& axes);

  ChoiceRecorder& recorder_;
  LayoutKinds supported_layouts_;
  double row_major_probability_ = 0;  // Per operand.
  double copy_probability_ = 0;       // That an operand copies the first operand's choices.
  bool prefers_images_ = false;
  // Whether every layout is row-major except for the strides of size-1 axes, as after a slice or an
  // unsqueeze.
  bool varies_only_unit_axes_ = false;
  bool is_copying_first_operand_ = false;  // Applies to the operand being drawn.
  ChoiceSequence first_operand_choices_;
};

}  // namespace autoscan
