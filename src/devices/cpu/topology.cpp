#include "devices/cpu/topology.h"

#include <bit>
#include <filesystem>

#include <fmt/format.h>

#include "runtime/process.h"

namespace tenon::devices::cpu {
namespace {

std::string node_of(const std::string& folder) {
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error))
    if (std::string name = entry->path().filename(); name.starts_with("node"))
      return name;
  return {};
}

std::string sharers_of_cache(const std::string& folder, int level) {
  for (int index = 0;; ++index) {
    const auto read = [&](const char* name) {
      return runtime::read_file(fmt::format("{}/cache/index{}/{}", folder, index, name))
          .value_or("");
    };
    const std::string found = read("level");
    if (found.empty())
      return {};
    if (found == fmt::format("{}\n", level) && read("type") != "Instruction\n")
      return read("shared_cpu_list");
  }
}

} // namespace

std::string domain_of(uint32_t core, cl_device_affinity_domain domain) {
  const std::string folder = fmt::format("/sys/devices/system/cpu/cpu{}", core);
  if (domain == CL_DEVICE_AFFINITY_DOMAIN_NUMA)
    return node_of(folder);
  return sharers_of_cache(folder, std::bit_width(CL_DEVICE_AFFINITY_DOMAIN_L1_CACHE / domain));
}

} // namespace tenon::devices::cpu
