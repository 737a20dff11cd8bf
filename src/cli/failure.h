#pragma once

#include <cstdio>
#include <stdexcept>

#include <fmt/format.h>

namespace tenon::cli {

// Something is wrong with what the user gave; the message says what.
class Failure : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... arguments) {
  throw Failure(fmt::format(format, std::forward<Args>(arguments)...));
}

// Prints on stderr. A command goes on with its work even if that is closed or full.
template <class... Args>
void tell(fmt::format_string<Args...> format, Args&&... arguments) {
  const std::string text = fmt::format(format, std::forward<Args>(arguments)...);
  std::fwrite(text.data(), 1, text.size(), stderr);
}

// Runs `action`, and puts "subject: " before the message of what it throws.
template <class Action>
decltype(auto) about(std::string_view subject, const Action& action) {
  try {
    return action();
  } catch (const std::runtime_error& failure) {
    fail("{}: {}", subject, failure.what());
  }
}

} // namespace tenon::cli
