#include "backends/x86/dense_tensors.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "ops/tensor/element.h"

namespace autoscan::x86 {
namespace {

template <typename T>
bool CanAlias(const TensorView& view, const AxisOrder& order) {
  const bool is_same_type =
      std::is_integral_v<T>
          ? view.dtype == Dtype::kI64 || view.dtype == Dtype::kU64
          : IsFloat(view.dtype) && GetDtypeInfo(view.dtype).byte_count == sizeof(T);
  return is_same_type && IsDenseInOrder(order, view.storage, view.shape);
}

void ClearPadding(const TensorView& view) {
  if (!view.storage.blocks.empty()) std::memset(view.memory(), 0, view.byte_count());
}

}  // namespace

AxisOrder GetAxisOrder(const TensorView& view) {
  return view.storage.blocks.empty() ? ComputeAxisOrder(view.storage, view.shape)
                                     : MakeRowMajorOrder(view.shape.size());
}

template <typename T>
DenseInput<T>::DenseInput(const NodeInvocation& invocation, const TensorView& view,
                          const Shape& shape, const AxisOrder& order)
    : data_(reinterpret_cast<const T*>(view.memory())) {
  if (view.shape == shape && CanAlias<T>(view, order)) return;
  if (!invocation.kernel_name.ends_with("+pack")) invocation.AppendKernelName("pack");
  const Offsets offsets =
      ExpandOffsets(SelectByIndex(BroadcastOffsets(view.ComputeOffsets(), shape), order));
  copy_.resize(offsets.size());
  data_ = copy_.data();
  VisitElementType(view.dtype, [&]<typename Element>(Element) {
    const auto* elements = reinterpret_cast<const Element*>(view.memory());
    for (size_t i = 0; i < offsets.size(); ++i) copy_[i] = CastElement<T>(elements[offsets[i]]);
  });
}

template <typename T>
DenseOutput<T>::DenseOutput(const NodeInvocation& invocation, const TensorView& view,
                            AxisOrder order)
    : view_(view), order_(std::move(order)), data_(reinterpret_cast<T*>(view.memory())) {
  if (CanAlias<T>(view, order_)) return;
  if (!invocation.kernel_name.ends_with("+unpack")) invocation.AppendKernelName("unpack");
  copy_.resize(view.size());
  data_ = copy_.data();
}

template <typename T>
void DenseOutput<T>::RoundIfInteger() const {
  if constexpr (std::is_floating_point_v<T>) {
    if (IsFloat(view_.dtype)) return;
    const auto lowest = static_cast<T>(GetDtypeInfo(view_.dtype).lowest);
    auto highest = static_cast<T>(GetDtypeInfo(view_.dtype).highest);
    if (highest > GetDtypeInfo(view_.dtype).highest) highest = std::nextafter(highest, T{0});
    for (T& value : std::span(data_, view_.size()))
      value = std::isnan(value) ? 0 : std::clamp(std::rint(value), lowest, highest);
  }
}

template <typename T>
void DenseOutput<T>::WriteBack() const {
  if (copy_.empty()) return;
  ClearPadding(view_);
  const Offsets offsets = ExpandOffsets(SelectByIndex(view_.ComputeOffsets(), order_));
  if (view_.dtype == Dtype::kBool) {
    for (size_t i = 0; i < offsets.size(); ++i)
      view_.memory()[offsets[i]] = std::byte{copy_[i] != 0};
    return;
  }
  VisitElementType(view_.dtype, [&]<typename Element>(Element) {
    auto* elements = reinterpret_cast<Element*>(view_.memory());
    for (size_t i = 0; i < offsets.size(); ++i)
      elements[offsets[i]] = CastElement<Element>(copy_[i]);
  });
}

void WriteRowMajorBytes(const std::byte* row_major_data, const TensorView& view) {
  ClearPadding(view);
  ScatterBytes(row_major_data, ExpandOffsets(view.ComputeOffsets()),
               GetDtypeInfo(view.dtype).byte_count, view.memory());
}

template class DenseInput<float>;
template class DenseInput<double>;
template class DenseInput<int64_t>;
template class DenseInput<uint64_t>;
template class DenseOutput<uint64_t>;
template class DenseOutput<float>;
template class DenseOutput<double>;
template class DenseOutput<int64_t>;

}  // namespace autoscan::x86
