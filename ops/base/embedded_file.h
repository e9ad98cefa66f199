// A text file that the build compiled into the program (cmake/Embed.cmake).
#pragma once

#include <string_view>
#include <vector>

namespace autoscan {

struct EmbeddedFile {
  std::string_view name;  // Path relative to the project root.
  std::string_view text;
};

}  // namespace autoscan
