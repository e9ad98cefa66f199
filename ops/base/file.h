// Reading a whole file.
#pragma once

#include <filesystem>
#include <string>

namespace autoscan {

// Throws InputError if `path` cannot be read or is larger than 1 GiB.
std::string ReadFile(const std::filesystem::path& path);

// Like ReadFile, but returns UTF-8 without a byte-order mark. The file is UTF-8, or UTF-16 with a
// byte-order mark.
std::string ReadTextFile(const std::filesystem::path& path);

}  // namespace autoscan
