// The onnxruntime backend, which runs each case as an ONNX model on the harness's guarded memory.
#include <fmt/core.h>

#include "backends/onnxruntime/runtime.h"
#include "ops/json/case_json.h"
#include "ops/onnx/onnx_writer.h"

namespace autoscan {
namespace onnxruntime {
namespace {

// ConvInteger's weights are the left operand of its matrix product.
constexpr const char* kMultipliesU8ByI8 =
    R"(op in ["MatMulInteger", "QuantizedMatMul", "QuantizedConv"] and dtype(X) == "u8" and )"
    R"(dtype(inputs[1]) == "i8" or )"
    R"(op == "ConvInteger" and dtype(X) == "i8" and dtype(inputs[1]) == "u8" or )"
    R"(op in ["QLinearMatMul", "QLinearConv"] and dtype(X) == "u8" and dtype(inputs[3]) == "i8")";

bool IsRowMajor(const Operand& x) {
  return IsDenseInOrder(MakeRowMajorOrder(x.shape.size()), x.storage, x.shape);
}

// An ONNX model has no layouts. Inference engines express a channels-last Resize by permuting the
// input shape and the parameters to memory order, and ONNX Runtime has dedicated kernels for that
// form.
void PermuteResizeToChannelsLast(Case& test_case) {
  const std::vector<size_t> order = MakeChannelsLastOrder(test_case.inputs[0].shape.size());
  test_case.inputs[0].shape = SelectByIndex(test_case.inputs[0].shape, order);
  for (Attribute& attribute : test_case.nodes[0].attributes) {
    if (attribute.name != "axes" || !attribute.is_explicit) continue;
    Shape axes = attribute.value.integers();
    for (int64_t& axis : axes)
      axis = std::ranges::find(order, NormalizeAxis(axis, order.size())) - order.begin();
    attribute.value = axes;
    return InferTypes(test_case);
  }
  for (Operand& parameter : std::span(test_case.inputs).subspan(1)) {
    if (!parameter.is_present) continue;
    const std::vector<long double> original_values = WidenElements<long double>(parameter.data());
    std::vector<long double> values = original_values;
    for (size_t i = 0; i < values.size(); ++i)
      values[i] = original_values[i / order.size() * order.size() + order[i % order.size()]];
    parameter.SetData(MakeTensor(parameter.dtype, parameter.shape, values));
  }
  InferTypes(test_case);
}

Case MakeWarmUpCase() {
  const Json json =
      Json::parse(R"({"op": "Relu", "opset": 13, "inputs": [{"dtype": "f32", "shape": [1]}]})");
  return ReadCase(JsonCursor(json, "the warm-up case"));
}

class OnnxRuntimeAdapter : public Adapter {
 public:
  explicit OnnxRuntimeAdapter(const BackendOptions& options) : runtime_(options) {
    version = runtime_.version();
    description = fmt::format("ONNX Runtime {}, {}", version, runtime_.provider());
    waivers = {{"function-body", AUTOSCAN_WAIVE_VALUES,
                R"(op in ["HardSwish", "AffineGrid"] and dtype(X) == "f16")",
                "ONNX defines these by a function body, each of whose steps rounds to f16"}};
    if (runtime_.is_cpu_provider() && !__builtin_cpu_supports("avx512vnni") &&
        !__builtin_cpu_supports("avxvnni"))
      waivers.push_back({"int8-saturation", AUTOSCAN_WAIVE_VALUES, kMultipliesU8ByI8,
                         "ONNX Runtime, \"Quantize ONNX models\": without VNNI, pairs of u8 by i8 "
                         "products saturate at 16 bits"});
    for (const std::string& name : runtime_.ListProviders())
      devices.push_back("provider=" + name.substr(0, name.rfind("ExecutionProvider")));
    is_fork_safe = runtime_.is_cpu_provider();
    // The first session registers every schema and kernel, so create it before workers are forked.
    // Destroying the session joins its threads.
    if (is_fork_safe)
      runtime_.CreateSession(SerializeOnnxModel(MakeWarmUpCase(), /*has_dynamic_shapes=*/false));
  }

  const char* GetAcceptCondition(std::string_view /*op*/) override { return nullptr; }

  // Weights with the layout "any" become initializers, which ONNX Runtime may prepack.
  LayoutKinds GetSupportedLayouts(std::string_view op) const override {
    return AUTOSCAN_ROW_MAJOR | AUTOSCAN_PACKED_WEIGHTS |
           (op == "Resize" ? AUTOSCAN_CHANNELS_LAST : 0);
  }

