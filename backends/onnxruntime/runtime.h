// A wrapper of ONNX Runtime's C API that loads the library from a path and owns its handles.
#pragma once

#include <onnxruntime_c_api.h>

#include <deque>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "backends/adapter/adapter.h"

namespace autoscan::onnxruntime {

template <typename T>
using Handle = std::unique_ptr<T, void (*)(T*)>;

// The methods throw BackendStatusError if ONNX Runtime returns an error.
class Runtime {
 public:
  explicit Runtime(const BackendOptions& options);

  const std::string& version() const { return version_; }
  const std::string& provider() const { return provider_; }
  bool is_cpu_provider() const { return EqualsIgnoreCase(provider_, "CPU"); }
  std::vector<std::string> ListProviders() const;

  Handle<OrtSession> CreateSession(const std::string& model) const;
  // Returns the session for `model` from a bounded FIFO cache, and creates it on a miss.
  OrtSession& GetCachedSession(const std::string& model);
  // Returns a value that aliases the memory of `view`, which must be dense.
  Handle<OrtValue> WrapTensor(const TensorView& view, const Shape& shape) const;
  Handle<OrtValue> MakeNullValue() const { return {nullptr, api_->ReleaseValue}; }
  // Runs `session`. ONNX Runtime allocates each element of `outputs` that is null.
  void Run(OrtSession& session, const std::vector<std::string>& input_names,
           const std::vector<Handle<OrtValue>>& inputs,
           const std::vector<std::string>& output_names,
           std::vector<Handle<OrtValue>>& outputs) const;
  OutputType GetValueType(const OrtValue& value) const;
  const std::byte* GetValueData(OrtValue& value) const;

 private:
  void CheckStatus(OrtStatus* status) const;
  template <typename T, typename Create>
  Handle<T> CreateHandle(void (*release)(T*), const Create& create) const;

  const OrtApi* api_ = nullptr;
  std::string version_;
  std::string provider_;
  Handle<OrtEnv> environment_{nullptr, nullptr};
  Handle<OrtSessionOptions> session_options_{nullptr, nullptr};
  Handle<OrtMemoryInfo> memory_info_{nullptr, nullptr};
  std::unordered_map<std::string, Handle<OrtSession>> sessions_;
  std::deque<const std::string*> insertion_order_;  // The keys of `sessions_`, oldest first.
  size_t cached_model_bytes_ = 0;
};

}  // namespace autoscan::onnxruntime
