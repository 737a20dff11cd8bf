// The compiler's replies, kept on disk. Any trouble with the disk only costs speed.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "formats/messages.h"
#include "runtime/function_ref.h"

namespace tenon::runtime {

// These ask the compiler on a miss. `machine` names all that the code depends on beyond the
// request: the CPU, where the request leaves that to the compiler.
formats::BuildReply cached_build(formats::BuildRequest request);
formats::GenerateReply cached_generate(const formats::GenerateRequest& request,
                                       std::string_view machine);
formats::InspectReply cached_inspect(const formats::InspectRequest& request);
// Any other slow result. `key` is all that it depends on.
Bytes cached_bytes(std::initializer_list<ByteView> key, FunctionRef<Bytes()> make);

std::optional<formats::GenerateReply> find_generated(const formats::GenerateRequest& request,
                                                     std::string_view machine);

struct CacheUsage {
  uint64_t entries = 0;
  uint64_t bytes = 0;
};

CacheUsage cache_usage();
// Removes the entries that were used least recently, until at most `bytes` are left.
void trim_cache(uint64_t bytes);

} // namespace tenon::runtime
