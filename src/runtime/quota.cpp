#include "runtime/quota.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <vector>

#include <fmt/format.h>
#include <unistd.h>

#include "runtime/files.h"
#include "runtime/threads.h"

namespace tenon::runtime {
namespace {

// The folders of this process's control group and its ancestors. An empty `controller` asks for
// version 2's single tree.
std::vector<std::string> control_groups(const std::string& controller) {
  const std::string table = read_file("/proc/self/cgroup").value_or("");
  const std::string root = "/sys/fs/cgroup/" + controller;
  std::vector<std::string> folders{root};
  for (size_t start = 0, end = 0; (end = table.find('\n', start)) != std::string::npos;
       start = end + 1) {
    const size_t names = table.find(':', start) + 1;
    const size_t path = table.find(':', names) + 1;
    if (fmt::format(",{},", table.substr(names, path - 1 - names)).find("," + controller + ",") ==
        std::string::npos)
      continue;
    for (std::filesystem::path group = table.substr(path, end - path); group.has_relative_path();
         group = group.parent_path())
      folders.push_back(root + group.string());
  }
  return folders;
}

// The first two numbers of a file; what is missing, "max" or -1 gives 0.
std::array<uint64_t, 2> read_limits(const std::string& path) {
  const std::string text = read_file(path).value_or("");
  char* rest = nullptr;
  const int64_t first = std::strtoll(text.c_str(), &rest, 10);
  return {static_cast<uint64_t>(std::max<int64_t>(first, 0)), std::strtoull(rest, nullptr, 10)};
}

} // namespace

uint32_t usable_cores() {
  uint64_t cores = std::max<size_t>(allowed_cores().size(), 1);
  const auto limit = [&](uint64_t quota, uint64_t period) {
    if (quota != 0 && period != 0)
      cores = std::min(cores, divide_up(quota, period));
  };
  for (const std::string& group : control_groups("")) {
    const auto [quota, period] = read_limits(group + "/cpu.max");
    limit(quota, period);
  }
  for (const std::string& group : control_groups("cpu"))
    limit(read_limits(group + "/cpu.cfs_quota_us")[0],
          read_limits(group + "/cpu.cfs_period_us")[0]);
  return cores;
}

uint64_t usable_memory() {
  uint64_t bytes = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  for (const auto& [controller, file] :
       {std::pair{"", "/memory.max"}, std::pair{"memory", "/memory.limit_in_bytes"}})
    for (const std::string& group : control_groups(controller))
      if (const uint64_t limit = read_limits(group + file)[0]; limit != 0)
        bytes = std::min(bytes, limit);
  return bytes;
}

} // namespace tenon::runtime
