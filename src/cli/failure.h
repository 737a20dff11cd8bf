#pragma once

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
