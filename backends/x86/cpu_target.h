// The ISA, kernels and thread count with which the x86 backend runs operators.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "backends/x86/kernels.h"

namespace autoscan::x86 {

struct CpuTarget {
  std::string_view isa;
  KernelSet kernels;
  int thread_count = 1;

  // Appends `kernel` and the ISA to the kernel name, as in "gemm:avx2".
  void ReportKernel(const NodeInvocation& invocation, std::string_view kernel) const {
    invocation.AppendKernelName(std::string(kernel).append(":").append(isa));
  }

  // Partitions [0, count) into one range for each thread, and calls body(first, length) on each.
  void ParallelFor(int64_t count, const std::function<void(int64_t, int64_t)>& body) const {
    if (thread_count == 1) return body(0, count);
#pragma omp parallel for num_threads(thread_count)
    for (int thread = 0; thread < thread_count; ++thread) {
      const int64_t first = count * thread / thread_count;
      body(first, count * (thread + 1) / thread_count - first);
    }
  }

  // Calls `visit` with the KernelTable of the compute type for `dtype`.
  template <typename Visitor>
  void DispatchByDtype(Dtype dtype, const Visitor& visit) const {
    if (IsFloat(dtype)) return DispatchFloat(dtype == Dtype::kF64, visit);
    dtype == Dtype::kU64 ? visit(std::get<KernelTable<uint64_t>>(kernels))
                         : visit(std::get<KernelTable<int64_t>>(kernels));
  }

  template <typename Visitor>
  void DispatchFloat(bool is_double, const Visitor& visit) const {
    is_double ? visit(std::get<KernelTable<double>>(kernels))
              : visit(std::get<KernelTable<float>>(kernels));
  }
};

}  // namespace autoscan::x86
