// How readers throw a FormatError, and say where it arose.
#pragma once

#include <fmt/format.h>

#include "formats/format_error.h"

namespace tenon::formats {

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... arguments) {
  throw FormatError(fmt::format(format, std::forward<Args>(arguments)...));
}

// Runs `action`, and puts what `place` returns before the message of its FormatError.
template <class Place, class Action>
decltype(auto) within(const Place& place, const Action& action) {
  try {
    return action();
  } catch (const FormatError& error) {
    refuse("{}: {}", place(), error.what());
  }
}

} // namespace tenon::formats
