#pragma once

#include <new>
#include <stdexcept>
#include <string>

#include <fmt/format.h>

#include "runtime/opencl.h"

namespace tenon::runtime {

// A refusal: the spec's code, and a sentence that explains it.
class Error : public std::runtime_error {
public:
  Error(cl_int code, const std::string& reason) : std::runtime_error(reason), code_(code) {}

  cl_int code() const { return code_; }

private:
  cl_int code_;
};

[[noreturn]] void throw_error(cl_int code, fmt::string_view format, fmt::format_args arguments);

template <class... Args>
[[noreturn]] void fail(cl_int code, fmt::format_string<const Args&...> format,
                       const Args&... arguments) {
  throw_error(code, format, fmt::make_format_args(arguments...));
}

template <class... Args>
void require(bool condition, cl_int code, fmt::format_string<const Args&...> format,
             const Args&... arguments) {
  if (!condition) [[unlikely]]
    throw_error(code, format, fmt::make_format_args(arguments...));
}

// The exception that is being handled, of whatever type, as an Error.
Error current_error() noexcept;
// Logs it, for code that has no caller to throw to.
void log_current_error() noexcept;

// For a step that nothing depends on, such as keeping a spare, where nothing may be thrown.
template <class Step>
void if_memory_allows(const Step& step) try {
  step();
} catch (const std::bad_alloc&) { // NOLINT(bugprone-empty-catch)
}

} // namespace tenon::runtime
