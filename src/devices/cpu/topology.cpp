#include "devices/cpu/topology.h"

#include <bit>
#include <cstdlib>

#include <fmt/format.h>

#include "runtime/files.h"
#include "support/bytes.h"

namespace tenon::devices::cpu {
namespace {

std::string node_of(const std::string& folder) {
  std::string node;
  runtime::visit_names(folder, [&](std::string_view name) {
    if (name.starts_with("node"))
      node = name;
  });
  return node;
}

std::string folder_of(uint32_t core) {
  return fmt::format("/sys/devices/system/cpu/cpu{}", core);
}

// Of the core's data cache at that level; empty if it has none.
std::string cache_property(uint32_t core, int level, const char* property) {
  for (int index = 0;; ++index) {
    const auto read = [&](const char* name) {
      return runtime::read_file(fmt::format("{}/cache/index{}/{}", folder_of(core), index, name))
          .value_or("");
    };
    const std::string found = read("level");
    if (found.empty())
      return {};
    if (found == fmt::format("{}\n", level) && read("type") != "Instruction\n")
      return read(property);
  }
}

} // namespace

std::string domain_of(uint32_t core, cl_device_affinity_domain domain) {
  if (domain == CL_DEVICE_AFFINITY_DOMAIN_NUMA)
    return node_of(folder_of(core));
  return cache_property(core, std::bit_width(CL_DEVICE_AFFINITY_DOMAIN_L1_CACHE / domain),
                        "shared_cpu_list");
}

uint64_t reachable_cache_bytes(uint32_t threads) {
  uint64_t sharers = 0;
  for (const char digit : cache_property(0, 3, "shared_cpu_map"))
    sharers += std::popcount(std::strtoul(std::array{digit, '\0'}.data(), nullptr, 16));
  const uint64_t kibibytes = std::strtoull(cache_property(0, 3, "size").c_str(), nullptr, 10);
  return kibibytes * 1024 * divide_up(threads, std::max<uint64_t>(sharers, 1));
}

} // namespace tenon::devices::cpu
