// A C++17 wrapper around autoscan_backend.h that defines a backend as a list of kernel functions.
//
//   void Relu(autoscan::plugin::Call& call) { ... }
//   AUTOSCAN_PLUGIN({"Relu", Relu, "dtype(X) == 'f32'"})
#ifndef AUTOSCAN_PLUGIN_H
#define AUTOSCAN_PLUGIN_H

#include <cstring>
#include <functional>
#include <numeric>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

#include "autoscan_backend.h"

namespace autoscan::plugin {

using Shape = std::vector<int64_t>;

// Thrown for a case that the kernel does not support. Any other exception is a finding.
struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <typename T>
class Tensor {
 public:
  explicit Tensor(const autoscan_tensor& raw) : raw_(&raw) {}

  const autoscan_tensor& raw() const { return *raw_; }
  T* data() const { return static_cast<T*>(raw_->data); }
  Shape shape() const { return {raw_->shape, raw_->shape + raw_->rank}; }
  Shape strides() const { return {raw_->strides, raw_->strides + raw_->rank}; }
  // A negative axis counts from the end.
  int64_t dim(int64_t axis) const { return shape().at(axis < 0 ? axis + raw_->rank : axis); }
  int64_t size() const {
    return std::accumulate(raw_->shape, raw_->shape + raw_->rank, int64_t{1}, std::multiplies());
  }
  // `index` is the row-major element index, in every layout.
  T& operator[](int64_t index) const { return data()[autoscan_offset(raw_, index)]; }

 private:
  const autoscan_tensor* raw_;
};

// Returns the dtype of T. C++17 has no f16 or bf16: use uint16_t and pass the dtype explicitly.
template <typename T>
constexpr autoscan_dtype DtypeOf() {
  if (std::is_same_v<T, bool>) return AUTOSCAN_BOOL;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? AUTOSCAN_F32 : AUTOSCAN_F64;
  const int width = sizeof(T) == 8 ? 3 : sizeof(T) / 2;
  return static_cast<autoscan_dtype>((std::is_signed_v<T> ? AUTOSCAN_I8 : AUTOSCAN_U8) + width);
}

class Call {
 public:
  explicit Call(autoscan_call& raw) : raw_(raw) {}

  autoscan_call& raw() const { return raw_; }
  bool has_input(size_t index) const {
    return index < raw_.input_count && raw_.inputs[index] != nullptr;
  }

  // Throws Unsupported if input `index` is omitted or its dtype is not `dtype`.
  template <typename T>
  Tensor<const T> input(size_t index, autoscan_dtype dtype = DtypeOf<T>()) const {
    if (!has_input(index)) throw Unsupported("input " + std::to_string(index) + " is omitted");
    if (raw_.inputs[index]->dtype != dtype) {
      throw Unsupported("input " + std::to_string(index) + " has autoscan_dtype " +
                        std::to_string(raw_.inputs[index]->dtype) + ", expected " +
                        std::to_string(dtype));
    }
    return Tensor<const T>(*raw_.inputs[index]);
  }

  template <typename T>
  Tensor<T> output(size_t index, const Shape& shape, autoscan_dtype dtype = DtypeOf<T>()) const {
    const autoscan_tensor* tensor = raw_.output(&raw_, index, dtype, shape.size(), shape.data());
    if (tensor == nullptr) {
      throw std::runtime_error("cannot allocate output " + std::to_string(index) +
                               ": its index, dtype or shape is out of range");
    }
    return Tensor<T>(*tensor);
  }

  bool has(const char* name) const { return autoscan_find_attribute(raw_.nodes, name) != nullptr; }
  int64_t integer(const char* name) const { return attribute(name).integer; }
  double real(const char* name) const { return attribute(name).real; }
  std::string string(const char* name) const { return attribute(name).string; }
  Shape integers(const char* name) const {
    return {attribute(name).integers, attribute(name).integers + attribute(name).count};
  }

  const autoscan_attribute& attribute(const char* name) const {
    if (!has(name)) throw std::runtime_error(std::string("the case has no attribute ") + name);
    return *autoscan_find_attribute(raw_.nodes, name);
  }

  void name_kernel(const std::string& name) const { raw_.name_kernel(&raw_, name.c_str()); }

 private:
  autoscan_call& raw_;
};

struct Kernel {
  const char* op;  // The name of an operator or a pattern.
  void (*run)(Call& call);
  const char* accepts = nullptr;  // A condition that every generated case satisfies.
  unsigned layouts = AUTOSCAN_ROW_MAJOR;
  // The dtypes of all inputs and outputs. Empty selects the default of autoscan_backend.dtypes.
  // NOLINTNEXTLINE(readability-redundant-member-init): it avoids -Wmissing-field-initializers.
  std::vector<autoscan_dtype> dtypes = {};
};

// `list` has one kernel per operator. The function has internal linkage, so that two plugins in one
// process do not share kKernels.
static inline const autoscan_backend* Backend(std::initializer_list<Kernel> list) {
  static const std::vector<Kernel> kKernels = list;
  static const Kernel kMissingKernel = {
      "",
      [](Call& call) {
        throw Unsupported(std::string("the plugin has no kernel for ") + call.raw().name);
      },
      "false"};
  static constexpr auto kFind = [](const char* op) -> const Kernel& {
    for (const Kernel& kernel : kKernels) {
      if (std::strcmp(kernel.op, op) == 0) return kernel;
    }
    return kMissingKernel;
  };
  static const std::vector<const char*> kOffers = [] {
    std::vector<const char*> offers;
    offers.reserve(kKernels.size());
    for (const Kernel& kernel : kKernels) offers.push_back(kernel.op);
    return offers;
  }();
  static const autoscan_backend kBackend = {
      AUTOSCAN_INTERFACE_VERSION,
      [](void* /*state*/, autoscan_call* raw) {
        try {
          Call call(*raw);
          kFind(raw->name).run(call);
          return AUTOSCAN_OK;
        } catch (const std::exception& error) {
          raw->explain(raw, error.what());
          return dynamic_cast<const Unsupported*>(&error) != nullptr ? AUTOSCAN_UNSUPPORTED
                                                                     : AUTOSCAN_ERROR;
        }
      },
      [](void* /*state*/, const char* op) { return kFind(op).accepts; },
      [](size_t option_count, const autoscan_option* options, autoscan_session* session) {
        static std::string error;
        for (size_t i = 0; i < option_count; ++i) {
          // autoscan passes "threads" to every backend.
          if (std::strcmp(options[i].name, "threads") == 0) continue;
          error = std::string("unknown option \"") + options[i].name +
                  "\"; a backend that AUTOSCAN_PLUGIN defines takes no options";
          session->description = error.c_str();
          return AUTOSCAN_ERROR;
        }
        session->offer_count = kOffers.size();
        session->offers = kOffers.data();
        return AUTOSCAN_OK;
      },
      nullptr,
      [](void* /*state*/, const char* op) { return kFind(op).layouts; },
      [](void* /*state*/, const char* op, size_t* count) {
        const std::vector<autoscan_dtype>& dtypes = kFind(op).dtypes;
        *count = dtypes.size();
        return dtypes.empty() ? nullptr : dtypes.data();
      }};
  return &kBackend;
}

}  // namespace autoscan::plugin

#define AUTOSCAN_PLUGIN(...)                         \
  const autoscan_backend* autoscan_backend_entry() { \
    return autoscan::plugin::Backend({__VA_ARGS__}); \
  }

#endif
