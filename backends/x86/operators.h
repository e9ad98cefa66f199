// The operators of the x86 backend.
#pragma once

#include <cmath>
#include <type_traits>

#include "backends/x86/cpu_target.h"
#include "backends/x86/dense_tensors.h"

namespace autoscan::x86 {

// Converts an attribute value to the compute type T. An integer type truncates toward zero.
template <typename T>
T ConvertCoefficient(double value) {
  return std::is_integral_v<T> ? static_cast<T>(std::llrint(std::trunc(value)))
                               : static_cast<T>(value);
}

bool CanFuseEpilogue(const NodeInvocation& invocation, const Epilogue& epilogue);
// Applies the epilogues to `y` in the compute type, before it is converted to the output's dtype
// and layout.
template <typename T>
void ApplyEpilogues(const KernelTable<T>& kernels, const NodeInvocation& invocation,
                    const AxisOrder& order, T* y);

// These require at least one non-empty output.
void RunElementwise(const CpuTarget& target, const NodeInvocation& invocation);
void RunWhere(const CpuTarget& target, const NodeInvocation& invocation);
void RunCast(const CpuTarget& target, const NodeInvocation& invocation);
void RunSoftmax(const CpuTarget& target, const NodeInvocation& invocation);
void RunReduce(const CpuTarget& target, const NodeInvocation& invocation);
void RunLogSumExp(const CpuTarget& target, const NodeInvocation& invocation);
void RunArgReduce(const CpuTarget& target, const NodeInvocation& invocation);
void RunMatMul(const CpuTarget& target, const NodeInvocation& invocation);
void RunConv(const CpuTarget& target, const NodeInvocation& invocation);
void RunMaxPool(const CpuTarget& target, const NodeInvocation& invocation);
void RunAveragePool(const CpuTarget& target, const NodeInvocation& invocation);
void RunResize(const CpuTarget& target, const NodeInvocation& invocation);
void RunGemm(const CpuTarget& target, const NodeInvocation& invocation);
void RunCopies(const CpuTarget& target, const NodeInvocation& invocation);
void RunShapeOrSize(const CpuTarget& target, const NodeInvocation& invocation);

}  // namespace autoscan::x86
