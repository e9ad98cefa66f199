// The messages between the parent and a worker. Each is a CBOR map, preceded by its length.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/config/scan_context.h"
#include "harness/core/verdict.h"
#include "ops/json/json_cursor.h"

namespace autoscan {

// The first command-line argument of a worker.
inline constexpr const char* kWorkerArgument = "--worker";
// The file descriptors that a worker inherits.
inline constexpr int kSocketDescriptor = 3;
inline constexpr int kSharedStateDescriptor = 4;

// These return false, or nothing, if the peer has closed the socket.
bool SendMessage(int socket, const Json& message);
std::optional<Json> ReceiveMessage(int socket);

// The first message to a worker.
struct OpenRequest {
  ScanConfig config;
  std::string backend_label;
};

// The reply to an OpenRequest.
struct BackendCapabilities {
  std::string description;
  std::vector<std::string> devices;
  std::vector<Waiver> waivers;
  std::string version;
  bool is_slow = false;
  bool is_fork_server = false;  // The worker that sends this serves forks, and runs no cases.
  std::map<std::string, OperatorConstraints> operator_constraints;  // By operator or pattern.
  std::vector<std::string> offers;
};

enum class RequestType : uint8_t {
  // These two write a record for each case to the shared state. The result is false if the worker
  // must be replaced.
  kCheckGenerated,
  kCheckListed,
  kCheckOne,  // Like kCheckListed, but known rules do not affect the timeout or the worker.
  kExecute,   // The result is a list of ExecutionResult.
  kTime,      // The result is in seconds. Without a case, the last timed case runs again.
};

// How the cases of a block are timed.
struct BlockTiming {
  // A case gets the short timeout if KnownRules::FindHangRule gives a rule with one of these
  // indices, or if it matches `hang_condition`, unless that is empty.
  std::vector<int64_t> hang_rule_indices;
  std::string hang_condition;
  // The block ends with the first case that finishes after this GetMonotonicNanoseconds() value.
  int64_t deadline = INT64_MAX;
};

struct WorkerRequest {
  RequestType type = RequestType::kCheckOne;
  std::string op;
  std::vector<Case> cases;
  // For kCheckGenerated: the indices [first_index, end_index).
  int64_t first_index = 0;
  int64_t end_index = 0;
  BlockTiming timing;  // For kCheckGenerated and kCheckListed.
};

// A reply has one of these keys.
inline constexpr const char* kResultKey = "result";
inline constexpr const char* kInputErrorKey = "input_error";
inline constexpr const char* kScanErrorKey = "scan_error";

// NOLINTBEGIN(readability-identifier-naming): nlohmann::json looks these names up.
void to_json(Json& json, const OpenRequest& request);
void from_json(const Json& json, OpenRequest& request);
void to_json(Json& json, const BackendCapabilities& capabilities);
void from_json(const Json& json, BackendCapabilities& capabilities);
void to_json(Json& json, const WorkerRequest& request);
void from_json(const Json& json, WorkerRequest& request);
void to_json(Json& json, const ExecutionResult& run);
void from_json(const Json& json, ExecutionResult& run);
// NOLINTEND(readability-identifier-naming)

}  // namespace autoscan
