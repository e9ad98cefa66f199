// The operators of the OpenCL backend, each of which selects a kernel and builds its index plan.
#pragma once

#include <map>

#include "backends/opencl/kernel_launch.h"

namespace autoscan::opencl {

std::map<std::string_view, void (*)(Device&, const NodeInvocation&)> MakeOperatorTable();

// These require at least one non-empty output.
void RunElementwise(Device& device, const NodeInvocation& invocation);
void RunVariadic(Device& device, const NodeInvocation& invocation);
void RunCast(Device& device, const NodeInvocation& invocation);
void RunWhere(Device& device, const NodeInvocation& invocation);
void RunCopies(Device& device, const NodeInvocation& invocation);
void RunShapeOrSize(Device& device, const NodeInvocation& invocation);
void RunReduce(Device& device, const NodeInvocation& invocation);
void RunLogSumExp(Device& device, const NodeInvocation& invocation);
void RunArgReduce(Device& device, const NodeInvocation& invocation);
void RunSoftmax(Device& device, const NodeInvocation& invocation);
void RunMatMul(Device& device, const NodeInvocation& invocation);
void RunConv(Device& device, const NodeInvocation& invocation);
void RunMaxPool(Device& device, const NodeInvocation& invocation);
void RunAveragePool(Device& device, const NodeInvocation& invocation);
void RunResize(Device& device, const NodeInvocation& invocation);

}  // namespace autoscan::opencl
