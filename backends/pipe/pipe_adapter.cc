// The pipe backend, which runs cases in any command that implements the protocol of docs/pipe.md.
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <deque>

#include "backends/adapter/adapter.h"
#include "backends/pipe/child_process.h"
#include "ops/json/case_json.h"
#include "ops/onnx/onnx_writer.h"

namespace autoscan {
namespace pipe {
namespace {

struct OperatorSupport {
  std::string accepts;
  LayoutKinds layouts = AUTOSCAN_ROW_MAJOR;
  bool is_model_required = false;
};

OperatorSupport ReadOperatorSupport(const JsonCursor& field) {
  field.AllowKeys({"accepts", "layouts", "model"});
  OperatorSupport support;
  if (const auto accepts = field.Find("accepts")) support.accepts = accepts->GetString();
  if (const auto layouts = field.Find("layouts")) support.layouts = ReadLayoutKinds(*layouts);
  if (support.layouts[kBlocked] || support.layouts[kImage])
    field["layouts"].Fail(
        "blocked and image layouts are invalid: the pipe protocol describes only strided layouts");
  if (const auto model = field.Find("model")) support.is_model_required = model->GetBool();
  return support;
}

Json ConvertNodeToJson(const Node& node) {
  Json attributes = Json::object();
  for (const Attribute& attribute : node.attributes) {
    if (std::ranges::contains(node.op->attributes, attribute.name, &AttributeInfo::name))
      attributes[std::string(attribute.name)] = ToFullPrecisionJson(attribute.value);
  }
  return {{"op", node.op->name},
          {"inputs", node.inputs},
          {"outputs", node.output_count},
          {"attributes", attributes}};
}

// Terminates this process with the child's signal or exit code, so that the finding is the same as
// for a crash in a plugin.
[[noreturn]] void ExitWithChildStatus(int wait_status) {
  if (WIFSIGNALED(wait_status)) {
    std::signal(WTERMSIG(wait_status), SIG_DFL);
    std::raise(WTERMSIG(wait_status));
  }
  _exit(WEXITSTATUS(wait_status));
}

class PipeAdapter : public Adapter {
 public:
  explicit PipeAdapter(const std::string& command) : child_(command) {
    const std::optional<Frame> reply = child_.SendRequest({{{"protocol", 1}}});
    if (!reply) ExitWithChildStatus(child_.WaitForExit());
    const JsonCursor handshake(reply->header, "the command's handshake");
    handshake.AllowKeys({"protocol", "description", "version", "slow", "ops"});
    handshake["protocol"].GetInteger(1, 1);
    if (const auto field = handshake.Find("description")) description = field->GetString();
    if (const auto field = handshake.Find("version")) version = field->GetString();
    if (const auto field = handshake.Find("slow")) is_slow = field->GetBool();
    for (const auto& [op, support] : handshake["ops"].GetMembers()) {
      supported_operators_[op] = ReadOperatorSupport(support);
      if (op != "*") offers.push_back(op);
    }
  }

  const char* GetAcceptCondition(std::string_view op) override {
    const OperatorSupport* support = FindOperatorSupport(op);
    return support == nullptr ? "false" : support->accepts.c_str();
  }

  LayoutKinds GetSupportedLayouts(std::string_view op) const override {
    const OperatorSupport* support = FindOperatorSupport(op);
    return support == nullptr ? kDefaultLayouts : support->layouts;
  }

