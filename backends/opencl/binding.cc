#include "backends/opencl/binding.h"

#include <set>

#include "backends/autoscan_backend.h"
#include "ops/base/file.h"
#include "ops/definitions/registry.h"
#include "ops/graph/operator.h"
#include "ops/json/case_json.h"

namespace autoscan::opencl {
namespace {

namespace fs = std::filesystem;

// Returns the source text of an expression. A JSON number becomes a literal, and a JSON array
// becomes a list expression.
std::string GetExpressionText(const JsonCursor& field) {
  if (field.json().is_string()) return field.GetString();
  if (!field.json().is_array()) return SerializeJson(field.json());
  std::string joined_items;
  for (const JsonCursor& item : field.GetItems())
    joined_items += (joined_items.empty() ? "" : ", ") + GetExpressionText(item);
  return "[" + joined_items + "]";
}

Condition ReadExpression(const JsonCursor& field) {
  return {GetExpressionText(field), field.location()};
}

Condition ReadExpression(const JsonCursor& object, const char* key, const char* default_text) {
  const auto field = object.Find(key);
  return field ? ReadExpression(*field) : Condition(default_text, object.location());
}

KernelParameter ReadParameter(const JsonCursor& field) {
  std::vector<std::string> dtype_aliases;
  Names keys = {"buffer", "image", "local"};
  for (const DtypeInfo& dtype : kDtypes) keys.push_back(dtype.name);
  for (const auto& [key, value] : field.GetMembers()) {
    if (FindDtypeByName(key) && !FindName(key, keys)) dtype_aliases.push_back(key);
  }
  keys.insert(keys.end(), dtype_aliases.begin(), dtype_aliases.end());
  field.AllowKeys(keys);
  std::vector<KernelParameter> parameters;
  const auto read_key = [&](std::string_view key, KernelParameter::Kind kind, Dtype dtype = {}) {
    if (const auto value = field.Find(key))
      parameters.push_back({kind, dtype, ReadExpression(*value)});
  };
  read_key("buffer", KernelParameter::kBuffer);
  read_key("image", KernelParameter::kImage);
  read_key("local", KernelParameter::kLocal);
  for (const std::string_view key : keys) {
    if (const auto dtype = FindDtypeByName(key)) read_key(key, KernelParameter::kScalar, *dtype);
  }
  if (parameters.size() != 1) {
    field.Fail(fmt::format(
        R"x(expected exactly 1 key, as in {{"buffer": "X"}} or {{"i32": "size(X)"}}, got {})x",
        parameters.size()));
  }
  return parameters[0];
}

Binding ReadBinding(const JsonCursor& field, const fs::path& file) {
  field.AllowKeys({"format", "op", "source", "kernel", "accepts", "layouts", "options", "defines",
                   "outputs", "arguments", "global", "local"});
  CheckFormat(field);
  const auto source_field = field.Find("source");
  const fs::path source = source_field ? file.parent_path() / source_field->GetString()
                                       : fs::path(file).replace_extension(".cl");
  const auto kernel = field.Find("kernel");
  const auto layouts = field.Find("layouts");
  const auto options = field.Find("options");
  const std::string op = field["op"].GetString();
  const auto operator_index = FindName(op, GetNames(GetOperators()));
  Binding binding{
      .file = field.location(),
      .op = operator_index ? std::string(GetOperators()[*operator_index].name) : op,
      .kernel = kernel ? kernel->GetString() : file.stem().string(),
      .source = fmt::format("#line 1 {}\n{}", SerializeJson(source.string()),
                            field.WithErrorContext([&] { return ReadTextFile(source); })),
      .options = options ? options->GetString() : "",
      .accepts = ReadExpression(field, "accepts", "true"),
      .layouts = layouts ? ReadLayoutKinds(*layouts) : AUTOSCAN_ROW_MAJOR,
      .global = ReadExpression(field["global"]),
      .local = ReadExpression(field, "local", "[]")};
  if (const auto defines = field.Find("defines")) {
    for (const auto& [name, value] : defines->GetMembers())
      binding.defines.emplace_back(name, ReadExpression(value));
  }
  if (const auto outputs = field.Find("outputs")) {
    for (const JsonCursor& output : outputs->GetItems())
      binding.outputs.emplace_back(ReadExpression(output["dtype"]),
                                   ReadExpression(output["shape"]));
  }
  for (const JsonCursor& argument : field["arguments"].GetItems())
    binding.parameters.push_back(ReadParameter(argument));
  return binding;
}

}  // namespace

std::vector<Binding> ReadBindings(const fs::path& directory) {
  std::set<fs::path> files;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(directory, error)) {
    const fs::path& path = entry.path();
    if (EqualsIgnoreCase(path.extension().string(), ".json") &&
        !FindName(path.stem().string(), Names{"autoscan", "known", "support"}))
      files.insert(path);
  }
  if (files.empty())
    throw InputError("{}: {}", directory.string(),
                     error ? error.message() : "the directory contains no .json binding file");
  std::vector<Binding> bindings;
  for (const fs::path& file : files) {
    const Json json = ParseJson(ReadTextFile(file), file.string());
    for (const JsonCursor& item : JsonCursor(json, file).GetOneOrMoreItems())
      bindings.push_back(ReadBinding(item, file));
  }
  return bindings;
}

}  // namespace autoscan::opencl
