#include "ops/base/file.h"

#include <iconv.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <fstream>

#include "ops/base/error.h"

namespace autoscan {
namespace {

constexpr size_t kMaxFileBytes = size_t{1} << 30;

std::string ConvertUtf16ToUtf8(std::string input) {
  // A code unit of 2 bytes becomes at most 3 bytes.
  std::string output(input.size() / 2 * 3, '\0');
  char* input_cursor = input.data();
  char* output_cursor = output.data();
  size_t input_left = input.size();
  size_t output_left = output.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<intptr_t>(converter) == -1)
    throw InputError("iconv has no UTF-16 converter; save the file as UTF-8");
  iconv(converter, &input_cursor, &input_left, &output_cursor, &output_left);
  iconv_close(converter);
  if (input_left != 0) throw InputError("invalid UTF-16 at byte {}", input.size() - input_left);
  output.resize(output.size() - output_left);
  return output;
}

}  // namespace

std::string ReadFile(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  std::error_code ignored_error;
  const bool is_too_large =
      is_regular_file(path, ignored_error) && file_size(path, ignored_error) > kMaxFileBytes;
  std::array<char, 1 << 16> chunk;
  while (file) {
    file.read(chunk.data(), chunk.size());
    text.append(chunk.data(), file.gcount());
    if (is_too_large || text.size() > kMaxFileBytes) {
      throw InputError("{}: the file size exceeds the limit of 1 GiB", path.string());
    }
  }
  if (!file.eof()) throw InputError("{}: cannot be read: {}", path.string(), std::strerror(errno));
  return text;
}

std::string ReadTextFile(const std::filesystem::path& path) {
  std::string text = ReadFile(path);
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    return WithErrorContext(path.string(), [&] { return ConvertUtf16ToUtf8(std::move(text)); });
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  return text;
}

}  // namespace autoscan
