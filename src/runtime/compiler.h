// The client of tenon-compiler: a small pool of helper processes, started on demand.
#pragma once

#include <string>

#include "formats/messages.h"

namespace tenon::runtime {

// Where the helper should be: beside the library.
const std::string& compiler_path();
// Tells one build of the helper from another; empty if it is not there.
const std::string& compiler_identity();

inline bool has_compiler() {
  return !compiler_identity().empty();
}

// The helper's death, or its absence, is a reply that reports failure.
formats::BuildReply ask_compiler(const formats::BuildRequest& request);
formats::GenerateReply ask_compiler(const formats::GenerateRequest& request);
formats::InspectReply ask_compiler(const formats::InspectRequest& request);

// If set, it is told before and after each request, on the thread that asks.
inline void (*compiler_observer)(const formats::Request& request, bool is_over) = nullptr;

// Ends the helpers that are idle.
void unload_compiler();

} // namespace tenon::runtime
