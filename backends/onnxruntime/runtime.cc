#include "backends/onnxruntime/runtime.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <cctype>

namespace autoscan::onnxruntime {
namespace {

// The oldest API version that has every function used here, so that older releases load too.
constexpr uint32_t kApiVersion = 13;
constexpr size_t kMaxCachedSessions = 512;
// The total size of the serialized models, including their constants.
constexpr size_t kMaxCachedModelBytes = 1 << 20;

// Many kernels report an unimplemented feature only in the message, with a generic error code.
bool IsNotImplementedMessage(std::string message) {
  std::ranges::transform(message, message.begin(), [](unsigned char c) { return std::tolower(c); });
  return std::ranges::any_of(
      Names{"not implemented", "not supported", "unsupported", "only support", "not support",
            "not yet supported", "not currently supported", "only *guarantees* support"},
      [&](std::string_view phrase) { return message.contains(phrase); });
}

// Removes the source directory and the function signature from `message`, so that the cause is not
// truncated.
std::string ShortenErrorMessage(std::string message) {
  if (const size_t offset = message.rfind("Status Message: "); offset != std::string::npos)
    message.erase(0, offset + 16);
  for (const char* extension : {".cc:", ".h:", ".cpp:"}) {
    const size_t offset = message.find(extension);
    if (offset == std::string::npos) continue;
    const size_t file_name_start = message.rfind('/', offset) + 1;
    const size_t location_end = message.find(' ', offset);
    if (location_end == std::string::npos) break;
    const size_t parameters_start = message.find('(', location_end);
    const bool has_signature = parameters_start != std::string::npos &&
                               message.find("::", location_end) < parameters_start;
    size_t cause_start = has_signature ? message.find(") ", parameters_start) : location_end;
    if (const size_t template_start = message.find("[with ", location_end);
        template_start != std::string::npos)
      cause_start = message.find("] ", template_start);
    if (cause_start == std::string::npos) break;
    return message.substr(file_name_start, location_end - file_name_start) +
           message.substr(cause_start + (has_signature ? 1 : 0));
  }
  return message;
}

std::vector<const char*> GetRawPointers(const std::vector<std::string>& strings) {
  std::vector<const char*> pointers(strings.size());
  std::ranges::transform(strings, pointers.begin(), &std::string::c_str);
  return pointers;
}

std::vector<OrtValue*> GetRawPointers(const std::vector<Handle<OrtValue>>& values) {
  std::vector<OrtValue*> pointers(values.size());
  std::ranges::transform(values, pointers.begin(), &Handle<OrtValue>::get);
  return pointers;
}

}  // namespace

void Runtime::CheckStatus(OrtStatus* status) const {
  if (status == nullptr) return;
  const Handle<OrtStatus> status_handle(status, api_->ReleaseStatus);
  const std::string message = api_->GetErrorMessage(status);
  const bool is_unsupported =
      api_->GetErrorCode(status) == ORT_NOT_IMPLEMENTED || IsNotImplementedMessage(message);
  throw BackendStatusError{is_unsupported ? AUTOSCAN_UNSUPPORTED : AUTOSCAN_ERROR,
                           ShortenErrorMessage(message)};
}

template <typename T, typename Create>
Handle<T> Runtime::CreateHandle(void (*release)(T*), const Create& create) const {
  T* handle = nullptr;
  CheckStatus(create(&handle));
  return {handle, release};
}

Runtime::Runtime(const BackendOptions& options) : provider_(options.GetString("provider", "CPU")) {
  const std::string path = options.GetString("library", "");
  void* library = path.empty() ? nullptr : dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = library == nullptr ? nullptr : dlsym(library, "OrtGetApiBase");
  if (entry == nullptr) {
    ThrowUnsupported(
        fmt::format("onnxruntime:library=PATH must be the path of libonnxruntime.so, which "
                    "conda-forge's onnxruntime-cpp provides{}",
                    path.empty() ? "" : fmt::format(" ({})", dlerror())));
  }
  const OrtApiBase& base = *reinterpret_cast<decltype(&OrtGetApiBase)>(entry)();
  version_ = base.GetVersionString();
  api_ = base.GetApi(kApiVersion);
  if (api_ == nullptr)
    ThrowUnsupported(fmt::format("ONNX Runtime {} is too old; the minimum version is 1.{}",
                                 version_, kApiVersion));
  environment_ = CreateHandle(api_->ReleaseEnv, [&](auto handle) {
    return api_->CreateEnv(ORT_LOGGING_LEVEL_FATAL, "autoscan", handle);
  });
  CheckStatus(api_->DisableTelemetryEvents(environment_.get()));
  memory_info_ = CreateHandle(api_->ReleaseMemoryInfo, [&](auto handle) {
    return api_->CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, handle);
  });
  session_options_ = CreateHandle(api_->ReleaseSessionOptions, api_->CreateSessionOptions);
  constexpr std::array kLevels = {ORT_DISABLE_ALL, ORT_ENABLE_BASIC, ORT_ENABLE_EXTENDED,
                                  ORT_ENABLE_ALL};
  const size_t level = RequireName("optimization", options.GetString("optimization", "all"),
                                   Names{"none", "basic", "extended", "all"});
  CheckStatus(api_->SetSessionGraphOptimizationLevel(session_options_.get(), kLevels[level]));
  CheckStatus(api_->SetIntraOpNumThreads(session_options_.get(),
                                         options.GetInteger("threads", 1, 1, 1024)));
  CheckStatus(
      api_->AddSessionConfigEntry(session_options_.get(), "session.intra_op.allow_spinning", "0"));
  // A memory arena for each of hundreds of cached sessions would use gigabytes.
  CheckStatus(api_->DisableCpuMemArena(session_options_.get()));
  if (!is_cpu_provider()) {
    CheckStatus(api_->SessionOptionsAppendExecutionProvider(
        session_options_.get(), provider_.c_str(), nullptr, nullptr, 0));
    // With the fallback, results of CPU kernels would be attributed to the selected provider.
    CheckStatus(api_->AddSessionConfigEntry(session_options_.get(),
                                            "session.disable_cpu_ep_fallback", "1"));
  }
}

