// The exceptions that end a command without a verdict, and the addition of context to them.
#pragma once

#include <fmt/core.h>

#include <concepts>
#include <stdexcept>
#include <string_view>
#include <utility>

namespace autoscan {

// An invalid command line, spec or case. The exit status is 2.
class InputError : public std::runtime_error {
 public:
  template <typename... Args>
  explicit InputError(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

// Input that exceeds a documented size limit. The generator retries with smaller sizes.
class SizeLimitError : public InputError {
 public:
  using InputError::InputError;
};

// Valid ONNX that autoscan cannot represent, such as a string tensor or a random result.
class UnsupportedFeatureError : public InputError {
 public:
  using InputError::InputError;
};

// The scan could not be completed. The exit status is 3.
class ScanError : public std::runtime_error {
 public:
  template <typename... Args>
  explicit ScanError(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

// Runs `action`, and prefixes `get_location()` to the message of an InputError that it throws. The
// exception keeps its type. `get_location` is called only on failure, so it may format a string.
template <std::invocable GetLocation, typename Action>
decltype(auto) WithErrorContext(const GetLocation& get_location, const Action& action) {
  try {
    return action();
  } catch (InputError& error) {
    error = InputError("{}: {}", get_location(), error.what());
    throw;
  }
}

// The overload for a `location` that is already a string.
template <typename Action>
decltype(auto) WithErrorContext(std::string_view location, const Action& action) {
  return WithErrorContext([location] { return location; }, action);
}

}  // namespace autoscan
