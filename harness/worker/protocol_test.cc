#include "harness/worker/protocol.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>
#include <sys/socket.h>

#include <array>

#include "harness/worker/file_descriptor.h"
#include "ops/json/testing.h"
#include "ops/tensor/property_generators.h"

namespace autoscan {
namespace {

// `message` must fit in the socket's buffer, since nothing reads while it is sent.
template <typename Message>
Message TransferMessage(const Message& message) {
  std::array<int, 2> sockets{};
  RC_ASSERT(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets.data()) == 0);
  const FileDescriptor sender(sockets[0]);
  const FileDescriptor receiver(sockets[1]);
  RC_ASSERT(SendMessage(sender.get(), Json(message)));
  return ReceiveMessage(receiver.get()).value_or(Json()).template get<Message>();
}

template <typename Value>
Value DrawValue() {
  return *rc::gen::arbitrary<Value>();
}

Tensor DrawTensor() {
  const Dtype dtype = *MakeDtypeGenerator();
  return *MakeTensorGenerator(dtype, *MakeShapeGenerator());
}

// Sets only the fields that a worker computes.
Verdict DrawVerdict() {
  return {.outcome = static_cast<Outcome>(*MakeIntegerGenerator(0, 3)),
          .kind = static_cast<FailureKind>(
              *MakeIntegerGenerator<size_t>(0, kFailureKindNames.size() - 1)),
          .message = DrawValue<std::string>(),
          .kernel = DrawValue<std::string>().substr(0, 100),
          .fault_site = *rc::gen::element<std::string>("", "read", "write"),
          .relative_error = DrawValue<bool>() ? HUGE_VAL : DrawValue<double>(),
          .is_padding_failure = DrawValue<bool>(),
          .waiver_mask = DrawValue<uint32_t>(),
          .ulps = DrawValue<float>(),
          .tolerance_fraction = DrawValue<float>()};
}

bool AreEqualVerdicts(const Verdict& a, const Verdict& b) {
  const auto get_fields = [](const Verdict& verdict) {
    return std::tie(verdict.outcome, verdict.kind, verdict.message, verdict.kernel,
                    verdict.fault_site, verdict.relative_error, verdict.is_padding_failure,
                    verdict.waiver_mask, verdict.ulps, verdict.tolerance_fraction);
  };
  return get_fields(a) == get_fields(b);
}

RC_GTEST_PROP(Protocol, PreservesExecutionResult, ()) {
  ExecutionResult expected{DrawVerdict()};
  expected.outputs.resize(*MakeIntegerGenerator(0, 2));
  std::ranges::generate(expected.outputs, DrawTensor);
  expected.further_failures.resize(*MakeIntegerGenerator(0, 2));
  std::ranges::generate(expected.further_failures, DrawVerdict);
  expected.unwritten_indices.resize(expected.outputs.size());
  std::ranges::generate(expected.unwritten_indices, DrawValue<std::vector<size_t>>);
  const ExecutionResult actual = TransferMessage(expected);
  RC_ASSERT(AreEqualVerdicts(actual.verdict, expected.verdict));
  RC_ASSERT(actual.outputs == expected.outputs);
  RC_ASSERT(
      std::ranges::equal(actual.further_failures, expected.further_failures, AreEqualVerdicts));
  RC_ASSERT(actual.unwritten_indices == expected.unwritten_indices);
}

RC_GTEST_PROP(Protocol, PreservesWorkerRequest, ()) {
  const Shape shape = *MakeShapeGenerator();
  Case test_case = ParseCase(fmt::format(
      R"({{"op": "Neg", "inputs": [{{"dtype": "f32", "shape": [{}]}}]}})", fmt::join(shape, ",")));
  test_case.inputs[0].SetData(*MakeTensorGenerator(Dtype::kF32, shape));
  const WorkerRequest expected{
      static_cast<RequestType>(*MakeIntegerGenerator(0, 4)),
      DrawValue<std::string>(),
      {test_case},
      DrawValue<int64_t>(),
      DrawValue<int64_t>(),
      {DrawValue<std::vector<int64_t>>(), DrawValue<std::string>(), DrawValue<int64_t>()}};
  const WorkerRequest actual = TransferMessage(expected);
  RC_ASSERT(actual.type == expected.type);
  RC_ASSERT(actual.op == expected.op);
  RC_ASSERT(actual.cases.at(0).inputs.at(0).data() == test_case.inputs[0].data());
  RC_ASSERT(actual.first_index == expected.first_index);
  RC_ASSERT(actual.end_index == expected.end_index);
  RC_ASSERT(actual.timing.hang_rule_indices == expected.timing.hang_rule_indices);
  RC_ASSERT(actual.timing.hang_condition == expected.timing.hang_condition);
  RC_ASSERT(actual.timing.deadline == expected.timing.deadline);
}

RC_GTEST_PROP(Protocol, PreservesOpenRequest, ()) {
  OpenRequest expected{.backend_label = DrawValue<std::string>()};
  expected.config.seed = DrawValue<uint64_t>();
  expected.config.known = {DrawValue<std::string>(), DrawValue<std::string>()};
  expected.config.where = DrawValue<std::string>();
  expected.config.timeout = DrawValue<double>();
  const OpenRequest actual = TransferMessage(expected);
  RC_ASSERT(actual.backend_label == expected.backend_label);
  RC_ASSERT(actual.config.seed == expected.config.seed);
  RC_ASSERT(actual.config.known.text == expected.config.known.text);
  RC_ASSERT(actual.config.where == expected.config.where);
  RC_ASSERT(actual.config.timeout == expected.config.timeout);
}

RC_GTEST_PROP(Protocol, PreservesBackendCapabilities, ()) {
  const BackendCapabilities expected{
      .description = DrawValue<std::string>(),
      .waivers = {MakeWaiver("name", AUTOSCAN_WAIVE_OVER_READ, "rank(X) > 1", "source",
                             DrawValue<size_t>())},
      .is_slow = DrawValue<bool>(),
      .is_fork_server = DrawValue<bool>(),
      .operator_constraints = {{"Neg", {DrawValue<std::string>()}}}};
  const BackendCapabilities actual = TransferMessage(expected);
  RC_ASSERT(actual.description == expected.description);
  RC_ASSERT(actual.waivers.at(0).when.has_value());
  RC_ASSERT(actual.waivers.at(0).byte_count == expected.waivers[0].byte_count);
  RC_ASSERT(actual.is_slow == expected.is_slow);
  RC_ASSERT(actual.is_fork_server == expected.is_fork_server);
  RC_ASSERT(actual.operator_constraints.at("Neg").accepts ==
            expected.operator_constraints.at("Neg").accepts);
}

}  // namespace
}  // namespace autoscan
