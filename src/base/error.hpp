#pragma once

#include <fmt/format.h>

#include <cerrno>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>

namespace leasehold {

// A failure that the outside world caused, in words for the user.
class Error : public std::runtime_error {
 public:
  template <typename... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

// Puts the name of the setting at fault before any Error from `work`.
template <typename Work>
auto blaming(std::string_view setting, Work work) {
  try {
    return work();
  } catch (const Error& error) {
    throw Error("{}: {}", setting, error.what());
  }
}

inline std::string errno_text(int code = errno) { return std::generic_category().message(code); }

}  // namespace leasehold
