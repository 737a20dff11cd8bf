#pragma once

#include <string_view>

#include "runtime/features.h"

namespace tenon::devices::visa {

// 64 threads of 8 lanes.
inline constexpr uint32_t max_group_size = 512;

inline bool has_64_bit_arithmetic(const formats::VisaTarget& target) {
  return target.architecture == "skl";
}

inline formats::Features language_features(const formats::VisaTarget& target) {
  formats::Features features = runtime::common_features();
  // Shared local memory has no atomics of 64 bits.
  const auto is_absent = [&](std::string_view name) {
    const auto has = [&](std::string_view part) { return name.find(part) != name.npos; };
    return has("cl_khr_int64_") || has("ext_fp64") ||
           (has("fp64") && !has_64_bit_arithmetic(target));
  };
  std::erase_if(features.extensions, is_absent);
  std::erase_if(features.c_features, is_absent);
  features.sub_group_size = target.width != 0 ? target.width : 16;
  features.sub_group_sizes = {features.sub_group_size};
  features.max_group_size = max_group_size;
  features.has_non_uniform_groups = true;
  return features;
}

} // namespace tenon::devices::visa
