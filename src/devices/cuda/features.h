#pragma once

#include "runtime/features.h"

namespace tenon::devices::cuda {

inline constexpr uint32_t warp_size = 32;

// The same for every GPU that Tenon can use.
inline formats::Features language_features() {
  formats::Features features = runtime::common_features();
  features.sub_group_size = warp_size;
  features.sub_group_sizes = {warp_size};
  features.max_group_size = 1024;
  features.has_non_uniform_groups = true;
  return features;
}

} // namespace tenon::devices::cuda
