// Which cores share a cache or a memory.
#pragma once

#include <cstdint>
#include <string>

#include "runtime/opencl.h"

namespace tenon::devices::cpu {

// The same for all cores that share one instance of the domain; empty if Linux does not say.
std::string domain_of(uint32_t core, cl_device_affinity_domain domain);

// A socket may have several last-level caches, of which few threads reach only one. 0 if unknown.
uint64_t reachable_cache_bytes(uint32_t threads);

} // namespace tenon::devices::cpu
