#include "devices/vulkan/features.h"

#include "abi/shader_entry.h"
#include "runtime/features.h"

namespace tenon::devices::vulkan {

formats::Features language_features(uint32_t shader_features, uint32_t sub_group_size,
                                    uint32_t max_group_size) {
  using namespace abi::shader_feature;
  formats::Features features = runtime::common_features();
  const auto drop = [&](std::string_view part) {
    const auto matches = [&](const std::string& name) { return name.find(part) != name.npos; };
    std::erase_if(features.extensions, matches);
    std::erase_if(features.c_features, matches);
  };
  // What the names that have a part need.
  constexpr auto needs = std::to_array<std::pair<std::string_view, uint32_t>>({
      {"fp16", float16},
      {"fp64", float64},
      {"cl_khr_int64_", int64_atomics},
      {"ext_fp64_", int64_atomics},
      {"subgroup", sub_groups},
      {"work_group_collective", sub_groups},
  });
  for (const auto& [part, need] : needs)
    if ((shader_features & need) == 0)
      drop(part);
  drop("atomic_scope_all_devices");

  if ((shader_features & sub_groups) != 0) {
    features.sub_group_size = sub_group_size;
    features.sub_group_sizes = {sub_group_size};
  } else {
    features.version = 300; // 3.1 demands sub-groups.
  }
  features.max_group_size = max_group_size;
  features.has_non_uniform_groups = true;
  return features;
}

} // namespace tenon::devices::vulkan