  void RunCall(autoscan_call& call) override {
    Case test_case = ConvertAbiCall(call, /*include_data=*/false);
    if (test_case.nodes[0].custom_operator)
      ThrowUnsupported("a custom operator cannot be serialized as an ONNX model");
    std::vector<TensorView> output_views;
    output_views.reserve(test_case.outputs.size());
    for (size_t i = 0; i < test_case.outputs.size(); ++i)
      output_views.push_back(
          AllocateOutput(call, i, {test_case.outputs[i].dtype, test_case.outputs[i].shape}));
    const bool is_channels_last = !IsRowMajor(test_case.inputs[0]);
    const std::string kernel_name = runtime_.provider() + (is_channels_last ? ":nhwc" : "");
    call.name_kernel(&call, kernel_name.c_str());
    if (is_channels_last) PermuteResizeToChannelsLast(test_case);

    std::vector<std::string> input_names;
    std::vector<Handle<OrtValue>> input_values;
    for (size_t i = 0; i < test_case.inputs.size(); ++i) {
      Operand& input = test_case.inputs[i];
      if (!input.is_present || input.is_constant) continue;
      const TensorView view = MakeTensorView(*call.inputs[i]);
      input.is_constant = input.layout.tag == "any";
      if (input.is_constant) {
        input.SetData(view.ReadElements());
        continue;
      }
      input_names.push_back(FormatOnnxValueName(i));
      input_values.push_back(is_channels_last && i > 0 ? WrapPermutedParameter(call, input)
                                                       : runtime_.WrapTensor(view, input.shape));
    }
    // The graph optimizer fuses more nodes if shapes are static, so only single-node models have
    // dynamic shapes.
    OrtSession& session = runtime_.GetCachedSession(
        SerializeOnnxModel(test_case, /*has_dynamic_shapes=*/test_case.nodes.size() == 1));
    std::vector<std::string> output_names;
    output_names.reserve(output_views.size());
    for (size_t i = 0; i < output_views.size(); ++i)
      output_names.push_back(
          FormatOnnxValueName(test_case.inputs.size() + test_case.intermediates.size() + i));
    const auto run_session = [&](std::vector<Handle<OrtValue>>& outputs) {
      RunTimed(call,
               [&] { runtime_.Run(session, input_names, input_values, output_names, outputs); });
    };
    // An in-place case uses the copy below, because only ONNX Runtime's memory planner may alias an
    // output with an input.
    if (output_views[0].tensor != call.inputs[0] &&
        TryRunIntoGuardedOutputs(test_case, output_views, is_channels_last, run_session))
      return;

    call.name_kernel(&call, (kernel_name + "+copy").c_str());
    std::vector<Handle<OrtValue>> outputs;
    outputs.reserve(output_views.size());
    for (size_t i = 0; i < output_views.size(); ++i) outputs.push_back(runtime_.MakeNullValue());
    run_session(outputs);
    for (size_t i = 0; i < output_views.size(); ++i) {
      const OutputType type = runtime_.GetValueType(*outputs[i]);
      const bool is_expected_type =
          type.shape == test_case.outputs[i].shape && type.dtype == test_case.outputs[i].dtype;
      TensorView destination = is_expected_type ? output_views[i] : AllocateOutput(call, i, type);
      if (is_expected_type && is_channels_last) {
        destination.storage.strides =
            SelectByIndex(destination.storage.strides, MakeChannelsLastOrder(type.shape.size()));
        destination.shape = type.shape;
      }
      destination.WriteElements(runtime_.GetValueData(*outputs[i]));
    }
  }

 private:
  Handle<OrtValue> WrapPermutedParameter(autoscan_call& call, const Operand& parameter) const {
    TensorView view{parameter};
    view.workspace = static_cast<std::byte*>(call.workspace(&call, 8, view.byte_count()));
    view.WriteElements(parameter.data().bytes.data());
    return runtime_.WrapTensor(view, view.shape);
  }

  // Returns false if an output is not dense in the model's axis order, or if ONNX Runtime rejects
  // the preallocated outputs, as it does when it infers a different shape.
  template <typename Runner>
  bool TryRunIntoGuardedOutputs(const Case& test_case, const std::vector<TensorView>& output_views,
                                bool is_channels_last, const Runner& run_session) const {
    std::vector<Handle<OrtValue>> outputs;
    for (size_t i = 0; i < output_views.size(); ++i) {
      const TensorView& view = output_views[i];
      const size_t rank = view.shape.size();
      if (!IsDenseInOrder(is_channels_last ? MakeChannelsLastOrder(rank) : MakeRowMajorOrder(rank),
                          view.storage, view.shape))
        return false;
      outputs.push_back(runtime_.WrapTensor(view, test_case.outputs[i].shape));
    }
    try {
      run_session(outputs);
      return true;
    } catch (const BackendStatusError&) {
      return false;
    }
  }

  Runtime runtime_;
};

}  // namespace
}  // namespace onnxruntime

std::unique_ptr<Adapter> OpenAdapter(const BackendOptions& options) {
  options.AllowNames({"library", "provider", "threads", "optimization"});
  return std::make_unique<onnxruntime::OnnxRuntimeAdapter>(options);
}

}  // namespace autoscan
