// TENON_TRACE: API calls, builds and commands, in the JSON format that Perfetto opens.
// Nothing here throws, and while it is off each hook costs one test of a flag.
#pragma once

#include <cstdint>
#include <string_view>

#include "formats/messages.h"
#include "runtime/opencl.h"
#include "runtime/process.h"

namespace tenon::runtime {

class Command;
class Event;
class Queue;

namespace trace {

// Set when the library is loaded, so that no call has to ask whether it has been.
[[gnu::visibility("hidden")]] extern bool is_on;

// Something that this thread does, from now until one of the `end_` functions.
class Span {
public:
  void end_call(const char* name, cl_int status) const {
    if (start_ != 0) [[unlikely]]
      record_call(name, status);
  }
  void end_build(const formats::BuildRequest& request, const formats::BuildReply& reply) const;
  void end_generation(const formats::GenerateRequest& request) const;
  // A GPU's own driver has compiled our code further.
  void end_assembly(std::string_view kernel) const;
  // A request to tenon-compiler. A build or generation without one came from the cache.
  void end_request() const;

private:
  void record_call(const char* name, cl_int status) const;

  uint64_t start_ = is_on ? now_ns() : 0;
};

// These are called only if it `is_on`.
void command_queued(const Event& event);
void command_ended(const Event& event, const Command* command, cl_int status);
void queue_destroyed(const Queue& queue);

} // namespace trace
} // namespace tenon::runtime
