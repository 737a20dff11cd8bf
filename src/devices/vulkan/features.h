#pragma once

#include "formats/messages.h"

namespace tenon::devices::vulkan {

// The language on a device with a set of abi::shader_feature.
formats::Features language_features(uint32_t shader_features, uint32_t sub_group_size,
                                    uint32_t max_group_size);

} // namespace tenon::devices::vulkan
