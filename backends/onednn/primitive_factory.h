// Creates primitive descriptors through one interface for oneDNN 2 and 3. Only primitive_factory.cc
// depends on the API differences.
#pragma once

#include <optional>
#include <tuple>

#include "backends/onednn/memory_descriptors.h"

namespace autoscan::onednn {

using PrimitiveDescriptor = dnnl::primitive_desc_base;

struct WindowGeometry {
  Shape kernel;
  Shape strides;
  Shape dilations;  // In oneDNN's convention: 0 means no dilation.
  Shape pad_begin;
  Shape pad_end;
};

struct Argument {
  int id;  // A DNNL_ARG_ constant.
  MemoryDescriptor descriptor;
  const TensorView* view;
  void* data_override = nullptr;  // If not null, replaces the memory of `view`.
};

struct PostOps {
  dnnl::post_ops chain;
  std::vector<Argument> arguments;
};

// Zero points are passed as arguments at execution. In oneDNN 3, scales are too.
struct Quantization {
  std::vector<long double> scales;
  int scale_mask = 0;  // The axes of the destination along which the scale varies.
  std::vector<int> zero_point_argument_ids;  // The arguments that have a zero point.
};

// The methods throw dnnl::error if oneDNN rejects the parameters.
class PrimitiveFactory {
 public:
  PrimitiveFactory();

  PrimitiveDescriptor MakeEltwise(dnnl::algorithm algorithm, const MemoryDescriptor& x,
                                  const MemoryDescriptor& y, float alpha, float beta) const;
  PrimitiveDescriptor MakePRelu(const MemoryDescriptor& x, const MemoryDescriptor& slope,
                                const MemoryDescriptor& y) const;
  PrimitiveDescriptor MakeSum(const std::vector<MemoryDescriptor>& sources, float scale,
                              const MemoryDescriptor& y) const;
  PrimitiveDescriptor MakeConcat(const std::vector<MemoryDescriptor>& sources, int axis,
                                 const MemoryDescriptor& y) const;
  PrimitiveDescriptor MakeBinary(dnnl::algorithm algorithm, const MemoryDescriptor& a,
                                 const MemoryDescriptor& b, const MemoryDescriptor& y) const;
  PrimitiveDescriptor MakeSelect(const MemoryDescriptor& condition, const MemoryDescriptor& a,
                                 const MemoryDescriptor& b, const MemoryDescriptor& y) const;
  PrimitiveDescriptor MakeReorder(const MemoryDescriptor& x, const MemoryDescriptor& y) const;
  PrimitiveDescriptor MakeSoftmax(dnnl::algorithm algorithm, const MemoryDescriptor& x,
                                  const MemoryDescriptor& y, int axis) const;
  PrimitiveDescriptor MakeReduction(dnnl::algorithm algorithm, const MemoryDescriptor& x,
                                    const MemoryDescriptor& y, float p) const;
  PrimitiveDescriptor MakeBatchNormalization(const MemoryDescriptor& x, const MemoryDescriptor& y,
                                             float epsilon, dnnl::normalization_flags flags) const;
  PrimitiveDescriptor MakeLayerNormalization(const MemoryDescriptor& x, const MemoryDescriptor& y,
                                             float epsilon, dnnl::normalization_flags flags) const;
  PrimitiveDescriptor MakeGroupNormalization(const MemoryDescriptor& x, const MemoryDescriptor& y,
                                             int64_t group_count, float epsilon,
                                             dnnl::normalization_flags flags) const;
  PrimitiveDescriptor MakeLrn(const MemoryDescriptor& x, const MemoryDescriptor& y, int64_t size,
                              float alpha, float beta, float bias) const;
  PrimitiveDescriptor MakeMatMul(const MemoryDescriptor& a, const MemoryDescriptor& b,
                                 const MemoryDescriptor& bias, const MemoryDescriptor& y) const;
  PrimitiveDescriptor MakeConvolution(const MemoryDescriptor& x, const MemoryDescriptor& w,
                                      const MemoryDescriptor& b, const MemoryDescriptor& y,
                                      const WindowGeometry& geometry) const;
  PrimitiveDescriptor MakeDeconvolution(const MemoryDescriptor& x, const MemoryDescriptor& w,
                                        const MemoryDescriptor& b, const MemoryDescriptor& y,
                                        const WindowGeometry& geometry) const;
  PrimitiveDescriptor MakePooling(dnnl::algorithm algorithm, const MemoryDescriptor& x,
                                  const MemoryDescriptor& y, const WindowGeometry& geometry) const;
  PrimitiveDescriptor MakeResampling(dnnl::algorithm algorithm, const MemoryDescriptor& x,
                                     const MemoryDescriptor& y) const;

  // Returns a copy whose primitives scale the accumulator if `has_weights` is true, and the source
  // otherwise.
  PrimitiveFactory WithQuantization(const Quantization& quantization, bool has_weights) const;
  PrimitiveFactory WithPostOpChain(const PostOps& post_ops) const;
  const std::vector<Argument>& post_op_arguments() const { return post_ops_.arguments; }
  // The id of the argument that holds the scales.
  int scale_argument() const { return scale_argument_; }
  const dnnl::engine& engine() const { return engine_; }

 private:
  template <typename Primitive, typename... Arguments>
  PrimitiveDescriptor MakePrimitive(const Arguments&... arguments) const;

  // For primitives that, in oneDNN 2, have one descriptor for both the source and the destination.
  template <typename Primitive, typename... Before, typename... After>
  PrimitiveDescriptor MakeSameLayoutPrimitive(std::tuple<Before...> before,
                                              const MemoryDescriptor& x, const MemoryDescriptor& y,
                                              const After&... after) const;

  dnnl::engine engine_;
  dnnl::primitive_attr attributes_;
  PostOps post_ops_;
  int scale_argument_ = 0;
};

// `version` is 100 * major + minor, such as 307 for oneDNN 3.7.
bool IsVersionAtLeast(int version);
// Throws BackendStatusError on oneDNN 2, which does not have the algorithm.
dnnl::algorithm GetHardSigmoidAlgorithm();
void AppendEltwise(dnnl::algorithm algorithm, float alpha, float beta, dnnl::post_ops& chain);
Shape GetDimensions(const MemoryDescriptor& descriptor);
// Returns the valid values of the option onednn:isa=.
std::vector<std::pair<std::string_view, dnnl::cpu_isa>> ListIsas();

}  // namespace autoscan::onednn
