#include "backends/onednn/primitive_factory.h"

#define AUTOSCAN_DNNL_VERSION (DNNL_VERSION_MAJOR * 100 + DNNL_VERSION_MINOR)

namespace autoscan::onednn {
namespace {

constexpr auto kInference = dnnl::prop_kind::forward_inference;

}  // namespace

// A user-managed scratchpad can be allocated in guarded memory.
dnnl::primitive_attr MakeUserScratchpadAttributes() {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  return attributes;
}

PrimitiveFactory::PrimitiveFactory()
    : engine_(dnnl::engine::kind::cpu, 0), attributes_(MakeUserScratchpadAttributes()) {}

#if AUTOSCAN_DNNL_VERSION >= 300

using PoolingForward = dnnl::pooling_forward;
using SoftmaxForward = dnnl::softmax_forward;

template <typename Primitive, typename... Arguments>
PrimitiveDescriptor PrimitiveFactory::MakePrimitive(const Arguments&... arguments) const {
  return typename Primitive::primitive_desc(engine_, arguments..., attributes_);
}

template <typename Primitive, typename... Before, typename... After>
PrimitiveDescriptor PrimitiveFactory::MakeSameLayoutPrimitive(std::tuple<Before...> before,
                                                              const MemoryDescriptor& x,
                                                              const MemoryDescriptor& y,
                                                              const After&... after) const {
  return std::apply(
      [&](const auto&... leading) {
        return MakePrimitive<Primitive>(kInference, leading..., x, y, after...);
      },
      before);
}

PrimitiveDescriptor PrimitiveFactory::MakePRelu(const MemoryDescriptor& x,
                                                const MemoryDescriptor& slope,
                                                const MemoryDescriptor& y) const {
  return MakePrimitive<dnnl::prelu_forward>(kInference, x, slope, y);
}

PrimitiveDescriptor PrimitiveFactory::MakeSum(const std::vector<MemoryDescriptor>& sources,
                                              float scale, const MemoryDescriptor& y) const {
  return MakePrimitive<dnnl::sum>(y, std::vector(sources.size(), scale), sources);
}

PrimitiveDescriptor PrimitiveFactory::MakeConcat(const std::vector<MemoryDescriptor>& sources,
                                                 int axis, const MemoryDescriptor& y) const {
  return MakePrimitive<dnnl::concat>(y, axis, sources);
}

PrimitiveFactory PrimitiveFactory::WithQuantization(const Quantization& quantization,
                                                    bool has_weights) const {
  PrimitiveFactory copy = WithPostOpChain(post_ops_);
  const int scaled_argument_id = has_weights ? DNNL_ARG_WEIGHTS : DNNL_ARG_SRC;
  copy.scale_argument_ = DNNL_ARG_ATTR_SCALES | scaled_argument_id;
  if (!quantization.scales.empty())
    copy.attributes_.set_scales_mask(scaled_argument_id, quantization.scale_mask);
  for (const int argument_id : quantization.zero_point_argument_ids)
    copy.attributes_.set_zero_points_mask(argument_id, 0);
  return copy;
}

dnnl::algorithm GetHardSigmoidAlgorithm() { return dnnl::algorithm::eltwise_hardsigmoid; }

void AppendEltwise(dnnl::algorithm algorithm, float alpha, float beta, dnnl::post_ops& chain) {
  chain.append_eltwise(algorithm, alpha, beta);
}

Shape GetDimensions(const MemoryDescriptor& descriptor) { return descriptor.get_dims(); }

#else

using PoolingForward = dnnl::pooling_v2_forward;
using SoftmaxForward = dnnl::softmax_v2_forward;

template <typename Primitive, typename... Arguments>
PrimitiveDescriptor PrimitiveFactory::MakePrimitive(const Arguments&... arguments) const {
  return typename Primitive::primitive_desc(typename Primitive::desc(arguments...), attributes_,
                                            engine_);
}

template <typename Primitive, typename... Before, typename... After>
PrimitiveDescriptor PrimitiveFactory::MakeSameLayoutPrimitive(std::tuple<Before...> before,
                                                              const MemoryDescriptor& x,
                                                              const MemoryDescriptor& y,
                                                              const After&... after) const {
  if (x != y)
    ThrowUnsupported(
        "in oneDNN 2, the primitive requires the same descriptor for source and destination");
  return std::apply(
      [&](const auto&... leading) {
        return MakePrimitive<Primitive>(kInference, leading..., x, after...);
      },
      before);
}

PrimitiveDescriptor PrimitiveFactory::MakePRelu(const MemoryDescriptor& x,
                                                const MemoryDescriptor& slope,
                                                const MemoryDescriptor& y) const {
  return MakeSameLayoutPrimitive<dnnl::prelu_forward>(std::tuple(), x, y, slope);
}

PrimitiveDescriptor PrimitiveFactory::MakeSum(const std::vector<MemoryDescriptor>& sources,
                                              float scale, const MemoryDescriptor& y) const {
  return dnnl::sum::primitive_desc(y, std::vector(sources.size(), scale), sources, engine_,
                                   attributes_);
}

PrimitiveDescriptor PrimitiveFactory::MakeConcat(const std::vector<MemoryDescriptor>& sources,
                                                 int axis, const MemoryDescriptor& y) const {
  return dnnl::concat::primitive_desc(y, axis, sources, engine_, attributes_);
}

PrimitiveFactory PrimitiveFactory::WithQuantization(const Quantization& quantization,
                                                    bool /*has_weights*/) const {
  PrimitiveFactory copy = WithPostOpChain(post_ops_);
  copy.scale_argument_ = DNNL_ARG_ATTR_OUTPUT_SCALES;
  if (!quantization.scales.empty()) {
    copy.attributes_.set_output_scales(
        quantization.scale_mask,
        std::vector<float>(quantization.scales.begin(), quantization.scales.end()));
  }
  for (const int argument_id : quantization.zero_point_argument_ids)
    copy.attributes_.set_zero_points(argument_id, 0, {DNNL_RUNTIME_S32_VAL});
  return copy;
}

dnnl::algorithm GetHardSigmoidAlgorithm() {
  ThrowUnsupported("eltwise_hardsigmoid requires oneDNN 3.0 or later");
}

void AppendEltwise(dnnl::algorithm algorithm, float alpha, float beta, dnnl::post_ops& chain) {
  chain.append_eltwise(/*scale=*/1, algorithm, alpha, beta);
}

Shape GetDimensions(const MemoryDescriptor& descriptor) { return descriptor.dims(); }

#endif

PrimitiveFactory PrimitiveFactory::WithPostOpChain(const PostOps& post_ops) const {
  PrimitiveFactory copy = *this;
  copy.attributes_ = MakeUserScratchpadAttributes();
  copy.attributes_.set_post_ops(post_ops.chain);
  copy.post_ops_ = post_ops;
  return copy;
}

bool IsVersionAtLeast(int version) { return AUTOSCAN_DNNL_VERSION >= version; }

PrimitiveDescriptor PrimitiveFactory::MakeGroupNormalization(
    [[maybe_unused]] const MemoryDescriptor& x, [[maybe_unused]] const MemoryDescriptor& y,
    [[maybe_unused]] int64_t group_count, [[maybe_unused]] float epsilon,
    [[maybe_unused]] dnnl::normalization_flags flags) const {
#if AUTOSCAN_DNNL_VERSION >= 303
  return MakePrimitive<dnnl::group_normalization_forward>(kInference, x, y, group_count, epsilon,
                                                          flags);
#else
  ThrowUnsupported("group normalization requires oneDNN 3.3 or later");
#endif
}

PrimitiveDescriptor PrimitiveFactory::MakeEltwise(dnnl::algorithm algorithm,
                                                  const MemoryDescriptor& x,
                                                  const MemoryDescriptor& y, float alpha,
                                                  float beta) const {
  return MakeSameLayoutPrimitive<dnnl::eltwise_forward>(std::tuple(algorithm), x, y, alpha, beta);
}

PrimitiveDescriptor PrimitiveFactory::MakeBatchNormalization(
    const MemoryDescriptor& x, const MemoryDescriptor& y, float epsilon,
    dnnl::normalization_flags flags) const {
  return MakeSameLayoutPrimitive<dnnl::batch_normalization_forward>(std::tuple(), x, y, epsilon,
                                                                    flags);
}

PrimitiveDescriptor PrimitiveFactory::MakeLayerNormalization(
    const MemoryDescriptor& x, const MemoryDescriptor& y, float epsilon,
    dnnl::normalization_flags flags) const {
  return MakeSameLayoutPrimitive<dnnl::layer_normalization_forward>(std::tuple(), x, y, epsilon,
                                                                    flags);
}

PrimitiveDescriptor PrimitiveFactory::MakeLrn(const MemoryDescriptor& x, const MemoryDescriptor& y,
                                              int64_t size, float alpha, float beta,
                                              float bias) const {
  return MakeSameLayoutPrimitive<dnnl::lrn_forward>(
      std::tuple(dnnl::algorithm::lrn_across_channels), x, y, size, alpha, beta, bias);
}

PrimitiveDescriptor PrimitiveFactory::MakeDeconvolution(const MemoryDescriptor& x,
                                                        const MemoryDescriptor& w,
                                                        const MemoryDescriptor& b,
                                                        const MemoryDescriptor& y,
                                                        const WindowGeometry& geometry) const {
  return MakePrimitive<dnnl::deconvolution_forward>(
      kInference, dnnl::algorithm::deconvolution_direct, x, w, b, y, geometry.strides,
      geometry.dilations, geometry.pad_begin, geometry.pad_end);
}

PrimitiveDescriptor PrimitiveFactory::MakeSelect([[maybe_unused]] const MemoryDescriptor& condition,
                                                 [[maybe_unused]] const MemoryDescriptor& a,
                                                 [[maybe_unused]] const MemoryDescriptor& b,
                                                 [[maybe_unused]] const MemoryDescriptor& y) const {
#if AUTOSCAN_DNNL_VERSION >= 307
  return MakePrimitive<dnnl::binary>(dnnl::algorithm::binary_select, a, b, condition, y);
#else
  ThrowUnsupported("binary_select requires oneDNN 3.7 or later");
#endif
}

PrimitiveDescriptor PrimitiveFactory::MakeBinary(dnnl::algorithm algorithm,
                                                 const MemoryDescriptor& a,
                                                 const MemoryDescriptor& b,
                                                 const MemoryDescriptor& y) const {
  return MakePrimitive<dnnl::binary>(algorithm, a, b, y);
}

PrimitiveDescriptor PrimitiveFactory::MakeReorder(const MemoryDescriptor& x,
                                                  const MemoryDescriptor& y) const {
  return dnnl::reorder::primitive_desc(engine_, x, engine_, y, attributes_);
}

PrimitiveDescriptor PrimitiveFactory::MakeSoftmax(dnnl::algorithm algorithm,
                                                  const MemoryDescriptor& x,
                                                  const MemoryDescriptor& y, int axis) const {
  return MakePrimitive<SoftmaxForward>(kInference, algorithm, x, y, axis);
}

PrimitiveDescriptor PrimitiveFactory::MakeReduction(dnnl::algorithm algorithm,
                                                    const MemoryDescriptor& x,
                                                    const MemoryDescriptor& y, float p) const {
  return MakePrimitive<dnnl::reduction>(algorithm, x, y, p, 0.0F);
}

PrimitiveDescriptor PrimitiveFactory::MakeMatMul(const MemoryDescriptor& a,
                                                 const MemoryDescriptor& b,
                                                 const MemoryDescriptor& bias,
                                                 const MemoryDescriptor& y) const {
  return MakePrimitive<dnnl::matmul>(a, b, bias, y);
}

PrimitiveDescriptor PrimitiveFactory::MakeConvolution(const MemoryDescriptor& x,
                                                      const MemoryDescriptor& w,
                                                      const MemoryDescriptor& b,
                                                      const MemoryDescriptor& y,
                                                      const WindowGeometry& geometry) const {
  return MakePrimitive<dnnl::convolution_forward>(kInference, dnnl::algorithm::convolution_direct,
                                                  x, w, b, y, geometry.strides, geometry.dilations,
                                                  geometry.pad_begin, geometry.pad_end);
}

PrimitiveDescriptor PrimitiveFactory::MakePooling(dnnl::algorithm algorithm,
                                                  const MemoryDescriptor& x,
                                                  const MemoryDescriptor& y,
                                                  const WindowGeometry& geometry) const {
  return MakePrimitive<PoolingForward>(kInference, algorithm, x, y, geometry.strides,
                                       geometry.kernel, geometry.dilations, geometry.pad_begin,
                                       geometry.pad_end);
}

PrimitiveDescriptor PrimitiveFactory::MakeResampling(dnnl::algorithm algorithm,
                                                     const MemoryDescriptor& x,
                                                     const MemoryDescriptor& y) const {
  return MakePrimitive<dnnl::resampling_forward>(kInference, algorithm, x, y);
}

std::vector<std::pair<std::string_view, dnnl::cpu_isa>> ListIsas() {
  using Isa = dnnl::cpu_isa;
  return {{"sse4", Isa::sse41},
          {"avx", Isa::avx},
          {"avx2", Isa::avx2},
          {"avx512", Isa::avx512_core},
          {"avx512_vnni", Isa::avx512_core_vnni},
          {"avx512_bf16", Isa::avx512_core_bf16},
          {"amx", Isa::avx512_core_amx}};
}

}  // namespace autoscan::onednn
