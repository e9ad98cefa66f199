// The registry of specs: the built-in specs, extended or overridden by a user's files.
#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "harness/spec/spec.h"

namespace autoscan {

struct SourceFile {
  std::string name;
  std::string text;
};

// Reads the files under `directory`, recursively, that have one of `extensions`. Skips hidden files
// and schemas. Throws InputError.
std::vector<SourceFile> ReadDirectory(const std::filesystem::path& directory,
                                      const Names& extensions);
// Throws InputError if `directory` contains no .json file.
std::vector<SourceFile> ReadSpecDirectory(const std::filesystem::path& directory);

// An operator or a pattern that has a spec.
struct SpecEntry {
  std::string name;
  std::string_view family;
};

class SpecRegistry {
 public:
  // Throws InputError for any error in `user_files`.
  explicit SpecRegistry(const std::vector<SourceFile>& user_files = {});

  const std::vector<SpecEntry>& entries() const { return entries_; }
  // Parses a built-in spec on first access. Thread-safe.
  const Spec& operator[](std::string_view name) const;

 private:
  void AddUserSpec(const SourceFile& file, std::string_view family);
  Spec LoadSpec(const SourceFile& file) const;
  const SourceFile* FindBase(const std::string& name,
                             const std::vector<const SourceFile*>& base_chain) const;

  std::vector<SourceFile> files_;  // The user's files precede the built-in files.
  std::vector<SpecEntry> entries_;
  // Recursive, because loading a pattern loads the specs of its operators.
  mutable std::recursive_mutex mutex_;
  mutable std::map<std::string, Spec, std::less<>> specs_;
};

}  // namespace autoscan