  void RunCall(autoscan_call& call) override {
    const OperatorSupport* support = FindOperatorSupport(call.name);
    if (support == nullptr)
      ThrowUnsupported("the operator is not in \"ops\" of the command's handshake");
    const std::optional<Frame> reply =
        child_.SendRequest(MakeRequest(call, support->is_model_required));
    if (!reply) ExitWithChildStatus(child_.WaitForExit());
    const JsonCursor header(reply->header, "the command's reply");
    if (const auto kernel = header.Find("kernel"))
      call.name_kernel(&call, kernel->GetString().c_str());
    // An error takes precedence over a refusal in the same reply, which would hide the error.
    if (const auto reason = header.Find("error"))
      throw BackendStatusError{AUTOSCAN_ERROR, reason->GetString()};
    if (const auto reason = header.Find("unsupported")) ThrowUnsupported(reason->GetString());
    if (const auto seconds = header.Find("seconds"); seconds && call.add_time != nullptr)
      call.add_time(&call, seconds->GetReal());
    std::span remaining = std::as_bytes(std::span(reply->payload));
    const auto consume_payload = [&](size_t byte_count) {
      if (byte_count > remaining.size()) {
        header.Fail(
            fmt::format("the payload is truncated: the next tensor needs {} bytes, but {} remain",
                        byte_count, remaining.size()));
      }
      return std::exchange(remaining, remaining.subspan(byte_count)).data();
    };
    size_t output_index = 0;
    for (const JsonCursor& field : header["outputs"].GetItems()) {
      const TensorView output =
          AllocateOutput(call, output_index++,
                         {ParseDtype(field["dtype"].GetString()), field["shape"].GetIntegers()});
      output.WriteElements(consume_payload(output.size() * GetDtypeInfo(output.dtype).byte_count));
    }
    // Copy modified inputs back, because the harness detects a modification in its own memory.
    const auto changed = header.Find("changed");
    for (const JsonCursor& input_index :
         changed ? changed->GetItems() : std::vector<JsonCursor>()) {
      const autoscan_tensor* input =
          call.inputs[input_index.GetInteger(0, static_cast<int64_t>(call.input_count) - 1)];
      if (input == nullptr)
        input_index.Fail("expected the index of a present input, got that of an omitted input");
      const std::byte* bytes = consume_payload(input->bytes);
      const JsonCursor first_output = header["outputs"].GetItem(0);
      const bool is_in_place_output = AllocateOutput(call, 0,
                                                     {ParseDtype(first_output["dtype"].GetString()),
                                                      first_output["shape"].GetIntegers()})
                                          .tensor == input;
      if (!is_in_place_output) std::memcpy(input->data, bytes, input->bytes);
    }
    if (!remaining.empty()) {
      header.Fail(fmt::format("the payload has {} bytes after the last output and changed input",
                              remaining.size()));
    }
  }

 private:
  const OperatorSupport* FindOperatorSupport(std::string_view op) const {
    const auto found = supported_operators_.contains(op) ? supported_operators_.find(op)
                                                         : supported_operators_.find("*");
    return found == supported_operators_.end() ? nullptr : &found->second;
  }

  static Frame MakeRequest(const autoscan_call& call, bool include_model) {
    Case test_case = ConvertAbiCall(call, /*include_data=*/false);
    if (include_model && test_case.nodes[0].custom_operator)
      ThrowUnsupported("a custom operator cannot be serialized as an ONNX model");
    Frame request{{{"op", call.name}, {"opset", call.opset}}};
    for (const Node& node : test_case.nodes)
      request.header["nodes"].push_back(ConvertNodeToJson(node));
    for (size_t i = 0; i < test_case.inputs.size(); ++i) {
      Operand& input = test_case.inputs[i];
      Json& input_json = request.header["inputs"].emplace_back();
      if (!input.is_present) continue;
      // A model compiler needs shape and index inputs as constants when it loads the model.
      input.is_constant |= include_model && test_case.IsShapeOrIndexInput(i);
      input_json = {{"dtype", GetName(input.dtype)},
                    {"shape", input.shape},
                    {"strides", input.storage.strides},
                    {"bytes", call.inputs[i]->bytes},
                    {"constant", input.is_constant}};
      request.payload.append(static_cast<const char*>(call.inputs[i]->data), call.inputs[i]->bytes);
    }
    if (include_model) request.payload += SerializeOnnxModel(test_case);
    return request;
  }

  ChildProcess child_;
  std::map<std::string, OperatorSupport, std::less<>> supported_operators_;
};

}  // namespace
}  // namespace pipe

std::unique_ptr<Adapter> OpenAdapter(const BackendOptions& options) {
  options.AllowNames({"command", "threads"});
  const std::string command = options.GetString("command", "");
  if (command.empty())
    throw InputError("option command is required, as in pipe:command='python3 mine.py'");
  return std::make_unique<pipe::PipeAdapter>(command);
}

}  // namespace autoscan
