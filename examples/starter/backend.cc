// An autoscan plugin. Replace LeakyRelu with your kernels, and list them in AUTOSCAN_PLUGIN.
#include <autoscan_plugin.h>

namespace {

void LeakyRelu(autoscan::plugin::Call& call) {
  const auto x = call.input<float>(0);
  const auto y = call.output<float>(0, x.shape());
  const auto alpha = static_cast<float>(call.real("alpha"));
  for (int64_t i = 0; i < x.size(); ++i) {
    y.data()[i] = x.data()[i] < 0 ? alpha * x.data()[i] : x.data()[i];
  }
}

}  // namespace

// Each entry has the operator, its kernel, a condition on the accepted cases, and their layouts.
AUTOSCAN_PLUGIN({"LeakyRelu", LeakyRelu, "dtype(X) == 'f32'", AUTOSCAN_ROW_MAJOR})
