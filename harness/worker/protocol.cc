#include "harness/worker/protocol.h"

#include <sys/socket.h>

#include <cerrno>
#include <cstring>

#include "harness/execute/shared_worker_state.h"
#include "ops/json/case_json.h"

namespace autoscan {
namespace {

constexpr uint64_t kMaxMessageBytes = uint64_t{1} << 34;

template <typename Transfer>
bool TransferAll(std::span<uint8_t> bytes, const Transfer& transfer) {
  while (!bytes.empty()) {
    const ssize_t count = transfer(bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return false;
    bytes = bytes.subspan(count);
  }
  return true;
}

}  // namespace

bool SendMessage(int socket, const Json& message) {
  std::vector<uint8_t> bytes(sizeof(uint64_t));
  Json::to_cbor(message, bytes);
  const uint64_t size = bytes.size() - sizeof size;
  std::memcpy(bytes.data(), &size, sizeof size);
  return TransferAll(bytes, [&](const uint8_t* data, size_t count) {
    return send(socket, data, count, MSG_NOSIGNAL);
  });
}

std::optional<Json> ReceiveMessage(int socket) {
  const auto receive = [&](uint8_t* data, size_t count) { return recv(socket, data, count, 0); };
  uint64_t size = 0;
  if (!TransferAll({reinterpret_cast<uint8_t*>(&size), sizeof size}, receive) ||
      size > kMaxMessageBytes)
    return std::nullopt;
  std::vector<uint8_t> bytes(size);
  if (!TransferAll(bytes, receive)) return std::nullopt;
  Json message = Json::from_cbor(bytes, /*strict=*/true, /*allow_exceptions=*/false);
  if (!message.is_object()) return std::nullopt;
  return message;
}

// NOLINTBEGIN(readability-identifier-naming,misc-use-internal-linkage): found by argument-dependent
// lookup.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SourceFile, name, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ScanConfig, program, seed, specs, config, known, reference,
                                   where, strict, model_conditions, timeout)

void to_json(Json& json, const Case& test_case) { json = ToJson(test_case, DataEncoding::kBinary); }
void from_json(const Json& json, Case& test_case) {
  test_case = ReadCase(JsonCursor(json, "case"));
}

void to_json(Json& json, const Tensor& tensor) { json = ToJson(tensor, DataEncoding::kBinary); }
void from_json(const Json& json, Tensor& tensor) {
  tensor = ReadTensor(JsonCursor(json, "worker reply"));
}

void to_json(Json& json, const Waiver& waiver) {
  json = {{"name", waiver.name},
          {"effect", waiver.effect},
          {"when", waiver.when ? waiver.when->text() : ""},
          {"source", waiver.source},
          {"byte_count", waiver.byte_count}};
}
void from_json(const Json& json, Waiver& waiver) {
  waiver = MakeWaiver(json.at("name"), json.at("effect"), json.at("when"), json.at("source"),
                      json.at("byte_count"));
}

void to_json(Json& json, const OperatorConstraints& constraints) {
  json = {{"accepts", constraints.accepts}, {"layouts", constraints.layouts.to_ulong()}};
}
void from_json(const Json& json, OperatorConstraints& constraints) {
  constraints = {json.at("accepts"), json.at("layouts").get<uint64_t>()};
}

void to_json(Json& json, const Verdict& verdict) {
  Json::binary_t bytes(std::vector<uint8_t>(sizeof(PackedVerdict)));
  PackedVerdict packed{};
  packed.Pack(verdict);
  std::memcpy(bytes.data(), &packed, sizeof packed);
  json = std::move(bytes);
}
void from_json(const Json& json, Verdict& verdict) {
  const Json::binary_t& bytes = json.get_binary();
  PackedVerdict packed{};
  std::memcpy(&packed, bytes.data(), std::min(bytes.size(), sizeof packed));
  verdict = packed.Unpack();
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BlockTiming, hang_rule_indices, hang_condition, deadline)

// Like NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE, whose inline functions other files could not link to.
#define AUTOSCAN_DEFINE_MESSAGE(Type, ...)                                         \
  void to_json(Json& nlohmann_json_j, const Type& nlohmann_json_t) {               \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(NLOHMANN_JSON_TO, __VA_ARGS__))       \
  }                                                                                \
  void from_json(const Json& nlohmann_json_j,                                      \
                 Type& nlohmann_json_t) { /* NOLINT(bugprone-macro-parentheses) */ \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(NLOHMANN_JSON_FROM, __VA_ARGS__))     \
  }

AUTOSCAN_DEFINE_MESSAGE(OpenRequest, config, backend_label)
AUTOSCAN_DEFINE_MESSAGE(BackendCapabilities, description, devices, waivers, version, is_slow,
                        is_fork_server, operator_constraints, offers)
AUTOSCAN_DEFINE_MESSAGE(WorkerRequest, type, op, cases, first_index, end_index, timing)
AUTOSCAN_DEFINE_MESSAGE(ExecutionResult, verdict, outputs, further_failures, unwritten_indices)
// NOLINTEND(readability-identifier-naming,misc-use-internal-linkage)

}  // namespace autoscan
