// MatMul and Gemm, which use the register-blocked matrix product.
#include "ops/definitions/linear.h"

#include <algorithm>

#include "backends/x86/operators.h"

namespace autoscan::x86 {

void RunMatMul(const CpuTarget& target, const NodeInvocation& invocation) {
  target.ReportKernel(invocation, "gemm");
  const auto get_row_major_order = [](const TensorView* view) {
    return MakeRowMajorOrder(view->shape.size());
  };
  const MatMulDimensions dimensions =
      ComputeMatMulDimensions(invocation.inputs[0]->shape, invocation.inputs[1]->shape);
  const Offsets a_matrix_indices = ComputeBroadcastIndices(dimensions.a_batch, dimensions.batch);
  const Offsets b_matrix_indices = ComputeBroadcastIndices(dimensions.b_batch, dimensions.batch);
  target.DispatchByDtype(invocation.inputs[0]->dtype, [&]<typename T>(
                                                          const KernelTable<T>& kernels) {
    const DenseInput<T> a(invocation, *invocation.inputs[0],
                          get_row_major_order(invocation.inputs[0]));
    const DenseInput<T> b(invocation, *invocation.inputs[1],
                          get_row_major_order(invocation.inputs[1]));
    const DenseOutput<T> y(invocation, *invocation.outputs[0],
                           get_row_major_order(invocation.outputs[0]));
    std::fill_n(y.data(), invocation.outputs[0]->size(), 0);
    target.ParallelFor(dimensions.m, [&](int64_t row, int64_t row_count) {
      for (int64_t i = 0; i < std::ssize(a_matrix_indices); ++i) {
        kernels.multiply(
            {a.data() + (a_matrix_indices[i] * dimensions.m + row) * dimensions.k, dimensions.k},
            {b.data() + b_matrix_indices[i] * dimensions.k * dimensions.n, dimensions.n},
            {y.data() + (i * dimensions.m + row) * dimensions.n, dimensions.n}, row_count,
            dimensions.k, dimensions.n);
      }
    });
    ApplyEpilogues(kernels, invocation, get_row_major_order(invocation.outputs[0]), y.data());
    y.WriteBack();
  });
}

void RunGemm(const CpuTarget& target, const NodeInvocation& invocation) {
  target.ReportKernel(invocation, "gemm");
  const TensorView& output = *invocation.outputs[0];
  const auto get_order = [&](const char* attribute) {
    return invocation.node[attribute].boolean() ? AxisOrder{1, 0} : AxisOrder{0, 1};
  };
  const int64_t k = invocation.inputs[0]->shape[get_order("transA")[1]];
  const int64_t n = output.shape[1];
  target.DispatchByDtype(output.dtype, [&]<typename T>(const KernelTable<T>& kernels) {
    const DenseInput<T> a(invocation, *invocation.inputs[0], get_order("transA"));
    const DenseInput<T> b(invocation, *invocation.inputs[1], get_order("transB"));
    const DenseOutput<T> y(invocation, output, {0, 1});
    std::fill_n(y.data(), output.size(), 0);
    target.ParallelFor(output.shape[0], [&](int64_t row, int64_t row_count) {
      kernels.multiply({a.data() + row * k, k}, {b.data(), n}, {y.data() + row * n, n}, row_count,
                       k, n);
    });
    const auto scale = [&](const T* x, const char* attribute, T* destination) {
      const T factor = ConvertCoefficient<T>(invocation.node[attribute].real());
      kernels.maps.at("Mul")({x, false}, {&factor, true}, destination, output.size(), 0, 0);
    };
    scale(y.data(), "alpha", y.data());
    if (invocation.inputs[2] != nullptr) {
      std::vector<T> addend(output.size());
      scale(DenseInput<T>(invocation, *invocation.inputs[2], output.shape, {0, 1}).data(), "beta",
            addend.data());
      kernels.maps.at("Add")({y.data(), false}, {addend.data(), false}, y.data(), output.size(), 0,
                             0);
    }
    ApplyEpilogues(kernels, invocation, {0, 1}, y.data());
    y.WriteBack();
  });
}

}  // namespace autoscan::x86
