// Runs cases on a backend's shared library, without the autoscan program. Build with
//   c++ -std=c++20 THIS_FILE -lgtest -lgtest_main -ldl
// The environment variable AUTOSCAN_BACKEND overrides the path of the library.
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <deque>
#include <stdexcept>
#include <string>
#include <vector>

#include "backends/autoscan_backend.h"

namespace exported {

using Integers = std::vector<int64_t>;
using Numbers = std::vector<long double>;

struct Tensor {
  autoscan_dtype dtype;
  Integers shape;
  Integers strides;
  std::vector<autoscan_block> blocks;
  const char* layout = nullptr;  // Null for an omitted input.
  size_t bytes = 0;
  int constant = 0;
  // In row-major order. For an input, `low` holds the elements. For an output, `low` and `high` are
  // the inclusive bounds of each element.
  Numbers low;
  Numbers high;
};

struct Case {
  const char* name;
  int opset;
  std::vector<autoscan_node> nodes;
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  bool is_in_place;
  bool is_at_start;  // True if a guard page precedes each tensor, and false if one follows it.
  size_t offset;     // The distance from the guard page, in elements.
};

// Copies `items` to storage that lives until exit, for the C structures to point to.
template <typename T>
const T* MakeStaticArray(std::initializer_list<T> items) {
  static std::deque<std::vector<T>> arrays;
  return arrays.emplace_back(items).data();
}

struct Bfloat16 {
  uint16_t bits;
  explicit Bfloat16(long double x) : bits(std::bit_cast<uint32_t>(static_cast<float>(x)) >> 16) {}
  explicit operator long double() const { return std::bit_cast<float>(uint32_t{bits} << 16); }
};

// Calls `action` with `tensor.data` cast to a pointer to its element type.
template <typename Action>
void VisitElements(const autoscan_tensor& tensor, const Action& action) {
  switch (tensor.dtype) {
    case AUTOSCAN_F64: return action(static_cast<double*>(tensor.data));
    case AUTOSCAN_F32: return action(static_cast<float*>(tensor.data));
    case AUTOSCAN_F16: return action(static_cast<_Float16*>(tensor.data));
    case AUTOSCAN_BF16: return action(static_cast<Bfloat16*>(tensor.data));
    case AUTOSCAN_I8: return action(static_cast<int8_t*>(tensor.data));
    case AUTOSCAN_I16: return action(static_cast<int16_t*>(tensor.data));
    case AUTOSCAN_I32: return action(static_cast<int32_t*>(tensor.data));
    case AUTOSCAN_I64: return action(static_cast<int64_t*>(tensor.data));
    case AUTOSCAN_U8:
    case AUTOSCAN_BOOL: return action(static_cast<uint8_t*>(tensor.data));
    case AUTOSCAN_U16: return action(static_cast<uint16_t*>(tensor.data));
    case AUTOSCAN_U32: return action(static_cast<uint32_t*>(tensor.data));
    case AUTOSCAN_U64: return action(static_cast<uint64_t*>(tensor.data));
  }
  throw std::invalid_argument("unknown autoscan_dtype " + std::to_string(tensor.dtype));
}

inline Numbers ReadElements(const autoscan_tensor& tensor, size_t count) {
  Numbers numbers(count);
  VisitElements(tensor, [&](const auto* memory) {
    for (size_t i = 0; i < count; ++i)
      numbers[i] = static_cast<long double>(memory[autoscan_offset(&tensor, i)]);
  });
  return numbers;
}

// Allocates memory between guard pages. Every byte is 0xff, which is NaN in every float type.
inline void* AllocateGuarded(size_t bytes, size_t alignment, bool is_at_start, size_t offset) {
  constexpr size_t kGuardSize = 1 << 20;
  const size_t size = (bytes + offset + alignment) / 4096 * 4096 + 4096;
  char* start = static_cast<char*>(mmap(nullptr, size + 2 * kGuardSize, PROT_NONE,
                                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) +
                kGuardSize;
  mprotect(start, size, PROT_READ | PROT_WRITE);
  std::memset(start, 0xff, size);
  return start + (is_at_start ? offset : size - bytes - offset) / alignment * alignment;
}

inline autoscan_tensor AllocateTensor(const Tensor& tensor, bool is_input, bool is_at_start = false,
                                      size_t offset = 0) {
  autoscan_tensor allocated = {nullptr,
                               tensor.bytes,
                               tensor.dtype,
                               tensor.shape.size(),
                               tensor.shape.data(),
                               tensor.strides.data(),
                               tensor.blocks.size(),
                               tensor.blocks.data(),
                               tensor.layout,
                               tensor.constant};
  VisitElements(allocated, [&]<typename T>(T* /*type*/) {
    auto* memory = static_cast<T*>(
        allocated.data = AllocateGuarded(tensor.bytes, sizeof(T), is_at_start, offset * sizeof(T)));
    if (is_input && !tensor.blocks.empty()) std::memset(allocated.data, 0, tensor.bytes);
    for (size_t i = 0; is_input && i < tensor.low.size(); ++i)
      memory[autoscan_offset(&allocated, i)] = static_cast<T>(tensor.low[i]);
  });
  return allocated;
}

inline const autoscan_tensor* MakeStaticTensor(const Tensor& tensor) {
  return MakeStaticArray({AllocateTensor(*MakeStaticArray({tensor}), /*is_input=*/true)});
}

struct Call : autoscan_call {
  static Call& Downcast(autoscan_call* call) { return *static_cast<Call*>(call); }

  const Case* test_case;
  std::deque<autoscan_tensor> input_tensors;
  std::deque<autoscan_tensor> output_tensors;
  std::string kernel;
  std::string message;
};

inline void InstallCallbacks(Call& call) {
  call.output = [](autoscan_call* self, size_t index, autoscan_dtype dtype, size_t rank,
                   const int64_t* shape) {
    const Case& test_case = *Call::Downcast(self).test_case;
    const bool is_expected = dtype == test_case.outputs.at(index).dtype &&
                             Integers(shape, shape + rank) == test_case.outputs[index].shape;
    EXPECT_TRUE(is_expected) << "output " << index << " has a wrong dtype or shape";
    const autoscan_tensor* result = test_case.is_in_place && index == 0
                                        ? self->inputs[0]
                                        : &Call::Downcast(self).output_tensors[index];
    return is_expected ? result : nullptr;
  };
  call.require = [](autoscan_call* self, const autoscan_tensor* tensor, size_t alignment,
                    size_t bytes) {
    if (bytes <= tensor->bytes && reinterpret_cast<uintptr_t>(tensor->data) % alignment == 0)
      return;
    void* reallocated =
        AllocateGuarded(std::max(bytes, tensor->bytes), std::max<size_t>(alignment, 8),
                        Call::Downcast(self).test_case->is_at_start, 0);
    const_cast<autoscan_tensor*>(tensor)->data =
        std::memcpy(reallocated, tensor->data, tensor->bytes);
  };
  call.workspace = [](autoscan_call* self, size_t alignment, size_t bytes) {
    return AllocateGuarded(bytes, alignment, Call::Downcast(self).test_case->is_at_start, 0);
  };
  call.name_kernel = [](autoscan_call* self, const char* name) {
    Call::Downcast(self).kernel = name;
  };
  call.explain = [](autoscan_call* self, const char* text) { Call::Downcast(self).message = text; };
}

class Backend {
 public:
  Backend(const char* path, const std::vector<autoscan_option>& options) {
    const char* override_path = std::getenv("AUTOSCAN_BACKEND");
    if (override_path == nullptr && *path == '\0')
      throw std::runtime_error("set AUTOSCAN_BACKEND to the backend's library");
    void* library = dlopen(override_path != nullptr ? override_path : path, RTLD_NOW);
    if (library == nullptr) throw std::runtime_error(dlerror());
    backend_ = reinterpret_cast<decltype(&autoscan_backend_entry)>(
        dlsym(library, "autoscan_backend_entry"))();
    if (backend_->open != nullptr &&
        backend_->open(options.size(), options.data(), &session_) != AUTOSCAN_OK)
      throw std::runtime_error(session_.description);
  }

  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  ~Backend() {
    if (backend_->close != nullptr) backend_->close(session_.state);
  }

  // `should_check` is false for a preceding case, which runs only for its effect on the backend.
  void Run(const Case& test_case, bool should_check = true) const {
    Call call{
        {test_case.opset, test_case.nodes.size(), test_case.nodes.data(), test_case.inputs.size()},
        &test_case};
    std::vector<const autoscan_tensor*> inputs;
    std::vector<int> input_indices;
    for (const Tensor& tensor : test_case.inputs) {
      input_indices.push_back(tensor.layout != nullptr ? static_cast<int>(inputs.size()) : -1);
      inputs.push_back(tensor.layout != nullptr
                           ? &call.input_tensors.emplace_back(AllocateTensor(
                                 tensor, true, test_case.is_at_start, test_case.offset))
                           : nullptr);
    }
    for (const Tensor& tensor : test_case.outputs)
      call.output_tensors.push_back(
          AllocateTensor(tensor, false, test_case.is_at_start, test_case.offset));
    const autoscan_node single_node = {
        test_case.name, input_indices.size(), input_indices.data(), test_case.outputs.size(), 0,
        nullptr};
    if (session_.takes_graphs == 0 && test_case.name != std::string(test_case.nodes[0].op)) {
      call.node_count = 1;
      call.nodes = &single_node;
    }
    call.inputs = inputs.data();
    call.name = test_case.name;
    InstallCallbacks(call);
    const autoscan_status status = backend_->run(session_.state, &call);
    if (!should_check) return;
    ASSERT_EQ(status, AUTOSCAN_OK) << call.message;
    SCOPED_TRACE("the kernel was " + call.kernel);
    for (size_t i = test_case.is_in_place ? 1 : 0; i < inputs.size(); ++i) {
      if (inputs[i] != nullptr)
        ExpectWithinBounds("input", i, *inputs[i], test_case.inputs[i].low,
                           test_case.inputs[i].low);
    }
    for (size_t i = 0; i < test_case.outputs.size(); ++i)
      ExpectWithinBounds("output", i,
                         test_case.is_in_place && i == 0 ? *inputs[0] : call.output_tensors[i],
                         test_case.outputs[i].low, test_case.outputs[i].high);
  }

 private:
  static void ExpectWithinBounds(const char* role, size_t index, const autoscan_tensor& tensor,
                                 const Numbers& low, const Numbers& high) {
    const Numbers actual = ReadElements(tensor, low.size());
    for (size_t i = 0; i < actual.size(); ++i) {
      const bool is_unbounded = low[i] == -INFINITY && high[i] == INFINITY;
      ASSERT_TRUE(is_unbounded ||
                  (std::isnan(low[i]) ? std::isnan(actual[i])
                                      : low[i] <= actual[i] && actual[i] <= high[i]))
          << "element " << i << " of " << role << " " << index << " is " << actual[i]
          << ", expected " << low[i] << " to " << high[i];
    }
  }

  const autoscan_backend* backend_;
  autoscan_session session_{};
};

}  // namespace exported
