#pragma once

#include <cstdint>

namespace tenon::compiler {

// What one request may take. Past one of these, the request fails with a log that says which.
inline constexpr uint64_t stack_limit = uint64_t{512} << 20; // Passes recurse over dominator trees.
inline constexpr uint64_t memory_limit = uint64_t{8} << 30;
inline constexpr unsigned cpu_seconds_limit = 600;

// Answers requests on formats::compiler_socket until its other end closes, then ends the process.
// After a crash or a fatal error it sends a failure, and replaces itself with a fresh copy.
[[noreturn]] void serve();

} // namespace tenon::compiler
