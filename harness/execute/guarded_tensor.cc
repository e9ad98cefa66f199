#include "harness/execute/guarded_tensor.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "ops/base/error.h"

namespace autoscan {
namespace {

// Returns the prefill value of one element, repeated to fill 64 bits.
uint64_t GetPrefillPattern(Dtype dtype, Prefill prefill) {
  if (prefill == Prefill::kSecond) return 0x6b6b6b6b6b6b6b6b;
  return IsFloat(dtype) ? 0xfff5fff5fff5fff5 : 0x9595959595959595;
}

void FillWithPattern(uint64_t pattern, std::byte* memory, size_t byte_count) {
  size_t offset = 0;
  for (; offset + sizeof pattern <= byte_count; offset += sizeof pattern)
    std::memcpy(memory + offset, &pattern, sizeof pattern);
  if (offset < byte_count) std::memcpy(memory + offset, &pattern, byte_count - offset);
}

template <typename Word>
std::vector<size_t> FindMatchingWords(const Tensor& tensor, uint64_t pattern) {
  const std::span words(reinterpret_cast<const Word*>(tensor.bytes.data()),
                        tensor.bytes.size() / sizeof(Word));
  // This loop vectorizes, and usually shows that the second loop is unnecessary.
  Word has_match = 0;
  for (const Word word : words) has_match |= word == static_cast<Word>(pattern);
  std::vector<size_t> indices;
  for (size_t i = 0; has_match != 0 && i < words.size(); ++i) {
    if (words[i] == static_cast<Word>(pattern)) indices.push_back(i);
  }
  return indices;
}

}  // namespace

GuardedTensor::GuardedTensor(const Operand& operand, GuardedMemory& memory,
                             const Placement& placement, size_t over_read_byte_count)
    : operand_(operand),
      storage_(operand.storage),
      memory_(memory),
      element_byte_count_(GetDtypeInfo(operand.dtype).byte_count),
      layout_name_(GetCanonicalLayoutName(operand.layout, operand.shape)) {
  for (const Block& block : storage_.blocks)
    blocks_.push_back({static_cast<int32_t>(block.axis), block.size});
  const Shape& shape = operand.shape;
  if (operand.layout != Layout{} && storage_.extent != 0)
    offsets_ = ExpandOffsets(ComputeStorageOffsets(storage_, shape));
  tensor_ = {.bytes = storage_.extent * element_byte_count_,
             .dtype = static_cast<autoscan_dtype>(GetDtypeInfo(operand.dtype).abi_code),
             .rank = shape.size(),
             .shape = shape.data(),
             .strides = storage_.strides.data(),
             .block_count = blocks_.size(),
             .blocks = blocks_.data(),
             .layout = layout_name_.c_str(),
             .constant = operand.is_constant ? 1 : 0};
  request_ = {tensor_.bytes, element_byte_count_, placement.at_start,
              placement.offset * element_byte_count_, over_read_byte_count};
  Allocate();
}

void GuardedTensor::Allocate() {
  tensor_.data = memory_.Allocate(request_);
  if (tensor_.data == nullptr)
    throw ScanError("cannot allocate {} bytes for tensor {}", request_.byte_count, name());
}

void GuardedTensor::WriteElements(const std::byte* row_major_bytes) {
  if (!offsets_) {
    std::copy_n(row_major_bytes, tensor_.bytes, data());
    return;
  }
  std::fill_n(data(), tensor_.bytes, blocks_.empty() ? kCanary : std::byte{0});
  ScatterBytes(row_major_bytes, *offsets_, element_byte_count_, data());
}

void GuardedTensor::WriteInput() {
  WriteElements(operand_.data().bytes.data());
  if (offsets_) original_bytes_.assign(data(), data() + tensor_.bytes);
}

void GuardedTensor::PrefillOutput(Prefill prefill) {
  const uint64_t pattern = GetPrefillPattern(operand_.dtype, prefill);
  is_prefilled_ = true;
  // The kernel must zero the block padding, so the padding is prefilled too.
  if (!offsets_ || !blocks_.empty()) return FillWithPattern(pattern, data(), tensor_.bytes);
  std::vector<std::byte> row_major_bytes(offsets_->size() * element_byte_count_);
  FillWithPattern(pattern, row_major_bytes.data(), row_major_bytes.size());
  WriteElements(row_major_bytes.data());
}

void GuardedTensor::Reallocate(size_t alignment, size_t byte_count) {
  alignment = std::bit_ceil(std::clamp<size_t>(alignment, request_.alignment, 4096));
  if (byte_count <= request_.byte_count && reinterpret_cast<uintptr_t>(data()) % alignment == 0) {
    request_.alignment = alignment;
    return;
  }
  const std::vector<std::byte> contents(data(), data() + tensor_.bytes);
  request_.alignment = alignment;
  request_.byte_count = std::max(request_.byte_count, byte_count);
  Allocate();
  std::fill(std::ranges::copy(contents, data()).out, data() + request_.byte_count, kCanary);
}

std::optional<Verdict> GuardedTensor::CheckCanaries() const {
  const std::optional<ptrdiff_t> byte_offset = memory_.FindCorruptedCanary();
  if (!byte_offset) return std::nullopt;
  return MakeOutOfBoundsFailure("write", fmt::format("at byte {} of {}, which has {} bytes",
                                                     *byte_offset, name(), tensor_.bytes));
}

std::optional<Verdict> GuardedTensor::CheckUnchanged() const {
  const std::vector<std::byte>& original = offsets_ ? original_bytes_ : operand_.data().bytes;
  if (original.empty() || std::memcmp(original.data(), data(), original.size()) == 0)
    return std::nullopt;
  const auto byte_offset =
      std::mismatch(original.begin(), original.end(), data()).first - original.begin();
  return MakeFailure(FailureKind::kInputModified,
                     fmt::format("the input {} was changed, at element {} of its memory", name(),
                                 byte_offset / element_byte_count_));
}

std::optional<Verdict> GuardedTensor::CheckPadding() {
  if (!offsets_ || std::ssize(*offsets_) == storage_.extent) return std::nullopt;
  const std::byte expected_byte = blocks_.empty() ? kCanary : std::byte{0};
  const std::vector<std::byte> filler(offsets_->size() * element_byte_count_, expected_byte);
  ScatterBytes(filler.data(), *offsets_, element_byte_count_, data());
  size_t element_offset =
      (FindFirstDifferentByte(expected_byte, data(), data() + tensor_.bytes) - data()) /
      element_byte_count_;
  if (!blocks_.empty() && element_offset < static_cast<size_t>(storage_.extent)) {
    // Compare values and not bytes, since -0.0 is valid padding.
    const std::vector<double> values = WidenElements<double>(
        {operand_.dtype, {storage_.extent}, {data(), data() + tensor_.bytes}});
    element_offset =
        std::ranges::find_if(values, [](double value) { return value != 0; }) - values.begin();
  }
  if (element_offset == static_cast<size_t>(storage_.extent)) return std::nullopt;
  if (blocks_.empty()) {
    return MakeOutOfBoundsFailure(
        "write",
        fmt::format("in a gap of {}, at element {} of its memory", name(), element_offset));
  }
  Tensor element = MakeZeroTensor(operand_.dtype, {});
  std::copy_n(data() + element_offset * element_byte_count_, element_byte_count_,
              element.bytes.data());
  const long double value = WidenElements<long double>(element)[0];
  if (is_prefilled_ && !FindPrefilledElements(element, Prefill::kFirst).empty()) {
    return MakeFailure(
        FailureKind::kUnwritten,
        fmt::format("the block padding of {} was not cleared, at element {} of its memory", name(),
                    element_offset));
  }
  return MakeFailure(
      FailureKind::kWrongValue,
      fmt::format("the block padding of {} holds {}, expected 0, at element {} of its memory",
                  name(), FormatElement(operand_.dtype, value), element_offset));
}

Tensor GuardedTensor::ReadElements() const {
  if (!offsets_) return {operand_.dtype, operand_.shape, {data(), data() + tensor_.bytes}};
  Tensor tensor = MakeZeroTensor(operand_.dtype, operand_.shape);
  GatherBytes(data(), *offsets_, element_byte_count_, tensor.bytes.data());
  return tensor;
}

std::vector<size_t> FindPrefilledElements(const Tensor& output, Prefill prefill) {
  const uint64_t pattern = GetPrefillPattern(output.dtype, prefill);
  switch (GetDtypeInfo(output.dtype).byte_count) {
    case 1: return FindMatchingWords<uint8_t>(output, pattern);
    case 2: return FindMatchingWords<uint16_t>(output, pattern);
    case 4: return FindMatchingWords<uint32_t>(output, pattern);
    default: return FindMatchingWords<uint64_t>(output, pattern);
  }
}

}  // namespace autoscan