std::vector<std::string> Runtime::ListProviders() const {
  char** names = nullptr;
  int count = 0;
  CheckStatus(api_->GetAvailableProviders(&names, &count));
  std::vector<std::string> providers(names, names + count);
  CheckStatus(api_->ReleaseAvailableProviders(names, count));
  return providers;
}

Handle<OrtSession> Runtime::CreateSession(const std::string& model) const {
  return CreateHandle(api_->ReleaseSession, [&](auto handle) {
    return api_->CreateSessionFromArray(environment_.get(), model.data(), model.size(),
                                        session_options_.get(), handle);
  });
}

OrtSession& Runtime::GetCachedSession(const std::string& model) {
  if (const auto found = sessions_.find(model); found != sessions_.end()) return *found->second;
  // Evict only as many sessions as necessary. Clearing the cache would make one call 100 times
  // slower than the others.
  for (;
       insertion_order_.size() == kMaxCachedSessions || cached_model_bytes_ > kMaxCachedModelBytes;
       insertion_order_.pop_front()) {
    cached_model_bytes_ -= insertion_order_.front()->size();
    sessions_.erase(sessions_.find(*insertion_order_.front()));
  }
  const auto& [key, session] = *sessions_.emplace(model, CreateSession(model)).first;
  insertion_order_.push_back(&key);
  cached_model_bytes_ += key.size();
  return *session;
}

Handle<OrtValue> Runtime::WrapTensor(const TensorView& view, const Shape& shape) const {
  return CreateHandle(api_->ReleaseValue, [&](auto handle) {
    return api_->CreateTensorWithDataAsOrtValue(
        memory_info_.get(), view.memory(), view.byte_count(), shape.data(), shape.size(),
        static_cast<ONNXTensorElementDataType>(GetDtypeInfo(view.dtype).onnx_code), handle);
  });
}

void Runtime::Run(OrtSession& session, const std::vector<std::string>& input_names,
                  const std::vector<Handle<OrtValue>>& inputs,
                  const std::vector<std::string>& output_names,
                  std::vector<Handle<OrtValue>>& outputs) const {
  std::vector<OrtValue*> results = GetRawPointers(outputs);
  CheckStatus(api_->Run(&session, nullptr, GetRawPointers(input_names).data(),
                        GetRawPointers(inputs).data(), inputs.size(),
                        GetRawPointers(output_names).data(), results.size(), results.data()));
  for (size_t i = 0; i < results.size(); ++i) {
    if (!outputs[i]) outputs[i].reset(results[i]);
  }
}

OutputType Runtime::GetValueType(const OrtValue& value) const {
  const auto info = CreateHandle(api_->ReleaseTensorTypeAndShapeInfo, [&](auto handle) {
    return api_->GetTensorTypeAndShape(&value, handle);
  });
  ONNXTensorElementDataType code{};
  size_t rank = 0;
  CheckStatus(api_->GetTensorElementType(info.get(), &code));
  CheckStatus(api_->GetDimensionsCount(info.get(), &rank));
  OutputType type{FindDtypeByOnnxCode(code).value(), Shape(rank)};
  CheckStatus(api_->GetDimensions(info.get(), type.shape.data(), rank));
  return type;
}

const std::byte* Runtime::GetValueData(OrtValue& value) const {
  void* data = nullptr;
  CheckStatus(api_->GetTensorMutableData(&value, &data));
  return static_cast<const std::byte*>(data);
}

}  // namespace autoscan::onnxruntime
