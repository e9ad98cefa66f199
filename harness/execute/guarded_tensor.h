// A tensor in guarded memory, in the backend's layout, with the memory checks that follow a run.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/core/verdict.h"
#include "harness/execute/guarded_memory.h"

namespace autoscan {

// The bit pattern that an output holds before a run. kFirst is a NaN with a payload, or an integer
// outside the range of ordinary data. A rerun with kSecond tells an unwritten element from a result
// that equals kFirst by chance.
enum class Prefill : uint8_t { kFirst, kSecond };

class GuardedTensor {
 public:
  GuardedTensor(const Operand& operand, GuardedMemory& memory, const Placement& placement,
                size_t over_read_byte_count);
  GuardedTensor(const GuardedTensor&) = delete;
  GuardedTensor& operator=(const GuardedTensor&) = delete;

  const autoscan_tensor& tensor() const { return tensor_; }
  const std::string& name() const { return operand_.name; }
  const GuardedMemory& memory() const { return memory_; }

  void WriteInput();
  void PrefillOutput(Prefill prefill);
  // Implements autoscan_call.require. It preserves the contents.
  void Reallocate(size_t alignment, size_t byte_count);

  // These checks return a failure, or nullopt if the memory is intact.
  std::optional<Verdict> CheckCanaries() const;
  std::optional<Verdict> CheckUnchanged() const;
  // Checks the gaps between elements and the block padding. It overwrites the elements, so call it
  // last.
  std::optional<Verdict> CheckPadding();

  // Returns the elements in row-major order.
  Tensor ReadElements() const;

 private:
  std::byte* data() const { return static_cast<std::byte*>(tensor_.data); }
  void WriteElements(const std::byte* row_major_bytes);
  void Allocate();

  const Operand& operand_;
  const Storage& storage_;
  GuardedMemory& memory_;
  AllocationRequest request_;
  size_t element_byte_count_;
  std::string layout_name_;
  std::vector<autoscan_block> blocks_;
  std::optional<Offsets> offsets_;  // nullopt for a row-major tensor.
  // A copy of an input's memory before the run. Empty for a row-major input.
  std::vector<std::byte> original_bytes_;
  bool is_prefilled_ = false;
  autoscan_tensor tensor_{};
};

// Returns the indices of the elements of `output` that equal the pattern of `prefill`.
std::vector<size_t> FindPrefilledElements(const Tensor& output, Prefill prefill);

}  // namespace autoscan
