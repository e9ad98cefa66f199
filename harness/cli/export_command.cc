// The `export` command, and the two formats that are directories of files: ONNX and NumPy.
#include <fmt/format.h>

#include <utility>

#include "harness/cli/commands.h"
#include "harness/export/export.h"
#include "ops/base/file.h"
#include "ops/json/json_cursor.h"
#include "ops/onnx/onnx_writer.h"
#include "reference/reference.h"
#include "reports/model/text.h"
#include "reports/writers/report_directory.h"

namespace autoscan {
namespace {

namespace fs = std::filesystem;

using FileContents = std::vector<std::pair<fs::path, std::string>>;

char GetNumpyKind(DtypeCategory category) {
  switch (category) {
    case DtypeCategory::kFloat: return 'f';
    case DtypeCategory::kSignedInteger: return 'i';
    case DtypeCategory::kUnsignedInteger: return 'u';
    case DtypeCategory::kBool: return 'b';
  }
  std::unreachable();
}

// Serializes `tensor` in version 1.0 of the format that numpy.lib.format describes.
std::string SerializeNpy(Tensor tensor, Omissions& omissions) {
  if (tensor.dtype == Dtype::kBf16) {
    omissions.insert("NumPy has no bf16, so bf16 tensors are exported as f32 with the same values");
    tensor = MakeTensor(Dtype::kF32, tensor.shape, WidenElements<long double>(tensor));
  }
  std::string header = fmt::format(
      "{{'descr': '<{}{}', 'fortran_order': False, 'shape': ({}{})}}",
      GetNumpyKind(GetDtypeInfo(tensor.dtype).category), GetDtypeInfo(tensor.dtype).byte_count,
      fmt::join(tensor.shape, ", "), tensor.shape.size() == 1 ? "," : "");
  // With the 10-byte prefix and the newline, the header is padded to a multiple of 64 bytes.
  header.resize((header.size() + 10) / 64 * 64 + 53, ' ');
  const size_t length = header.size() + 1;
  return fmt::format("\x93NUMPY\1{}{}{}{}\n", '\0', static_cast<char>(length % 256),
                     static_cast<char>(length / 256), header)
      .append(reinterpret_cast<const char*>(tensor.bytes.data()), tensor.bytes.size());
}

void AddExecutionOmissions(const Case& test_case, Omissions& omissions) {
  for (const std::vector<Operand>* operands : {&test_case.inputs, &test_case.outputs}) {
    for (const Operand& operand : *operands) {
      if (operand.is_present &&
          ClassifyLayout(operand.layout, operand.storage, operand.shape) != kRowMajor)
        omissions.insert("the format has no layouts, so every tensor is exported as row-major");
      if (operand.is_in_place) omissions.insert("the format cannot express in-place execution");
    }
  }
  if (test_case.repeat_count > 1 || !test_case.preceding_cases.empty())
    omissions.insert("the format has no repeat count or preceding cases");
}

FileContents MakeNpyFiles(const Case& test_case, Omissions& omissions) {
  FileContents files = {{"case.txt", FormatCaseSummary(test_case) + '\n'}};
  for (size_t i = 0; i < test_case.inputs.size(); ++i) {
    if (test_case.inputs[i].is_present)
      files.emplace_back(fmt::format("input_{}.npy", i),
                         SerializeNpy(test_case.inputs[i].data(), omissions));
  }
  size_t output_index = 0;
  for (const Tensor& output : ComputeReferenceOutputs(test_case))
    files.emplace_back(fmt::format("output_{}.npy", output_index++),
                       SerializeNpy(output, omissions));
  return files;
}

FileContents MakeOnnxFiles(const Case& test_case) {
  FileContents files = {{"model.onnx", SerializeOnnxModel(test_case)}};
  for (size_t i = 0; i < test_case.inputs.size(); ++i) {
    if (!test_case.inputs[i].is_present || test_case.inputs[i].is_constant) continue;
    files.emplace_back(fmt::format("test_data_set_0/input_{}.pb", files.size() - 1),
                       SerializeOnnxTensor(test_case.inputs[i].data(), FormatOnnxValueName(i)));
  }
  const std::vector<Tensor> outputs = ComputeReferenceOutputs(test_case);
  for (size_t i = 0; i < outputs.size(); ++i) {
    files.emplace_back(
        fmt::format("test_data_set_0/output_{}.pb", i),
        SerializeOnnxTensor(outputs[i], FormatOnnxValueName(test_case.inputs.size() +
                                                            test_case.intermediates.size() + i)));
  }
  return files;
}

// Rejects a directory with the files of a different case, because the two cases would be mixed.
void WriteDirectory(const fs::path& directory, const FileContents& files) {
  for (const auto& [name, bytes] : files) {
    if (exists(directory / name) && ReadFile(directory / name) != bytes)
      throw InputError("--out {}: {} already exists with different content; choose a new directory",
                       directory.string(), name.string());
  }
  for (const auto& [name, bytes] : files) {
    fs::create_directories((directory / name).parent_path());
    ReplaceFile(directory / name, bytes);
  }
  fmt::print("{}\n", SanitizeText(directory.string()));
}

}  // namespace

ExitStatus RunExportCommand(const Arguments& arguments) {
  const Names formats = {"onnx", "npy", "benchdnn", "gtest"};
  if (arguments.format.empty())
    throw InputError("export needs --format, with one of {}", fmt::join(formats, ", "));
  const std::string_view format = formats[RequireName("format", arguments.format, formats)];
  const std::vector<Case> cases = ReadCasesFromOperands(arguments);
  Omissions omissions;
  std::string text;
  if (format == "gtest") {
    const ScanContext context(MakeScanConfig(arguments));
    const BackendConfig backend =
        arguments.backends.empty()
            ? BackendConfig()
            : ParseBackendConfigs(arguments.backends, context.rule_names().backend_aliases)[0];
    text = GenerateGoogleTestSource(cases, context, backend, omissions);
  }
  for (size_t i = 0; i < cases.size() && format != "gtest"; ++i) {
    if (format == "benchdnn") {
      text += FormatBenchdnnLine(cases[i], omissions) + '\n';
      continue;
    }
    const fs::path directory =
        arguments.out.empty()
            ? fmt::format("test_{}_{}", fs::path(arguments.operands[0]).stem().string(), format)
            : arguments.out;
    AddExecutionOmissions(cases[i], omissions);
    WriteDirectory(cases.size() == 1 ? directory : directory / fmt::format("test_{}", i),
                   format == "onnx" ? MakeOnnxFiles(cases[i]) : MakeNpyFiles(cases[i], omissions));
  }
  if (!text.empty() && !arguments.out.empty()) {
    WriteDirectory(arguments.out,
                   {{format == "gtest" ? "reproducer_test.cc" : "benchdnn.sh", text}});
  } else {
    fmt::print("{}", text);
  }
  for (const std::string& omission : omissions)
    fmt::print(stderr, "autoscan: the export is incomplete: {}\n", omission);
  return kExitSuccess;
}

}  // namespace autoscan
