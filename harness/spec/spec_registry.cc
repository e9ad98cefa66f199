#include "harness/spec/spec_registry.h"

#include <algorithm>
#include <deque>

#include "ops/base/embedded_file.h"
#include "ops/base/file.h"
#include "ops/definitions/registry.h"
#include "ops/json/json_cursor.h"

namespace autoscan {

std::vector<EmbeddedFile> BuiltInSpecs();

namespace {

constexpr size_t kMaxBases = 8;
// The implicit last base of every pattern.
constexpr std::string_view kStepsFileStem = "steps";

std::string_view GetStem(const SourceFile& file) {
  std::string_view name = file.name;
  name.remove_prefix(name.rfind('/') + 1);
  return name.substr(0, name.rfind('.'));
}

}  // namespace

std::vector<SourceFile> ReadDirectory(const std::filesystem::path& directory,
                                      const Names& extensions) {
  std::vector<SourceFile> files;
  std::error_code error;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(directory, error)) {
    const std::filesystem::path& path = entry.path();
    if (FindName(path.extension().string(), extensions) && path.stem().extension() != ".schema" &&
        !path.filename().string().starts_with('.')) {
      files.push_back({path.string(), ReadTextFile(path)});
    }
  }
  if (error)
    throw InputError("{}: cannot read the directory: {}", directory.string(), error.message());
  std::ranges::sort(files, {}, &SourceFile::name);
  return files;
}

std::vector<SourceFile> ReadSpecDirectory(const std::filesystem::path& directory) {
  std::vector<SourceFile> files = ReadDirectory(directory, {".json"});
  if (files.empty())
    throw InputError("--specs {}: the directory contains no .json file", directory.string());
  return files;
}

SpecRegistry::SpecRegistry(const std::vector<SourceFile>& user_files) : files_(user_files) {
  for (const EmbeddedFile& file : BuiltInSpecs()) {
    files_.push_back({fmt::format("built-in {}", file.name), std::string(file.text)});
  }
  for (const Operator& op : GetOperators()) entries_.push_back({std::string(op.name), op.family});
  for (const SourceFile& file : std::span(files_).subspan(user_files.size())) {
    if (file.name.starts_with("built-in specs/pattern/") && GetStem(file) != kStepsFileStem)
      entries_.push_back({std::string(GetStem(file)), "pattern"});
  }
  std::vector<std::string> referenced_base_names = {std::string(kStepsFileStem)};
  std::vector<const SourceFile*> bases;
  std::vector<const SourceFile*> patterns;
  for (size_t i = 0; i < files_.size() && !user_files.empty(); ++i) {
    const SourceFile& file = files_[i];
    const Json json = ParseJson(file.text, file.name);
    const JsonCursor document(json, file.name);
    if (const auto base = document.Find("base")) referenced_base_names.push_back(base->GetString());
    if (i >= user_files.size()) continue;
    document.Find("pattern") ? patterns.push_back(&file)
    : document.Find("op")    ? AddUserSpec(file, "custom")
                             : bases.push_back(&file);
  }
  // Patterns are loaded last because they use the operators' specs.
  for (const SourceFile* file : patterns) AddUserSpec(*file, "pattern");
  // Without this check, a spec that lacks "op" by mistake would be silently ignored.
  for (const SourceFile* base : bases) {
    const auto matches_stem = [&](const std::string& name) {
      return EqualsIgnoreCase(name, GetStem(*base));
    };
    if (std::ranges::none_of(referenced_base_names, matches_stem)) {
      throw InputError(R"({}: the key "op" is missing, and no spec names the file as its "base")",
                       base->name);
    }
  }
}

void SpecRegistry::AddUserSpec(const SourceFile& file, std::string_view family) {
  Spec spec = LoadSpec(file);
  const std::string name = spec.name;
  const auto [existing, is_inserted] = specs_.emplace(name, std::move(spec));
  if (!is_inserted)
    throw InputError("{}: duplicate spec for {}, which {} already defines", file.name, name,
                     existing->second.file);
  if (!std::ranges::contains(entries_, name, &SpecEntry::name)) entries_.push_back({name, family});
}

// Skips the files in `base_chain`, so a user's file can extend the built-in file that it overrides.
const SourceFile* SpecRegistry::FindBase(const std::string& name,
                                         const std::vector<const SourceFile*>& base_chain) const {
  const auto found = std::ranges::find_if(files_, [&](const SourceFile& file) {
    return EqualsIgnoreCase(GetStem(file), name) && !std::ranges::contains(base_chain, &file);
  });
  return found == files_.end() ? nullptr : &*found;
}

Spec SpecRegistry::LoadSpec(const SourceFile& file) const {
  std::vector<const SourceFile*> base_chain = {&file};
  std::deque<Json> parsed_files;
  std::vector<JsonCursor> documents;
  while (true) {
    parsed_files.push_back(ParseJson(base_chain.back()->text, base_chain.back()->name));
    const auto base =
        documents.emplace_back(parsed_files.back(), base_chain.back()->name).Find("base");
    const SourceFile* base_file = base ? FindBase(base->GetString(), base_chain)
                                  : documents[0].Find("pattern")
                                      ? FindBase(std::string(kStepsFileStem), base_chain)
                                      : nullptr;
    if (!base && base_file == nullptr)
      return ReadSpec(documents,
                      [this](std::string_view op) -> const Spec& { return (*this)[op]; });
    if (base_file == nullptr) {
      Names stems;
      for (const SourceFile& candidate : files_) stems.push_back(GetStem(candidate));
      base->GetEnumIndex("base", stems);
      base->Fail(fmt::format("base \"{}\" forms an inheritance cycle", base->GetString()));
    }
    if (base && base_chain.size() > kMaxBases)
      base->Fail(fmt::format("the inheritance chain exceeds the limit of {} bases", kMaxBases));
    base_chain.push_back(base_file);
  }
}

const Spec& SpecRegistry::operator[](std::string_view name) const {
  const std::scoped_lock lock(mutex_);
  if (const auto found = specs_.find(name); found != specs_.end()) return found->second;
  const auto file = std::find_if(files_.rbegin(), files_.rend(), [&](const SourceFile& candidate) {
    return GetStem(candidate) == name;
  });
  if (file == files_.rend()) throw InputError("there is no spec for {}", name);
  return specs_.emplace(name, LoadSpec(*file)).first->second;
}

}  // namespace autoscan
